#include "ops/array/tie.h"

#include <algorithm>
#include <functional>
#include <ranges>

#include "graph/node.h"
#include "ops/array/base.h"
#include "ops/array/picks.h"
#include "ops/array/regions.h"
#include "ops/checks.h"
#include "ops/transforms/pauses.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

/// With 0 for each lookup.
std::vector<Pick> at_zero(std::vector<Pick> picks) {
  for (Pick& pick : picks) {
    if (pick.kind == Pick::Kind::lookup) pick = {Pick::Kind::position, 0, 0, 0, nullptr};
  }
  return picks;
}

/// The axis of `layout` that one of `picks`, which have no mask, takes.
std::int64_t axis_of(Picks picks, std::size_t place, const Layout& layout) {
  const auto takes_axis = [](const Pick& pick) {
    return pick.kind != Pick::Kind::new_axis && pick.kind != Pick::Kind::ellipsis;
  };
  const Picks before = picks.first(place);
  return std::ranges::count(before, Pick::Kind::ellipsis, &Pick::kind) == 0
             ? std::ranges::count_if(before, takes_axis)
             : layout.rank() - std::ranges::count_if(picks.subspan(place), takes_axis);
}

}  // namespace

bool Tie::suits(Picks picks) {
  return exec::Capturing::current() != nullptr && std::ranges::all_of(picks, [](const Pick& pick) {
           return pick.kind != Pick::Kind::lookup ||
                  (pick.indices->is_scalar() && pick.indices->dtype() != bool_ &&
                   is_traced(pick.indices->glance()));
         });
}

Tie::Tie(Array source, Picks picks, bool is_detached)
    : source_(std::move(source)), picks_(picks.begin(), picks.end()), is_detached_(is_detached) {
  for (Pick& pick : picks_) {
    if (pick.kind == Pick::Kind::lookup) pick.indices = &integers_.emplace_front(*pick.indices);
  }
  first_ = checked_view("index", source_.layout(), at_zero(picks_));
  const std::vector<int> order = first_.order();
  Strides strides(order.size());
  std::int64_t size = 1;
  std::int64_t adjacent = 1;
  const auto add_axis = [&](std::int64_t extent, bool is_gap) {
    shape_.insert(shape_.begin(), extent);
    shape_without_gaps_.insert(shape_without_gaps_.begin(), is_gap ? 1 : extent);
    size *= extent;
  };
  for (const int axis : order | std::views::reverse) {
    const auto [extent, stride] = first_.axes()[axis];
    if (extent > 1 && std::exchange(adjacent, extent * stride) != stride) add_axis(2, true);
    strides[axis] = size;
    add_axis(extent, false);
  }
  part_ = Layout(first_.shape(), strides);
}

std::vector<Array> Tie::integers() const {
  std::vector<Array> all(integers_.begin(), integers_.end());
  std::ranges::reverse(all);
  return all;
}

std::int64_t Tie::place_in_source(std::int64_t byte) const {
  const int bytes = itemsize(source_.dtype());
  std::int64_t place = first_.offset - source_.layout().offset;
  for (int axis = 0; axis < part_.rank(); ++axis) {
    const auto [extent, stride] = part_.axes()[axis];
    place += byte / bytes / stride % extent * first_.axes()[axis].stride;
  }
  return place * bytes + byte % bytes;
}

Array Tie::in_source(const Array& view) const {
  Shape shape;
  Strides steps;
  for (std::size_t i = 0; i < picks_.size(); ++i) {
    if (picks_[i].kind != Pick::Kind::lookup) continue;
    const auto [extent, stride] = source_.layout().axes()[axis_of(picks_, i, source_.layout())];
    shape.push_back(extent);
    steps.push_back(stride * itemsize(source_.dtype()));
  }
  const std::int64_t first = place_in_source(view.byte_offset());
  for (const auto& [extent, stride] : view.layout().axes()) {
    const std::int64_t step = extent > 1 ? stride * itemsize(view.dtype()) : 0;
    shape.push_back(extent);
    steps.push_back(place_in_source(view.byte_offset() + step) - first);
  }
  return source_.strided(shape, steps, first, view.dtype()).with_access(view.access());
}

Tensor Tie::spread(const Tensor& part) const {
  const Tensor packed = in_order(part, first_.reordering());
  if (packed.shape() == shape_) return packed;
  return broadcast_to(reshape(packed, shape_without_gaps_), shape_);
}

Tensor Tie::read(const Tensor& old) const {
  // A view keeps its derivative through a pause.
  Tensor whole =
      spread(source_.value([&](const Tensor&) { return source_.glance()[to_indices(picks_)]; }));
  if (!is_detached_) return whole;
  return is_differentiated(old) ? overwritten(old, whole) : stop_gradient(whole);
}

void Tie::write(const Tensor& whole) {
  const Array array(view_of(reshape(whole, shape_), part_));
  const Pause pause(is_detached_ || Pause::is_on());
  source_.assign(picks_, {&array}, true);
}

bool Tie::is_to(const Array& source, Picks picks) const {
  const auto are_equal = [](const Pick& a, const Pick& b) {
    if (a.kind != b.kind) return false;
    if (a.kind != Pick::Kind::lookup) {
      return a.start == b.start && a.stop == b.stop && a.step == b.step;
    }
    return graph::Handle::node(a.indices->glance()) == graph::Handle::node(b.indices->glance());
  };
  return source.identity() == source_.identity() && source.dtype() == source_.dtype() &&
         source.layout() == source_.layout() && std::ranges::equal(picks, picks_, are_equal);
}

Array Base::tied(const Tensor& part, const Array& source, Picks picks, bool is_detached) {
  auto tie = std::make_unique<Tie>(source, picks, is_detached);
  Array result(std::make_shared<Base>(tie->spread(part)), part.dtype(), tie->part());
  result.access_ = source.access_;
  result.base_->tie_ = std::move(tie);
  std::erase_if(source.base_->tied_, std::mem_fn(&std::weak_ptr<Base>::expired));
  source.base_->tied_.push_back(result.base_);
  return result;
}

void Base::drop_idle_tie() {
  if (tie_ && tie_->source().base_.use_count() == 1 && !tie_->source().base_->tie_) tie_.reset();
}

bool Base::has_ties() const {
  return tie_ || !std::ranges::all_of(tied_, &std::weak_ptr<Base>::expired);
}

void Base::tell_ties() {
  if (!has_ties() || exec::Capturing::current() == nullptr) return;
  // Meanwhile it is not refreshed with what it has just written.
  if (std::unique_ptr<Tie> tie = std::move(tie_)) {
    tie->write(whole());
    tie_ = std::move(tie);
  }
  refresh_tied();
}

void Base::refresh_tied() {
  for (const std::weak_ptr<Base>& each : tied_) {
    // One that has outlived a loop's body has no values anyway.
    if (const auto base = each.lock(); base && base->tie_ && base->scope == BodyScope::number()) {
      base->hold(base->tie_->read(base->tensor_));
      base->refresh_tied();
    }
  }
}

}  // namespace tilery::ops
