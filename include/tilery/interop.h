#pragma once

#include <functional>
#include <memory>
#include <optional>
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

/// As `SharedMemory`, but for writing too. No stride is negative, and no two elements overlap.
struct WritableMemory {
  void* data = nullptr;
  Strides strides;
  std::shared_ptr<const void> owner;
};

/// A variable whose memory other libraries may write to. It sees their writes, but no tensor does.
class TILERY_API SharedTensor {
 public:
  /// With `lender_allows_writes`, memory that `value` borrows may be lent on.
  explicit SharedTensor(Tensor value, bool lender_allows_writes = false)
      : tensor_(std::move(value)), lender_allows_writes_(lender_allows_writes) {}
  SharedTensor(SharedTensor&&) = default;
  SharedTensor& operator=(SharedTensor&&) = default;
  ~SharedTensor() = default;

  /// The values of this moment: a copy while an owner from `lend` lives. On a GPU they follow the
  /// work that any stream has queued.
  Tensor value() { return is_lent() ? snapshot(tensor_) : tensor_; }
  /// Likewise, but only the part that `pick` gives is copied.
  Tensor value(const std::function<Tensor(const Tensor&)>& pick);
  /// The values of this moment, with no copy: read them at once, and keep nothing built on them.
  Tensor glance();

  /// For its shape, dtype and device. What is built on it would see later writes.
  const Tensor& peek() const { return tensor_; }

  /// Evaluates it, and first moves it to new memory if any tensor holds the old. A GPU may still be
  /// at work on return: see `make_stream_wait`.
  WritableMemory lend();

  /// The variable, to be assigned to. Memory that is lent stays with its owners, as it is.
  Tensor& withdraw();

 private:
  static Tensor snapshot(const Tensor& x);
  bool is_lent() { return lent_ != nullptr && is_still_lent(); }
  bool is_still_lent();

  Tensor tensor_;
  std::shared_ptr<const SharedMemory> lent_;
  bool lender_allows_writes_;
};

/// Memory that is borrowed for a while, such as the arguments of a call.
class TILERY_API Loan {
 public:
  /// `borrowed` comes from `borrow`.
  void add(const Tensor& borrowed);

  /// Lets the lenders change their memory: `survivors` keep their values. Those that read it are
  /// evaluated if they take less room than it does, and else get a copy of it.
  void end(const std::vector<Tensor>& survivors);
  /// The same by a copy alone, as after an error or interruption that evaluating would meet again.
  void abandon(const std::vector<Tensor>& survivors);

 private:
  std::vector<std::shared_ptr<const void>> buffers_;
};

/// The axes of `x`, slowest first, as borrowed memory orders them: where `x` is such memory, or an
/// elementwise function of some that agrees. Nothing where that leaves the order open.
TILERY_API std::optional<std::vector<int>> borrowed_axis_order(const Tensor& x);

/// The `cudaStream_t` that all of Tilery's work on a GPU goes through. Make it wait for the work
/// that fills memory which you lend.
TILERY_API void* stream_of(Device gpu);

/// Makes later work on `stream`, a `cudaStream_t`, wait for all that Tilery has started on `gpu`.
/// Returns at once.
TILERY_API void make_stream_wait(void* stream, Device gpu);

/// Gives the freed memory that Tilery keeps for reuse back to the system, on every device in use.
TILERY_API void release_cached_memory();

}  // namespace tilery
