#include "exec/devices.h"

#include <fmt/core.h>

#include "cpu/backend.h"
#include "cuda/backend.h"
#include "tilery/error.h"

namespace tilery {

const runtime::Backend& exec::backend_of(Device device) {
  return device.is_cuda() ? cuda::backend(device.index()) : cpu::backend();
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

}  // namespace tilery
