// All that lists the kinds of device.
#include "kernels/devices.h"

#include <fmt/core.h>

#include <charconv>

#include "cuda/gpu.h"
#include "runtime/host_memory.h"
#include "runtime/supervision.h"
#include "tilery/interop.h"
#include "tilery/names.h"

namespace tilery {

const kernels::Library& kernels::library_of(Device device) {
  return device.is_cuda() ? cuda_library(device.index()) : cpu_library();
}

std::string to_string(Device device) {
  return device.is_cuda() ? fmt::format("cuda:{}", device.index()) : "cpu";
}

std::optional<Device> device_from_name(std::string_view name) {
  if (name == "cpu") return Device::cpu();
  if (name == "cuda") return Device::cuda();
  constexpr std::string_view prefix = "cuda:";
  if (!name.starts_with(prefix)) return std::nullopt;
  int index = 0;
  const char* last = name.data() + name.size();
  const auto [end, error] = std::from_chars(name.data() + prefix.size(), last, index);
  if (error != std::errc{} || end != last || index < 0) return std::nullopt;
  return Device::cuda(index);
}

void release_cached_memory() {
  const runtime::Work work;
  cuda::Gpu::release_cached_memory();
  runtime::release_cached_host_memory();
}

}  // namespace tilery
