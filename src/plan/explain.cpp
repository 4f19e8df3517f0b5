#include <fmt/format.h>

#include <map>

#include "core/overloaded.h"
#include "plan/executable.h"

namespace tilery::plan {

std::string explain(const graph::Function& function, const runtime::Backend& backend,
                    std::optional<Device> streamed_on, bool with_code) {
  graph::verify(function);
  std::map<const Plan*, std::string> texts;
  std::map<Key, std::shared_ptr<const Plan>> plans;
  const auto plan_of = [&](const Job& job) {
    auto& plan = plans[job.key()];
    if (!plan) {
      plan = std::make_shared<Plan>(make_plan(job, backend));
      texts[plan.get()] = describe(*plan, job, with_code);
    }
    return plan;
  };
  const Job job(function, {}, std::max(backend.pointer_alignment(), min_slot_alignment));
  const Executable executable =
      make_executable(job, transform::find_steps(function), Results::anywhere,
                      {backend, plan_of, streamed_on, true});

  std::string text = to_string(function);
  for (std::size_t i = 0; i < executable.stages.size(); ++i) {
    const Stage& stage = executable.stages[i];
    const auto of_action = Overloaded{
        [&](const Fused& fused) {
          return std::exchange(texts[fused.plan.get()], fmt::format("as stage {}\n", i + 1));
        },
        [](const LibraryKernel& kernel) { return fmt::format("run {}\n", kernel.name); },
        [](const Skip& skip) {
          const auto* when = skip.condition.slot < 0 ? "" : ", if the values allow";
          return fmt::format("skip to stage {}{}\n", skip.end + 1, when);
        },
        [](const Share&) { return std::string("pass a result on\n"); },
        [](const StreamedCall& call) {
          return fmt::format(fmt::runtime(call.batch ? "stream {}\n" : "run {} whole\n"),
                             call.op->name());
        }};
    text += stage.heading;
    if (executable.stages.size() > 1) text += fmt::format("stage {}: ", i + 1);
    text += std::visit(of_action, stage.action);
  }
  return text;
}

}  // namespace tilery::plan
