#include "exec/streaming/route.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "core/checked.h"
#include "exec/streaming/kernel.h"
#include "index/simplify.h"
#include "schedule/layout.h"
#include "schedule/part.h"

namespace tilery::exec {
namespace {

/// Copies cannot pay unless a sweep costs so much for each byte that its loops read and write.
constexpr double min_scattered_cost = 16;
/// Costs are rough, and copies take room on a disk.
constexpr double min_copying_gain = 1.5;
/// A copy has at most so many points for each that its loads read.
constexpr std::int64_t max_copied_share = 2;
/// No disk holds more, and its addresses stay far from overflow.
constexpr std::int64_t max_copy_bytes = std::int64_t{1} << 50;

/// Loads from one buffer that depend on the same loops. They are copied together.
struct LoadGroup {
  int buffer;
  ir::Type type;
  ir::VarSet variables;
  std::vector<ir::ValueId> loads{};
};

std::vector<LoadGroup> staged_groups(const ir::Kernel& kernel, const std::vector<bool>& is_staged) {
  std::vector<LoadGroup> groups;
  for (ir::ValueId id = 0; id < std::ssize(kernel.values); ++id) {
    const ir::Value& value = kernel.values[id];
    if (value.kind != ir::Value::Kind::load || !is_staged[value.access.buffer] ||
        value.variables.none()) {
      continue;
    }
    auto group = std::ranges::find_if(groups, [&](const LoadGroup& other) {
      return other.buffer == value.access.buffer && other.type == value.type &&
             other.variables == value.variables;
    });
    if (group == groups.end())
      group = groups.insert(group, {value.access.buffer, value.type, value.variables});
    group->loads.push_back(id);
  }
  return groups;
}

double touched_bytes(const tiles::Footprint& footprint) {
  double bytes = 0;
  for (const tiles::Touch& touch : footprint.touches) {
    if (!footprint.is_staged[touch.buffer]) continue;
    const auto loops = schedule::members(touch.address.variables());
    bytes += touch.value_bytes * static_cast<double>(index::point_count(loops, footprint.extents));
  }
  return bytes;
}

/// Those of `variables` in the order of the kernel's nest, with its lanes innermost.
std::vector<ir::Var> loops_as_read(const schedule::Schedule& schedule,
                                   const ir::VarSet& variables) {
  const ir::Kernel& kernel = schedule.kernel;
  std::vector<ir::Var> loops = kernel.loops;
  for (auto outer = kernel.reductions.rbegin(); outer != kernel.reductions.rend(); ++outer) {
    for (const ir::Var var : outer->loops) {
      if (std::ranges::count(loops, var) == 0) loops.push_back(var);
    }
  }
  if (!schedule.along && !kernel.loops.empty())
    std::ranges::stable_partition(loops, [&](ir::Var var) { return var != kernel.loops.back(); });
  std::erase_if(loops, [&](ir::Var var) { return !variables[var]; });
  return loops;
}

/// A copy may have the values in the order that the kernel reads them, which suits any tile. Or it
/// may have them as they were before a reshape, which is quicker to make.
std::vector<CopyLayout> layouts_for(const schedule::Schedule& schedule, const LoadGroup& group,
                                    int target) {
  const ir::Kernel& kernel = schedule.kernel;
  index::Nest nest{kernel.extents,
                   loops_as_read(schedule, group.variables),
                   {},
                   index::identity_map(kernel.extents.size())};
  for (const ir::ValueId id : group.loads) nest.exprs.push_back(kernel.values[id].access.address);
  std::vector<CopyLayout> layouts{{group.buffer, target, group.type, nest}};
  if (auto unfolded = index::unfold(std::move(nest)))
    layouts.push_back({group.buffer, target, group.type, *std::move(unfolded)});
  const auto most_points = saturating_mul(layouts[0].points(), max_copied_share);
  std::erase_if(layouts, [&](const CopyLayout& layout) {
    return layout.points() > most_points || layout.bytes() > max_copy_bytes;
  });
  return layouts;
}

/// A kernel that reads copies for some of its groups.
struct Detour {
  schedule::Schedule schedule;
  std::vector<bool> is_staged;
  std::vector<Copy> copies{};

  void read_copy(const Scope& scope, const LoadGroup& group, const CopyLayout& layout) {
    ir::Kernel& kernel = schedule.kernel;
    for (std::int64_t load = 0; const ir::ValueId id : group.loads) {
      ir::Access& access = kernel.values[id].access;
      access.buffer = layout.target;
      access.address = index::simplify(
          index::substitute(layout.address_of(load++), layout.nest.coordinates), kernel.extents);
    }
    is_staged[layout.target] = scope.must_stage(layout.bytes());
  }

  double cost(const Scope& scope) const {
    tiles::Footprint footprint = schedule::footprint_of(schedule.kernel);
    footprint.is_staged = is_staged;
    double sum = tiles::estimate_cost(footprint, scope.tile_limits(0));
    for (const Copy& copy : copies) sum += copy.cost;
    return sum;
  }
};

/// Chooses for one group after another, and gives the cost too. It supposes that the later ones are
/// copied, since one that is scattered makes the tiles small for all.
std::pair<Detour, double> best_detour(const Scope& scope, const schedule::Schedule& schedule,
                                      const std::vector<bool>& is_staged) {
  const std::vector<LoadGroup> groups = staged_groups(schedule.kernel, is_staged);
  Detour chosen{schedule, is_staged};
  std::vector<std::vector<CopyLayout>> layouts;
  for (const LoadGroup& group : groups) {
    layouts.push_back(layouts_for(schedule, group, static_cast<int>(chosen.is_staged.size())));
    chosen.is_staged.push_back(false);
  }
  double least = HUGE_VAL;
  for (std::size_t i = 0; i < groups.size(); ++i) {
    const auto cost_of = [&](Detour trial) {
      for (auto later = i + 1; later < groups.size(); ++later) {
        if (!layouts[later].empty()) trial.read_copy(scope, groups[later], layouts[later][0]);
      }
      return trial.cost(scope);
    };
    const Detour before = chosen;
    least = cost_of(before);
    for (const CopyLayout& layout : layouts[i]) {
      Detour trial = before;
      trial.read_copy(scope, groups[i], layout);
      trial.copies.push_back(cheapest_copy(scope, layout, trial.is_staged));
      const double cost = cost_of(trial);
      if (cost >= least) continue;
      chosen = std::move(trial);
      least = cost;
    }
  }
  return {std::move(chosen), least};
}

}  // namespace

Route route_of(const Scope& scope, const std::shared_ptr<const schedule::Schedule>& schedule,
               const schedule::MergeOrder& order, std::span<const std::uint64_t> scalars,
               std::vector<bool> is_staged) {
  Route direct{sweep_of(scope.backend(), schedule, order, scalars)};
  tiles::Footprint& footprint = direct.sweep.footprint;
  footprint.is_staged = std::move(is_staged);
  const double cost = tiles::estimate_cost(footprint, scope.tile_limits(0));
  // A few tiles are over sooner than a search.
  if (cost <= min_scattered_cost * (touched_bytes(footprint) + tiles::tile_cost)) return direct;
  auto [detour, cost_of_detour] = best_detour(scope, *schedule, footprint.is_staged);
  if (min_copying_gain * cost_of_detour >= cost) return direct;
  Sweep sweep =
      sweep_of(scope.backend(), std::make_shared<schedule::Schedule>(std::move(detour.schedule)),
               order, scalars);
  sweep.footprint.is_staged = std::move(detour.is_staged);
  return {std::move(sweep), std::move(detour.copies)};
}

void run(Scope& scope, const Route& route, std::vector<Home> homes, Progress progress) {
  homes.resize(route.sweep.footprint.is_staged.size());
  const auto parts = std::ssize(route.copies) + 1;
  for (std::int64_t part = 0; const Copy& copy : route.copies)
    run(scope, copy, homes, progress.part(part++, parts));
  run(scope, route.sweep, homes, progress.part(parts - 1, parts));
}

}  // namespace tilery::exec
