#include "ops/array/base.h"

#include <algorithm>
#include <climits>
#include <cstring>
#include <utility>

#include "core/checked.h"
#include "core/fail.h"
#include "core/shape.h"
#include "exec/capturing.h"
#include "exec/devices.h"
#include "exec/evaluate.h"
#include "exec/lazy.h"
#include "exec/reports.h"
#include "exec/streaming/scope.h"
#include "graph/function.h"
#include "ops/array/readers.h"
#include "ops/array/regions.h"
#include "ops/array/strided_copy.h"
#include "ops/assignment/assignment.h"
#include "ops/assignment/overwrite.h"
#include "ops/build.h"
#include "ops/checks.h"
#include "ops/elementwise/elementwise_apply.h"
#include "ops/transforms/pauses.h"
#include "runtime/host_memory.h"
#include "tilery/elementwise.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

using graph::Handle;
using graph::Stored;
using Origin = runtime::Buffer::Origin;

/// One small use of a pending value costs about as much as storing so many of its elements.
constexpr std::int64_t elements_per_use = 1024;
/// Storing fewer elements is never a great waste.
constexpr std::int64_t min_dwarfing_size = 1 << 16;

Base* newest = nullptr;
std::uint64_t ticks = 0;

/// Streaming would put the copy in a file, whose pages forget what is written to them.
Stored copy_in_memory(const Tensor& x) {
  const auto scope = exec::Scope::current(x.device());
  std::optional<exec::Scope::Pause> in_memory;
  if (scope) in_memory.emplace(*scope);
  return exec::copy_of(Handle::node(x));
}

/// Whether `value` can be assigned to `view` as it is.
bool is_like(const Operand& value, const Array& view) {
  const Tensor* const x = value.tensor();
  return x != nullptr && x->dtype() == view.dtype() && x->device() == view.device() &&
         std::ranges::equal(x->shape(), view.layout().axes(), {}, {}, &Layout::Axis::extent);
}

/// The complex numbers of a view whose real or imaginary parts another is, if it is.
std::optional<Layout> pairs_under(const Layout& parts) {
  Layout pairs;
  pairs.offset = parts.offset / 2;
  for (const auto& [extent, stride] : parts.axes()) {
    if (stride % 2 != 0) return std::nullopt;
    pairs.add({extent, stride / 2});
  }
  return pairs;
}

bool lies_in_order(const Shape& shape, const graph::Definition& definition) {
  const auto* stored = definition.as<Stored>();
  return stored != nullptr && !definition.is_traced && stored->buffer->origin != Origin::mapped &&
         is_row_major(shape, stored->strides);
}

}  // namespace

Base::Base(Tensor tensor)
    : dtype_(tensor.dtype()),
      device_(tensor.device()),
      is_on_host_(exec::backend_of(device_).has_host_memory()) {
  hold(std::move(tensor));
}

Base::Base(const Layout& shape, DType dtype) : shape_(shape), dtype_(dtype) {
  if (size() > usual_small_size) {
    place_in({runtime::allocate_host(bytes()), 0, {}});
    return;
  }
  scratch_.reset(new std::byte[size() * itemsize(dtype)]);
  first_ = scratch_.get();
}

Base::Base(const Layout& shape, DType dtype, const Stored& home, bool may_leave)
    : shape_(shape),
      dtype_(dtype),
      device_(home.buffer->device),
      is_on_host_(exec::backend_of(device_).has_host_memory()),
      may_leave_home_(may_leave),
      home_(home),
      home_cleared_(ticks) {
  place_in(home);
}

Base::~Base() { delist(); }

std::int64_t Base::bytes() const { return saturating_mul(size(), itemsize(dtype_)); }

std::byte* Base::writable(bool reaches_loans) {
  if (readable() == nullptr || has_ties()) return nullptr;
  if (is_lent()) {
    if (!reaches_loans) return nullptr;
  } else if (buffer_) {
    const bool is_home = is_at_home();
    if (is_home ? exec::has_postponed() : buffer_->origin != Origin::allocated) return nullptr;
    if (buffer_.use_count() > (is_home ? 2 : 1)) return nullptr;
  }
  was_written_ = true;
  ++version_;
  return first_;
}

bool Base::is_stored() const {
  return first_ != nullptr ||
         (is_on_host_ && lies_in_order(tensor_.shape(), *Handle::node(tensor_)->definition()));
}

bool Base::is_due() {
  if (!is_on_host_ || size() == 0) return false;
  if (is_stored()) return true;
  if (is_traced(tensor_)) return false;
  if (patience_ == 0) return size() <= max_small_size ? !is_vast() : may_be_stored();
  --patience_;
  return false;
}

bool Base::may_be_stored() const {
  if (!is_on_host_ || size() == 0) return false;
  return first_ != nullptr || (!is_traced(tensor_) && !is_vast() && !exec::Scope::current(device_));
}

bool Base::is_vast() const {
  if (first_ != nullptr) return is_guest() && size() > graph::vast_size;
  const graph::DefinitionPtr definition = Handle::node(tensor_)->definition();
  return definition->is_in_users_file() || graph::is_vast(size(), *definition);
}

bool Base::dwarfs(std::int64_t count) const {
  if (size() <= min_dwarfing_size || count > size() / 2) return false;
  if (first_ != nullptr) return is_guest();
  return !Handle::node(tensor_)->peek([&](const graph::Definition& definition) {
    return lies_in_order(tensor_.shape(), definition) &&
           definition.as<Stored>()->buffer->origin == Origin::allocated;
  });
}

bool Base::reads_borrowed() const {
  if (first_ != nullptr) return is_borrowed();
  const graph::Function function({&Handle::node(tensor_), 1});
  return std::ranges::count(function.buffers(), Origin::borrowed, &runtime::Buffer::origin) > 0;
}

void Base::store() {
  if (first_ != nullptr || turns_.is_changing_here()) return;
  const Turns::Turn turn(turns_);
  // A signal's handler may write to it meanwhile.
  while (first_ == nullptr) store_in_turn();
}

void Base::store_in_turn() {
  if (first_ != nullptr) return;
  const graph::NodePtr node = Handle::node(tensor_);
  signature_ = node->signature;
  const graph::DefinitionPtr definition = node->definition();
  if (const auto* constant = definition->as<graph::Constant>();
      constant != nullptr && is_on_host_ && size() <= max_small_size) {
    scratch_.reset(new std::byte[bytes()]);
    const std::array bits = to_memory(constant->bits, dtype_);
    copy_strided({scratch_.get(), shape_}, {bits.data(), {}}, itemsize(dtype_));
    first_ = scratch_.get();
    tensor_ = Tensor();
    return;
  }
  Stored place = exec::stored_in_place(node);
  // A part would keep all the rest from being written in place, or freed.
  if (!lies_in_order(node->shape, *node->definition()) || place.buffer->bytes / 2 >= bytes()) {
    place = copy_in_memory(Handle::wrap(node));
  }
  if (first_ == nullptr && Handle::node(tensor_) == node) place_in(place);
}

std::byte* Base::place(bool to_write) {
  const Turns::Change change(turns_);
  if (is_vast() || is_traced(tensor_) || (is_lent() && (to_write || !is_on_host_))) return nullptr;
  store_in_turn();
  if (scratch_) whole();
  if (to_write) {
    take_memory();
    may_lend_borrowed_ = false;
    ++version_;
  }
  return first_;
}

void Base::place_in(const Stored& place) {
  // Dropping borrowed memory runs the user's code, which must find all in order.
  const auto old = std::pair(std::exchange(buffer_, place.buffer), std::exchange(tensor_, {}));
  first_ = place.first();
  scratch_.reset();
  ++version_;
  enlist();
}

void Base::hold(Tensor tensor) {
  const auto old = std::pair(std::exchange(buffer_, {}), std::exchange(tensor_, std::move(tensor)));
  shape_ = Layout::packed(tensor_.shape());
  first_ = nullptr;
  scratch_.reset();
  const bool is_free =
      size() <= max_small_size && Handle::node(tensor_)->definition()->inputs.empty();
  patience_ = is_free ? 0
                      : usual_patience +
                            static_cast<int>(std::min(size(), graph::vast_size) / elements_per_use);
  ++version_;
  enlist();
}

Tensor& Base::tensor() {
  if (first_ != nullptr) hold(in_memory(shape_, dtype_, 0));
  return tensor_;
}

Tensor Base::in_memory(const Layout& layout, DType dtype, int skew) {
  if (scratch_) {
    const runtime::BufferPtr buffer = runtime::allocate_host(bytes());
    std::memcpy(buffer->data, first_, bytes());
    place_in({buffer, 0, {}});
  }
  Stored place{buffer_, first_ - buffer_->data + skew + layout.offset * itemsize(dtype),
               layout.strides()};
  auto node = std::make_shared<graph::Node>(
      layout.shape(), dtype, device_,
      std::make_shared<graph::Definition>(std::move(place), graph::Nodes(), dtype), signature_);
  exec::record(node);
  return Handle::wrap(std::move(node));
}

Tensor Base::read(const Array& view) {
  const Layout& layout = view.layout_;
  if (first_ == nullptr && view.skew_ == 0) {
    if (view.dtype_ == dtype_) return view_of(tensor_, layout);
    if (const auto pairs = view.dtype_ == real_dtype(dtype_) ? pairs_under(layout) : std::nullopt) {
      return (layout.offset % 2 == 0 ? real : imag)(view_of(tensor_, *pairs));
    }
    if (view.dtype_ == real_dtype(dtype_) && is_traced(tensor_)) {
      return view_of(stack({real(tensor_), imag(tensor_)}, -1), layout);
    }
    if (dtype_ == real_dtype(view.dtype_)) {
      const auto part = [&](const Array& each) { return view_of(tensor_, each.layout_); };
      return complex_of(part(view.real()), part(view.imag()));
    }
  }
  store();
  if (first_ == nullptr) return std::make_shared<Base>(tensor_)->read(view);
  return in_memory(layout, view.dtype_, view.skew_);
}

Tensor Base::work() {
  settle();
  if (turns_.is_changing_here()) return whole();
  // Its views would go on reading what it borrows.
  ++version_;
  return first_ == nullptr || (!is_lent() && is_guest()) ? tensor() : Tensor();
}

void Base::write(const Array& view, const Indices* lookups, Operand value, bool reaches_loans,
                 bool may_wait) {
  const auto old = is_held(tensor_) ? std::optional(tensor_) : std::nullopt;
  write_own(view, lookups, std::move(value), reaches_loans, may_wait);
  if (old) hold(overwritten(*old, tensor()));
  tell_ties();
}

void Base::replace(Tensor tensor, bool is_changed) {
  hold(std::move(tensor));
  was_written_ = false;
  if (is_changed) tell_ties();
}

void Base::write_own(const Array& view, const Indices* lookups, Operand value, bool reaches_loans,
                     bool may_wait) {
  // The caller's memory gets no write that comes after an error.
  if (home_) exec::raise_postponed();
  const Turns::Change change(turns_);
  if (is_lent() && !reaches_loans && !home_) {
    move_to_copy();
    synchronize(device_);
    loan_.reset();
  }
  const bool must_stay = is_lent() || !may_leave_home_;
  may_lend_borrowed_ = false;
  was_written_ = true;
  if (is_traced(tensor_) || (value.tensor() != nullptr && is_traced(*value.tensor())) ||
      (lookups != nullptr && std::ranges::any_of(lookups->list(), [](const Index& index) {
         return index.tensor() != nullptr && is_traced(*index.tensor());
       }))) {
    if (must_stay || home_) exec::Capturing::refuse_read();
    write_traced(view, lookups, std::move(value));
  } else if (must_stay || !write_tensor(view, lookups, value, may_wait)) {
    write_memory(view, lookups, std::move(value));
  }
  // The other library's next read would not wait for our stream.
  if (is_lent()) synchronize(device_);
  ++version_;
  enlist();
}

/// Says whether it did, which it does unless memory is the better or the only way.
bool Base::write_tensor(const Array& view, const Indices* lookups, Operand& value, bool may_wait) {
  const Layout& layout = view.layout_;
  if (view.dtype_ != dtype_ || view.skew_ != 0) return false;
  const Shape shape = layout.shape();
  if (lookups != nullptr) {
    if (is_at_home() || !covers(layout, size())) return false;
    if (layout.is_row_major()) {
      hold(reshape(tensor(), shape));
      assign("assign", tensor_, *lookups, std::move(value));
      return true;
    }
    if (first_ != nullptr || Handle::node(tensor_)->definition()->as<Stored>()) return false;
    Tensor whole = read(view);
    assign("assign", whole, *lookups, std::move(value));
    hold(in_order(whole, layout.order()));
    return true;
  }
  if (!is_like(value, view)) value = fitted("assign", value, view.prototype(), shape);
  const Tensor source = *value.tensor();
  if (covers(layout, size()) &&
      (may_wait || !Handle::node(source)->definition()->reads_foreign_memory)) {
    // Else a small state that a loop overwrites would stay pending for ever.
    const int left = first_ == nullptr && size() <= max_small_size ? patience_ : INT_MAX;
    hold(in_order(broadcast_to(source, shape), layout.order()));
    patience_ = std::min(patience_, left);
    return true;
  }
  // A value that does not read the memory goes straight there, if that may be written.
  const bool is_free = buffer_ && buffer_.use_count() == 1 && buffer_->origin == Origin::allocated;
  if (is_at_home() ? !graph::reads(Handle::node(source), *buffer_) : is_free) return false;
  const auto region = region_of(layout, shape_.shape());
  if (!region || may_overlap_itself(shape, layout.strides())) return false;
  if (is_at_home()) {
    // To leave costs a copy back in the end, and saves one now if the value must be set aside.
    const bool gains = is_large_update(home_tensor(), shape, *region) &&
                       !can_overwrite(in_memory(layout, dtype_, 0), source);
    if (!gains) return false;
  }
  value = false;
  update_region(tensor(), shape, *region, source, may_wait);
  return true;
}

/// There is no memory to fall back on.
void Base::write_traced(const Array& view, const Indices* lookups, Operand value) {
  Layout layout = view.layout_;
  const Shape shape = layout.shape();
  const auto pairs = view.dtype_ == real_dtype(dtype_) ? pairs_under(layout) : std::nullopt;
  if (view.skew_ != 0 || (view.dtype_ != dtype_ && !pairs) ||
      may_overlap_itself(shape, layout.strides())) {
    fail<TypeError>(
        "a captured function cannot write to a view of another dtype, or that overlaps");
  }
  tensor();
  Tensor source;
  if (lookups != nullptr) {
    source = read(view);
    assign("assign", source, *lookups, std::move(value));
  } else {
    source = broadcast_to(fitted("assign", value, view.prototype(), shape), shape);
  }
  if (view.dtype_ != dtype_) {
    const Tensor old = view_of(tensor_, *pairs);
    source = layout.offset % 2 == 0 ? complex_of(source, imag(old)) : complex_of(real(old), source);
    layout = *pairs;
  }
  if (covers(layout, size())) return hold(in_order(source, layout.order()));
  if (!region_of(layout, shape_.shape())) hold(reshape(tensor_, {size()}));
  hold(make_update(tensor_, *region_of(layout, shape_.shape()), source));
}

void Base::write_memory(const Array& view, const Indices* lookups, Operand value) {
  store_in_turn();
  const Tensor* const source = value.tensor();
  const bool is_as_it_is = lookups == nullptr && is_like(value, view);
  if (is_at_home()) {
    // An overwrite sees to a value that it takes as it is.
    clear_home(is_as_it_is ? Handle::node(*source).get() : nullptr);
  } else if (buffer_ && !is_lent()) {
    if (buffer_.use_count() > 1) set_apart(source);
    if (lookups != nullptr) {
      for (const Index& index : lookups->list()) set_apart(index.tensor());
    }
    take_memory();
  }
  const Tensor target = in_memory(view.layout_, view.dtype_, view.skew_);
  if (is_as_it_is) return overwrite(target, *source);
  assign_in_memory("assign", target, lookups != nullptr ? *lookups : ellipsis, std::move(value));
}

void Base::set_apart(const Tensor* x) const {
  if (x != nullptr && x->size() > 0 && graph::reads(Handle::node(*x), *buffer_)) {
    exec::detach(Handle::node(*x));
  }
}

void Base::take_memory() {
  if (buffer_->origin == Origin::allocated && buffer_.use_count() > 1) {
    make_writable(tensor());
    store_in_turn();
  }
  if (buffer_->origin != Origin::allocated || buffer_.use_count() > 1) move_to_copy();
}

void Base::move_to_copy() { place_in(copy_in_memory(in_memory(shape_, dtype_, 0))); }

void Base::clear_home(const graph::Node* spared) {
  const std::uint64_t now = ticks;
  if (buffer_.use_count() > 2) {
    auto bases = newer_than(home_cleared_);
    std::erase_if(bases, [&](const std::shared_ptr<Base>& base) {
      if (base->first_ != nullptr || Handle::node(base->tensor_).get() != spared) return false;
      base->enlist();
      return true;
    });
    stop_reading(nodes_of(bases), {buffer_});
  }
  home_cleared_ = now;
}

std::pair<std::byte*, std::shared_ptr<const void>> Base::lend() {
  const Turns::Change change(turns_);
  if (!is_lent()) {
    store_in_turn();
    in_memory(shape_, dtype_, 0);
    if (is_at_home()) {
      clear_home(nullptr);
    } else if (!may_lend_borrowed_ || buffer_.use_count() > 1) {
      take_memory();
    }
    loan_ = std::make_shared<std::shared_ptr<const void>>(exec::backend_of(device_).lend(buffer_));
    was_lent_ = true;
    ++version_;
  }
  return {first_, loan_};
}

bool Base::is_lent() {
  if (!loan_) return false;
  const bool has_owners = loan_.use_count() > 1;
  // An owner may be dropped while its writes are queued.
  exec::backend_of(device_).follow_other_libraries();
  if (!has_owners) loan_.reset();
  return has_owners;
}

Tensor Base::home_tensor() const {
  return Handle::wrap(
      graph::make_node(shape_.shape(), dtype_, device_,
                       Stored{home_->buffer, home_->byte_offset, shape_.strides()}));
}

void Base::forget_home() {
  if (is_at_home()) loan_.reset();
  home_.reset();
  may_leave_home_ = true;
  enlist();
}

std::uint64_t Base::clock() { return ticks; }

std::vector<std::shared_ptr<Base>> Base::newer_than(std::uint64_t time) {
  std::vector<std::shared_ptr<Base>> bases;
  for (Base* base = newest; base != nullptr && base->time_ > time; base = base->older_) {
    bases.push_back(base->shared_from_this());
  }
  return bases;
}

std::vector<graph::NodePtr> Base::nodes_of(std::span<const std::shared_ptr<Base>> bases) {
  std::vector<graph::NodePtr> nodes;
  for (const std::shared_ptr<Base>& base : bases) {
    if (base->first_ == nullptr || (base->is_guest() && base->turns_.are_done())) {
      nodes.push_back(Handle::node(base->tensor()));
    }
  }
  return nodes;
}

void Base::enlist() {
  delist();
  time_ = ++ticks;
  newer_ = nullptr;
  older_ = std::exchange(newest, this);
  if (older_ != nullptr) older_->newer_ = this;
}

void Base::delist() {
  if (time_ == 0) return;
  if (older_ != nullptr) older_->newer_ = newer_;
  (newer_ != nullptr ? newer_->older_ : newest) = older_;
}

}  // namespace tilery::ops
