#pragma once

#include <optional>

#include "cpu/element_loop.h"
#include "ops/array/base.h"
#include "ops/array/strided_copy.h"
#include "scalar/op_table.h"

namespace tilery::ops {

/// Work on few elements that lie in the host's memory, done at once and with no node. Each gives
/// nothing, or false, for what it leaves to the graph, which also raises the errors.
struct Small {
  static bool is_small(const Layout& layout) {
    return layout.size() > 0 && layout.size() <= max_small_size;
  }

  /// The first element, or null. It is good until the caller's lock is let go.
  static const std::byte* address(const Array& x) {
    if (!x.base_) return reinterpret_cast<const std::byte*>(x.bits_.data());
    const std::byte* const first = x.base_->readable();
    return first != nullptr ? first + x.byte_offset() : nullptr;
  }

  /// Counts a use of each, and stores them all if it is time to. Null ones are passed over.
  static bool fetch(std::span<const Array* const> arrays);

  /// Stores what would be stored anyway, unless that is vast, and says whether it is at hand.
  static bool force(const Array& x);

  /// With room for the elements of `layout`, which is packed. Rank 0 is a scalar.
  static Array allocate(DType dtype, const Layout& layout);
  static Array element(const std::byte* place, DType dtype) {
    Array result(dtype);
    copy_element(reinterpret_cast<std::byte*>(result.bits_.data()), place, itemsize(dtype));
    return result;
  }
  static Array copy(Strided<const std::byte> from, DType dtype, const Layout& layout);

  static std::optional<Array> apply(scalar::Op op, std::span<const Term> operands);
  static std::optional<Array> multiply(Tensor (*product)(const Tensor&, const Tensor&),
                                       const Array& a, const Array& b);
  static std::optional<Array> cast(const Array& x, DType dtype);

  /// To `layout` in the base of `target`.
  static bool assign(const Array& target, const Layout& layout, const Term& value,
                     bool reaches_loans);

  /// To the element that lies `offset` past its first, if `value` is at hand and needs no cast.
  static bool assign_element(const Array& target, std::int64_t offset, const Term& value,
                             bool reaches_loans);

  /// `x[picks]` and the assignment to it, where some picks are lookups.
  static std::optional<Array> gather(const Array& x, Picks picks);
  static bool scatter(const Array& target, Picks picks, const Term& value, bool reaches_loans);

 private:
  // These complete `arguments`, which have the plain numbers.
  static std::optional<Array> apply_to_elements(const cpu::ElementLoop& loop, DType result_dtype,
                                                cpu::ElementLoop::Arguments& arguments);
  static std::optional<Array> apply_to_rows(const cpu::ElementLoop& loop, DType dtype,
                                            DType result_dtype, std::span<const Array*> arrays,
                                            cpu::ElementLoop::Arguments& arguments);

  /// `value` in the dtype of `target`, in memory that a write to that leaves alone. It is `held`
  /// unless it is the caller's own. Null if it is not at hand.
  static const Array* ready_to_write(const Array& target, const Term& value,
                                     std::optional<Array>& held);
  static bool fits(const Layout& value, const Layout& target);
};

}  // namespace tilery::ops
