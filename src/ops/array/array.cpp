#include "tilery/array.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/checked.h"
#include "core/fail.h"
#include "core/shape.h"
#include "exec/devices.h"
#include "exec/evaluate.h"
#include "ops/array/picks.h"
#include "ops/array/regions.h"
#include "ops/array/small.h"
#include "ops/assignment/assignment.h"
#include "ops/build.h"
#include "ops/indexing/selection.h"
#include "tilery/elementwise.h"
#include "tilery/evaluation.h"
#include "tilery/operators.h"

namespace tilery {
namespace {

using graph::Handle;
using ops::Base;
using ops::Small;

bool has_lookup(Picks picks) {
  return std::ranges::count(picks, Pick::Kind::lookup, &Pick::kind) > 0;
}

Layout checked_view(std::string_view operation, const Layout& layout, Picks picks) {
  if (auto view = ops::picked(layout, picks)) return *std::move(view);
  ops::select(operation, layout.shape(), to_indices(picks));
  fail<IndexError>("{}: the subscript does not fit shape {}", operation, to_string(layout.shape()));
}

Tensor snapshot(const Tensor& x, bool is_lent = true) {
  Tensor copy = unshared({x})[0];
  // The other library's next write would not wait for our stream.
  if (is_lent) synchronize(copy.device());
  return copy;
}

Operand operand_of(const Term& term) {
  return term.array != nullptr ? Operand(term.array->value()) : Operand(term.number);
}

template <class T>
Scalar loaded(const std::byte* element) {
  T number;
  std::memcpy(&number, element, sizeof number);
  return number;
}

}  // namespace

Indices to_indices(Picks picks) {
  std::vector<Index> list;
  for (const auto& [kind, start, stop, step, indices] : picks) {
    switch (kind) {
      case Pick::Kind::position: list.emplace_back(start); break;
      case Pick::Kind::slice: list.emplace_back(Slice{start, stop, step}); break;
      case Pick::Kind::new_axis: list.emplace_back(newaxis); break;
      case Pick::Kind::ellipsis: list.emplace_back(ellipsis); break;
      case Pick::Kind::lookup: list.emplace_back(indices->value()); break;
    }
  }
  return list;
}

Array::Array(Tensor value, std::span<const int> order)
    : layout_(Layout::packed(value.shape(), order)),
      dtype_(value.dtype()),
      node_(Handle::node(value)) {
  base_ = std::make_shared<Base>(order.empty() ? std::move(value) : ops::in_order(value, order));
  version_ = base_->version();
}

Array::Array(Tensor value, std::span<const int> order, std::span<const Array* const> operands)
    : Array(std::move(value), order) {
  if (layout_.rank() == 0) access_ = Access::immutable;
  // What small values at hand give is evaluated for its first small use. What waits on a large one
  // stays pending for a few, so that it may still share a pass.
  int patience = 0;
  for (const Array* operand : operands) {
    if (!operand->base_) continue;
    const int own = operand->layout_.size() > ops::max_small_size
                        ? Base::usual_patience
                        : std::min(operand->base_->patience(), Base::usual_patience);
    if (own > 0) patience = patience > 0 ? std::min(patience, own) : own;
  }
  if (layout_.size() <= ops::max_small_size) base_->set_patience(patience);
}

Array Array::borrowed(const Tensor& memory, bool may_lend) {
  if (memory.size() == 0) return Array(memory);
  const Layout layout(memory.shape(),
                      Handle::node(memory)->definition()->as<graph::Stored>()->strides);
  Array result(memory, layout.is_ordered() ? std::vector<int>() : layout.order());
  if (may_lend) result.base_->allow_lending();
  return result;
}

Array Array::over(const Tensor& memory) {
  if (memory.size() == 0) return Array(memory);
  const graph::Stored place = exec::stored_in_place(Handle::node(memory));
  const int bytes = itemsize(memory.dtype());
  const Tensor all = Handle::wrap(graph::make_node({place.buffer->bytes}, uint8, memory.device(),
                                                   graph::Stored{place.buffer, 0, {1}}));
  Array result(std::make_shared<Base>(all), memory.dtype(),
               {memory.shape(), place.strides, place.byte_offset / bytes});
  result.skew_ = static_cast<std::uint8_t>(place.byte_offset % bytes);
  return result;
}

std::optional<Array> Array::small_copy(const void* memory, DType dtype, const Layout& layout) {
  if (!Small::is_small(layout)) return std::nullopt;
  const Layout* const operand = &layout;
  return Small::copy({static_cast<const std::byte*>(memory), layout}, dtype,
                     layout.packed(common_order({&operand, 1}, layout.rank())));
}

Device Array::device() const { return base_ ? base_->device() : Device::cpu(); }
bool Array::may_lend() const { return !base_ || layout_.size() == 0 || base_->may_lend_borrowed(); }
bool Array::base_is_writable() const { return base_ && base_->is_writable; }
std::int64_t Array::byte_offset() const { return skew_ + layout_.offset * itemsize(dtype_); }

Tensor Array::prototype() const {
  return Handle::wrap(graph::make_node(layout_.shape(), dtype_, device(), graph::Constant{}));
}

Tensor Array::glance() const {
  if (layout_.size() == 1 && Small::address(*this) != nullptr && !(base_ && base_->is_lent())) {
    // It then holds no memory that a write would have to take from it.
    return ops::make_constant(ops::from_memory(Small::address(*this), dtype_), dtype_,
                              layout_.shape(), Device::cpu());
  }
  return memory();
}

Tensor Array::memory() const {
  if (layout_.size() == 0) return prototype();
  if (!base_) return glance();
  const std::shared_ptr<Base> base = base_;
  base->settle();
  if (version_ == base->version() && !base->is_lent()) {
    if (graph::NodePtr node = node_.lock()) return Handle::wrap(std::move(node));
  }
  Tensor values = base->read(*this);
  version_ = base->is_lent() ? 0 : base->version();
  node_ = Handle::node(values);
  return values;
}

Tensor Array::value() const {
  Tensor values = glance();
  return base_ && base_->is_lent() ? snapshot(values) : values;
}

Tensor Array::value(const std::function<Tensor(const Tensor&)>& pick) const {
  Tensor part = pick(glance());
  return base_ && base_->is_lent() ? snapshot(part) : part;
}

Scalar Array::item() const {
  if (layout_.size() == 1 && !is_half(dtype_) && (!base_ || Small::fetch(std::array{this}))) {
    const std::byte* const element = Small::address(*this);
    switch (dtype_) {
      case bool_: return *element != std::byte{};
      case int8: return loaded<std::int8_t>(element);
      case int16: return loaded<std::int16_t>(element);
      case int32: return loaded<std::int32_t>(element);
      case int64: return loaded<std::int64_t>(element);
      case uint8: return loaded<std::uint8_t>(element);
      case uint16: return loaded<std::uint16_t>(element);
      case uint32: return loaded<std::uint32_t>(element);
      case uint64: return loaded<std::uint64_t>(element);
      case float32: return loaded<float>(element);
      case float64: return loaded<double>(element);
      case complex64: return loaded<std::complex<float>>(element);
      default: return loaded<std::complex<double>>(element);
    }
  }
  const Tensor x = glance();
  if (dtype_ == bool_) return x.item<bool>();
  if (is_integer(dtype_)) return ops::integer_in(x);
  return kind_of(dtype_) == Kind::real ? Scalar(x.item<double>()) : x.item<std::complex<double>>();
}

bool Array::is_small_and_alone() const {
  if (!base_) return true;
  return Small::is_small(layout_) && Small::address(*this) != nullptr && base_.use_count() == 1 &&
         !base_->home() && !base_->is_lent();
}

void Array::copy_to(void* memory) const {
  const Layout packed = layout_.is_ordered() ? layout_.packed() : layout_.packed(layout_.order());
  ops::copy_strided({static_cast<std::byte*>(memory), packed}, {Small::address(*this), layout_},
                    itemsize(dtype_));
}

bool Array::narrow() {
  if (base_.use_count() > 1 || base_->home() || !base_->dwarfs(layout_)) return false;
  *this = copy(layout_.order()).with_access(access_);
  return true;
}

Tensor Array::work() {
  if (!base_ || layout_.size() == 0) return {};
  narrow();
  if (!base_->dwarfs(layout_)) return std::shared_ptr(base_)->work();
  Tensor part = glance();
  kept_ = Handle::node(part);
  return part;
}

Array Array::view(Layout layout) const {
  if (is_scalar()) return copy().view(std::move(layout));
  Array result(base_, dtype_, std::move(layout));
  result.access_ = access_;
  result.skew_ = skew_;
  return result;
}

std::optional<std::int64_t> Array::element_at(Picks picks) const {
  if (std::ssize(picks) != layout_.rank()) return std::nullopt;
  std::int64_t offset = 0;
  for (std::size_t axis = 0; const auto& [extent, stride] : layout_.axes()) {
    const Pick& pick = picks[axis++];
    const auto place = pick.kind == Pick::Kind::position ? ops::place_of(pick.start, extent) : std::nullopt;
    if (!place) return std::nullopt;
    offset += *place * stride;
  }
  return offset;
}

Array Array::pick(Picks picks, bool may_be_scalar) const {
  if (const auto offset = may_be_scalar ? element_at(picks) : std::nullopt) {
    const std::byte* first = Small::address(*this);
    if (first == nullptr && Small::fetch(std::array{this})) first = Small::address(*this);
    return first != nullptr ? Small::element(first + *offset * itemsize(dtype_), dtype_)
                            : view({{}, {}, layout_.offset + *offset}).scalar();
  }
  if (has_lookup(picks)) {
    if (auto few = Small::gather(*this, picks)) return *std::move(few);
    const Indices indices = to_indices(picks);
    std::vector<const Array*> operands{this};
    for (const Pick& pick : picks) {
      if (pick.kind == Pick::Kind::lookup) operands.push_back(pick.indices);
    }
    Array result(value([&](const Tensor& x) { return x[indices]; }), {}, operands);
    return may_be_scalar ? std::move(result) : std::move(result).with_access(Access::writable);
  }
  return view(checked_view("index", layout_, picks));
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
  Strides steps = layout_.strides();
  for (std::int64_t& step : steps) step = checked_mul(step, itemsize(dtype_));
  const Array result =
      strided(layout_.shape(), steps, number * itemsize(dtype_) / 2, real_dtype(dtype_));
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
  if (!own->as<graph::Stored>() || place->buffer != own->as<graph::Stored>()->buffer)
    return std::nullopt;
  if (is_scalar() && view.ndim() == 0) return *this;
  return this->view({view.shape(), place->strides, place->byte_offset});
}

Array Array::copy(std::span<const int> order) const {
  if (base_ && Small::is_small(layout_) && base_->is_stored()) std::shared_ptr(base_)->store();
  if ((!base_ || Small::is_small(layout_)) && Small::address(*this) != nullptr) {
    const Layout layout = layout_.packed(order);
    const auto base =
        std::make_shared<Base>(order.empty() ? layout : layout.permuted(order), dtype_);
    ops::copy_strided({base->readable(), layout}, {Small::address(*this), layout_},
                      itemsize(dtype_));
    return {base, dtype_, layout};
  }
  return Array(value(), order, std::array{this}).with_access(Access::writable);
}

Array Array::stored_copy() const {
  const std::vector<int> order = layout_.is_ordered() ? std::vector<int>() : layout_.order();
  if (Small::is_small(layout_) && Small::fetch(std::array{this})) return copy(order);
  const auto base =
      std::make_shared<Base>(snapshot(ops::in_order(glance(), order), base_->is_lent()));
  return {base, dtype_, layout_.packed(order)};
}

Array Array::scalar() const {
  if (layout_.rank() != 0) fail<ShapeError>("shape {} is no scalar's", to_string(layout_.shape()));
  if (Small::address(*this) != nullptr) return Small::element(Small::address(*this), dtype_);
  return {value(), {}, std::array{this}};
}

Array Array::with_access(Access access) && {
  if (access == access_) return std::move(*this);
  if (is_scalar() && (!base_ || base_.use_count() > 1)) *this = copy();
  access_ = access;
  return std::move(*this);
}

void Array::check_writable() const {
  if (access_ == Access::read_only) fail<ValueError>("assignment destination is read-only");
  if (is_scalar()) fail<TypeError>("a scalar does not support item assignment");
  if (access_ == Access::immutable)
    fail<TypeError>("the array is immutable, and does not support item assignment");
}

void Array::assign(Picks picks, const Term& value, bool reaches_loans) {
  check_writable();
  if (const auto offset = element_at(picks);
      offset && Small::assign_element(*this, *offset, value, reaches_loans))
    return;
  if (base_->readable() == nullptr) narrow();
  if (has_lookup(picks)) {
    if (Small::scatter(*this, picks, value, reaches_loans)) return;
    const Indices indices = to_indices(picks);
    if (layout_.size() == 0) {
      Tensor nothing = prototype();
      return tilery::assign(nothing, indices, operand_of(value));
    }
    const Array target = *this;
    return target.base_->write(target, &indices, operand_of(value), reaches_loans, reaches_loans);
  }
  Layout layout = checked_view("assign", layout_, picks);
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
  narrow();
  const Array target = *this;
  // Threads that add to one array lose nothing.
  const ops::Turns::Turn turn(target.base_->turns());
  Tensor result = target.value();
  tilery::update(result, operation(result));
  if (layout_.size() == 0) return;
  const bool may_wait = reaches_loans || layout_.size() == base_->size();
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
  update([&](const Tensor&) { return result.value(); }, reaches_loans);
}

WritableMemory Array::lend(bool may_be_reversed) {
  if (layout_.size() == 0) return {nullptr, row_major_strides(layout_.shape()), nullptr};
  if (access_ != Access::writable) return copy(layout_.order()).lend(false);
  narrow();
  const auto is_reversed = [](Layout::Axis axis) { return axis.stride < 0 && axis.extent > 1; };
  // PyTorch ends the process at a negative stride, and CuPy reads outside the array.
  if ((!may_be_reversed && std::ranges::any_of(layout_.axes(), is_reversed)) ||
      (base_->dwarfs(layout_) && base_->is_vast())) {
    Array own = copy(layout_.order());
    if (base_.use_count() > 1 || base_->home()) return own.lend(false);
    *this = std::move(own);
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
