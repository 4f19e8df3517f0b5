#include "plan/stager.h"

#include <algorithm>
#include <optional>
#include <set>

#include "core/checked.h"
#include "core/shape.h"
#include "graph/view.h"
#include "plan/keeping.h"

namespace tilery::plan {

using graph::Function;
using graph::NodePtr;
using graph::Stored;

namespace {

bool have_one_layout(const Shape& shape, const Strides& first, const Strides& second) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && first[axis] != second[axis]) return false;
  }
  return true;
}

}  // namespace

std::shared_ptr<Slot> Stager::add_slot(std::int64_t bytes, runtime::Buffer::Origin origin) {
  auto slot = std::make_shared<Slot>();
  slot->bytes = bytes;
  slot->device = device_;
  slot->origin = origin;
  slot->number = static_cast<int>(last_use_.size());
  executable_.slot_bytes.push_back(0);
  last_use_.push_back(executable_.stages.size());
  return slot;
}

Stored Stager::allocate(const graph::Type& type, std::int64_t spare) {
  auto slot = add_slot(byte_count(type.shape, type.dtype), runtime::Buffer::Origin::allocated);
  slot->may_be_result = true;
  executable_.slot_bytes.back() = checked_add(slot->bytes, spare * itemsize(type.dtype));
  next_.allocated.push_back(slot->number);
  return {std::move(slot), 0, row_major_strides(type.shape)};
}

void Stager::compute(graph::Nodes nodes, std::vector<Stored> destinations, double uses) {
  graph::Nodes roots;
  std::set<const graph::Node*> seen;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const bool has_destination = i < destinations.size();
    if (!has_destination) {
      if (nodes[i]->size == 0 || nodes[i]->definition()->as<Stored>() != nullptr) continue;
      if (auto place = graph::place_of(nodes[i])) {
        settle(nodes[i], std::move(*place));
        continue;
      }
    }
    const bool is_new = nodes.size() == 1 || seen.insert(nodes[i].get()).second;
    if (is_new || has_destination) roots.push_back(is_new ? nodes[i] : graph::twin_of(*nodes[i]));
  }
  if (roots.empty()) return;
  std::optional<Function> function(roots);
  const Keeping keeping(*function, uses, target_.backend.tuning(), consumed_);
  keeping.charge();
  roots.append(keeping.kept());
  if (!keeping.kept().empty()) function.emplace(roots);

  const std::size_t given = destinations.size();
  if (function->is_fusable()) {
    for (const NodePtr& root : std::span(roots).subspan(given)) {
      destinations.push_back(allocate(root->type()));
    }
    add_fused(std::move(*function), destinations);
    for (auto i = given; i < roots.size(); ++i) settle(roots[i], std::move(destinations[i]));
    return;
  }
  const graph::Nodes values =
      replay(*function, {}, {}, [&](int leaf) { return function->share(leaf); });
  compute(graph::Nodes(std::span(values)), std::move(destinations), uses);
  for (auto i = given; i < roots.size(); ++i) settle(roots[i], read(values[i]));
}

Stored Stager::read(const NodePtr& node) {
  if (auto place = graph::place_of(node)) return std::move(*place);
  NodePtr stored = graph::base_of(node);
  // Storing the base serves its other holders too. The view's own and this one are two.
  const bool is_shared = stored.use_count() > 2 && node->size >= stored->size / 2;
  const Stored supposed{nullptr, 0, row_major_strides(stored->shape)};
  if (stored->definition()->is_fusable() && !(is_shared && graph::place_of(node, &supposed))) {
    stored = node;
  }
  compute(graph::Nodes({&stored, 1}), {});
  return read(node);
}

Stored Stager::copy(const NodePtr& node, std::int64_t spare) {
  Stored place = allocate(node->type(), spare);
  compute(graph::Nodes({&node, 1}), {place});
  return place;
}

void Stager::settle(const NodePtr& node, Stored place) {
  const graph::DefinitionPtr old = node->definition();
  if (region_start_ && node->serial <= *region_start_) settled_in_region_.emplace_back(node, old);
  node->redefine(old, std::move(place));
}

void Stager::add_fused(Function function, std::vector<Stored> destinations) {
  const auto whole = std::make_shared<const FusedJob>(std::move(function), std::move(destinations),
                                                      target_.backend.pointer_alignment());
  const Job& job = whole->job;
  Fused fused;
  std::vector<int> slots;
  for (const auto& [buffer, byte_offset] : job.buffers) {
    fused.buffers.push_back({slots.emplace_back(Slot::of(*buffer).number), byte_offset});
  }
  fused.scalars.assign(job.scalars.begin(), job.scalars.end());
  for (int entry = 0; entry < job.function.size(); ++entry) {
    const auto* constant = job.function.as<graph::Constant>(entry);
    if (constant == nullptr || constant->first_scalar < 0) continue;
    for (int part = 0; part < std::ssize(constant->bits); ++part) {
      fused.passed_scalars.emplace_back(job.sources[entry].first_scalar + part,
                                        constant->first_scalar + part);
    }
  }
  if (!target_.plan_of || (rare_branches_ > 0 && !target_.is_explained)) {
    fused.unplanned = whole;
  } else {
    fused.plan = target_.plan_of(job);
    fused.scalars = scalars_of(*fused.plan, job);
  }
  add(std::move(fused), slots);
}

void Stager::add(Stage::Action action, std::span<const int> slots) {
  for (const int slot : slots) last_use_[slot] = executable_.stages.size();
  next_.overwrites_argument = has_donated_ && std::holds_alternative<LibraryKernel>(action);
  next_.action = std::move(action);
  executable_.stages.push_back(std::exchange(next_, {}));
}

void Stager::in_region(const std::function<void()>& add_stages) {
  const auto outer_start = std::exchange(region_start_, graph::latest_serial());
  const std::size_t settled_before = settled_in_region_.size();
  add_stages();
  for (; settled_in_region_.size() > settled_before; settled_in_region_.pop_back()) {
    auto& [node, definition] = settled_in_region_.back();
    node->restore(std::move(definition));
  }
  region_start_ = outer_start;
}

void Stager::branch(const Place& condition, bool when, const std::function<void()>& first,
                    const std::function<void()>& second, Taken taken) {
  auto& stages = executable_.stages;
  const int rarity = taken == Taken::seldom ? 1 : 0;
  const auto add_branch = [&](const std::function<void()>& body, bool is_followed) {
    const std::size_t skip = stages.size() - 1;
    rare_branches_ += rarity;
    in_region(body);
    rare_branches_ -= rarity;
    if (is_followed) add(Skip{}, {});
    std::get<Skip>(stages[skip].action).end = stages.size();
  };
  add(Skip{condition, !when}, {&condition.slot, 1});
  add_branch(first, second != nullptr);
  if (second) add_branch(second, false);
}

bool Stager::take(const Stored& stored) {
  const int slot = Slot::of(stored.buffer).number;
  if (slot == donated_ && !has_donated_) return has_donated_ = true;
  return std::erase(dead_operands_, slot) > 0;
}

bool Stager::redirect(const NodePtr& value, const Stored& destination) {
  const bool has_other_readers = !graph::is_sole_holder(value);
  const Stored place = *graph::place_of(value);
  const int slot = Slot::of(place.buffer).number;
  auto& stages = executable_.stages;
  const auto maker = std::ranges::find_if(
      stages, [&](const Stage& stage) { return std::ranges::count(stage.allocated, slot) > 0; });
  const auto shares_it = [&](const Stage& stage) {
    const auto* share = std::get_if<Share>(&stage.action);
    const auto* swap = std::get_if<Swap>(&stage.action);
    return (share != nullptr && share->from.slot == slot) ||
           (swap != nullptr && (swap->first == slot || swap->second == slot));
  };
  // A destination has no room to spare after its end.
  if (maker == stages.end() || executable_.slot_bytes[slot] != value->bytes() ||
      place.byte_offset != 0 || std::ranges::any_of(stages, shares_it)) {
    return false;
  }
  auto* const call = std::get_if<StreamedCall>(&maker->action);
  if (call != nullptr && !call->batch) return false;
  if (!have_one_layout(value->shape, place.strides, destination.strides)) {
    // Each tile of a streamed call can be turned on its way out.
    if (call == nullptr || has_other_readers || &stages[last_use_[slot]] != &*maker) return false;
    Operand& result = *std::ranges::find(call->results, slot,
                                         [](const Operand& each) { return each.first.slot; });
    if (result.type != value->type() ||
        !have_one_layout(value->shape, place.strides, result.strides)) {
      return false;
    }
    result.strides = destination.strides;
    call->working_bytes = saturating_add(call->working_bytes, value->bytes());
  }
  std::erase(maker->allocated, slot);
  executable_.slot_bytes[slot] = 0;
  executable_.placed.push_back({slot, place_in_slot(destination)});
  return true;
}

Executable Stager::finish(std::vector<Operand> results) && {
  auto& stages = executable_.stages;
  // A result may be memory that was allocated and never written.
  if (!next_.allocated.empty()) add(Skip{.end = stages.size() + 1}, {});
  for (const Operand& result : results) last_use_[result.first.slot] = stages.size();
  for (const Share& share : executable_.placed) last_use_[share.slot] = stages.size();
  drop_unread_results();
  for (int slot = 0; slot < std::ssize(last_use_); ++slot) {
    if (last_use_[slot] < stages.size()) stages[last_use_[slot]].released.push_back(slot);
  }
  executable_.results = std::move(results);
  return std::move(executable_);
}

}  // namespace tilery::plan
