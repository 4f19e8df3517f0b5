#include "kernels/linalg/gpu/cusolver.h"

#include <map>
#include <mutex>

#include "core/dtype.h"
#include "cuda/toolkit.h"
#include "runtime/fork.h"
#include "tilery/kernel/partition.h"

namespace tilery::linalg {
namespace {

constexpr std::size_t max_workspace_bytes = std::size_t{2} << 30;

}  // namespace

void call_cusolver(cuda::Gpu& gpu, const Dense& work, DType dtype) {
  const std::int64_t n = work.batch.n;
  const int job = work.v != nullptr ? 1 : 0;
  const int type = cuda::type_code(dtype);
  const int real_type = cuda::type_code(real_dtype(dtype));
  const std::int64_t count = work.batch.count;
  CusolverSession::use(gpu, [&](CusolverSession& session) {
    for (std::int64_t first = 0, size = count; first < count; first += size) {
      void* a = static_cast<std::byte*>(work.a) + first * n * n * itemsize(dtype);
      void* values =
          static_cast<std::byte*>(work.vendor_values) + first * n * itemsize(real_dtype(dtype));
      const auto call = [&](const char* function, auto... rest) {
        session.solver(function, session.params(), job, lower_triangle, n, type, a, n, real_type,
                       values, type, rest..., size);
      };
      std::size_t device_bytes = 0;
      std::size_t host_bytes = 0;
      for (size = std::min(size, count - first);;
           size = kernel::tile_count<std::int64_t>(size, 2)) {
        call("XsyevBatched_bufferSize", &device_bytes, &host_bytes);
        if (size == 1 || device_bytes <= max_workspace_bytes) break;
      }
      const auto device_work = gpu.allocate(static_cast<std::int64_t>(device_bytes));
      call("XsyevBatched", device_work->data, device_bytes, session.host_work(host_bytes),
           host_bytes, work.unsettled + first);
    }
  });
}

void CusolverSession::use(cuda::Gpu& gpu, const std::function<void(CusolverSession&)>& work) {
  static constinit runtime::Mutex mutex;
  const std::lock_guard lock(mutex);
  static auto* const sessions = new std::map<const cuda::Gpu*, CusolverSession>;
  CusolverSession& session = (*sessions)[&gpu];
  session.gpu_ = &gpu;
  gpu.with_stream([&](void* stream) {
    if (session.handle_ == nullptr) call("Create", &session.handle_);
    if (session.params_ == nullptr) call("CreateParams", &session.params_);
    session.solver("SetStream", stream);
    work(session);
  });
}

void* CusolverSession::host_work(std::size_t bytes) {
  if (bytes > host_work_.size()) {
    gpu_->synchronize();
    host_work_.resize(bytes);
  }
  return host_work_.data();
}

runtime::Library::Address CusolverSession::find(const std::string& function) {
  static const runtime::Library library{
      cuda::toolkit_paths({"libcusolver.so.12", "libcusolver.so.11"}),
      "linear algebra at this size needs cuSOLVER from CUDA 12.6.2 or later, on the library path, "
      "in CUDA_HOME or from tilery[cuda12] or tilery[cuda13] in Python"};
  return library.find(function.c_str());
}

}  // namespace tilery::linalg
