#include "schedule/kept_rows.h"

#include <algorithm>

#include "index/simplify.h"
#include "ir/rewrite.h"
#include "schedule/layout.h"

namespace tilery::schedule {
namespace {

/// In additions. Anything cheaper is computed again sooner than it is stored and loaded.
constexpr int min_kept_cost = 12;

bool walks_one_row(const Schedule& schedule) {
  const Kernel& kernel = schedule.kernel;
  if (!schedule.along || !is_worth_tuning(kernel)) return false;
  const auto columns = kernel.loops.size() - schedule.row_loops;
  const ir::VarSet rows = index::set_of(schedule.rows());
  return (columns == 0 || (columns == 1 && kernel.extents[kernel.loops.back()] ==
                                               kernel.extents[*schedule.along])) &&
         std::ranges::all_of(kernel.reductions, [&](const ir::Reduction& reduction) {
           return reduction.loops == std::vector{*schedule.along} && reduction.variables == rows;
         });
}

/// With one variable for all walks, what they have in common is one value.
Kernel with_shared_loop(const Schedule& schedule) {
  const Kernel& kernel = schedule.kernel;
  std::vector<Var> loops = kernel.loops;
  if (loops.size() == schedule.row_loops) return kernel;
  index::Map variables = index::identity_map(kernel.extents.size());
  variables[loops.back()] = ir::Expr::variable(*schedule.along);
  loops.back() = *schedule.along;
  ir::Builder builder(kernel.extents);
  const auto new_id = ir::copy_values(kernel, builder, variables);
  for (const ir::Store& store : kernel.stores) {
    const auto address = index::compose(store.access.address, variables, kernel.extents);
    builder.store({store.access.buffer, address}, new_id[store.value]);
  }
  return std::move(builder).finish(std::move(loops));
}

bool is_computed(const ir::Value& value) {
  using enum ir::Value::Kind;
  return value.kind == apply || value.kind == loop || value.kind == iterated;
}

class Keeper {
 public:
  Keeper(const Kernel& kernel, Var along)
      : kernel_(kernel), first_walk_(kernel.values.size()), costs_(kernel.values.size()) {
    for (std::size_t id = 0; id < costs_.size(); ++id) {
      const ir::Value& value = kernel.values[id];
      if (!value.variables[along] || !is_computed(value)) continue;
      // Past the threshold the sum no longer matters, and shared operands would blow it up.
      int total = kernel.cost(value);
      for (const ir::ValueId operand : kernel.operands(value)) total += costs_[operand];
      costs_[id] = std::min(total, min_kept_cost);
    }
  }

  /// Walks come in order. This one is left with what `targets` need and no earlier one keeps.
  void add_walk(ir::Stage& walk, const std::vector<ir::ValueId>& targets) {
    std::vector<bool> is_needed(kernel_.values.size());
    for (const ir::ValueId id : targets) is_needed[id] = true;
    std::vector<ir::ValueId> computed;
    for (auto id = walk.values.rbegin(); id != walk.values.rend(); ++id) {
      if (!is_needed[*id]) continue;
      const bool is_value = kernel_.values[*id].kind != ir::Value::Kind::loop;
      if (is_value && first_walk_[*id] != nullptr && costs_[*id] >= min_kept_cost) {
        recall(walk, *id);
        continue;
      }
      computed.push_back(*id);
      for (const ir::ValueId operand : kernel_.operands(kernel_.values[*id]))
        is_needed[operand] = true;
    }
    walk.values.assign(computed.rbegin(), computed.rend());
    for (const ir::ValueId id : computed) {
      if (first_walk_[id] == nullptr) first_walk_[id] = &walk;
    }
  }

  const std::vector<ir::ValueId>& kept() const { return kept_; }

 private:
  void recall(ir::Stage& walk, ir::ValueId id) {
    walk.recalled.push_back(id);
    if (std::ranges::count(kept_, id) > 0) return;
    kept_.push_back(id);
    first_walk_[id]->kept.push_back(id);
  }

  const Kernel& kernel_;
  std::vector<ir::Stage*> first_walk_;
  std::vector<int> costs_;
  std::vector<ir::ValueId> kept_;
};

Nest keeping_nest(const Kernel& kernel, const Schedule& schedule) {
  Nest nest{ir::nest(kernel)};
  Keeper keeper(kernel, *schedule.along);
  for (ir::Stage& stage : nest.blocks[schedule.row_loops]) {
    for (ir::Pass& pass : stage.passes) keeper.add_walk(pass.body[0], ir::states(kernel, pass));
  }
  if (kernel.loops.size() > schedule.row_loops) {
    keeper.add_walk(nest.blocks.back()[0], kernel.stored_values());
  }
  nest.kept = keeper.kept();
  return nest;
}

}  // namespace

Nest nest_keeping_rows(Schedule& schedule, std::int64_t max_row_bytes) {
  if (walks_one_row(schedule)) {
    Kernel shared = with_shared_loop(schedule);
    Nest nest = keeping_nest(shared, schedule);
    std::int64_t bytes = 0;
    for (const ir::ValueId id : nest.kept) bytes += size_of(shared.values[id].type);
    if (bytes > 0 && shared.extents[*schedule.along] <= max_row_bytes / bytes) {
      schedule.kernel = std::move(shared);
      return nest;
    }
  }
  return {ir::nest(schedule.kernel)};
}

}  // namespace tilery::schedule
