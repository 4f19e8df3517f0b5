#include "exec/streaming/evaluate.h"

#include <algorithm>
#include <cstring>

#include "core/fail.h"
#include "exec/plan_cache.h"
#include "exec/streaming/call.h"
#include "exec/streaming/route.h"
#include "exec/tape.h"
#include "runtime/host_memory.h"
#include "runtime/supervision.h"

namespace tilery::exec {
namespace {

/// `is_staged` has what is known of each slot.
std::vector<Route> routes_of(const Scope& scope, const plan::Fused& fused,
                             const std::vector<bool>& is_staged, const plan::Job& job) {
  std::vector<bool> own;
  own.reserve(fused.buffers.size() + fused.plan->temporaries.size());
  for (const plan::Place& place : fused.buffers) own.push_back(is_staged[place.slot]);
  for (const std::int64_t bytes : fused.plan->temporaries) own.push_back(scope.must_stage(bytes));

  std::vector<Route> routes;
  for (const plan::Step& step : fused.plan->steps) {
    const ir::Kernel& kernel = step.schedule.kernel;
    // A table is read where it lies, since any tile may need any part of it.
    if (!scope.backend().has_host_memory() &&
        std::ranges::count(kernel.values, ir::Value::Kind::gather, &ir::Value::kind) > 0) {
      fail<ValueError>("streaming: indexing by data cannot be streamed through a GPU; use the CPU");
    }
    routes.push_back(route_of(scope, {fused.plan, &step.schedule}, step.launches[0]->merge_order(),
                              fused.scalars_given(job.scalars), own));
  }
  return routes;
}

/// One run of an executable.
class Streamer {
 public:
  /// Refuses a stage that does not fit before any has run.
  Streamer(Scope& scope, const plan::Executable& executable, const plan::Job& job)
      : scope_(scope),
        executable_(executable),
        scalars_(job.scalars),
        slots_(executable.slot_bytes.size()) {
    for (std::size_t i = 0; i < job.buffers.size(); ++i) {
      const auto& [buffer, byte_offset] = job.buffers[i];
      if (buffer != nullptr) slots_[i] = {*buffer, byte_offset};
    }
    for (const auto& [slot, from] : executable.placed) slots_[slot] = homes_at({&from, 1})[0];
    std::vector<bool> is_staged = scope.must_stage(slots_);
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
      if (scope.must_stage(executable.slot_bytes[slot])) is_staged[slot] = true;
    }
    for (const plan::Stage& stage : executable.stages) {
      auto& routes = routes_.emplace_back();
      const auto* call = std::get_if<plan::StreamedCall>(&stage.action);
      if (const auto* fused = std::get_if<plan::Fused>(&stage.action)) {
        routes = routes_of(scope, *fused, is_staged, job);
      } else if (call != nullptr && call->batch) {
        routes.push_back({sweep_of(scope, *call)});
      } else if (call != nullptr) {
        check_fits_whole(scope, *call);
      }
      for (const Route& route : routes) {
        check_fits(scope, route.sweep);
        work_ += route.sweep.work;
      }
    }
  }

  Outputs run() && {
    run_stages(0, routes_.size());
    Outputs outputs;
    for (const auto& [type, first, strides] : executable_.results) {
      outputs.push_back({slots_[first.slot].buffer, first.byte_offset, strides});
    }
    return outputs;
  }

 private:
  void run_stages(std::size_t begin, std::size_t end) {
    for (std::size_t i = begin, skipped_until = 0; i < end; ++i) {
      if (i >= skipped_until) skipped_until = run_stage(i);
      for (Route& route : routes_[i]) done_ += std::exchange(route.sweep.work, 0);
      for (const int slot : executable_.stages[i].released) slots_[slot] = {};
    }
  }

  /// Gives the stage to go on at.
  std::size_t run_stage(std::size_t number) {
    const plan::Stage& stage = executable_.stages[number];
    const auto* call = std::get_if<plan::StreamedCall>(&stage.action);
    const bool is_whole = call != nullptr && !call->batch;
    for (const int slot : stage.allocated) {
      const auto bytes = executable_.slot_bytes[slot];
      slots_[slot] = is_whole ? Home{runtime::allocate_host(bytes)} : scope_.allocate(bytes);
    }
    if (is_whole) {
      run_whole(scope_, *call, homes_at(places_of(*call)));
    } else if (call != nullptr) {
      sweep(routes_[number][0], homes_at(places_of(*call)));
    } else if (const auto* fused = std::get_if<plan::Fused>(&stage.action)) {
      run_fused(*fused, routes_[number]);
    }
    // Every rank has all of it now, so what overwrites a part cannot be combined.
    for (const int slot : stage.allocated) slots_[slot].is_combined = false;
    return steer(stage.action).value_or(number + 1);
  }

  std::optional<std::size_t> steer(const plan::Stage::Action& action) {
    const auto read = [&](void* host, const plan::Place& place, std::int64_t bytes) {
      const Home home = homes_at({&place, 1})[0];
      std::memcpy(host, home.buffer->data + home.origin, bytes);
    };
    if (const auto* swap = std::get_if<plan::Swap>(&action)) {
      std::swap(slots_[swap->first], slots_[swap->second]);
    } else if (const auto* repeat = std::get_if<plan::Repeat>(&action)) {
      repeat->run(scalars_, read, [&] {
        runtime::allow_interruption();
        run_stages(repeat->begin, repeat->end);
      });
      return repeat->end;
    } else if (const auto* skip = std::get_if<plan::Skip>(&action)) {
      bool condition = skip->when;
      if (skip->condition.slot >= 0) read(&condition, skip->condition, 1);
      if (condition == skip->when) return skip->end;
    }
    return std::nullopt;
  }

  std::vector<Home> homes_at(std::span<const plan::Place> places) const {
    std::vector<Home> homes;
    for (const auto& [slot, byte_offset] : places) {
      homes.emplace_back(slots_[slot]).origin += byte_offset;
    }
    return homes;
  }

  void run_fused(const plan::Fused& fused, std::span<Route> routes) {
    const plan::Plan& plan = *fused.plan;
    std::vector<Home> homes = homes_at(fused.buffers);
    homes.resize(homes.size() + plan.temporaries.size());
    const auto temporaries = std::span(homes).subspan(fused.buffers.size());
    for (std::size_t i = 0; i < routes.size(); ++i) {
      for (const int number : plan.steps[i].allocated)
        temporaries[number] = scope_.allocate(plan.temporaries[number]);
      sweep(routes[i], homes);
      for (const int number : plan.steps[i].released) temporaries[number] = {};
    }
  }

  /// Progress counts the first round of a loop.
  void sweep(Route& route, std::vector<Home> homes) {
    const double before = done_ / work_;
    done_ += std::exchange(route.sweep.work, 0);
    exec::run(scope_, route, std::move(homes), {before, done_ / work_});
  }

  Scope& scope_;
  const plan::Executable& executable_;
  std::span<const std::uint64_t> scalars_;
  std::vector<Home> slots_;
  /// For each stage.
  std::vector<std::vector<Route>> routes_;
  double work_ = 0;
  double done_ = 0;
};

plan::Executable streamed_executable(const plan::Job& job, const transform::Steps& steps,
                                     plan::Results results, const Scope& scope) {
  const runtime::Backend& backend = scope.backend();
  const tape::Off planning;
  const auto plan_of = [&](const plan::Job& stage) { return plan_in_tiles(stage, backend); };
  return plan::make_executable(job, steps, results, {backend, plan_of, scope.options().device});
}

}  // namespace

Outputs stream(Scope& scope, const graph::Function& function, const transform::Steps& steps,
               std::span<const graph::Stored> destinations, plan::Results results) {
  const plan::Job job(function, destinations, plan::slot_alignment(scope.backend()));
  const plan::Executable executable = streamed_executable(job, steps, results, scope);
  return Streamer(scope, executable, job).run();
}

}  // namespace tilery::exec
