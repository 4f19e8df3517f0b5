# Only `./dev bench` and `./dev lint` install Eigen, so its absence must not stop a configure.
set(TILERY_EIGEN_DIR /usr/include/eigen3 CACHE PATH "The folder of Eigen's headers")

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(tilery-bench ${sources})
add_executable(compile_time_eigen compile_time/eigen.cpp)
target_link_libraries(tilery-bench PRIVATE tilery CLI11::CLI11 fmt::fmt ${CMAKE_DL_LIBS})
include_directories(SYSTEM ${TILERY_EIGEN_DIR})

# The peer and the limits get the best that the compiler has.
set_source_files_properties(eigen_peers.cpp cpu_limits.cpp PROPERTIES
  COMPILE_OPTIONS "-O3;-march=x86-64-v3;-ffp-contract=fast;-DNDEBUG")
