#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tilery/tensor.h"

namespace tilery {

/// Computes the tensors together, so that they share passes, and keeps their values. Afterwards
/// none of them depends on borrowed memory. A GPU may still be at work on return.
TILERY_API void eval(const std::vector<Tensor>& tensors);

template <std::derived_from<Tensor>... Tensors>
void eval(const Tensors&... tensors) {
  eval(std::vector<Tensor>{tensors...});
}

/// Writes `x` to foreign memory on `x.device()` and returns when it is there. The memory may
/// overlap what `x` borrows. `dtype` must be that of `x`; `strides` are in elements.
TILERY_API void eval_into(const Tensor& x, void* destination, DType dtype,
                          const std::optional<Strides>& strides = {});

template <Element T>
void eval_into(const Tensor& x, T* destination, const std::optional<Strides>& strides = {}) {
  eval_into(x, destination, dtype_of<T>, strides);
}

/// Foreign memory that is to receive `source`.
struct Destination {
  Tensor source;
  void* data = nullptr;
  DType dtype = float64;
  std::optional<Strides> strides{};
  /// Held for as long as the memory may be written, which on a GPU outlasts an interrupted call.
  std::shared_ptr<const void> owner{};
};

/// Writes several tensors in shared passes. Each gets the value that it had before any was written.
/// Destinations may interleave, but not share an element.
TILERY_API void eval_into(const std::vector<Destination>& destinations);

struct ExplainOptions {
  /// Adds each kernel's LLVM IR or CUDA C++.
  bool code = false;
};

/// What `eval` would do: kernels, index maps, tiles, temporaries and bytes moved. Runs nothing.
TILERY_API std::string explain(const std::vector<Tensor>& tensors, ExplainOptions options = {});
TILERY_API std::string explain(const Tensor& x, ExplainOptions options = {});

/// Counts since the process started.
struct Stats {
  std::int64_t compiles = 0;   ///< kernels compiled from source
  std::int64_t disk_hits = 0;  ///< kernels read from the disk cache instead
  std::int64_t launches = 0;   ///< kernels run
  std::int64_t plans = 0;      ///< evaluations that had to be planned
  std::int64_t plan_hits = 0;  ///< evaluations that found their plan in the cache
  double compile_seconds = 0;
  std::int64_t bytes_in_use = 0;  ///< in tensors and temporaries on all devices, now
  std::int64_t peak_bytes = 0;    ///< the most in use since the start or `reset_peak_bytes`
};
TILERY_API Stats stats();
TILERY_API void reset_peak_bytes();

/// CPU threads that a kernel may use: at first TILERY_THREADS, or else the least of this process's
/// cores, its container's CPU quota and OMP_NUM_THREADS. Results do not depend on it.
TILERY_API int thread_count();
TILERY_API void set_thread_count(int count);

/// The folder of compiled kernels: TILERY_CACHE_DIR, or else `tilery` in the user's cache folder.
TILERY_API std::string cache_directory();

/// Such as "0.1.0".
TILERY_API std::string version();

}  // namespace tilery
