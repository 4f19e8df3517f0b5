#pragma once

#include <cstdlib>
#include <memory>
#include <string>

#include "cuda_driver.h"

namespace tilery::bench {

/// Looks on the library path, then in the CUDA toolkit. Null if neither has it.
inline void* open_cuda_library(const std::string& name) {
  const char* home = std::getenv("CUDA_HOME");
  const std::string toolkit = home != nullptr ? home : "/usr/local/cuda";
  void* library = dlopen(name.c_str(), RTLD_NOW);
  return library ? library : dlopen((toolkit + "/lib64/" + name).c_str(), RTLD_NOW);
}

using GpuMemory = std::shared_ptr<std::byte>;

inline GpuMemory allocate(std::size_t bytes) {
  std::byte* memory = nullptr;
  driver("cuMemAlloc_v2", &memory, bytes + 1);  // The driver refuses 0.
  return {memory, [](std::byte* start) { driver("cuMemFree_v2", start); }};
}

}  // namespace tilery::bench
