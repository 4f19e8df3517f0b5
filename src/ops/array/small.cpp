#include "ops/array/small.h"

#include <algorithm>
#include <bit>

#include "ops/build.h"

namespace tilery::ops {

bool Small::fetch(std::span<const Array* const> arrays) {
  bool are_due = true;
  for (const Array* x : arrays) {
    if (x != nullptr && address(*x) == nullptr && !x->base_->is_due()) are_due = false;
  }
  if (!are_due) return false;
  for (const Array* x : arrays) {
    if (x != nullptr && address(*x) == nullptr) std::shared_ptr(x->base_)->store();
  }
  return std::ranges::all_of(arrays, [](const Array* x) { return x == nullptr || address(*x); });
}

bool Small::force(const Array& x) {
  if (address(x) == nullptr && x.base_->may_be_stored()) std::shared_ptr(x.base_)->store();
  return address(x) != nullptr;
}

Array Small::allocate(DType dtype, const Layout& layout) {
  if (layout.rank() == 0) return Array(dtype);
  if (layout.is_row_major()) return {std::make_shared<Base>(layout, dtype), dtype, layout};
  return {std::make_shared<Base>(layout.permuted(layout.order()), dtype), dtype, layout};
}

Array Small::copy(Strided<const std::byte> from, DType dtype, const Layout& layout) {
  Array result = allocate(dtype, layout);
  copy_strided({const_cast<std::byte*>(address(result)), layout}, from, itemsize(dtype));
  return result;
}

bool Small::fits(const Layout& value, const Layout& target) {
  for (int axis = -value.rank(); axis < 0; ++axis) {
    const std::int64_t extent = value.axes().end()[axis].extent;
    if (extent != 1 && (target.rank() < -axis || extent != target.axes().end()[axis].extent)) {
      return false;
    }
  }
  return true;
}

const Array* Small::ready_to_write(const Array& target, const Term& value,
                                   std::optional<Array>& held) {
  const Array* source = value.array;
  if (!force(target)) return nullptr;
  // A few elements of a large value are not worth all of it.
  if (source != nullptr && address(*source) == nullptr) {
    const bool is_all =
        source->base_->size() <= std::max(max_small_size, 2 * source->layout_.size());
    if (!(is_all || source->base_->is_due()) || !force(*source)) return nullptr;
  }
  if (source == nullptr) {
    held = Array(target.dtype_);
    held->bits_ = std::bit_cast<ElementBits>(
        to_memory(to_bits("assign", value.number, target.dtype_), target.dtype_));
  } else if (address(*source) == nullptr) {
    return nullptr;
  } else if (source->dtype_ != target.dtype_) {
    held = cast(*source, target.dtype_);
  } else if (source->base_ == target.base_ ||
             (source->base_ && source->base_->may_share_memory())) {
    held = copy({address(*source), source->layout_}, source->dtype_, source->layout_.packed());
  } else {
    return source;
  }
  return held ? &*held : nullptr;
}

bool Small::assign_element(const Array& target, std::int64_t offset, const Term& value,
                           bool reaches_loans) {
  const DType dtype = target.dtype_;
  if (value.array != nullptr && (value.array->base_ || value.array->dtype_ != dtype)) return false;
  const ElementBytes bytes = value.array != nullptr
                                 ? std::bit_cast<ElementBytes>(value.array->bits_)
                                 : to_memory(to_bits("assign", value.number, dtype), dtype);
  std::byte* const first = target.base_->writable(reaches_loans);
  if (first == nullptr) return false;
  const int size = itemsize(dtype);
  copy_element(first + target.byte_offset() + offset * size, bytes.data(), size);
  return true;
}

bool Small::assign(const Array& target, const Layout& layout, const Term& value,
                   bool reaches_loans) {
  if (!is_small(layout) || (value.array != nullptr && !fits(value.array->layout_, layout))) {
    return false;
  }
  std::optional<Array> held;
  const Array* const source = ready_to_write(target, value, held);
  std::byte* const first = source != nullptr ? target.base_->writable(reaches_loans) : nullptr;
  if (first == nullptr) return false;
  const int bytes = itemsize(target.dtype_);
  copy_strided({first + target.skew_ + layout.offset * bytes, layout},
               {address(*source), source->layout_}, bytes);
  return true;
}

}  // namespace tilery::ops
