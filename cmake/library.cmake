set(public_headers ${PROJECT_SOURCE_DIR}/include)
set(embedded_headers ${PROJECT_BINARY_DIR}/generated/embedded_headers.inc)

file(GLOB kernel_headers CONFIGURE_DEPENDS ${public_headers}/tilery/kernel/*.h
  ${PROJECT_SOURCE_DIR}/src/kernels/*/portable/*.h)
file(GLOB_RECURSE device_code CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.cuh)
list(APPEND kernel_headers ${device_code})
add_custom_command(
  OUTPUT ${embedded_headers}
  COMMAND ${CMAKE_COMMAND} "-DHEADERS=${kernel_headers}" -DROOT=${PROJECT_SOURCE_DIR}
          -DOUTPUT=${embedded_headers} -P ${CMAKE_CURRENT_LIST_DIR}/embed_headers.cmake
  DEPENDS ${kernel_headers} ${CMAKE_CURRENT_LIST_DIR}/embed_headers.cmake
  VERBATIM)
add_custom_target(tilery_embedded_headers DEPENDS ${embedded_headers})
# A definition on the command line would have a new version recompile every source.
file(CONFIGURE OUTPUT generated/version.inc CONTENT "#define TILERY_VERSION \"${PROJECT_VERSION}\"\n")

# What the sources see, and with them the tests of internals.
add_library(tilery_private INTERFACE)
target_include_directories(tilery_private INTERFACE
  ${public_headers} ${PROJECT_SOURCE_DIR}/src ${PROJECT_BINARY_DIR}/generated)
target_link_libraries(tilery_private INTERFACE tilery_dependencies)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.cpp)
set(lane_sources kernels.cpp medium.cpp small_factors.cpp)
list(TRANSFORM lane_sources PREPEND ${PROJECT_SOURCE_DIR}/src/kernels/linalg/cpu/)
list(APPEND lane_sources ${PROJECT_SOURCE_DIR}/src/kernels/fft/cpu/lanes.cpp
  ${PROJECT_SOURCE_DIR}/src/kernels/convolution/lanes.cpp)
list(REMOVE_ITEM sources ${lane_sources})
add_library(tilery_objects OBJECT ${sources})
target_compile_options(tilery_objects PRIVATE -ffunction-sections -fno-semantic-interposition)
target_link_libraries(tilery_objects PRIVATE tilery_private)
target_precompile_headers(tilery_objects PRIVATE ${CMAKE_CURRENT_LIST_DIR}/precompiled.h)
add_dependencies(tilery_objects tilery_embedded_headers)
tilery_compile_by_folder(tilery_objects)

# The sources with lanes, for each instruction set. Others would only add to the time of a build.
set(objects $<TARGET_OBJECTS:tilery_objects>)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
  set(instruction_sets neon)
  set(highway_targets HWY_NEON)
  # Highway's functions ask for it, but nothing that the solvers call uses it.
  set(lane_options -march=armv8-a+crypto)
else()
  set(instruction_sets avx512 avx2 fallback)
  set(highway_targets HWY_AVX3 HWY_AVX2 HWY_BASELINE_SCALAR)
endif()
foreach(set highway_target IN ZIP_LISTS instruction_sets highway_targets)
  add_library(tilery_${set} OBJECT ${lane_sources})
  target_link_libraries(tilery_${set} PRIVATE tilery_private)
  target_compile_definitions(tilery_${set} PRIVATE
    TILERY_INSTRUCTION_SET=${set} HWY_BASELINE_TARGETS=${highway_target} HWY_COMPILE_ONLY_STATIC)
  # The lanes are explicit, and GCC 12's vectoriser miscompiles the complex solver for scalar targets.
  target_compile_options(tilery_${set} PRIVATE
    -ffunction-sections -fno-semantic-interposition -fno-tree-vectorize ${lane_options})
  list(APPEND objects $<TARGET_OBJECTS:tilery_${set}>)
endforeach()

# These rely on the vectoriser.
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/kernels/order/cpu/sort.cpp
  ${PROJECT_SOURCE_DIR}/src/kernels/order/cpu/words.cpp ${PROJECT_SOURCE_DIR}/src/kernels/order/cpu/search.cpp
  PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)

add_library(tilery SHARED ${objects})
add_library(tilery::tilery ALIAS tilery)
target_compile_features(tilery PUBLIC cxx_std_20)
target_include_directories(tilery PUBLIC $<BUILD_INTERFACE:${public_headers}>)
target_link_libraries(tilery PRIVATE tilery_dependencies)
target_link_options(tilery PRIVATE
  LINKER:--no-undefined LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
set_target_properties(tilery PROPERTIES
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINK_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/exports.map)

# The same objects with every symbol in reach, for the tests of internals.
add_library(tilery_archive STATIC EXCLUDE_FROM_ALL ${objects})
target_link_libraries(tilery_archive PUBLIC tilery_private)
