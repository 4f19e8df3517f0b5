#include "linalg/gpu/cusolver.h"

#include <map>
#include <mutex>
#include <vector>

#include "core/dtype.h"
#include "cuda/toolkit.h"
#include "runtime/fork.h"
#include "runtime/library.h"
#include "tilery/kernel/partition.h"

namespace tilery::linalg {
namespace {

constexpr std::size_t max_workspace_bytes = std::size_t{2} << 30;
constexpr int lower_triangle = 0;

/// cudaDataType
int type_code(DType dtype) {
  if (dtype == real_dtype(dtype)) return dtype == float32 ? 0 : 1;
  return dtype == complex64 ? 4 : 5;
}

/// The functions give 0 on success.
struct Cusolver {
  runtime::Library library{cuda::toolkit_paths({"libcusolver.so.12", "libcusolver.so.11"}),
                           "eigh: matrices this large need cuSOLVER from CUDA 12.6.2 or later, on "
                           "the library path, in CUDA_HOME or from tilery[cuda12] or "
                           "tilery[cuda13] in Python, or else the Jacobi method"};

  int (*create)(void** handle) = library.find("cusolverDnCreate");
  int (*create_params)(void** params) = library.find("cusolverDnCreateParams");
  int (*set_stream)(void* handle, void* stream) = library.find("cusolverDnSetStream");
  int (*workspace_size)(void* handle, void* params, int job, int triangle, std::int64_t n,
                        int a_type, const void* a, std::int64_t lda, int values_type,
                        const void* values, int compute_type, std::size_t* device_bytes,
                        std::size_t* host_bytes,
                        std::int64_t count) = library.find("cusolverDnXsyevBatched_bufferSize");
  int (*solve)(void* handle, void* params, int job, int triangle, std::int64_t n, int a_type,
               void* a, std::int64_t lda, int values_type, void* values, int compute_type,
               void* device_work, std::size_t device_bytes, void* host_work, std::size_t host_bytes,
               int* info, std::int64_t count) = library.find("cusolverDnXsyevBatched");
};

struct Session {
  void* handle = nullptr;
  void* params = nullptr;
  /// Outlives the call, since the GPU may still be at work after it.
  std::vector<std::byte> host_work;
};

}  // namespace

void call_cusolver(cuda::Gpu& gpu, const Dense& work, DType dtype) {
  const std::int64_t n = work.batch.n;
  const auto check = [&](int status) {
    if (status != 0) {
      fail<DeviceError>("eigh: cuSOLVER failed with status {} on {} matrices of size {}", status,
                        name(dtype), n);
    }
  };
  // A handle serves one call at a time.
  static constinit runtime::Mutex mutex;
  const std::lock_guard lock(mutex);
  static const Cusolver api;
  static auto* const sessions = new std::map<const cuda::Gpu*, Session>;

  gpu.with_stream([&](void* stream) {
    Session& session = (*sessions)[&gpu];
    if (session.handle == nullptr) check(api.create(&session.handle));
    if (session.params == nullptr) check(api.create_params(&session.params));
    check(api.set_stream(session.handle, stream));

    const int job = work.v != nullptr ? 1 : 0;
    const int type = type_code(dtype);
    const int real_type = type_code(real_dtype(dtype));
    const std::int64_t count = work.batch.count;
    for (std::int64_t first = 0, size = count; first < count; first += size) {
      void* a = static_cast<std::byte*>(work.a) + first * n * n * itemsize(dtype);
      void* values =
          static_cast<std::byte*>(work.vendor_values) + first * n * itemsize(real_dtype(dtype));
      std::size_t device_bytes = 0;
      std::size_t host_bytes = 0;
      for (size = std::min(size, count - first);;
           size = kernel::tile_count<std::int64_t>(size, 2)) {
        check(api.workspace_size(session.handle, session.params, job, lower_triangle, n, type, a, n,
                                 real_type, values, type, &device_bytes, &host_bytes, size));
        if (size == 1 || device_bytes <= max_workspace_bytes) break;
      }
      const auto device_work = gpu.allocate(static_cast<std::int64_t>(device_bytes));
      if (host_bytes > session.host_work.size()) {
        gpu.synchronize();
        session.host_work.resize(host_bytes);
      }
      check(api.solve(session.handle, session.params, job, lower_triangle, n, type, a, n, real_type,
                      values, type, device_work->data, device_bytes, session.host_work.data(),
                      host_bytes, work.unsettled + first, size));
    }
  });
}

}  // namespace tilery::linalg
