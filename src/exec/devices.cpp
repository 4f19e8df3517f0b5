#include "exec/devices.h"

#include <fmt/core.h>

#include "core/fail.h"
#include "cpu/backend.h"
#include "cuda/backend.h"
#include "cuda/gpu.h"
#include "runtime/host_memory.h"
#include "runtime/supervision.h"
#include "tilery/interop.h"

namespace tilery {
namespace {

cuda::Gpu& gpu_of(std::string_view operation, Device device) {
  if (!device.is_cuda()) fail<ValueError>("{}: the CPU has no stream; name a GPU", operation);
  exec::backend_of(device).require();
  return cuda::Gpu::get(device.index());
}

}  // namespace

const runtime::Backend& exec::backend_of(Device device) {
  return device.is_cuda() ? cuda::backend(device.index()) : cpu::backend();
}

void exec::follow_other_libraries(Device device) {
  if (device.is_cuda()) cuda::Gpu::get(device.index()).follow_all_streams();
}

std::string to_string(Device device) {
  return device.is_cuda() ? fmt::format("cuda:{}", device.index()) : "cpu";
}

bool is_available(Device device) {
  try {
    exec::backend_of(device).require();
    return true;
  } catch (const DeviceError&) {
    return false;
  }
}

std::string describe(Device device) {
  try {
    return exec::backend_of(device).description();
  } catch (const DeviceError& missing) {
    return missing.what();
  }
}

void synchronize(Device device) { exec::backend_of(device).synchronize(); }

void* stream_of(Device gpu) { return gpu_of("stream_of", gpu).stream(); }

void make_stream_wait(void* stream, Device gpu) {
  gpu_of("make_stream_wait", gpu).make_wait(stream);
}

void release_cached_memory() {
  const runtime::Work work;
  cuda::Gpu::release_cached_memory();
  runtime::release_cached_host_memory();
}

}  // namespace tilery
