#include "kernels/linalg/gpu/cusolver_session.h"

#include <map>
#include <mutex>

#include "cuda/toolkit.h"
#include "runtime/fork.h"

namespace tilery::linalg {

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
