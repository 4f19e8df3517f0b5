#include "exec/streaming/evaluate.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/fail.h"
#include "exec/calls.h"
#include "exec/streaming/sweep.h"
#include "plan/plan.h"
#include "runtime/counters.h"
#include "runtime/supervision.h"
#include "schedule/layout.h"
#include "schedule/part.h"

namespace tilery::exec {
namespace {

std::string operation_of(const ir::Kernel& kernel) {
  std::set<std::string> reductions;
  for (const ir::Reduction& reduction : kernel.reductions) {
    reductions.insert(fmt::format("{} over {} elements", reduction.reducer->name,
                                  kernel.points(reduction.loops)));
  }
  if (reductions.empty()) return "an elementwise expression";
  return fmt::to_string(fmt::join(reductions, " with "));
}

/// Runs a step's kernel on tiles. Most differ only in their pointers, and so share their code.
class TileLauncher {
 public:
  TileLauncher(const runtime::Backend& backend, const plan::Step& step,
               std::span<const std::uint64_t> scalars)
      : backend_(backend), step_(step), scalars_(scalars) {}

  void operator()(const tiles::Tile& tile, std::span<std::byte* const> pointers) {
    for (const auto& launch : launches_for(schedule::part_of(step_.schedule, tile))) {
      launch->run(pointers, scalars_);
      ++runtime::counters().launches;
    }
  }

 private:
  using Launches = std::vector<std::shared_ptr<runtime::Launch>>;
  /// All that `part_of` changes.
  using Key = std::tuple<index::Extents, std::vector<ir::Access>,
                         std::vector<std::pair<ir::Value::Kind, std::uint64_t>>>;

  static constexpr std::size_t max_known = 16;

  const Launches& launches_for(schedule::Schedule part) {
    Key key{part.kernel.extents, {}, {}};
    auto& [extents, accesses, kinds] = key;
    for (const ir::Value& value : part.kernel.values) {
      accesses.push_back(value.access);
      kinds.emplace_back(value.kind, value.bits);
    }
    for (const ir::Store& store : part.kernel.stores) accesses.push_back(store.access);
    if (const auto found = known_.find(key); found != known_.end()) return found->second;

    if (!part.kernel.reductions.empty()) part.order = step_.launches[0]->merge_order();
    Launches launches;
    for (auto& launch : backend_.lower(part)) launches.emplace_back(std::move(launch))->load();
    if (known_.size() == max_known) known_.clear();
    return known_[std::move(key)] = std::move(launches);
  }

  const runtime::Backend& backend_;
  const plan::Step& step_;
  std::span<const std::uint64_t> scalars_;
  std::map<Key, Launches> known_;
};

/// Those of the job's inputs and outputs. Its temporaries follow, and have none yet.
std::vector<Home> homes_of(const plan::Job& job, const plan::Plan& plan,
                           std::span<const Home> outputs) {
  std::vector<Home> homes(job.buffers.size() + plan.temporaries.size());
  const auto place = [&](Home first_element, const plan::Placement& placement, int entry) {
    first_element.origin -=
        placement.offset * size_of(scalar::part_type(job.trace.entries[entry].node->dtype));
    homes[placement.buffer] = std::move(first_element);
  };
  for (int entry = 0; entry < std::ssize(job.sources); ++entry) {
    if (const auto* stored = job.trace.entries[entry].definition->as<graph::Stored>()) {
      place({stored->buffer, stored->byte_offset}, job.sources[entry].placement, entry);
    }
  }
  for (std::size_t i = 0; i < outputs.size(); ++i)
    place(outputs[i], job.outputs[i], job.trace.roots[i]);
  return homes;
}

/// Refuses a step that does not fit before any has run.
std::vector<Sweep> sweeps_of(const Scope& scope, const plan::Job& job, const plan::Plan& plan,
                             std::span<const Home> homes) {
  std::vector<bool> is_staged = scope.must_stage(homes.first(job.buffers.size()));
  for (const std::int64_t bytes : plan.temporaries) is_staged.push_back(scope.must_stage(bytes));

  std::vector<Sweep> sweeps;
  double work = 0;
  for (const plan::Step& step : plan.steps) {
    const ir::Kernel& kernel = step.schedule.kernel;
    // A table is read where it lies, since any tile may need any part of it.
    if (scope.options().device.is_cuda() &&
        std::ranges::count(kernel.values, ir::Value::Kind::gather, &ir::Value::kind) > 0) {
      fail<ValueError>("streaming: indexing by data cannot be streamed through a GPU; use the CPU");
    }
    Sweep& sweep = sweeps.emplace_back(Sweep{operation_of(kernel), schedule::footprint_of(kernel)});
    sweep.footprint.is_staged = is_staged;
    check_fits(scope, sweep);
    sweep.launch = TileLauncher(scope.backend(), step, job.scalars);
    sweep.progress_before = work;
    sweep.progress_after = work += static_cast<double>(schedule::work(kernel));
  }
  for (Sweep& sweep : sweeps) {
    sweep.progress_before /= work;
    sweep.progress_after /= work;
  }
  return sweeps;
}

}  // namespace

void stream(Scope& scope, const plan::Job& job, std::span<const Home> outputs) {
  const plan::Plan plan = plan::make_plan(job, scope.backend());
  ++runtime::counters().plans;
  std::vector<Home> homes = homes_of(job, plan, outputs);
  const auto temporaries = std::span(homes).subspan(job.buffers.size());
  auto sweeps = sweeps_of(scope, job, plan, homes);
  for (std::size_t i = 0; i < sweeps.size(); ++i) {
    for (const int number : plan.steps[i].allocated)
      temporaries[number] = scope.allocate(plan.temporaries[number]);
    run(scope, std::move(sweeps[i]), homes);
    for (const int number : plan.steps[i].released) temporaries[number] = {};
  }
}

void stream(Scope& scope, const graph::NodePtr& root, const Home& output) {
  const runtime::Work work;
  run_calls({&root, 1});
  stream(scope, plan::Job({&root, 1}, {}, scope.backend().pointer_alignment()), {&output, 1});
}

}  // namespace tilery::exec
