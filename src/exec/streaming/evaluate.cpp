#include "exec/streaming/evaluate.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "core/fail.h"
#include "exec/streaming/call.h"
#include "exec/streaming/sweep.h"
#include "exec/tape.h"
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

/// Refuses a step that does not fit before any has run.
std::vector<Sweep> sweeps_of(const Scope& scope, const plan::Plan& plan,
                             std::span<const Home> homes, std::span<const std::uint64_t> scalars) {
  std::vector<bool> is_staged = scope.must_stage(homes);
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
    sweep.launch = TileLauncher(scope.backend(), step, scalars);
    sweep.progress_before = work;
    sweep.progress_after = work += static_cast<double>(schedule::work(kernel));
  }
  for (Sweep& sweep : sweeps) {
    sweep.progress_before /= work;
    sweep.progress_after /= work;
  }
  return sweeps;
}

void stream_fused(Scope& scope, const plan::Fused& fused, std::span<const Home> slots,
                  std::span<const std::uint64_t> scalars) {
  const plan::Plan& plan = *fused.plan;
  std::vector<Home> homes;
  for (const auto& [slot, byte_offset] : fused.buffers) {
    homes.emplace_back(slots[slot]).origin += byte_offset;
  }
  auto sweeps = sweeps_of(scope, plan, homes, scalars);
  homes.resize(homes.size() + plan.temporaries.size());
  const auto temporaries = std::span(homes).subspan(fused.buffers.size());
  for (std::size_t i = 0; i < sweeps.size(); ++i) {
    for (const int number : plan.steps[i].allocated)
      temporaries[number] = scope.allocate(plan.temporaries[number]);
    run(scope, std::move(sweeps[i]), homes);
    for (const int number : plan.steps[i].released) temporaries[number] = {};
  }
}

plan::Executable streamed_executable(const plan::Job& job, const transform::Steps& steps,
                                     plan::Results results, const runtime::Backend& backend) {
  const tape::Off planning;
  std::map<plan::Key, std::shared_ptr<const plan::Plan>> plans;
  const auto plan_of = [&](const plan::Job& stage) {
    auto& known = plans[stage.key()];
    if (!known) {
      ++runtime::counters().plans;
      known = std::make_shared<plan::Plan>(plan::make_plan(stage, backend));
    }
    return known;
  };
  return plan::make_executable(job, steps, results, {backend, plan_of, true});
}

}  // namespace

Outputs stream(Scope& scope, const graph::Function& function, const transform::Steps& steps,
               std::span<const graph::Stored> destinations, plan::Results results) {
  const plan::Job job(function, destinations,
                      std::max(scope.backend().pointer_alignment(), plan::min_slot_alignment));
  const plan::Executable executable = streamed_executable(job, steps, results, scope.backend());
  std::vector<Home> slots(executable.slot_bytes.size());
  for (std::size_t i = 0; i < job.buffers.size(); ++i) {
    const auto& [buffer, byte_offset] = job.buffers[i];
    if (buffer != nullptr) slots[i] = {*buffer, byte_offset};
  }
  for (const plan::Stage& stage : executable.stages) {
    if (const auto* call = std::get_if<plan::StreamedCall>(&stage.action)) {
      stream(scope, *call, slots);
    } else {
      for (const int slot : stage.allocated)
        slots[slot] = scope.allocate(executable.slot_bytes[slot]);
      const auto& fused = std::get<plan::Fused>(stage.action);
      stream_fused(scope, fused, slots, fused.scalars_given(job.scalars));
    }
    // Every rank has all of it now, so what overwrites a part cannot be combined.
    for (const int slot : stage.allocated) slots[slot].is_combined = false;
    for (const int slot : stage.released) slots[slot] = {};
  }
  Outputs outputs;
  for (const auto& [type, first, strides] : executable.results) {
    outputs.push_back({slots[first.slot].buffer, first.byte_offset, strides});
  }
  return outputs;
}

}  // namespace tilery::exec
