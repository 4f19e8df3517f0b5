# For Linux on AArch64, from Debian's cross compiler and what scripts/aarch64-root unpacks.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
cmake_path(SET CMAKE_SYSROOT NORMALIZE ${CMAKE_CURRENT_LIST_DIR}/../../build/aarch64-root)
set(CMAKE_CROSSCOMPILING_EMULATOR ${CMAKE_SYSROOT}/emulated/run)
set(TILERY_LLVM_CONFIG ${CMAKE_SYSROOT}/emulated/llvm-config)
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind LIBRARY INCLUDE PACKAGE)
  set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
# GCC notes each argument that versions before 10 would have passed otherwise.
set(CMAKE_CXX_FLAGS_INIT -Wno-psabi)
