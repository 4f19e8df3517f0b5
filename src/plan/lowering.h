#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "graph/operator.h"
#include "runtime/backend.h"

namespace tilery::plan {

/// Where an element will lie when a plan runs.
struct Place {
  /// Negative for no place.
  int slot = -1;
  std::int64_t byte_offset = 0;

  /// `bytes` is a power of two up to 16.
  bool is_aligned_to(int bytes) const { return byte_offset % bytes == 0; }
};

/// A tensor in memory that is planned. What is built on it reads that memory as it is by then.
struct Array {
  Tensor tensor;
  Place first;
  /// In elements; they may be 0 or negative.
  Strides strides;
};

/// What a library's kernel gets when a plan runs.
class Frame {
 public:
  Frame(const runtime::Backend& backend, std::span<std::byte*> slots,
        std::span<runtime::BufferPtr> owners)
      : backend_(backend), slots_(slots), owners_(owners) {}

  const runtime::Backend& backend() const { return backend_; }

  /// Null for no place.
  template <class T = std::byte>
  T* at(const Place& place) const {
    return place.slot < 0 ? nullptr : reinterpret_cast<T*>(slots_[place.slot] + place.byte_offset);
  }

  /// Keeps the memory alive, for a user's code that may hold on to it. Null for no place.
  runtime::BufferPtr owner(const Place& place) const {
    return place.slot < 0 ? nullptr : owners_[place.slot];
  }
  /// Moves an array that the call allocated in host memory, if an `owner` of it is still held.
  void reclaim(const Place& place) const;

 private:
  const runtime::Backend& backend_;
  std::span<std::byte*> slots_;
  std::span<runtime::BufferPtr> owners_;
};

class Stager;

/// Records the steps of one call, in order. Its arrays last until the last of those. None is empty.
class Lowering {
 public:
  explicit Lowering(Stager& stager) : stager_(stager) {}

  Device device() const;
  const runtime::Backend& backend() const;

  /// Whether `read` would compute nothing.
  static bool is_in_memory(const Tensor& x);
  /// Has `x` stored if it is pending, and copies nothing that is in memory. For reading only.
  Array read(const Tensor& x);
  Array read_row_major(const Tensor& x);
  /// Has the tensors stored together, so that what is built on them does not compute them again.
  void store(const std::vector<Tensor>& tensors);

  /// Has `x` computed into row-major memory that may be written. `spare` more elements may be read
  /// after its end.
  Array copy(const Tensor& x, std::int64_t spare = 0);
  /// Likewise, but not initialised.
  Array allocate(const Shape& shape, DType dtype, std::int64_t spare = 0);
  /// Memory that may be written and holds `operand`, which the call must not read again: its own
  /// with any strides, if nothing else needs its values, and else a copy.
  Array take(const Tensor& operand);
  /// Gives an array that may be written the values of `x`, which has its type and may read it.
  void write(const Array& target, const Tensor& x);

  /// `kernel` runs with the plan, many times and on any thread. So it captures by value, and holds
  /// places and numbers but no tensor. `name` is a literal.
  void launch(std::string_view name, std::function<void(const Frame&)> kernel);

  /// The steps that `then` records run if `condition`, one bool, is true, and else those of
  /// `otherwise`. A GPU is waited for. Nothing that is made in them may be used after them: write
  /// to arrays from before.
  void branch(const Tensor& condition, const std::function<void()>& then,
              const std::function<void()>& otherwise = {});
  /// What `then` gives if `condition` is true, and else what `otherwise` gives. Only that one's
  /// steps run, and what it gives is not copied if it is dense in memory.
  Tensor choose(const Tensor& condition, const std::function<Tensor()>& then,
                const std::function<Tensor()>& otherwise);

 private:
  Array hold(Array array);

  Stager& stager_;
  std::vector<Tensor> held_;
};

}  // namespace tilery::plan
