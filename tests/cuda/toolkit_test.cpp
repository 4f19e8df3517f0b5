#include "cuda/toolkit.h"

#include <gmock/gmock.h>

#include <cstddef>
#include <type_traits>

#include "cuda/driver.h"

#if __has_include("/usr/local/cuda/include/cuda.h")
#include "/usr/local/cuda/include/cuda.h"
#endif

namespace tilery::cuda {
namespace {

TEST(Toolkit, LibrariesThatTheDriverCanRunComeFirst) {
  const ToolkitNames names{"libmissing.so.13", "libmissing.so.12"};
  for (const int version : {0, 13000}) EXPECT_EQ(toolkit_paths(names, version)[0], names.cuda13);
  const auto paths = toolkit_paths(names, 12080);
  EXPECT_THAT(paths, testing::UnorderedElementsAreArray(toolkit_paths(names, 0)));
  for (std::size_t i = 0; i < paths.size() / 2; ++i) {
    EXPECT_THAT(paths[i], testing::EndsWith(names.cuda12));
  }
}

// The declarations of driver.h, against the toolkit's own.
#if defined(CUDA_VERSION) && CUDA_VERSION >= 12050

template <class Ours, class Theirs>
constexpr bool is_passed_alike() {
  if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs>) {
    using OurTarget = std::remove_pointer_t<Ours>;
    using TheirTarget = std::remove_pointer_t<Theirs>;
    if constexpr (std::is_scalar_v<OurTarget> || std::is_scalar_v<TheirTarget>) {
      return sizeof(OurTarget) == sizeof(TheirTarget);
    }
  }
  return sizeof(Ours) == sizeof(Theirs);
}

template <class... Ours, class... Theirs>
constexpr bool declares(Call<Ours...> Driver::*, CUresult (*)(Theirs...)) {
  return (is_passed_alike<Ours, Theirs>() && ...);
}

template <class Ours, class Theirs>
constexpr bool is_numbered_alike(Ours ours, Theirs theirs) {
  return static_cast<int>(ours) == static_cast<int>(theirs);
}

static_assert(declares(&Driver::error_name, cuGetErrorName));
static_assert(declares(&Driver::error_text, cuGetErrorString));
static_assert(declares(&Driver::init, cuInit));
static_assert(declares(&Driver::device_count, cuDeviceGetCount));
static_assert(declares(&Driver::get_device, cuDeviceGet));
static_assert(declares(&Driver::device_name, cuDeviceGetName));
static_assert(declares(&Driver::device_attribute, cuDeviceGetAttribute));
static_assert(declares(&Driver::total_memory, cuDeviceTotalMem_v2));
static_assert(declares(&Driver::retain_primary_context, cuDevicePrimaryCtxRetain));
static_assert(declares(&Driver::push_context, cuCtxPushCurrent_v2));
static_assert(declares(&Driver::pop_context, cuCtxPopCurrent_v2));
static_assert(declares(&Driver::create_stream, cuStreamCreate));
static_assert(declares(&Driver::destroy_stream, cuStreamDestroy_v2));
static_assert(declares(&Driver::synchronize, cuStreamSynchronize));
static_assert(declares(&Driver::query_stream, cuStreamQuery));
static_assert(declares(&Driver::synchronize_context, cuCtxSynchronize));
static_assert(declares(&Driver::capture_status, cuStreamIsCapturing));
static_assert(declares(&Driver::exchange_capture_mode, cuThreadExchangeStreamCaptureMode));
static_assert(declares(&Driver::create_event, cuEventCreate));
static_assert(declares(&Driver::destroy_event, cuEventDestroy_v2));
static_assert(declares(&Driver::record_event, cuEventRecord));
static_assert(declares(&Driver::query_event, cuEventQuery));
static_assert(declares(&Driver::synchronize_event, cuEventSynchronize));
static_assert(declares(&Driver::wait_for_event, cuStreamWaitEvent));
static_assert(declares(&Driver::create_pool, cuMemPoolCreate));
static_assert(declares(&Driver::set_pool_attribute, cuMemPoolSetAttribute));
static_assert(declares(&Driver::trim_pool, cuMemPoolTrimTo));
static_assert(declares(&Driver::allocate, cuMemAllocFromPoolAsync));
static_assert(declares(&Driver::allocate_plain, cuMemAlloc_v2));
static_assert(declares(&Driver::free_plain, cuMemFree_v2));
static_assert(declares(&Driver::allocate_pinned, cuMemHostAlloc));
static_assert(declares(&Driver::free_pinned, cuMemFreeHost));
static_assert(declares(&Driver::free, cuMemFreeAsync));
static_assert(declares(&Driver::free_and_total_memory, cuMemGetInfo_v2));
static_assert(declares(&Driver::upload, cuMemcpyHtoDAsync_v2));
static_assert(declares(&Driver::download, cuMemcpyDtoHAsync_v2));
static_assert(declares(&Driver::fill_bytes, cuMemsetD8Async));
static_assert(declares(&Driver::load_module, cuModuleLoadData));
static_assert(declares(&Driver::unload_module, cuModuleUnload));
static_assert(declares(&Driver::get_function, cuModuleGetFunction));
static_assert(declares(&Driver::function_attribute, cuFuncGetAttribute));
static_assert(declares(&Driver::set_function_attribute, cuFuncSetAttribute));
static_assert(declares(&Driver::launch, cuLaunchKernel));

static_assert(is_numbered_alike(Status::success, CUDA_SUCCESS));
static_assert(is_numbered_alike(Status::out_of_memory, CUDA_ERROR_OUT_OF_MEMORY));
static_assert(is_numbered_alike(Status::not_initialized, CUDA_ERROR_NOT_INITIALIZED));
static_assert(is_numbered_alike(Status::shut_down, CUDA_ERROR_DEINITIALIZED));
static_assert(is_numbered_alike(Status::not_ready, CUDA_ERROR_NOT_READY));
static_assert(is_numbered_alike(EventFlags::disable_timing, CU_EVENT_DISABLE_TIMING));
static_assert(is_numbered_alike(CaptureMode::relaxed, CU_STREAM_CAPTURE_MODE_RELAXED));
static_assert(is_numbered_alike(DeviceAttribute::multiprocessor_count,
                                CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT));
static_assert(is_numbered_alike(DeviceAttribute::capability_major,
                                CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR));
static_assert(is_numbered_alike(DeviceAttribute::capability_minor,
                                CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
static_assert(is_numbered_alike(DeviceAttribute::max_shared_bytes,
                                CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
static_assert(is_numbered_alike(DeviceAttribute::has_memory_pools,
                                CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED));
static_assert(is_numbered_alike(FunctionAttribute::static_shared_bytes,
                                CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES));
static_assert(is_numbered_alike(FunctionAttribute::max_dynamic_shared_bytes,
                                CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES));
static_assert(is_numbered_alike(PoolAttribute::release_threshold,
                                CU_MEMPOOL_ATTR_RELEASE_THRESHOLD));
static_assert(is_numbered_alike(PoolProperties{}.allocation_type, CU_MEM_ALLOCATION_TYPE_PINNED));
static_assert(is_numbered_alike(PoolProperties{}.location_type, CU_MEM_LOCATION_TYPE_DEVICE));

static_assert(sizeof(PoolProperties) == sizeof(CUmemPoolProps));
static_assert(offsetof(PoolProperties, location_type) == offsetof(CUmemPoolProps, location.type));
static_assert(offsetof(PoolProperties, device) == offsetof(CUmemPoolProps, location.id));

#endif

}  // namespace
}  // namespace tilery::cuda
