// A libcuda.so.1 whose one GPU keeps its memory on the host and runs no kernel. Variables choose
// the GPU and the driver: see `setting`.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "record.h"

namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

enum Status { success = 0, invalid = 1, shut_down = 4, not_ready = 600, unsupported = 801 };

int setting(const char* name, int usual) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::atoi(text) : usual;
}

int architecture() { return setting("MOCK_ARCHITECTURE", 90); }
bool has_pools() { return setting("MOCK_POOLS", 1) != 0; }

std::atomic<bool> is_shut_down = false;
/// When all that is queued will be done. An event is a copy of it.
std::atomic<Clock::time_point> idle_from;

Status status_at(Clock::time_point done) { return Clock::now() < done ? not_ready : success; }

Status wait_until(Clock::time_point done) {
  std::this_thread::sleep_until(done);
  return success;
}

template <class T, class Value>
Status give(T* out, Value value) {
  *out = value;
  return success;
}

Status copy(void* to, const void* from, std::size_t bytes) {
  std::memcpy(to, from, bytes);
  return success;
}

Status allocate(void** out, std::size_t bytes) {
  return give(out, std::aligned_alloc(256, (bytes + 255) / 256 * 256));
}

Status release(void* memory) {
  std::free(memory);
  return success;
}

}  // namespace

#define DOES_NOTHING(name) \
  Status name() { return success; }

#pragma GCC visibility push(default)
extern "C" {

tilery::test::MockRecord mock_record;

Status cuInit() {
  // The rest of an exit takes a while, in which other threads find the driver gone.
  std::atexit([] {
    is_shut_down = true;
    std::this_thread::sleep_for(50ms);
  });
  return success;
}

Status cuDriverGetVersion(int* out) { return give(out, setting("MOCK_DRIVER", 13000)); }
Status cuGetErrorName(int, const char** out) { return give(out, "MOCK_ERROR"); }
Status cuGetErrorString(int, const char** out) { return give(out, "the mock refuses"); }
Status cuDeviceGetCount(int* out) { return give(out, 1); }
Status cuDeviceGet(int* out) { return give(out, 0); }
Status cuDeviceGetName(char* out) { return copy(out, "Mock", sizeof "Mock"); }
Status cuDeviceTotalMem_v2(std::size_t* out) { return give(out, 1UL << 30); }
Status cuMemGetInfo_v2(std::size_t* free, std::size_t* all) { return give(free, *all = 1UL << 30); }

Status cuDeviceGetAttribute(int* out, int attribute) {
  switch (attribute) {
    case 16: return give(out, 80);
    case 75: return give(out, architecture() / 10);
    case 76: return give(out, architecture() % 10);
    case 97: return give(out, 96 << 10);
    case 115: return give(out, has_pools());
    default: return invalid;
  }
}

Status cuCtxPushCurrent_v2() { return is_shut_down ? shut_down : success; }
Status cuCtxSynchronize() { return wait_until(idle_from); }
Status cuStreamCreate(void** out) { return give(out, &idle_from); }
Status cuStreamSynchronize() { return wait_until(idle_from); }
Status cuStreamQuery() { return status_at(idle_from); }
Status cuStreamIsCapturing(void*, int* out) { return give(out, setting("MOCK_CAPTURE", 0)); }

Status cuEventCreate(void** out) { return allocate(out, sizeof(Clock::time_point)); }
Status cuEventDestroy_v2(void* event) { return release(event); }
Status cuEventRecord(Clock::time_point* event) { return give(event, idle_from.load()); }
Status cuCtxRecordEvent(void*, Clock::time_point* event) { return cuEventRecord(event); }
Status cuEventQuery(const Clock::time_point* event) { return status_at(*event); }
Status cuEventSynchronize(const Clock::time_point* event) { return wait_until(*event); }

Status cuMemPoolCreate(void** out) { return has_pools() ? give(out, &idle_from) : unsupported; }
Status cuMemPoolTrimTo() { return has_pools() ? success : unsupported; }
Status cuMemAllocFromPoolAsync(void** out, std::size_t bytes) {
  return has_pools() ? allocate(out, bytes) : unsupported;
}
Status cuMemFreeAsync(void* memory) { return has_pools() ? release(memory) : unsupported; }
Status cuMemAlloc_v2(void** out, std::size_t bytes) {
  ++mock_record.plain_allocations;
  return allocate(out, bytes);
}
Status cuMemFree_v2(void* memory) {
  if (status_at(idle_from) == success) ++mock_record.plain_frees_when_idle;
  return release(memory);
}
Status cuMemHostAlloc(void** out, std::size_t bytes) { return allocate(out, bytes); }
Status cuMemFreeHost(void* memory) { return release(memory); }
Status cuMemcpyHtoDAsync_v2(void* to, void* from, std::size_t n) { return copy(to, from, n); }
Status cuMemcpyDtoHAsync_v2(void* to, void* from, std::size_t n) { return copy(to, from, n); }

Status cuModuleLoadData(void**, const char* image) {
  std::strncpy(mock_record.image.data(), image, mock_record.image.size() - 1);
  return success;
}

Status cuLaunchKernel(void*, int, int, int, int, int, int, int, void*, void**, void** extra) {
  if (extra != nullptr && *static_cast<std::size_t*>(extra[3]) > 4096) return invalid;
  idle_from = std::max(idle_from.load(), Clock::now()) + setting("MOCK_KERNEL_MS", 0) * 1ms;
  return success;
}

DOES_NOTHING(cuDevicePrimaryCtxRetain)
DOES_NOTHING(cuCtxPopCurrent_v2)
DOES_NOTHING(cuStreamDestroy_v2)
DOES_NOTHING(cuStreamWaitEvent)
DOES_NOTHING(cuThreadExchangeStreamCaptureMode)
DOES_NOTHING(cuMemPoolSetAttribute)
DOES_NOTHING(cuMemsetD8Async)
DOES_NOTHING(cuModuleUnload)
DOES_NOTHING(cuModuleGetFunction)
DOES_NOTHING(cuFuncGetAttribute)
DOES_NOTHING(cuFuncSetAttribute)
}
#pragma GCC visibility pop
