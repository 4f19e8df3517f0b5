#pragma once

#include <dlfcn.h>
#include <fmt/core.h>

#include <stdexcept>

namespace tilery::bench {

/// Calls a function that returns 0 on success and whose parameters have exactly the types of
/// `arguments`.
template <class... Arguments>
void call_in(void* library, const char* name, Arguments... arguments) {
  void* function = library ? dlsym(library, name) : nullptr;
  if (!function) throw std::runtime_error(fmt::format("no CUDA library here has {}", name));
  if (const int status = reinterpret_cast<int (*)(Arguments...)>(function)(arguments...)) {
    throw std::runtime_error(fmt::format("{} failed with error {}", name, status));
  }
}

template <class... Arguments>
void driver(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  call_in(library, name, arguments...);
}

/// Makes the GPU's primary context, which Tilery uses too, this thread's. Returns its CUdevice.
inline int enter_gpu(int index) {
  int device = 0;
  void* context = nullptr;
  driver("cuInit", 0U);
  driver("cuDeviceGet", &device, index);
  driver("cuDevicePrimaryCtxRetain", &context, device);
  driver("cuCtxSetCurrent", context);
  return device;
}

}  // namespace tilery::bench
