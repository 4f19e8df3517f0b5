#include "exec/streaming/route.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "core/checked.h"
#include "exec/streaming/kernel.h"
#include "index/simplify.h"
#include "ir/builder.h"
#include "schedule/layout.h"
#include "schedule/part.h"

namespace tilery::exec {
namespace {

/// Of a byte that is written to a scratch file, beside moving it.
constexpr double scratch_byte_cost = 6;
/// Copies cannot pay unless a sweep costs so much for each byte that its loops read and write.
constexpr double min_scattered_cost = 16;
/// Costs are rough, and copies take room on a disk.
constexpr double min_copying_gain = 1.5;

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

/// Weighs copies of a kernel's loads. A copy has a plane for each load of its group.
class Router {
 public:
  /// The loops of a group, from the outermost of its copy. None if it is read where it lies.
  using Layout = std::vector<ir::Var>;

  Router(const Scope& scope, const schedule::Schedule& schedule, std::vector<bool> is_staged)
      : scope_(scope),
        schedule_(schedule),
        kernel_(schedule.kernel),
        groups_(staged_groups(kernel_, is_staged)),
        first_copy_(static_cast<int>(is_staged.size())),
        is_staged_(std::move(is_staged)) {
    for (const LoadGroup& group : groups_) {
      is_staged_.push_back(scope.must_stage(bytes_of(group)));
      layouts_.push_back(as_read(group));
    }
  }

  /// Gives the cost of the best route. It starts with a copy of every group, since one that is
  /// scattered makes the tiles small for all.
  double search() {
    double cost_of_copies = 0;
    double cost_of_kernel = HUGE_VAL;
    for (std::size_t i = 0; i < groups_.size(); ++i) {
      std::optional<Option> best;
      for (const Layout& layout : {Layout(), as_read(groups_[i]), as_found(groups_[i])}) {
        layouts_[i] = layout;
        Option option = layout.empty() ? Option() : cheapest_copy(i);
        option.layout = layout;
        option.cost_of_kernel = cost_of(footprint_of(rerouted().kernel));
        if (!best || option.cost() < best->cost()) best = std::move(option);
      }
      layouts_[i] = best->layout;
      cost_of_copies += best->cost_of_copy;
      cost_of_kernel = best->cost_of_kernel;
      if (!best->layout.empty()) copies_.push_back(std::move(best->copy));
    }
    return cost_of_copies + cost_of_kernel;
  }

  Route route(const schedule::MergeOrder& order, std::span<const std::uint64_t> scalars) && {
    return {sweep_for(rerouted(), order, scalars), std::move(copies_)};
  }

 private:
  struct Option {
    Copy copy{};
    double cost_of_copy = 0;
    Layout layout{};
    double cost_of_kernel = 0;

    double cost() const { return cost_of_copy + cost_of_kernel; }
  };

  std::int64_t points_of(const LoadGroup& group) const {
    return kernel_.points(schedule::members(group.variables));
  }

  std::int64_t bytes_of(const LoadGroup& group) const {
    return saturating_mul(points_of(group), std::ssize(group.loads) * size_of(group.type));
  }

  tiles::Footprint footprint_of(const ir::Kernel& kernel) const {
    tiles::Footprint footprint = schedule::footprint_of(kernel);
    footprint.is_staged = is_staged_;
    return footprint;
  }

  double cost_of(const tiles::Footprint& footprint) const {
    return tiles::estimate_cost(footprint, scope_.tile_limits(0));
  }

  Sweep sweep_for(schedule::Schedule schedule, const schedule::MergeOrder& order = {},
                  std::span<const std::uint64_t> scalars = {}) const {
    Sweep sweep =
        sweep_of(scope_.backend(), std::make_shared<schedule::Schedule>(std::move(schedule)), order,
                 scalars);
    sweep.footprint.is_staged = is_staged_;
    return sweep;
  }

  /// In the order of the kernel's nest, with its lanes innermost.
  Layout as_read(const LoadGroup& group) const {
    Layout nest = kernel_.loops;
    for (auto outer = kernel_.reductions.rbegin(); outer != kernel_.reductions.rend(); ++outer) {
      if (!outer->loops.empty() && std::ranges::count(nest, outer->loops[0]) == 0)
        nest.insert(nest.end(), outer->loops.begin(), outer->loops.end());
    }
    if (!schedule_.along && !kernel_.loops.empty())
      std::ranges::stable_partition(nest, [&](ir::Var var) { return var != kernel_.loops.back(); });
    std::erase_if(nest, [&](ir::Var var) { return !group.variables[var]; });
    return nest;
  }

  /// With those loops innermost of which a tile takes most, if it may cut them all and only loads.
  Layout as_found(const LoadGroup& group) const {
    Layout layout = as_read(group);
    tiles::Footprint loads{kernel_.extents, layout, {}, is_staged_};
    for (const ir::ValueId id : group.loads) {
      const auto& [buffer, address, guards] = kernel_.values[id].access;
      loads.touches.push_back({buffer, size_of(group.type), false, address, guards});
    }
    // A tile that takes all would tell nothing.
    tiles::TileLimits limits = scope_.tile_limits(0);
    limits.max_points = ceil_div(points_of(group), 2);
    const tiles::Tile tile = tiles::sample_tiles(loads, limits, 1)[0];
    std::ranges::stable_sort(layout, {}, [&](ir::Var var) {
      return static_cast<double>(tile.extents[var]) / static_cast<double>(kernel_.extents[var]);
    });
    return layout;
  }

  ir::Access place_of(std::size_t group, std::int64_t load) const {
    return {first_copy_ + static_cast<int>(group),
            index::row_major_position(layouts_[group], kernel_.extents) +
                checked_mul(load, points_of(groups_[group]))};
  }

  /// The kernel that reads the copies.
  schedule::Schedule rerouted() const {
    schedule::Schedule schedule = schedule_;
    for (std::size_t i = 0; i < groups_.size(); ++i) {
      if (layouts_[i].empty()) continue;
      for (std::int64_t load = 0; const ir::ValueId id : groups_[i].loads) {
        ir::Access& access = schedule.kernel.values[id].access;
        auto guards = std::move(access.guards);
        access = place_of(i, load++);
        access.guards = std::move(guards);
      }
    }
    return schedule;
  }

  /// A kernel without reductions, whose tiles may therefore cut every loop.
  Sweep copy_in_tiles(std::size_t group) const {
    ir::Builder builder(kernel_.extents);
    for (std::int64_t load = 0; const ir::ValueId id : groups_[group].loads) {
      const ir::Value& value = kernel_.values[id];
      builder.store(place_of(group, load++), builder.load(value.type, value.access));
    }
    return sweep_for(schedule::make_schedules(std::move(builder).finish(layouts_[group]),
                                              scope_.backend().tuning(), {})[0]);
  }

  std::vector<Shuffle> copy_by_shuffles(std::size_t group) const {
    const auto points = points_of(groups_[group]);
    const index::Extents flat{Integer(points)};
    index::Map at(kernel_.extents.size());
    std::int64_t step = points;
    for (const ir::Var var : layouts_[group]) {
      step /= kernel_.extents[var];
      at[var] = index::simplify(
          index::mod(index::floor_div(ir::Expr::variable(0), step), kernel_.extents[var]), flat);
    }
    std::vector<Shuffle> shuffles;
    for (const ir::ValueId id : groups_[group].loads) {
      const ir::Value& value = kernel_.values[id];
      const ir::Access first = place_of(group, std::ssize(shuffles));
      shuffles.push_back({value.access.buffer, first.buffer, size_of(value.type), points,
                          index::compose(value.access.address, at, flat),
                          first.address.constant()});
    }
    return shuffles;
  }

  Option cheapest_copy(std::size_t group) const {
    Copy copy{place_of(group, 0).buffer, bytes_of(groups_[group])};
    Sweep sweep = copy_in_tiles(group);
    const double in_tiles = cost_of(sweep.footprint);
    const std::vector<Shuffle> shuffles = copy_by_shuffles(group);
    double shuffled = 0;
    for (const Shuffle& shuffle : shuffles) shuffled += exec::cost_of(scope_, shuffle);
    if (in_tiles <= shuffled) {
      copy.passes.emplace_back(std::move(sweep));
    } else {
      copy.passes.assign(shuffles.begin(), shuffles.end());
    }
    const double writing = scratch_byte_cost * static_cast<double>(copy.bytes);
    return {std::move(copy), std::min(in_tiles, shuffled) + writing};
  }

  const Scope& scope_;
  const schedule::Schedule& schedule_;
  const ir::Kernel& kernel_;
  std::vector<LoadGroup> groups_;
  /// Each group has a buffer, whether it is copied or not.
  int first_copy_;
  std::vector<bool> is_staged_;
  std::vector<Layout> layouts_;
  std::vector<Copy> copies_;
};

}  // namespace

Route route_of(const Scope& scope, const std::shared_ptr<const schedule::Schedule>& schedule,
               const schedule::MergeOrder& order, std::span<const std::uint64_t> scalars,
               std::vector<bool> is_staged) {
  Route direct{sweep_of(scope.backend(), schedule, order, scalars)};
  tiles::Footprint& footprint = direct.sweep.footprint;
  footprint.is_staged = is_staged;
  const double cost = tiles::estimate_cost(footprint, scope.tile_limits(0));
  // A few tiles are over sooner than a search.
  if (cost <= min_scattered_cost * (touched_bytes(footprint) + tiles::tile_cost)) return direct;
  Router router(scope, *schedule, std::move(is_staged));
  if (min_copying_gain * router.search() >= cost) return direct;
  return std::move(router).route(order, scalars);
}

void run(Scope& scope, const Route& route, std::vector<Home> homes, Progress progress) {
  homes.resize(route.sweep.footprint.is_staged.size());
  const auto parts = std::ssize(route.copies) + 1;
  for (std::int64_t part = 0; const auto& [buffer, bytes, passes] : route.copies) {
    homes[buffer] = scope.allocate(bytes);
    const Progress of_copy = progress.part(part++, parts);
    for (std::int64_t i = 0; i < std::ssize(passes); ++i) {
      const Progress of_pass = of_copy.part(i, std::ssize(passes));
      std::visit([&](const auto& pass) { run(scope, pass, homes, of_pass); }, passes[i]);
    }
  }
  run(scope, route.sweep, homes, progress.part(parts - 1, parts));
}

}  // namespace tilery::exec
