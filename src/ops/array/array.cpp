#include "tilery/array.h"

#include <algorithm>
#include <cstring>

#include "core/fail.h"
#include "exec/evaluate.h"
#include "ops/array/regions.h"
#include "ops/array/small.h"
#include "ops/build.h"
#include "ops/indexing/selection.h"
#include "ops/transforms/pauses.h"
#include "tilery/evaluation.h"

namespace tilery {
namespace {

using graph::Handle;
using ops::Base;
using ops::Small;

Tensor snapshot(const Tensor& x, bool is_lent = true) {
  Tensor copy = unshared({x})[0];
  // The other library's next write would not wait for our stream.
  if (is_lent) synchronize(copy.device());
  return copy;
}

Tensor unless_held(Tensor x) { return ops::is_held(x) ? stop_gradient(x) : std::move(x); }

template <class T>
Scalar loaded(const std::byte* element) {
  T number;
  std::memcpy(&number, element, sizeof number);
  return number;
}

}  // namespace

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
  Array result(memory, layout.reordering());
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
  return Small::copy({static_cast<const std::byte*>(memory), layout}, dtype,
                     layout.packed(layout.reordering()));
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
  Tensor values = unless_held(glance());
  return base_ && base_->is_lent() ? snapshot(values) : values;
}

Tensor Array::value(const std::function<Tensor(const Tensor&)>& pick) const {
  Tensor part = pick(unless_held(glance()));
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

bool Array::is_alone() const { return base_.use_count() == 1 && !base_->home(); }

bool Array::is_small_and_alone() const {
  if (!base_) return true;
  return Small::is_small(layout_) && Small::address(*this) != nullptr && is_alone() &&
         !base_->is_lent();
}

void Array::copy_to(void* memory) const {
  const Layout packed = layout_.packed(layout_.reordering());
  ops::copy_strided({static_cast<std::byte*>(memory), packed}, {Small::address(*this), layout_},
                    itemsize(dtype_));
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
  const std::vector<int> order = layout_.reordering();
  if (!base_ || (Small::is_small(layout_) && Small::fetch(std::array{this}))) return copy(order);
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

}  // namespace tilery
