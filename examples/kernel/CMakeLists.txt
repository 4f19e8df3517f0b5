# A project of its own, which uses the installed kernel headers and no library of Tilery's.
cmake_minimum_required(VERSION 3.25)
project(compact LANGUAGES CXX)

find_package(tilery 0.1 REQUIRED)
add_executable(compact compact.cpp)
target_link_libraries(compact PRIVATE tilery::kernel_cpu)
