# A project of its own, which uses an installed Tilery.
cmake_minimum_required(VERSION 3.25)
project(classify LANGUAGES CXX)

find_package(tilery 0.2 REQUIRED)
add_executable(classify main.cpp)
target_link_libraries(classify PRIVATE tilery::tilery)
