# Stages an importable package in this folder of the build tree.
set(package ${CMAKE_CURRENT_BINARY_DIR}/tilery)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
                OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED PATHS ${nanobind_ROOT} NO_DEFAULT_PATH)

# Links, so that an edit needs no build. Those of an earlier configure may dangle.
file(GLOB_RECURSE links ${package}/*.py ${CMAKE_CURRENT_BINARY_DIR}/bare/*.so)
file(REMOVE ${links} ${package}/py.typed)
file(GLOB_RECURSE modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/tilery tilery/*.py)
file(WRITE ${package}/py.typed "")
foreach(module IN LISTS modules)
  cmake_path(GET module PARENT_PATH folder)
  file(MAKE_DIRECTORY ${package}/${folder})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/tilery/${module} ${package}/${module} SYMBOLIC)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS src/*.cpp)
if(NOT TARGET Python::SABIModule)
  # nanobind takes it as leave to use the stable ABI. On Linux it is the same, but needs CMake 3.26.
  add_library(Python::SABIModule ALIAS Python::Module)
endif()
nanobind_add_module(tilery_core STABLE_ABI NB_DOMAIN tilery NB_SUPPRESS_WARNINGS NOMINSIZE ${sources})
tilery_compile_by_folder(tilery_core)
target_link_libraries(tilery_core PRIVATE tilery tilery_api ${CMAKE_DL_LIBS})
# src/exit.cpp has the wrappers.
foreach(symbol _ZN8nanobind6detail8is_aliveEv PyObject_Vectorcall PyObject_VectorcallMethod
        PyObject_CallObject PyObject_GetAttr PyObject_GetIter PyIter_Next PyNumber_Index
        PyNumber_AsSsize_t PyUnicode_FSConverter)
  target_link_options(tilery_core PRIVATE LINKER:--wrap=${symbol})
endforeach()
target_precompile_headers(tilery_core PRIVATE
  <nanobind/nanobind.h> ${PROJECT_SOURCE_DIR}/cmake/precompiled.h)
# Python would prefer the module that an earlier configure made for its very version.
get_target_property(suffix tilery_core SUFFIX)
file(GLOB others ${package}/_core.*.so)
list(REMOVE_ITEM others ${package}/_core${suffix})
if(others)
  file(REMOVE ${others})
endif()
# It finds the library in a wheel, or in the build tree.
set_target_properties(tilery_core PROPERTIES OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package}
  INSTALL_RPATH "$ORIGIN/_native/lib;$ORIGIN/../../lib")
if(SKBUILD)
  # LD_LIBRARY_PATH, which may lead to another libtilery, comes after this kind of path.
  set_property(TARGET tilery_core tilery_cli APPEND PROPERTY LINK_OPTIONS LINKER:--disable-new-dtags)
endif()
file(MAKE_DIRECTORY ${package}/_native/bin)
file(CREATE_LINK ../../../../bin/tilery ${package}/_native/bin/tilery SYMBOLIC)
if(TILERY_SANITIZE)
  # A plain interpreter could not import the module for its stubs, and no wheel is wanted.
  return()
endif()

# The stubs are read off a package with an empty __init__.py, which needs no NumPy and adds nothing
# to the module's classes. The signatures refer to _typing.
set(bare ${CMAKE_CURRENT_BINARY_DIR}/bare)
file(CONFIGURE OUTPUT ${bare}/tilery/__init__.py CONTENT "")
foreach(name _core${suffix} _typing.py)
  file(CREATE_LINK ${package}/${name} ${bare}/tilery/${name} SYMBOLIC)
endforeach()
# The loader takes $ORIGIN from the link.
file(CREATE_LINK ${CMAKE_LIBRARY_OUTPUT_DIRECTORY} ${CMAKE_CURRENT_BINARY_DIR}/lib SYMBOLIC)
set(stubs core fft linalg packed random)
list(TRANSFORM stubs REPLACE ".+" "${package}/_\\0.pyi")
set(writer ${PROJECT_SOURCE_DIR}/scripts/write_stubs.py)
# pip's isolated build has nanobind on PYTHONPATH.
add_custom_command(OUTPUT ${stubs} DEPENDS tilery_core ${writer} stub_patterns.txt VERBATIM
  COMMAND ${CMAKE_COMMAND} -E env --modify PYTHONPATH=path_list_prepend:${bare}
          ${Python_EXECUTABLE} ${writer} ${package})
add_custom_target(tilery_python ALL DEPENDS ${stubs})
add_dependencies(tilery_python tilery_cli)

# What a wheel holds beside the Python sources. It can have no links, so the library has one name.
set(in_wheel COMPONENT wheel EXCLUDE_FROM_ALL)
set(licenses DESTINATION tilery/_native/licenses ${in_wheel})
install(TARGETS tilery_core DESTINATION tilery ${in_wheel})
install(FILES ${stubs} ${package}/py.typed DESTINATION tilery ${in_wheel})
install(TARGETS tilery_cli DESTINATION tilery/_native/bin ${in_wheel})
install(PROGRAMS $<TARGET_FILE:tilery> RENAME $<TARGET_SONAME_FILE_NAME:tilery>
        DESTINATION tilery/_native/lib ${in_wheel})
install(CODE "execute_process(COMMAND_ERROR_IS_FATAL ANY COMMAND [[${CMAKE_STRIP}]]
  \"\${CMAKE_INSTALL_PREFIX}/tilery/_native/lib/$<TARGET_SONAME_FILE_NAME:tilery>\")" ${in_wheel})
file(GLOB nanobind_license ${NB_DIR}-*.dist-info/licenses/LICENSE)
install(FILES ${nanobind_license} RENAME nanobind.txt ${licenses})
install(FILES ${NB_DIR}/ext/robin_map/include/tsl/robin_growth_policy.h RENAME robin_map.h ${licenses})
# For scripts/add_notices.py.
string(JOIN "\n" compiled_in ${TILERY_LLVM_ARCHIVE} ${CLI11_CONFIG} ${fmt_CONFIG})
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/compiled_in.txt "${compiled_in}\n")
