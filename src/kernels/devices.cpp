// All that lists the kinds of device.
#include "kernels/devices.h"

#include <fmt/core.h>

#include "cuda/gpu.h"
#include "runtime/host_memory.h"
#include "runtime/supervision.h"
#include "tilery/interop.h"

namespace tilery {

const kernels::Library& kernels::library_of(Device device) {
  return device.is_cuda() ? cuda_library(device.index()) : cpu_library();
}

std::string to_string(Device device) {
  return device.is_cuda() ? fmt::format("cuda:{}", device.index()) : "cpu";
}

void release_cached_memory() {
  const runtime::Work work;
  cuda::Gpu::release_cached_memory();
  runtime::release_cached_host_memory();
}

}  // namespace tilery
