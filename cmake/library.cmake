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

# What the sources see, and with them the tests of internals.
add_library(tilery_private INTERFACE)
target_include_directories(tilery_private INTERFACE
  ${public_headers} ${PROJECT_SOURCE_DIR}/src ${PROJECT_BINARY_DIR}/generated)
target_compile_definitions(tilery_private INTERFACE TILERY_VERSION="${PROJECT_VERSION}")
target_link_libraries(tilery_private INTERFACE tilery_dependencies)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*.cpp)
add_library(tilery_objects OBJECT ${sources})
target_compile_options(tilery_objects PRIVATE -ffunction-sections -fno-semantic-interposition)
target_link_libraries(tilery_objects PRIVATE tilery_private)
target_precompile_headers(tilery_objects PRIVATE ${CMAKE_CURRENT_LIST_DIR}/precompiled.h)
add_dependencies(tilery_objects tilery_embedded_headers)
tilery_compile_by_folder(tilery_objects)

# The lanes are explicit, and GCC 12's vectoriser miscompiles the complex solver for scalar targets.
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/kernels/linalg/cpu/kernels.cpp
  ${PROJECT_SOURCE_DIR}/src/kernels/linalg/cpu/medium.cpp
  ${PROJECT_SOURCE_DIR}/src/kernels/linalg/cpu/small_factors.cpp PROPERTIES
  COMPILE_OPTIONS -fno-tree-vectorize SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)

# Highway includes this one again for each instruction set.
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/kernels/fft/cpu/kiss.cpp PROPERTIES
  SKIP_PRECOMPILE_HEADERS ON SKIP_UNITY_BUILD_INCLUSION ON)

# These rely on the vectoriser.
set_source_files_properties(${PROJECT_SOURCE_DIR}/src/kernels/order/cpu/sort.cpp
  ${PROJECT_SOURCE_DIR}/src/kernels/order/cpu/words.cpp ${PROJECT_SOURCE_DIR}/src/kernels/order/cpu/search.cpp
  PROPERTIES COMPILE_OPTIONS -O3 SKIP_PRECOMPILE_HEADERS ON)

add_library(tilery SHARED $<TARGET_OBJECTS:tilery_objects>)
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
add_library(tilery_archive STATIC EXCLUDE_FROM_ALL $<TARGET_OBJECTS:tilery_objects>)
target_link_libraries(tilery_archive PUBLIC tilery_private)
