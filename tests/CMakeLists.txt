find_package(GTest REQUIRED)

# These folders use Tilery as its users do. All others may reach into src/.
set(public_folders cases cli io linalg ops streaming)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
# Tests spend their time in the library, and compile much sooner at this level.
add_compile_options($<$<CONFIG:Release>:-O1>)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(tilery_test_support STATIC main.cpp ${support_sources})
target_include_directories(tilery_test_support PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(tilery_test_support PUBLIC TILERY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(tilery_test_support PUBLIC GTest::gmock fmt::fmt)
target_precompile_headers(tilery_test_support PRIVATE ${PROJECT_SOURCE_DIR}/cmake/precompiled_tests.h)

# All tests of internals in one program, so that the bundle holds one more LLVM and not a dozen.
add_executable(test_internals EXCLUDE_FROM_ALL main.cpp)
set(bundled test_internals)

file(GLOB all_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*.cpp)
list(TRANSFORM all_sources REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
list(REMOVE_ITEM folders support)

set(left_out Huge*:*/Huge*)
if(TILERY_SANITIZE STREQUAL thread)
  # TSan cannot follow the fork of a process with threads.
  string(APPEND left_out :*Fork*)
  set(pytest_options -k "not fork")
endif()

foreach(folder IN LISTS folders)
  file(GLOB sources ${folder}/*.cpp)
  add_library(test_${folder}_objects OBJECT ${sources})
  tilery_compile_by_folder(test_${folder}_objects)
  target_precompile_headers(test_${folder}_objects REUSE_FROM tilery_test_support)
  add_executable(test_${folder})
  target_link_libraries(test_${folder} PRIVATE test_${folder}_objects)
  target_link_libraries(test_${folder}_objects PUBLIC tilery_test_support)
  if(folder IN_LIST public_folders)
    target_link_libraries(test_${folder}_objects PUBLIC tilery)
    list(APPEND bundled test_${folder})
  else()
    target_link_libraries(test_${folder}_objects PUBLIC tilery_archive)
    target_link_libraries(test_internals PRIVATE test_${folder}_objects)
  endif()

  # A process a folder, not a case: cases share the compiler's start-up and its kernels.
  add_test(NAME ${folder} COMMAND test_${folder} --gtest_brief=1 --gtest_filter=-${left_out})
  add_test(NAME ${folder}.huge COMMAND test_${folder} --gtest_filter=Huge*:*/Huge*)
  set_tests_properties(${folder}.huge PROPERTIES LABELS huge RUN_SERIAL ON)
endforeach()
target_link_libraries(test_internals PRIVATE tilery_test_support)
add_dependencies(test_cli tilery_cli)
if(TARGET tilery_mpi)
  add_executable(mpi_program mpi/program/main.cpp)
  target_link_libraries(mpi_program PRIVATE tilery MPI::MPI_CXX)
  add_dependencies(test_cli mpi_program)
endif()
# A driver, and NVRTC as NVIDIA's wheels lay it out.
function(add_mock name source file)
  add_library(${name} MODULE cuda/mock/${source})
  cmake_path(GET file PARENT_PATH folder)
  cmake_path(GET file FILENAME file)
  set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${file}
                        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/mock/${folder})
  add_dependencies(test_cuda ${name})
endfunction()
add_mock(mock_driver driver.cpp libcuda.so.1)
foreach(major 12 13)
  add_mock(mock_nvrtc${major} nvrtc.cpp nvidia/cu${major}/lib/libnvrtc.so.${major})
  target_compile_definitions(mock_nvrtc${major} PRIVATE MAJOR=${major})
endforeach()
find_library(TILERY_ISL isl REQUIRED)
target_link_libraries(test_index_objects PUBLIC ${TILERY_ISL})
target_link_libraries(test_kernel_objects PUBLIC tilery::kernel_cpu)

add_custom_target(bundled_tests DEPENDS ${bundled})
list(TRANSFORM bundled PREPEND ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/)
list(JOIN bundled "\n" bundled)
file(WRITE ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/bundled.txt "${bundled}\n")

# What a processor without AVX2 runs.
add_test(NAME linalg.sse2 COMMAND test_linalg --gtest_brief=1
  --gtest_filter=Eigh.*cpu:EighAccuracy.*Tiny*cpu:EighAccuracy.Jacobi*cpu-*.TakesAny*)
add_test(NAME cases.sse2 COMMAND test_cases --gtest_brief=1 --gtest_filter=RandomChains.Large/cpu)
set_tests_properties(linalg.sse2 cases.sse2 PROPERTIES ENVIRONMENT TILERY_VECTOR_BYTES=16)

find_program(TILERY_NVCC nvcc)
if(TILERY_NVCC)
  add_test(NAME kernel.nvcc COMMAND ${TILERY_NVCC} -std=c++20 -Werror all-warnings -c -o /dev/null
           -I${PROJECT_SOURCE_DIR}/include ${CMAKE_CURRENT_SOURCE_DIR}/kernel/nvcc.cu)
endif()
add_test(NAME kernel.alone COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/kernel.sh)
add_test(NAME missing_packages COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/missing.sh)
add_test(NAME layers COMMAND python3 ${PROJECT_SOURCE_DIR}/scripts/check_layers.py)
set_tests_properties(kernel.alone missing_packages PROPERTIES LABELS package)
if(TILERY_BUILD_PYTHON)
  # In two halves, so that no core waits for the last.
  set(halves python.a-l python.m-z)
  foreach(half IN LISTS halves)
    string(SUBSTRING ${half} 7 3 letters)
    add_test(NAME ${half} COMMAND ${Python_EXECUTABLE} -m pytest --quiet ${pytest_options}
             "--ignore-glob=*/test_[!${letters}]*.py" WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  endforeach()
  add_test(NAME wheel COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/package/wheel.sh
           ${PROJECT_BINARY_DIR} ${Python_EXECUTABLE})
  set_property(TEST ${halves} wheel PROPERTY ENVIRONMENT
    PYTHONPATH=${PROJECT_BINARY_DIR}/python TILERY_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)
  set_tests_properties(wheel PROPERTIES LABELS package)
  if(TILERY_SANITIZE)
    # The interpreter has no sanitizer of its own, and frees little at exit.
    string(SUBSTRING ${TILERY_SANITIZE} 0 1 letter)
    set(runtime ${sanitizer_folder}/libclang_rt.${letter}san-x86_64.so)
    set_property(TEST ${halves} APPEND PROPERTY ENVIRONMENT
      "LD_PRELOAD=${runtime} libstdc++.so.6" ASAN_OPTIONS=detect_leaks=0)
  else()
    # ./dev installs PyTorch apart. Without it these tests skip.
    add_test(NAME python.torch COMMAND ${Python_EXECUTABLE} -m pytest --quiet -k torch
             WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(python.torch PROPERTIES COST 500 ENVIRONMENT
      "PYTHONPATH=${PROJECT_BINARY_DIR}/python:${PROJECT_SOURCE_DIR}/build/torch;TILERY_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache")
  endif()
  # The longest tests start first.
  set_tests_properties(${halves} PROPERTIES COST 1000)
endif()

if(CMAKE_CROSSCOMPILING_EMULATOR)
  include(emulated.cmake)
endif()
