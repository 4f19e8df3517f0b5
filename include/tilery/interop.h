#pragma once

#include <memory>
#include <vector>

#include "tilery/tensor.h"

// Sharing memory and GPU streams with other libraries. `borrow` and `eval_into` are the way in.
namespace tilery {

/// Where the elements of a tensor lie, on its device.
struct SharedMemory {
  /// The element whose indices are all 0. Null if there is none.
  const void* data = nullptr;
  /// In elements; they may be zero or negative.
  Strides strides;
  /// Keeps the memory alive and its values unchanged. It may be dropped while work on any stream
  /// of the GPU still uses the memory.
  std::shared_ptr<const void> owner;
};

/// Evaluates `x` if it is pending, and copies only what `load` left on disk: a borrowed tensor
/// gives back the lender's memory. Other tensors may hold it too, so it is for reading. A GPU may
/// still be at work on return: see `make_stream_wait`.
TILERY_API SharedMemory share(const Tensor& x);

/// Evaluates the tensors together, each into row-major memory that nothing else holds. One that is
/// so already is not copied.
TILERY_API std::vector<Tensor> unshared(std::vector<Tensor> tensors);

/// As `SharedMemory`, but for writing too.
struct WritableMemory {
  void* data = nullptr;
  Strides strides;
  std::shared_ptr<const void> owner;
};

/// The `cudaStream_t` that all of Tilery's work on a GPU goes through. Make it wait for the work
/// that fills memory which you lend.
TILERY_API void* stream_of(Device gpu);

/// Makes later work on `stream`, a `cudaStream_t`, wait for all that Tilery has started on `gpu`.
/// Returns at once.
TILERY_API void make_stream_wait(void* stream, Device gpu);

/// Gives the freed memory that Tilery keeps for reuse back to the system, on every device in use.
TILERY_API void release_cached_memory();

}  // namespace tilery
