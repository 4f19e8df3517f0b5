#include "exec/streaming/copy.h"

#include "core/checked.h"
#include "exec/streaming/kernel.h"
#include "index/simplify.h"
#include "ir/builder.h"

namespace tilery::exec {
namespace {

/// Of a byte that is written to a scratch file, beside moving it.
constexpr double scratch_byte_cost = 6;

/// A kernel without reductions, whose tiles may therefore cut every loop.
Sweep copy_in_tiles(const Scope& scope, const CopyLayout& layout) {
  ir::Builder builder(layout.nest.extents);
  for (std::int64_t load = 0; const ir::Expr& address : layout.nest.exprs) {
    builder.store({layout.target, layout.address_of(load++)},
                  builder.load(layout.type, {layout.source, address}));
  }
  auto schedules = schedule::make_schedules(std::move(builder).finish(layout.nest.loops),
                                            scope.backend().tuning(), {});
  Sweep sweep =
      sweep_of(scope.backend(), std::make_shared<schedule::Schedule>(std::move(schedules[0])));
  // Only a stage has room for what lies outside the source.
  sweep.may_read_in_place = false;
  return sweep;
}

std::vector<Shuffle> copy_by_shuffles(const CopyLayout& layout) {
  const index::Nest& nest = layout.nest;
  const auto points = layout.points();
  const index::Extents flat{Integer(points)};
  index::Map at(nest.extents.size());
  std::int64_t step = points;
  for (const ir::Var var : nest.loops) {
    step /= nest.extents[var];
    at[var] = index::simplify(
        index::mod(index::floor_div(ir::Expr::variable(0), step), nest.extents[var]), flat);
  }
  std::vector<Shuffle> shuffles;
  for (const ir::Expr& address : nest.exprs) {
    shuffles.push_back({layout.source, layout.target, size_of(layout.type), points,
                        index::compose(address, at, flat), std::ssize(shuffles) * points});
  }
  return shuffles;
}

}  // namespace

std::int64_t CopyLayout::points() const { return index::point_count(nest.loops, nest.extents); }

std::int64_t CopyLayout::bytes() const {
  return saturating_mul(points(), std::ssize(nest.exprs) * size_of(type));
}

ir::Expr CopyLayout::address_of(std::int64_t load) const {
  return index::row_major_position(nest.loops, nest.extents) + checked_mul(load, points());
}

Copy cheapest_copy(const Scope& scope, const CopyLayout& layout, std::vector<bool> is_staged) {
  Sweep sweep = copy_in_tiles(scope, layout);
  sweep.footprint.is_staged = std::move(is_staged);
  const double in_tiles = tiles::estimate_cost(sweep.footprint, scope.tile_limits(0));
  const std::vector<Shuffle> shuffles = copy_by_shuffles(layout);
  double shuffled = 0;
  for (const Shuffle& shuffle : shuffles) shuffled += cost_of(scope, shuffle);

  Copy copy{layout.target, layout.bytes()};
  if (in_tiles <= shuffled) {
    copy.passes.emplace_back(std::move(sweep));
  } else {
    copy.passes.assign(shuffles.begin(), shuffles.end());
  }
  copy.cost = std::min(in_tiles, shuffled) + scratch_byte_cost * static_cast<double>(copy.bytes);
  return copy;
}

void run(Scope& scope, const Copy& copy, std::span<Home> homes, Progress progress) {
  homes[copy.buffer] = scope.allocate(copy.bytes);
  for (std::int64_t i = 0; i < std::ssize(copy.passes); ++i) {
    const Progress part = progress.part(i, std::ssize(copy.passes));
    std::visit([&](const auto& pass) { run(scope, pass, homes, part); }, copy.passes[i]);
  }
}

}  // namespace tilery::exec
