#include "plan/lowering.h"

#include <algorithm>

#include "core/shape.h"
#include "graph/view.h"
#include "plan/stager.h"
#include "runtime/mapping.h"

namespace tilery::plan {
namespace {

using graph::Handle;
using graph::Stored;

Array array_at(Stored place, const graph::Type& type, Device device) {
  Array array{{}, place_in_slot(place), place.strides};
  array.tensor = Handle::wrap(graph::make_node(type.shape, type.dtype, device, std::move(place)));
  return array;
}

Array array_at(Stored place, const Tensor& like) {
  return array_at(std::move(place), {like.shape(), like.dtype()}, like.device());
}

Stored stored_of(const Array& array) { return *graph::place_of(Handle::node(array.tensor)); }

/// Whether it is a permutation of row-major memory that a slot could begin at.
bool is_dense(const Array& array) {
  const Tensor& x = array.tensor;
  const auto [before, bytes] = byte_span(x.shape(), array.strides, x.dtype());
  return array.first.is_aligned_to(min_slot_alignment) && before == 0 &&
         bytes == byte_count(x.shape(), x.dtype()) && !may_overlap_itself(x.shape(), array.strides);
}

}  // namespace

void Frame::reclaim(const Place& place) const {
  if (place.slot < 0 || owners_[place.slot].use_count() == 1) return;
  runtime::BufferPtr moved = backend_.allocate(owners_[place.slot]->bytes);
  backend_.upload(moved->data, slots_[place.slot], moved->bytes);
  slots_[place.slot] = moved->data;
  owners_[place.slot] = std::move(moved);
}

Device Lowering::device() const { return stager_.device(); }
const runtime::Backend& Lowering::backend() const { return stager_.target().backend; }

Array Lowering::hold(Array array) {
  held_.push_back(array.tensor);
  return array;
}

bool Lowering::is_in_memory(const Tensor& x) {
  return graph::place_of(Handle::node(x)).has_value();
}

Array Lowering::read(const Tensor& x) {
  Stored place = stager_.read(Handle::node(x));
  // A kernel trusts the indices and masks that were checked or counted, and a file may change.
  if (runtime::is_users_file(*place.buffer) && kind_of(x.dtype()) < Kind::real) return copy(x);
  return hold(array_at(std::move(place), x));
}

Array Lowering::read_row_major(const Tensor& x) {
  const graph::NodePtr base = graph::base_of(Handle::node(x));
  const Stored supposed{nullptr, 0, row_major_strides(base->shape)};
  const auto place = graph::place_of(Handle::node(x), &supposed);
  if (place && !is_row_major(x.shape(), place->strides) && base->definition()->is_fusable()) {
    return copy(x);
  }
  Array array = read(x);
  return is_row_major(x.shape(), array.strides) ? array : copy(x);
}

void Lowering::store(const std::vector<Tensor>& tensors) {
  graph::Nodes nodes;
  for (const Tensor& x : tensors) nodes.push_back(Handle::node(x));
  stager_.compute(std::move(nodes), {});
}

Array Lowering::copy(const Tensor& x, std::int64_t spare) {
  return hold(array_at(stager_.copy(Handle::node(x), spare), x));
}

Array Lowering::allocate(const Shape& shape, DType dtype, std::int64_t spare) {
  return hold(array_at(stager_.allocate({shape, dtype}, spare), {shape, dtype}, device()));
}

Array Lowering::take(const Tensor& operand) {
  auto place = graph::place_of(Handle::node(operand));
  return place && stager_.take(*place) ? hold(array_at(std::move(*place), operand)) : copy(operand);
}

void Lowering::write(const Array& target, const Tensor& x) {
  Stored place = stored_of(target);
  graph::NodePtr source = Handle::node(x);
  if (graph::reads(source, *place.buffer)) {
    source = graph::make_alias(*source, source->shape, stager_.copy(source));
  }
  stager_.compute(graph::Nodes({&source, 1}), {std::move(place)});
}

void Lowering::launch(std::string_view name, std::function<void(const Frame&)> kernel) {
  std::vector<int> slots;
  for (const Tensor& x : held_) slots.push_back(place_in_slot(stager_.read(Handle::node(x))).slot);
  stager_.add(LibraryKernel{name, std::move(kernel)}, slots);
}

void Lowering::branch(const Tensor& condition, const std::function<void()>& then,
                      const std::function<void()>& otherwise) {
  const Place flag = place_in_slot(stager_.read(Handle::node(condition)));
  const std::size_t held_before = held_.size();
  stager_.branch(flag, true, then, otherwise);
  held_.resize(held_before);
}

Tensor Lowering::choose(const Tensor& condition, const std::function<Tensor()>& then,
                        const std::function<Tensor()>& otherwise) {
  const Place flag = place_in_slot(stager_.read(Handle::node(condition)));
  const std::size_t held_before = held_.size();
  const auto slot = stager_.add_slot(0, runtime::Buffer::Origin::borrowed);
  slot->may_be_result = true;
  const auto share = [&](const Array& array) {
    const runtime::BufferPtr& from = slot->shared.emplace_back(stored_of(array).buffer);
    slot->bytes = std::max(slot->bytes, from->bytes);
    slot->may_be_result &= Slot::of(from).may_be_result;
    stager_.add(Share{slot->number, array.first}, std::array{slot->number, array.first.slot});
  };
  // The usual case comes first, and sets the strides.
  Array usual;
  const auto first = [&] {
    const Tensor x = otherwise();
    usual = read(x);
    if (!is_dense(usual)) usual = copy(x);
    share(usual);
  };
  stager_.branch(flag, false, first, [&] {
    const Tensor x = then();
    Stored place = stager_.allocate({x.shape(), x.dtype()});
    place.strides = usual.strides;
    const Array unusual = array_at(std::move(place), x);
    write(unusual, x);
    share(unusual);
  });
  held_.resize(held_before);
  return array_at({slot, 0, usual.strides}, usual.tensor).tensor;
}

}  // namespace tilery::plan
