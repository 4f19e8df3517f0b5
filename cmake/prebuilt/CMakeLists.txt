# Stands in for the project in scripts/wheel: it compiles nothing, and installs a finished build.
cmake_minimum_required(VERSION 3.25)
project(tilery_prebuilt LANGUAGES NONE)
install(SCRIPT ${TILERY_BUILD_DIR}/python/cmake_install.cmake COMPONENT wheel)
