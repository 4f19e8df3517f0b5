# Only some commands of `./dev` install Eigen and xtensor, so their absence must not stop a configure.
set(TILERY_EIGEN_DIR /usr/include/eigen3 CACHE PATH "The folder of Eigen's headers")
include_directories(SYSTEM ${TILERY_EIGEN_DIR})

add_library(tilery_bench_host STATIC host.cpp)
target_include_directories(tilery_bench_host PUBLIC .)
target_link_libraries(tilery_bench_host PUBLIC tilery CLI11::CLI11 fmt::fmt ${CMAKE_DL_LIBS})

add_library(tilery_bench_workloads STATIC
  workloads.cpp plain_loops.cpp measure.cpp cpu_limits.cpp gpu_limits.cpp)
target_link_libraries(tilery_bench_workloads PUBLIC tilery_bench_host)

add_executable(tilery-bench main.cpp)
target_link_libraries(tilery-bench PRIVATE tilery_bench_workloads)

# glibc's loader prefers the copy under glibc-hwcaps on a machine that can run it.
foreach(level v3 v4)
  add_library(tilery_peers_${level} SHARED
    peers/eigen.cpp peers/eigen_pipelines.cpp peers/xtensor.cpp)
  target_include_directories(tilery_peers_${level} PRIVATE .)
  # Inlining lets through warnings about xtensor and about GCC's own intrinsics.
  target_compile_options(tilery_peers_${level} PRIVATE
    -O3 -march=x86-64-${level} -ffp-contract=fast -DNDEBUG -fopenmp -w)
  target_link_options(tilery_peers_${level} PRIVATE -fopenmp)
  set_target_properties(tilery_peers_${level} PROPERTIES OUTPUT_NAME tilery_peers)
endforeach()
set_target_properties(tilery_peers_v4 PROPERTIES EXPORT_COMPILE_COMMANDS OFF
  INSTALL_RPATH $ORIGIN/../..
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/glibc-hwcaps/x86-64-v4)

foreach(program peers calls)
  add_executable(tilery-bench-${program} ${program}/main.cpp)
  target_link_libraries(tilery-bench-${program} PRIVATE tilery_bench_workloads tilery_peers_v3)
  add_dependencies(tilery-bench-${program} tilery_peers_v4)
endforeach()

add_executable(compile_time_eigen compile_time/eigen.cpp)

file(GLOB sources CONFIGURE_DEPENDS eigh/*.cpp)
add_executable(tilery-bench-eigh ${sources} ${PROJECT_SOURCE_DIR}/tests/linalg/matrices.cpp)
target_include_directories(tilery-bench-eigh PRIVATE ${PROJECT_SOURCE_DIR}/tests)
# `./dev bench eigh` puts Eigen 5 here, which is newer than Debian's.
set(newer_eigen ${PROJECT_SOURCE_DIR}/build/eigen/include/eigen3)
if(EXISTS ${newer_eigen})
  target_include_directories(tilery-bench-eigh SYSTEM BEFORE PRIVATE ${newer_eigen})
endif()
target_link_libraries(tilery-bench-eigh PRIVATE tilery_bench_host openblas pthreadpool)

add_executable(tilery-bench-reducer reducer/main.cpp)
target_link_libraries(tilery-bench-reducer PRIVATE tilery_bench_host)

add_executable(tilery-bench-packed packed/main.cpp)
target_link_libraries(tilery-bench-packed PRIVATE tilery_bench_workloads)

add_executable(tilery-bench-streaming streaming/main.cpp streaming/link.cpp)
target_link_libraries(tilery-bench-streaming PRIVATE tilery_bench_host)

# The peers and the limits get the best that the compiler has.
set_source_files_properties(cpu_limits.cpp eigh/eigen.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-march=x86-64-v3;-ffp-contract=fast;-DNDEBUG")
# The data is finite, so the check needs no slow complex products that mind infinities.
set_source_files_properties(eigh/check.cpp PROPERTIES COMPILE_OPTIONS -fcx-limited-range)
