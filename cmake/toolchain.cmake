set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

# Programs find lib/ from their own place, so a copy of the build tree runs anywhere.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_INSTALL_RPATH $ORIGIN/../lib)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)

# GCC 12 reports an impossible overlap inside std::string (GCC bug 105329), hence -Wno-restrict.
add_compile_options(-Wall -Wextra $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict> -ffp-contract=off)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)

# A project that names no build type, and has Tilery inside it, still wants a fast library.
add_compile_options($<$<CONFIG:>:-O2>)

if(TILERY_SANITIZE)
  # Generated functions lack the mark that the check of function types reads before each.
  add_compile_options(-fsanitize=${TILERY_SANITIZE} -fno-sanitize=function
                      -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # A shared run-time library can be loaded ahead of Python.
  add_link_options(-fsanitize=${TILERY_SANITIZE} -shared-libsan)
  # It calls dlopen for the program, and would not search that one's RUNPATH.
  add_link_options(LINKER:--disable-new-dtags)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-runtime-dir
                  OUTPUT_VARIABLE sanitizer_folder OUTPUT_STRIP_TRAILING_WHITESPACE)
  list(APPEND CMAKE_INSTALL_RPATH ${sanitizer_folder})
endif()

find_program(TILERY_CCACHE ccache)
if(TILERY_CCACHE)
  # Without this, ccache passes over whatever uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${TILERY_CCACHE})
endif()
find_program(TILERY_MOLD mold)
if(TILERY_MOLD)
  add_link_options(-fuse-ld=mold)
endif()

# Compiles the sources of each folder as one, since most of a compiler's time goes to the headers
# and templates that they share. Names that are local to a file must so differ within its folder.
function(tilery_compile_by_folder target)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER "${folder}" group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()
