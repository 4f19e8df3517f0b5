// An array's subscripts, and the other views of its base.
#include <algorithm>

#include "core/checked.h"
#include "core/fail.h"
#include "core/shape.h"
#include "exec/devices.h"
#include "ops/array/picks.h"
#include "ops/array/small.h"
#include "tilery/array.h"
#include "tilery/operators.h"

namespace tilery {

using graph::Handle;
using ops::Small;

Array Array::view(Layout layout) const {
  if (is_scalar()) {
    layout.offset = 0;
    return copy().view(std::move(layout));
  }
  Array result(base_, dtype_, std::move(layout));
  result.access_ = access_;
  result.skew_ = skew_;
  return result;
}

Array Array::pick(Picks picks, bool may_be_scalar) const {
  if (const auto offset = may_be_scalar ? ops::element_offset(layout_, picks) : std::nullopt) {
    const std::byte* first = Small::address(*this);
    if (first == nullptr && Small::fetch(std::array{this})) first = Small::address(*this);
    return first != nullptr ? Small::element(first + *offset * itemsize(dtype_), dtype_)
                            : view({{}, {}, layout_.offset + *offset}).scalar();
  }
  if (ops::has_lookup(picks)) {
    if (auto few = Small::gather(*this, picks)) return *std::move(few);
    const Indices indices = to_indices(picks);
    std::vector<const Array*> operands{this};
    for (const Pick& pick : picks) {
      if (pick.kind == Pick::Kind::lookup) operands.push_back(pick.indices);
    }
    Tensor picked = value([&](const Tensor& x) { return x[indices]; });
    const bool is_element = may_be_scalar && picked.ndim() == 0 &&
                            std::ranges::count(picks, Pick::Kind::ellipsis, &Pick::kind) == 0;
    if (!is_element && access_ != Access::immutable && layout_.size() > 0 && picked.size() > 0 &&
        ops::Tie::suits(picks)) {
      return ops::Base::tied(picked, *this, picks, false);
    }
    Array result(std::move(picked), {}, operands);
    return may_be_scalar ? std::move(result) : std::move(result).with_access(Access::writable);
  }
  return view(ops::checked_view("index", layout_, picks));
}

Array Array::strided(const Shape& shape, const Strides& steps, std::int64_t offset,
                     DType dtype) const {
  if (is_scalar()) return copy().strided(shape, steps, offset, dtype);
  check_shape("strided", shape);
  const int bytes = itemsize(dtype);
  if (steps.size() != shape.size()) {
    fail<ShapeError>("strides {} do not match shape {}", to_string(steps), to_string(shape));
  }
  Strides strides = steps;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && steps[axis] % bytes != 0) {
      fail<ValueError>("strides {} split an element of {}", to_string(steps), name(dtype));
    }
    strides[axis] /= bytes;
  }
  const std::int64_t first = checked_add(byte_offset(), offset);
  if (first % itemsize(real_dtype(dtype)) != 0 && exec::backend_of(device()).needs_alignment()) {
    fail<ValueError>("a GPU needs {} data aligned to its size", name(dtype));
  }
  if (element_count(shape) > 0) {
    const auto [before, span] = byte_span(shape, strides, dtype);
    if (first < before || span > base_->bytes() - (first - before)) {
      fail<ValueError>("shape {} with strides {} reaches outside its base", to_string(shape),
                       to_string(steps));
    }
  }
  Array result = view({shape, strides, first / bytes});
  result.dtype_ = dtype;
  result.skew_ = static_cast<std::uint8_t>(first % bytes);
  return result;
}

Array Array::transposed() const {
  if (layout_.rank() < 2) return *this;
  Layout reversed;
  reversed.offset = layout_.offset;
  for (int axis = layout_.rank(); axis-- > 0;) reversed.add(layout_.axes()[axis]);
  return view(std::move(reversed));
}

Array Array::part(int number) const {
  const Array whole = is_scalar() ? copy() : *this;
  const int bytes = itemsize(dtype_) / 2;
  Layout layout;
  layout.offset = checked_mul(whole.layout_.offset, 2) + number + whole.skew_ / bytes;
  for (const auto& [extent, stride] : layout_.axes()) layout.add({extent, checked_mul(stride, 2)});
  Array result = whole.view(std::move(layout));
  result.dtype_ = real_dtype(dtype_);
  result.skew_ = static_cast<std::uint8_t>(whole.skew_ % bytes);
  return is_scalar() ? result.scalar() : result;
}

Array Array::real() const { return kind_of(dtype_) == Kind::complex ? part(0) : *this; }

Array Array::imag() const {
  if (kind_of(dtype_) == Kind::complex) return part(1);
  return Array(prototype()).with_access(is_scalar() ? access_ : Access::read_only);
}

Tensor Array::stand_in() const {
  // With elements of one byte, an offset counts elements and cannot overflow.
  const auto nowhere = std::make_shared<runtime::Buffer>();
  return Handle::wrap(graph::make_node(layout_.shape(), uint8, device(),
                                       graph::Stored{nowhere, layout_.offset, layout_.strides()}));
}

std::optional<Array> Array::view_like(const Tensor& stand_in, const Tensor& view) const {
  if (view.size() == 0) return this->view(Layout::packed(view.shape()));
  const graph::DefinitionPtr own = Handle::node(stand_in)->definition();
  const graph::DefinitionPtr made = Handle::node(view)->definition();
  const auto* const place = made->as<graph::Stored>();
  // Only a reshape is not affine.
  if (place == nullptr) {
    auto layout = layout_.reshaped(view.shape());
    return layout ? std::optional(this->view(*std::move(layout))) : std::nullopt;
  }
  if (!own->as<graph::Stored>() || place->buffer != own->as<graph::Stored>()->buffer) {
    return std::nullopt;
  }
  if (is_scalar() && view.ndim() == 0) return *this;
  return this->view({view.shape(), place->strides, place->byte_offset});
}

}  // namespace tilery
