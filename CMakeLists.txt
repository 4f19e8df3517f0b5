cmake_minimum_required(VERSION 3.25)
project(tilery VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Fused tensor expressions on CPU vector units and CUDA GPUs")

option(TILERY_BUILD_TESTS "Build the tests and examples" OFF)
option(TILERY_BUILD_BENCH "Offer the target tilery-bench, which needs Eigen" OFF)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)
include(cmake/library.cmake)
add_subdirectory(cli)
include(cmake/install.cmake)

if(TILERY_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(examples)
endif()
if(TILERY_BUILD_BENCH)
  add_subdirectory(bench EXCLUDE_FROM_ALL)
endif()
