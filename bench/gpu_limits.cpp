#include <dlfcn.h>
#include <fmt/core.h>

#include <stdexcept>

#include "device_limits.h"
#include "host.h"

namespace tilery::bench {
namespace {

// From CUdevice_attribute.
constexpr int clock_kilohertz = 13;
constexpr int multiprocessor_count = 16;
constexpr int capability_major = 75;
constexpr int capability_minor = 76;

/// Calls a function of the CUDA driver, whose parameters have exactly the types of `arguments`.
template <class... Arguments>
void driver(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  void* function = library ? dlsym(library, name) : nullptr;
  if (!function) throw std::runtime_error(fmt::format("the CUDA driver has no {}", name));
  if (const int status = reinterpret_cast<int (*)(Arguments...)>(function)(arguments...)) {
    throw std::runtime_error(fmt::format("{} failed with error {}", name, status));
  }
}

double float32_instructions_a_second(int device) {
  const auto attribute = [device](int which) {
    int value = 0;
    driver("cuDeviceGetAttribute", &value, which, device);
    return value;
  };
  const int capability = 10 * attribute(capability_major) + attribute(capability_minor);
  const int lanes = capability <= 80 ? 64 : 128;
  return 1e3 * attribute(clock_kilohertz) * attribute(multiprocessor_count) * lanes;
}

double bytes_copied_a_second() {
  constexpr std::size_t bytes = std::size_t{1} << 30;
  constexpr int batch = 10;
  unsigned long long source = 0;
  unsigned long long destination = 0;
  driver("cuMemAlloc_v2", &source, bytes);
  driver("cuMemAlloc_v2", &destination, bytes);
  void* const default_stream = nullptr;
  const auto times = time_calls([&] {
    for (int i = 0; i < batch; ++i) {
      driver("cuMemcpyDtoDAsync_v2", destination, source, bytes, default_stream);
    }
    driver("cuCtxSynchronize");
  });
  driver("cuMemFree_v2", source);
  driver("cuMemFree_v2", destination);
  return 2.0 * bytes * batch / times.front();
}

}  // namespace

Limits measure_gpu_limits(int index) {
  int device = 0;
  void* context = nullptr;
  driver("cuInit", 0U);
  driver("cuDeviceGet", &device, index);
  driver("cuDevicePrimaryCtxRetain", &context, device);
  driver("cuCtxSetCurrent", context);
  const double copied = bytes_copied_a_second();
  return {copied, copied, float32_instructions_a_second(device) / 2};
}

}  // namespace tilery::bench
