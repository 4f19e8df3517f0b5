find_package(PNG REQUIRED)
find_library(TILERY_OPENBLAS openblas REQUIRED PATH_SUFFIXES openblas-pthread)

add_executable(tilery-demo diffusion.cpp)
target_link_libraries(tilery-demo PRIVATE tilery PNG::PNG ${TILERY_OPENBLAS} Threads::Threads)
add_test(NAME demo COMMAND tilery-demo)

add_executable(tilery-normals normals.cpp)
target_link_libraries(tilery-normals PRIVATE tilery)
add_test(NAME normals COMMAND tilery-normals)

add_executable(tilery-bounding-box bounding_box.cpp)
target_link_libraries(tilery-bounding-box PRIVATE tilery)
add_test(NAME bounding_box COMMAND tilery-bounding-box)
# 1257 points of the grid lie within 20 of one of them.
set_tests_properties(bounding_box PROPERTIES PASS_REGULAR_EXPRESSION "180 +320 +220 +360 +1257")

add_executable(tilery-block-matching block_matching.cpp)
target_link_libraries(tilery-block-matching PRIVATE tilery)
add_test(NAME block_matching COMMAND tilery-block-matching)

# The package tests build these outside the tree. Here they get their flags for the linter.
add_executable(package_example EXCLUDE_FROM_ALL package/main.cpp)
target_link_libraries(package_example PRIVATE tilery)
add_executable(kernel_example EXCLUDE_FROM_ALL kernel/compact.cpp)
target_link_libraries(kernel_example PRIVATE tilery::kernel_cpu)

add_test(NAME package COMMAND ${PROJECT_SOURCE_DIR}/tests/package/check.sh ${PROJECT_BINARY_DIR})
set_tests_properties(package PROPERTIES LABELS package)
set_tests_properties(demo normals block_matching bounding_box package PROPERTIES
  ENVIRONMENT TILERY_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)
