#include "schedule/part.h"

#include <utility>

#include "index/range.h"
#include "index/simplify.h"

namespace tilery::schedule {
namespace {

using Kind = ir::Value::Kind;

void make_constant(ir::Value& value, std::uint64_t bits) {
  value.kind = Kind::constant;
  value.bits = bits;
  value.access = {};
}

void move_into(const tiles::Tile& tile, ir::Value& value, const tiles::Place* place) {
  const auto inside = [&](const ir::Expr& expr) {
    return index::compose(expr, tile.shifted, tile.extents);
  };
  if (value.kind == Kind::load) {
    if (place->slot < 0) return make_constant(value, 0);
    ir::Access access{place->slot, place->address};
    for (const ir::Expr& guard : value.access.guards) {
      ir::Expr moved = inside(guard);
      if (index::range(moved, tile.extents).min < 0) access.guards.push_back(std::move(moved));
    }
    value.access = std::move(access);
  } else if (value.kind == Kind::position || value.kind == Kind::guard ||
             value.kind == Kind::gather) {
    value.access.address = inside(value.access.address);
    for (ir::Expr& guard : value.access.guards) guard = inside(guard);
  }
  if (value.kind != Kind::guard) return;
  const auto [low, high] = index::range(value.access.address, tile.extents);
  if (low >= 0 || high < 0) make_constant(value, low >= 0 ? 1 : 0);
}

/// The loop that lanes lie along stays, so that reductions stay where they are in the nest.
void drop_single_steps(Schedule& schedule) {
  ir::Kernel& kernel = schedule.kernel;
  const bool last_has_lanes = !schedule.along || schedule.has_columns();
  for (auto i = std::ssize(kernel.loops) - (last_has_lanes ? 1 : 0); i-- > 0;) {
    const ir::Var var = kernel.loops[i];
    if (kernel.extents[var] > 1) continue;
    kernel.loops.erase(kernel.loops.begin() + i);
    if (std::cmp_less(i, schedule.row_loops)) --schedule.row_loops;
    for (ir::Value& value : kernel.values) value.variables[var] = false;
    for (ir::Reduction& reduction : kernel.reductions) reduction.variables[var] = false;
  }
}

}  // namespace

tiles::Footprint footprint_of(const ir::Kernel& kernel) {
  tiles::Footprint footprint{kernel.extents, kernel.loops, {}};
  const auto add = [&](const ir::Access& access, ir::Type type, bool is_store) {
    footprint.touches.push_back(
        {access.buffer, size_of(type), is_store, access.address, access.guards});
  };
  for (const ir::Value& value : kernel.values) {
    if (value.kind == Kind::load) add(value.access, value.type, false);
  }
  for (const ir::Store& store : kernel.stores)
    add(store.access, kernel.values[store.value].type, true);
  return footprint;
}

// Values are changed in place. Building them anew would hoist what no longer varies in the tile,
// and with it a reduction that the emitters expect in their innermost loop.
Schedule part_of(Schedule whole, const tiles::Tile& tile) {
  ir::Kernel& kernel = whole.kernel;
  kernel.extents = tile.extents;
  const tiles::Place* place = tile.places.data();
  for (ir::Value& value : kernel.values) {
    move_into(tile, value, value.kind == Kind::load ? place++ : nullptr);
  }
  for (ir::Store& store : kernel.stores) {
    store.access = {place->slot, place->address};
    ++place;
  }
  drop_single_steps(whole);
  return whole;
}

}  // namespace tilery::schedule
