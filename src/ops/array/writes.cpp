// Assignments to an array, and what else changes its base: evaluation and exports.
#include <algorithm>
#include <cmath>

#include "core/fail.h"
#include "core/shape.h"
#include "ops/array/picks.h"
#include "ops/array/regions.h"
#include "ops/array/small.h"
#include "ops/assignment/assignment.h"
#include "ops/checks.h"
#include "tilery/array.h"
#include "tilery/elementwise.h"
#include "tilery/operators.h"

namespace tilery {
namespace {

using ops::Small;

Operand operand_of(const Term& term) {
  return term.array != nullptr ? Operand(term.array->value()) : Operand(term.number);
}

bool is_reversed(Layout::Axis axis) { return axis.stride < 0 && axis.extent > 1; }

void check_is_in_scope(const ops::Base& base) {
  if (base.scope >= ops::BodyScope::number()) return;
  fail<TypeError>(
      "a function of loop(), while_loop() or cond() cannot write to a tensor from outside; make it "
      "part of the state, or an operand");
}

/// NumPy converts a scalar as Python does, where it would cast an array.
void check_fits(const Tensor& scalar, DType dtype) {
  const Tensor whole = trunc(astype(scalar, float64));
  const double limit = std::ldexp(1.0, 8 * itemsize(dtype) - 1);
  ops::check(!((whole >= -limit) & (whole < limit)), isnan(whole), [dtype](std::int64_t is_nan) {
    if (is_nan != 0) fail<ValueError>("cannot convert float NaN to integer");
    fail<OverflowError>("a float is infinite, or out of bounds for {}", name(dtype));
  });
}

}  // namespace

void Array::leave_base() { *this = copy(layout_.reordering()).with_access(access_); }

void Array::narrow(bool keeps_strides) {
  if (!is_alone() || !base_->dwarfs(layout_.size())) return;
  // Strides decide whether a reshape is a view. NumPy has no vast array to agree with.
  if (!keeps_strides || ops::covers(layout_, layout_.size()) || base_->is_vast()) leave_base();
}

void Array::check_writable() const {
  if (access_ == Access::read_only) fail<ValueError>("assignment destination is read-only");
  if (is_scalar()) fail<TypeError>("a scalar does not support item assignment");
  if (access_ == Access::immutable) {
    fail<TypeError>("the array is immutable, and does not support item assignment");
  }
  check_is_in_scope(*base_);
}

void Array::assign(Picks picks, const Term& value, bool reaches_loans) {
  check_writable();
  if (const Array* x = value.array;
      x != nullptr && x->is_scalar() && kind_of(x->dtype_) == Kind::real &&
      kind_of(dtype_) == Kind::signed_integer && !ops::has_lookup(picks)) {
    check_fits(x->value(), dtype_);
  }
  if (const auto offset = ops::element_offset(layout_, picks);
      offset && Small::assign_element(*this, *offset, value, reaches_loans)) {
    return;
  }
  if (base_->readable() == nullptr) narrow(true);
  if (ops::has_lookup(picks)) {
    // `x[i] += y` ends by assigning the view to itself.
    if (const Array* part = value.array;
        part != nullptr && part->base_ && part->base_->tie() != nullptr && part->dtype_ == dtype_ &&
        part->layout_ == part->base_->tie()->part() && part->base_->tie()->is_to(*this, picks)) {
      return;
    }
    if (Small::scatter(*this, picks, value, reaches_loans)) return;
    const Indices indices = to_indices(picks);
    if (layout_.size() == 0) {
      Tensor nothing = prototype();
      return tilery::assign(nothing, indices, operand_of(value));
    }
    const Array target = *this;
    return target.base_->write(target, &indices, operand_of(value), reaches_loans, reaches_loans);
  }
  Layout layout = ops::checked_view("assign", layout_, picks);
  // `x[1:] += y` ends by assigning the view to itself.
  const Array* const source = value.array;
  if (source != nullptr && source->base_ == base_ && source->layout_ == layout &&
      source->dtype_ == dtype_ && source->skew_ == skew_) {
    return;
  }
  // All of a small base is better replaced than evaluated, as what it was may not be needed.
  const bool is_replaced =
      layout.size() == base_->size() && source != nullptr && !Small::fetch({&source, 1});
  if (!is_replaced && Small::assign(*this, layout, value, reaches_loans)) return;
  const Array target = view(std::move(layout));
  if (target.layout_.size() == 0) {
    ops::fitted("assign", operand_of(value), target.prototype(), target.layout_.shape());
    return;
  }
  target.base_->write(target, nullptr, operand_of(value), reaches_loans, reaches_loans);
}

void Array::update(const std::function<Tensor(const Tensor&)>& operation, bool reaches_loans) {
  check_writable();
  narrow(true);
  const Array target = *this;
  // Threads that add to one array lose nothing.
  const ops::Turns::Turn turn(target.base_->turns());
  Tensor result = target.value();
  tilery::update(result, operation(result));
  if (layout_.size() == 0) return;
  const bool may_wait = reaches_loans || layout_.size() == target.base_->size();
  target.base_->write(target, nullptr, std::move(result), reaches_loans, may_wait);
}

void Array::update(const Array& result, bool reaches_loans) {
  check_writable();
  const bool fits =
      kind_of(result.dtype_) <= kind_of(dtype_) && result.layout_.has_shape_of(layout_);
  if (fits && Small::address(result) != nullptr &&
      Small::assign(*this, layout_, {&result}, reaches_loans)) {
    return;
  }
  // To wait for its base in this one's turn could be to wait for ever.
  const Tensor values = result.value();
  update([&](const Tensor&) { return values; }, reaches_loans);
}

std::optional<std::pair<Tensor, void*>> Array::place(bool to_write) {
  if (!base_) leave_base();
  narrow(true);
  const Array self = *this;
  std::byte* const first = self.base_->place(to_write);
  if (first == nullptr) return std::nullopt;
  return std::pair<Tensor, void*>(self.base_->whole(), first + self.byte_offset());
}

void Array::note_write() {
  if (!base_) return;
  check_is_in_scope(*base_);
  base_->note_write();
}

Tensor Array::work(bool stays_view) {
  if (!base_ || layout_.size() == 0) return {};
  narrow(stays_view);
  // Were it evaluated apart, its own views would go on reading what the base borrows.
  if (!base_->dwarfs(layout_.size()) || (!base_->is_vast() && base_->reads_borrowed())) {
    return std::shared_ptr(base_)->work();
  }
  if (!stays_view && base_->reads_borrowed()) {
    leave_base();
    return base_->work();
  }
  Tensor part = glance();
  kept_ = graph::Handle::node(part);
  return part;
}

WritableMemory Array::lend(bool may_be_reversed, bool stays_view) {
  if (layout_.size() == 0) return {nullptr, row_major_strides(layout_.shape()), nullptr};
  const auto lend_copy = [&] { return copy(layout_.reordering()).lend(false); };
  if (access_ != Access::writable || base_->turns().is_changing_here()) return lend_copy();
  if (is_alone() && base_->may_lend_borrowed() && base_->reads_borrowed()) {
    // What it borrows is handed on where it lies, even with gaps.
    if (!base_->is_lent() && !(base_->is_stored() && layout_.size() == base_->size())) {
      *this = over(memory());
      base_->allow_lending();
    }
  } else {
    narrow(stays_view);
  }
  // PyTorch ends the process at a negative stride, and CuPy reads outside the array.
  if (!may_be_reversed && std::ranges::any_of(layout_.axes(), is_reversed)) {
    if (!is_alone()) return lend_copy();
    leave_base();
  }
  if (!stays_view && !is_alone() && base_->dwarfs(layout_.size()) && base_->is_vast()) {
    return lend_copy();
  }
  const Array self = *this;
  auto [first, owner] = self.base_->lend();
  Strides strides = self.layout_.strides();
  for (int axis = 0; axis < self.layout_.rank(); ++axis) {
    if (self.layout_.axes()[axis].extent == 1) strides[axis] = std::abs(strides[axis]);
  }
  return {first + self.byte_offset(), std::move(strides), std::move(owner)};
}

}  // namespace tilery
