#include "exec/devices.h"

#include "core/fail.h"
#include "kernels/library.h"
#include "tilery/interop.h"

namespace tilery {
namespace {

const runtime::Backend& queue_of(std::string_view operation, Device device) {
  const runtime::Backend& backend = exec::backend_of(device);
  if (!backend.is_queued()) fail<ValueError>("{}: the CPU has no stream; name a GPU", operation);
  return backend;
}

}  // namespace

const runtime::Backend& exec::backend_of(Device device) {
  return kernels::library_of(device).backend;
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

void* stream_of(Device gpu) { return queue_of("stream_of", gpu).stream(); }

void make_stream_wait(void* stream, Device gpu) {
  queue_of("make_stream_wait", gpu).make_wait(stream);
}

}  // namespace tilery
