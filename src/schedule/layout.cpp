#include "schedule/layout.h"

#include <algorithm>
#include <bit>

#include "index/slope.h"

namespace tilery::schedule {
namespace {

// The model is one for all machines, because the choice that it makes shapes the merge tree.
constexpr std::int64_t model_lanes = 16;
constexpr double shuffled_load_cost = 2;
constexpr double gathered_load_cost = 8;
constexpr double lane_merge_cost = 32;
constexpr std::int64_t max_shuffled_stride = 64;
constexpr std::int64_t min_transposed_extent = 8;
constexpr std::int64_t min_tuned_work = 4096;

double load_cost(const Kernel& kernel, const ir::Value& load, Var lane) {
  if (load.kind == ir::Value::Kind::gather && kernel.values[load.args[0]].variables[lane]) {
    return gathered_load_cost;
  }
  const ir::Access& access = load.access;
  const auto step = absolute(stride(kernel, access, lane));
  if (step <= 1) return static_cast<double>(step);
  const bool shuffled = step <= max_shuffled_stride && fastest_variable(kernel, access) == lane;
  return shuffled ? shuffled_load_cost : gathered_load_cost;
}

Tracked<double> points(const Kernel& kernel, const ir::VarSet& variables) {
  return to_double(kernel.points(members(variables)));
}

}  // namespace

Integer stride(const Kernel& kernel, const ir::Access& access, Var var) {
  return index::slope(access.address, var, 2, kernel.extents).step;
}

std::optional<Var> fastest_variable(const Kernel& kernel, const ir::Access& access) {
  std::optional<Var> fastest;
  Integer shortest = INT64_MAX;
  for (const Var var : members(access.address.variables())) {
    const auto step = absolute(stride(kernel, access, var));
    if (step == 0 || step > shortest) continue;
    // The axes of a sliding window tie. The longer one fills more lanes.
    if (fastest && step == shortest && kernel.extents[var] < kernel.extents[*fastest]) continue;
    fastest = var;
    shortest = step;
  }
  return fastest;
}

std::vector<Var> members(const ir::VarSet& variables) {
  std::vector<Var> list;
  const auto count = variables.count();
  for (Var var = 0; list.size() < count; ++var) {
    if (variables[var]) list.push_back(var);
  }
  return list;
}

Integer footprint(const Kernel& kernel, const ir::Access& access) {
  return kernel.points(members(access.address.variables()));
}

Integer work(const Kernel& kernel) {
  auto most = kernel.points(kernel.loops);
  for (const ir::Reduction& reduction : kernel.reductions) {
    const auto inside = reduction.variables | index::set_of(reduction.loops);
    most = max(most, kernel.points(members(inside)));
  }
  return most;
}

std::int64_t step_weight(const Kernel& kernel) {
  constexpr std::int64_t element_cost = 16;
  constexpr std::int64_t max_weight = 16;
  constexpr std::int64_t load_cost = 4;
  std::int64_t cost = 0;
  for (const ir::Value& value : kernel.values) {
    cost += kernel.has_items ? kernel.cost(value) + 1 : value.reads_memory() ? load_cost : 0;
  }
  return std::clamp<std::int64_t>(std::bit_floor<std::uint64_t>(cost / element_cost), 1,
                                  max_weight);
}

int state_bytes(const Kernel& kernel) {
  int bytes = 0;
  for (const ir::Reduction& reduction : kernel.reductions) {
    for (const ir::ValueId part : reduction.state) bytes += size_of(kernel.values[part].type);
  }
  return bytes;
}

bool is_worth_tuning(const Kernel& kernel) { return work(kernel) >= min_tuned_work; }

Var best_lane_variable(const Kernel& kernel, const ir::Reduction& reduction) {
  const ir::VarSet own = index::set_of(reduction.loops);
  const auto needed = kernel.needed_for(reduction.state);
  std::vector<Var> candidates{reduction.loops.back()};
  std::vector<const ir::Value*> loads;
  auto steps = points(kernel, reduction.variables | own);
  for (std::size_t id = 0; id < needed.size(); ++id) {
    const ir::Value& value = kernel.values[id];
    if (needed[id] && value.reads_memory()) loads.push_back(&value);
    if (needed[id] && value.kind == ir::Value::Kind::reduced && (value.variables & own).any()) {
      const auto& inner = kernel.reductions[value.reduction].loops;
      candidates.push_back(inner.back());
      steps = max(steps, points(kernel, reduction.variables | own | index::set_of(inner)));
    }
  }
  for (const Var var : members(reduction.variables)) candidates.push_back(var);

  if (candidates.size() == 1) return candidates[0];
  return std::ranges::min(candidates, {}, [&](Var lane) {
    auto cost = steps;
    for (const ir::Value* load : loads) {
      const bool hoisted = index::is_subset(load->variables, reduction.variables);
      const auto times =
          points(kernel, reduction.variables | load->variables | (hoisted ? 0 : own));
      cost += times * load_cost(kernel, *load, lane);
    }
    const auto extent = to_double(kernel.extents[lane]);
    cost *= to_double(ceil_div(kernel.extents[lane], model_lanes)) * model_lanes / extent;
    if (reduction.variables[lane]) return cost;
    return cost + lane_merge_cost * steps / (own[lane] ? points(kernel, own) : extent);
  });
}

std::vector<ir::ValueId> transposed_loads(const Kernel& kernel, Var along) {
  std::vector<ir::ValueId> loads;
  for (ir::ValueId id = 0; id < std::ssize(kernel.values); ++id) {
    const ir::Value& value = kernel.values[id];
    const auto step = [&](Var var) { return absolute(stride(kernel, value.access, var)); };
    if (value.kind == ir::Value::Kind::load && fastest_variable(kernel, value.access) == along &&
        step(kernel.loops.back()) > step(along)) {
      loads.push_back(id);
    }
  }
  return loads;
}

Transposition find_transposition(const Kernel& kernel) {
  Transposition best;
  const auto is_long = [&](Var var) { return kernel.extents[var] >= min_transposed_extent; };
  if (!kernel.reductions.empty() || kernel.loops.empty() || !is_long(kernel.loops.back())) {
    return best;
  }
  for (const Var along : std::span(kernel.loops).first(kernel.loops.size() - 1)) {
    auto loads = transposed_loads(kernel, along);
    if (is_long(along) && loads.size() > best.loads.size()) best = {along, std::move(loads)};
  }
  return best;
}

void move_beside_innermost(Kernel& kernel, Var along) {
  std::erase(kernel.loops, along);
  kernel.loops.insert(kernel.loops.end() - 1, along);
}

}  // namespace tilery::schedule
