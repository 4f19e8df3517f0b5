#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "runtime/library.h"

// The part of the CUDA driver API that Tilery uses, declared here so that it builds with no
// toolkit.
namespace tilery::cuda {

using Context = struct OpaqueContext*;
using Stream = struct OpaqueStream*;
using Event = struct OpaqueEvent*;
using MemoryPool = struct OpaqueMemoryPool*;
using Module = struct OpaqueModule*;
using Entry = struct OpaqueFunction*;

enum class Status : int {
  success = 0,
  out_of_memory = 2,
  not_initialized = 3,
  shut_down = 4,
  not_ready = 600,
};

enum class EventFlags : unsigned { disable_timing = 2 };
enum class CaptureMode : int { relaxed = 2 };

enum class DeviceAttribute : int {
  multiprocessor_count = 16,
  capability_major = 75,
  capability_minor = 76,
  max_shared_bytes = 97,  ///< of a block that opts in
  has_memory_pools = 115,
};

enum class FunctionAttribute : int { static_shared_bytes = 1, max_dynamic_shared_bytes = 8 };
enum class PoolAttribute : int { release_threshold = 4 };

/// CUmemPoolProps
struct PoolProperties {
  int allocation_type = 1;  ///< pinned
  int handle_types = 0;
  int location_type = 1;  ///< a device
  int device = 0;
  std::array<std::uint64_t, 9> unused{};
};

/// Throws a MemoryError or a DeviceError that names `call` and the driver's reason.
void check(Status status, const char* call);

/// A function of the driver.
template <class... Args>
class Call {
 public:
  Call(const runtime::Library& library, const char* name)
      : name_(name), function_(library.find(name)) {}

  void operator()(Args... args) const { check(attempt(args...), name_); }

  /// For a caller that handles failure, or is a destructor.
  Status attempt(Args... args) const { return function_(args...); }

 private:
  const char* name_;
  Status (*function_)(Args...);
};

/// Device addresses are 64-bit integers to the driver, and are passed as pointers are.
struct Driver {
  runtime::Library library{{"libcuda.so.1"},
                           "no GPU can be used: the NVIDIA driver is not installed"};

  Call<Status, const char**> error_name{library, "cuGetErrorName"};
  Call<Status, const char**> error_text{library, "cuGetErrorString"};
  Call<unsigned> init{library, "cuInit"};

  Call<int*> device_count{library, "cuDeviceGetCount"};
  Call<int*, int> get_device{library, "cuDeviceGet"};
  Call<char*, int, int> device_name{library, "cuDeviceGetName"};
  Call<int*, DeviceAttribute, int> device_attribute{library, "cuDeviceGetAttribute"};
  Call<std::size_t*, int> total_memory{library, "cuDeviceTotalMem_v2"};

  Call<Context*, int> retain_primary_context{library, "cuDevicePrimaryCtxRetain"};
  Call<Context> push_context{library, "cuCtxPushCurrent_v2"};
  Call<Context*> pop_context{library, "cuCtxPopCurrent_v2"};
  Call<Stream*, unsigned> create_stream{library, "cuStreamCreate"};
  Call<Stream> destroy_stream{library, "cuStreamDestroy_v2"};
  Call<Stream> synchronize{library, "cuStreamSynchronize"};
  Call<Stream> query_stream{library, "cuStreamQuery"};
  Call<> synchronize_context{library, "cuCtxSynchronize"};
  /// Gives 0 unless the stream is being captured into a graph.
  Call<Stream, int*> capture_status{library, "cuStreamIsCapturing"};
  Call<CaptureMode*> exchange_capture_mode{library, "cuThreadExchangeStreamCaptureMode"};

  Call<Event*, EventFlags> create_event{library, "cuEventCreate"};
  Call<Event> destroy_event{library, "cuEventDestroy_v2"};
  Call<Event, Stream> record_event{library, "cuEventRecord"};
  Call<Event> query_event{library, "cuEventQuery"};
  Call<Event> synchronize_event{library, "cuEventSynchronize"};
  Call<Stream, Event, unsigned> wait_for_event{library, "cuStreamWaitEvent"};
  /// Null before CUDA 12.5.
  Status (*record_context)(Context, Event) = library.find_optional("cuCtxRecordEvent");

  Call<MemoryPool*, const PoolProperties*> create_pool{library, "cuMemPoolCreate"};
  Call<MemoryPool, PoolAttribute, void*> set_pool_attribute{library, "cuMemPoolSetAttribute"};
  Call<MemoryPool, std::size_t> trim_pool{library, "cuMemPoolTrimTo"};
  Call<void**, std::size_t, MemoryPool, Stream> allocate{library, "cuMemAllocFromPoolAsync"};
  Call<void**, std::size_t> allocate_plain{library, "cuMemAlloc_v2"};
  Call<void*> free_plain{library, "cuMemFree_v2"};
  Call<void**, std::size_t, unsigned> allocate_pinned{library, "cuMemHostAlloc"};
  Call<void*> free_pinned{library, "cuMemFreeHost"};
  Call<void*, Stream> free{library, "cuMemFreeAsync"};
  Call<std::size_t*, std::size_t*> free_and_total_memory{library, "cuMemGetInfo_v2"};
  Call<void*, const void*, std::size_t, Stream> upload{library, "cuMemcpyHtoDAsync_v2"};
  Call<void*, const void*, std::size_t, Stream> download{library, "cuMemcpyDtoHAsync_v2"};
  Call<void*, unsigned char, std::size_t, Stream> fill_bytes{library, "cuMemsetD8Async"};

  Call<Module*, const void*> load_module{library, "cuModuleLoadData"};
  Call<Module> unload_module{library, "cuModuleUnload"};
  Call<Entry*, Module, const char*> get_function{library, "cuModuleGetFunction"};
  Call<int*, FunctionAttribute, Entry> function_attribute{library, "cuFuncGetAttribute"};
  Call<Entry, FunctionAttribute, int> set_function_attribute{library, "cuFuncSetAttribute"};
  /// The grid's and the block's x, y and z, then the dynamic shared bytes.
  Call<Entry, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Stream, void**,
       void**>
      launch{library, "cuLaunchKernel"};
};

/// Loaded and initialised on first use. A DeviceError says what is missing.
const Driver& driver();

int attribute_of(int device, DeviceAttribute which);
/// Such as 90 for sm_90.
int architecture_of(int device);

/// The latest CUDA that the driver runs, such as 12040 for 12.4, or 0 if there is no driver. Asking
/// does not start it.
int driver_version();

/// Whether this process is a fork of one that had started the driver, and so may not call it.
bool driver_lost_to_fork();

}  // namespace tilery::cuda
