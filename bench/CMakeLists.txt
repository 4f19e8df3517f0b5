# Only `./dev bench` and `./dev lint` install Eigen, so its absence must not stop a configure.
set(TILERY_EIGEN_DIR /usr/include/eigen3 CACHE PATH "The folder of Eigen's headers")
include_directories(SYSTEM ${TILERY_EIGEN_DIR})

add_library(tilery_bench_host STATIC host.cpp)
target_include_directories(tilery_bench_host PUBLIC .)
target_link_libraries(tilery_bench_host PUBLIC tilery CLI11::CLI11 fmt::fmt ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/host\\.cpp$")
add_executable(tilery-bench ${sources})
target_link_libraries(tilery-bench PRIVATE tilery_bench_host)
add_executable(compile_time_eigen compile_time/eigen.cpp)

file(GLOB sources CONFIGURE_DEPENDS eigh/*.cpp)
add_executable(tilery-bench-eigh ${sources})
target_link_libraries(tilery-bench-eigh PRIVATE tilery_bench_host openblas ${TILERY_PTHREADPOOL})

add_executable(tilery-bench-reducer reducer/main.cpp)
target_link_libraries(tilery-bench-reducer PRIVATE tilery_bench_host)

add_executable(tilery-bench-packed packed/main.cpp cpu_limits.cpp gpu_limits.cpp)
target_link_libraries(tilery-bench-packed PRIVATE tilery_bench_host)

add_executable(tilery-bench-streaming streaming/main.cpp streaming/link.cpp)
target_link_libraries(tilery-bench-streaming PRIVATE tilery_bench_host)

# The peers and the limits get the best that the compiler has.
set_source_files_properties(eigen_peers.cpp cpu_limits.cpp eigh/eigen.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-march=x86-64-v3;-ffp-contract=fast;-DNDEBUG")
# The data is finite, so the check needs no slow complex products that mind infinities.
set_source_files_properties(eigh/check.cpp PROPERTIES COMPILE_OPTIONS -fcx-limited-range)
