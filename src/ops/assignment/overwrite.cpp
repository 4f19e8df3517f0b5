#include "ops/assignment/overwrite.h"

#include <algorithm>
#include <optional>

#include "core/shape.h"
#include "exec/evaluate.h"
#include "exec/streaming/scope.h"
#include "exec/tape.h"
#include "graph/function.h"
#include "graph/view.h"
#include "ops/build.h"
#include "ops/memory/overlap.h"
#include "runtime/supervision.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

using graph::Handle;
using graph::NodePtr;
using graph::Stored;

/// Up to this, a second pass costs less than the kernels that copy what lies around a region.
constexpr std::int64_t max_cached_bytes = 128 << 10;

bool lie_alike(const graph::Type& a, const Stored& a_place, const graph::Type& b,
               const Stored& b_place) {
  for (std::size_t axis = 0; axis < a.shape.size(); ++axis) {
    if (a.shape[axis] > 1 && a_place.strides[axis] != b_place.strides[axis]) return false;
  }
  return a.dtype == b.dtype && a_place.first() == b_place.first();
}

void write_at_once(const Tensor& value, const Shape& shape, const Stored& place) {
  const Tensor source = broadcast_to(value, shape);
  const auto scope = exec::Scope::current(value.device());
  std::optional<exec::Scope::Pause> in_memory;
  if (scope) in_memory.emplace(*scope);
  const runtime::Uninterrupted uninterrupted;
  exec::write(Handle::node(source), place);
}

/// How a value reads the memory that it is to be written to.
struct Reading {
  /// Whether writing it takes one short pass that cannot fail half way, and reads nothing written.
  bool is_direct = true;
  bool reads_replaced = false;
  /// The views of the base under it.
  std::vector<graph::DefinitionPtr> views;

  Reading(const NodePtr& value, const graph::Type& type, const Stored& place) {
    const graph::Function function({&value, 1});
    // Whether each element goes into one of the value's alone, at its own index.
    SmallVector<bool, graph::Function::usual_size> is_in_step;
    for (int entry = 0; entry < function.size(); ++entry) is_in_step.push_back(true);
    for (int entry = function.size(); entry-- > 0;) {
      const auto& [node, definition, first_edge] = function.entries[entry];
      const auto* stored = definition->as<Stored>();
      if (!definition->is_fusable() || definition->is_item_program ||
          definition->as<graph::Reduce>() != nullptr ||
          definition->as<graph::Concat>() != nullptr || definition->stores_first_input() ||
          (stored != nullptr && stored->buffer->origin == runtime::Buffer::Origin::mapped)) {
        is_direct = false;
      }
      if (node->shape != type.shape) is_in_step[entry] = false;
      if (!is_in_step[entry] || definition->as<graph::Elementwise>() == nullptr) {
        for (const int input : function.inputs(entry)) is_in_step[input] = false;
      }
      if (stored == nullptr || !runtime::overlap(*stored->buffer, *place.buffer)) continue;
      if (stored->buffer == place.buffer) views.push_back(definition);
      const bool is_same =
          node->shape == type.shape && lie_alike(node->type(), *stored, type, place);
      if (!is_same && !may_share_bytes(node->type(), *stored, type, place)) continue;
      reads_replaced = true;
      if (!is_in_step[entry] || !is_same) is_direct = false;
    }
  }
};

/// Whether only `base` and the `staying` views hold its memory, once the others have copies.
bool move_views_out(const NodePtr& base, const std::vector<graph::DefinitionPtr>& staying) {
  if (base.use_count() > 1) return false;
  const graph::DefinitionPtr definition = base->definition();
  const runtime::BufferPtr& buffer = definition->as<Stored>()->buffer;
  const auto others = [&] { return buffer.use_count() - 1 - std::ssize(staying); };
  if (others() == 0) return true;
  auto views = exec::tape::recent_views_of(*buffer, buffer.use_count());
  std::erase_if(views, [&](const NodePtr& view) {
    return view == base || std::ranges::count(staying, view->definition()) > 0;
  });
  std::int64_t room = base->size / 2;
  for (const NodePtr& view : views) room -= std::min(view->size, base->size);
  if (std::ssize(views) != others() || room < 0) return false;
  for (const NodePtr& view : views) exec::detach(view);
  return base.use_count() == 1 && others() == 0;
}

/// Says whether it did. The target is in memory of our own.
bool write_over(const Tensor& target, const Shape& shape, const index::Map& region,
                const Tensor& value, bool is_large) {
  const NodePtr& base = Handle::node(target);
  const auto place = [&] {
    return *graph::strided_view(*base->definition()->as<Stored>(), base->dtype, shape, region);
  };
  Reading reading(Handle::node(value), {shape, base->dtype}, place());
  // A value that has a name would be computed anew from what it has replaced.
  if (!reading.is_direct || reading.reads_replaced || exec::Scope::current(base->device)) {
    // Setting a large value aside would take one more pass than writing it to new memory.
    if (is_large) return false;
    // Its own node gets the copy, since an interpreter keeps a handle to it.
    exec::detach(Handle::node(value));
    reading.views.clear();
  }
  if (!move_views_out(base, reading.views)) return false;
  write_at_once(value, shape, place());
  return true;
}

}  // namespace

void update_region(Tensor& target, const Shape& shape, const index::Map& region,
                   const Tensor& value, bool may_wait) {
  const auto either = [&](bool graph::Definition::* flag) {
    const auto has = [&](const graph::Definition& definition) { return definition.*flag; };
    return Handle::node(target)->peek(has) || Handle::node(value)->peek(has);
  };
  const bool is_traced = either(&graph::Definition::is_traced);
  // Its lender may count on an assignment to have read it.
  may_wait |= is_traced || !either(&graph::Definition::reads_foreign_memory);
  if (may_wait && shape == target.shape() && region == index::identity_map(shape.size())) {
    target = broadcast_to(value, shape);
    return;
  }
  const bool is_large = is_large_update(target, shape, region);
  if (!is_traced) {
    if (!is_large) exec::stored_in_place(Handle::node(target));
    if (graph::is_own_memory(*Handle::node(target)) &&
        write_over(target, shape, region, value, is_large)) {
      return;
    }
  }
  Tensor updated = make_update(target, region, broadcast_to(value, shape));
  if (!is_traced && !(may_wait && is_large)) exec::evaluate({&Handle::node(updated), 1});
  target = std::move(updated);
}

bool is_large_update(const Tensor& target, const Shape& shape, const index::Map& region) {
  return Handle::node(target)->bytes() > max_cached_bytes &&
         graph::large_box_of({region}, shape, *Handle::node(target)).has_value();
}

bool can_overwrite(const Tensor& target, const Tensor& value) {
  const NodePtr& node = Handle::node(target);
  return !exec::Scope::current(node->device) &&
         Reading(Handle::node(value), node->type(), exec::stored_in_place(node)).is_direct;
}

void overwrite(const Tensor& target, const Tensor& value) {
  const Stored place = exec::stored_in_place(Handle::node(target));
  const NodePtr& node = Handle::node(value);
  const graph::DefinitionPtr definition = node->definition();
  const Reading reading(node, Handle::node(target)->type(), place);
  const bool is_direct = reading.is_direct && !exec::Scope::current(node->device);
  if (!is_direct) exec::detach(node);
  write_at_once(value, target.shape(), place);
  // It can no longer be computed.
  if (is_direct && reading.reads_replaced) node->redefine(definition, place);
}

bool make_writable(const Tensor& target) {
  return graph::is_own_memory(*Handle::node(target)) && move_views_out(Handle::node(target), {});
}

}  // namespace tilery::ops
