#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "cuda/gpu.h"
#include "kernels/linalg/portable/batch.h"
#include "runtime/library.h"
#include "tilery/dtype.h"

namespace tilery::linalg {

/// cublasFillMode_t
inline constexpr int lower_triangle = 0;

/// Calls the function of NVIDIA's at `address`. Each argument must have the width of its parameter.
template <class... Arguments>
void call_checked(const std::string& name, runtime::Library::Address address,
                  Arguments... arguments) {
  const int status = static_cast<int (*)(Arguments...)>(address)(arguments...);
  if (status != 0) fail<DeviceError>("{} failed with status {}", name, status);
}

/// cuSOLVER, loaded on first use, on the stream of one GPU.
class CusolverSession {
 public:
  /// A handle serves one call at a time, so callers take turns.
  static void use(cuda::Gpu& gpu, const std::function<void(CusolverSession&)>& work);

  /// Calls "cusolverDn" + `function`, with the handle first.
  template <class... Arguments>
  void solver(const std::string& function, Arguments... arguments) const {
    call(function, handle_, arguments...);
  }

  /// The options of the functions with 64-bit sizes.
  void* params() const { return params_; }
  /// It outlives the call, since the GPU may still be at work after that.
  void* host_work(std::size_t bytes);

 private:
  static runtime::Library::Address find(const std::string& function);

  template <class... Arguments>
  static void call(const std::string& function, Arguments... arguments) {
    const std::string name = "cusolverDn" + function;
    call_checked(name, find(name), arguments...);
  }

  cuda::Gpu* gpu_ = nullptr;
  void* handle_ = nullptr;
  void* params_ = nullptr;
  std::vector<std::byte> host_work_;
};

/// cuSOLVER's `XsyevBatched`, which is loaded on first use, on as many matrices at a time as keep
/// its workspace bounded.
void call_cusolver(cuda::Gpu& gpu, const Dense& work, DType dtype);

}  // namespace tilery::linalg
