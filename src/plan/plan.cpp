#include "plan/plan.h"

#include "plan/fusion.h"
#include "schedule/reports.h"

namespace tilery::plan {
namespace {

void set_lifetimes(Plan& plan, int first_temporary) {
  std::vector<Step*> last_use(plan.temporaries.size());
  for (Step& step : plan.steps) {
    const auto touch = [&](const ir::Access& access) {
      const int temporary = access.buffer - first_temporary;
      if (temporary < 0) return;
      if (last_use[temporary] == nullptr) step.allocated.push_back(temporary);
      last_use[temporary] = &step;
    };
    for (const ir::Store& store : step.schedule.kernel.stores) touch(store.access);
    for (const ir::Value& value : step.schedule.kernel.values) {
      if (value.reads_memory()) touch(value.access);
    }
  }
  for (int temporary = 0; temporary < std::ssize(last_use); ++temporary) {
    if (last_use[temporary] != nullptr) last_use[temporary]->released.push_back(temporary);
  }
}

}  // namespace

Plan sketch_plan(const Job& job, const runtime::Backend& backend, Sweep sweep) {
  Plan plan;
  const schedule::Reserve reserve = [&](Integer bytes) {
    plan.temporaries.push_back(bytes);
    return static_cast<int>(job.buffers.size() + plan.temporaries.size() - 1);
  };
  const auto add = [&](ir::Kernel& kernel) {
    for (auto& each : schedule::make_schedules(std::move(kernel), backend.tuning(), reserve)) {
      plan.steps.push_back({std::move(each), {}});
    }
  };
  for (ir::Kernel& fused : build_kernels(job, group(job, backend.tuning(), reserve))) {
    if (sweep == Sweep::whole && fused.has_items && fused.reductions.empty()) {
      add(fused);
    } else {
      for (ir::Kernel& part : schedule::separate_reports(std::move(fused), reserve)) add(part);
    }
  }
  return plan;
}

Plan make_plan(const Job& job, const runtime::Backend& backend, Sweep sweep) {
  Plan plan = sketch_plan(job, backend, sweep);
  for (Step& step : plan.steps) step.launches = backend.lower(step.schedule);
  set_lifetimes(plan, static_cast<int>(job.buffers.size()));
  return plan;
}

Plan make_plan(const Job& job, const runtime::Backend& backend, const Lengths& lengths) {
  const tracking::Recording recording(lengths, static_cast<int>(job.scalars.size()));
  Plan plan = make_plan(job, backend);
  plan.formulas = recording.formulas();
  return plan;
}

std::vector<std::uint64_t> scalars_of(const Plan& plan, const Job& job) {
  Job::List<std::uint64_t> scalars{std::span(job.scalars)};
  Lengths lengths;
  job.key(&lengths);
  if (!plan.formulas.steps.empty()) plan.formulas.evaluate(lengths, scalars);
  return {scalars.begin(), scalars.end()};
}

}  // namespace tilery::plan
