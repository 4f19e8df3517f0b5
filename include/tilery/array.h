#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "tilery/interop.h"
#include "tilery/layout.h"
#include "tilery/tensor.h"

// NumPy's kind of array, for bindings to languages that expect it. C++ programs want `Tensor`.
// Arrays are used under one lock for all, which a `Supervisor` may release while Tilery works.
namespace tilery {

namespace ops {
class Base;
struct Small;
class WriteBack;
}  // namespace ops

class Array;

/// An array, or else a plain number.
struct Term {
  const Array* array = nullptr;
  Scalar number = false;
};

/// One entry of a subscript.
struct Pick {
  enum class Kind : std::uint8_t { position, slice, new_axis, ellipsis, lookup };

  Kind kind;
  /// A position is in `start`. A slice's missing bounds lie past the ends.
  std::int64_t start, stop, step;
  const Array* indices;
};
using Picks = std::span<const Pick>;

TILERY_API Indices to_indices(Picks picks);

/// A strided view of a base that its copies and other views share. The base holds a tensor, which a
/// write replaces, so every view sees the write and no expression does. Strides are those that
/// NumPy's array would have, whether or not the base is stored.
class TILERY_API Array {
 public:
  enum class Access : std::uint8_t {
    writable,
    read_only,
    /// A value to its language, where `x += 1` makes another.
    immutable,
  };

  /// A scalar that is 0.
  explicit Array(DType dtype) : dtype_(dtype), access_(Access::immutable) {}
  /// All of a new base, laid out in `order`.
  explicit Array(Tensor value, std::span<const int> order = {});
  /// Likewise, as `operands` gave it. Rank 0 is a scalar.
  Array(Tensor value, std::span<const int> order, std::span<const Array* const> operands);

  /// Over what `borrow` gave. A write goes to a copy, but with `may_lend` an export does not.
  static Array borrowed(const Tensor& memory, bool may_lend);
  /// Over stored memory, with its very strides.
  static Array over(const Tensor& memory);
  /// A copy of host memory, if it is small. Rank 0 is a scalar.
  static std::optional<Array> small_copy(const void* memory, DType dtype, const Layout& layout);
  /// Their `concat`, or `stack` if it `adds_axis`, if they are small, at hand and of one dtype.
  static std::optional<Array> small_join(std::span<const Array* const> pieces, std::int64_t axis,
                                         bool adds_axis);

  const Layout& layout() const { return layout_; }
  DType dtype() const { return dtype_; }
  Device device() const;
  Access access() const { return access_; }
  /// False if its base is memory that was lent for reading alone.
  bool base_is_writable() const;
  /// What `borrowed` was told.
  bool may_lend() const;
  bool is_scalar() const { return access_ == Access::immutable && layout_.rank() == 0; }
  /// Equal for the views of one base, and null for a scalar.
  const void* identity() const { return is_scalar() ? nullptr : base_.get(); }
  /// Of its first element in the base.
  std::int64_t byte_offset() const;

  // Reading.

  /// The values of this moment. While the base is lent they are copied, and on a GPU they follow
  /// the work that any stream has queued.
  Tensor value() const;
  /// Likewise, but only the part that `pick` gives is copied.
  Tensor value(const std::function<Tensor(const Tensor&)>& pick) const;
  /// With no copy: read them at once, and keep nothing built on them.
  Tensor glance() const;
  /// Likewise, and where they lie if they are stored.
  Tensor memory() const;
  /// Has its shape, dtype and device.
  Tensor prototype() const;
  /// Its one element.
  Scalar item() const;
  /// Whether it is small, at hand, and the only array of a base that nothing borrows.
  bool is_small_and_alone() const;
  /// Copies such an array to the host's memory, packed in its own order.
  void copy_to(void* memory) const;
  /// What `eval` has to compute for it to be stored. Unless it `stays_view`, a small part may get a
  /// base of its own, where nothing else has the old one or that is vast and borrows.
  Tensor work(bool stays_view = false);

  // Views and copies.

  /// Integers alone give a scalar if `may_be_scalar`. A lookup gives a copy, and all else a view.
  Array pick(Picks picks, bool may_be_scalar) const;
  /// Any view that stays inside the base. Steps are in bytes, and `offset` from its first element.
  Array strided(const Shape& shape, const Strides& steps, std::int64_t offset, DType dtype) const;
  Array transposed() const;
  Array real() const;
  Array imag() const;
  /// A tensor with its strides and no values, to which a function of views can be applied.
  Tensor stand_in() const;
  /// What that function has made of `stand_in`, unless strides cannot say it.
  std::optional<Array> view_like(const Tensor& stand_in, const Tensor& view) const;
  /// All of a new base, laid out in `order`.
  Array copy(std::span<const int> order = {}) const;
  /// In the order of its own axes, and evaluated into memory that nothing else holds.
  Array stored_copy() const;
  /// The one element of an array of rank 0.
  Array scalar() const;
  Array with_access(Access access) &&;

  // Writing. Memory that is lent gets the write if `reaches_loans`, and else stays with its owners.

  void assign(Picks picks, const Term& value, bool reaches_loans);
  /// Finishes `x += y`: assigns what `operation` makes of the values, if its shape and kind fit.
  void update(const std::function<Tensor(const Tensor&)>& operation, bool reaches_loans);
  void update(const Array& result, bool reaches_loans);

  /// Its memory, for another library to write to: the base sees that, but no tensor does. It is a
  /// copy's where the array is not writable, where it is reversed unless `may_be_reversed`, and
  /// where it is a small part of a vast base unless it `stays_view`.
  /// A GPU may still be at work on return: see `make_stream_wait`.
  WritableMemory lend(bool may_be_reversed, bool stays_view = false);
  /// Stores its base, in memory that nothing else reads if it is `to_write`. Gives a tensor that
  /// holds that, and its own first element. Nothing if the base cannot or should not be stored.
  std::optional<std::pair<Tensor, void*>> place(bool to_write);
  /// Says that the other library has written there, for `Loan::was_written`.
  void note_write();

 private:
  friend class Loan;
  friend class ops::Base;
  friend struct ops::Small;

  Array(std::shared_ptr<ops::Base> base, DType dtype, Layout layout)
      : base_(std::move(base)), layout_(std::move(layout)), dtype_(dtype) {}

  Array view(Layout layout) const;
  Array part(int number) const;
  void check_writable() const;
  /// Whether no other array has its base, nor does a lender.
  bool is_alone() const;
  /// Becomes a copy of itself.
  void leave_base();
  /// Does so if it is alone in a base that dwarfs it.
  void narrow(bool keeps_strides);

  /// Null for a scalar that has `bits_`.
  std::shared_ptr<ops::Base> base_;
  Layout layout_;
  DType dtype_;
  Access access_ = Access::writable;
  /// The bytes from the start of the base to a place for this dtype.
  std::uint8_t skew_ = 0;
  std::array<std::uint64_t, 2> bits_{};
  /// What it was at this version of the base, so that all its uses are one node.
  mutable std::uint64_t version_ = 0;
  mutable std::weak_ptr<graph::Node> node_;
  /// Holds that node, where it was evaluated without the rest of the base.
  std::shared_ptr<graph::Node> kept_;
};

/// A function that has a quick way for small arrays on the CPU, with the bits of its usual one.
class TILERY_API SmallFunction {
 public:
  /// By its public name. Most elementwise functions have one, and so do products.
  static std::optional<SmallFunction> named(std::string_view name);

  /// Tests turn all quick ways off, to reach the kernels with few elements.
  static void enable(bool is_enabled);

  /// Nothing if the operands are large, pending or unusual, and so need the usual way.
  std::optional<Array> operator()(std::span<const Term> operands) const;

 private:
  SmallFunction(int number, int arity) : number_(number), arity_(arity) {}

  int number_;
  int arity_;
};

/// Memory that is borrowed for a while, such as the arguments of a call. Arrays over it may be
/// written to, and the lender has the writes by the end.
class TILERY_API Loan {
 public:
  struct Lent {
    /// From `borrow`.
    Tensor memory;
    Array::Access access;
  };

  struct Result {
    /// Stored where nothing else is, but other results of its base; or in what was lent.
    Tensor memory;
    /// For the latter, the number of an argument, and the bytes from its first element.
    int argument = -1;
    std::int64_t byte_offset = 0;
  };

  Loan();

  /// Those that overlap get one base. It is called once.
  std::vector<Array> lend(std::span<const Lent> arguments);
  /// Both are known after an end. The second also holds if its memory was lent on.
  bool was_written(int argument) const;
  bool may_have_changed(int argument) const;
  /// Whether `x` is the very view that `lend` gave.
  bool is_argument(const Array& x, int argument) const;
  /// The bytes from the first element of an argument to that of `x`, if they have one base.
  std::optional<std::int64_t> offset_in(const Array& x, int argument) const;

  /// Computes the results together with the writes. Before `release`, which must follow, the caller
  /// may drop the arrays that they replace.
  std::vector<Result> end(std::vector<Array> results);

  // Each lets the lenders change their memory: arrays that live on keep their values.

  void release();
  /// The results may stay pending, and alone still read the memory.
  std::vector<Tensor> end_pending(std::vector<Array> results);
  /// As after an interruption: a write that would take long is dropped. It does nothing after an
  /// end.
  void abandon();

 private:
  struct Argument {
    /// Null if it has no elements.
    std::shared_ptr<ops::Base> base;
    /// In that base: its first element, and the range of its bytes.
    std::int64_t first, low, high;
    Layout layout;
  };

  std::vector<std::shared_ptr<ops::Base>> bases() const;
  Result view_of_argument(const Array& result) const;
  void finish(std::vector<Tensor>& results, bool stores_results);
  void release(bool may_evaluate, const ops::WriteBack& writes);

  std::vector<Argument> arguments_;
  /// From `end` until `release`.
  std::shared_ptr<ops::WriteBack> writes_;
  std::vector<bool> was_written_;
  std::vector<bool> was_lent_;
  std::uint64_t start_;
};

}  // namespace tilery
