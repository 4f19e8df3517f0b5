#include <fmt/format.h>

#include <map>
#include <sstream>

#include "core/overloaded.h"
#include "plan/cost.h"
#include "plan/executable.h"

namespace tilery::plan {
namespace {

std::string count_of(std::size_t count, std::string_view one, std::string_view many) {
  return fmt::format("{} {}", count, count == 1 ? one : many);
}

std::string describe_bytes(double bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB"};
  std::size_t unit = 0;
  for (; bytes >= 1024 && unit + 1 < units.size(); ++unit) bytes /= 1024;
  return fmt::format("{:.4g} {}", bytes, units[unit]);
}

std::string indented(const std::string& text, int spaces) {
  std::string result;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    result += fmt::format("{:{}}{}\n", "", spaces, line);
  }
  return result;
}

std::string describe(const Plan& plan, const Job& job, bool with_code) {
  std::string text = fmt::format("{}: {}, {}\n", to_string(job.function.entries[0].node->device),
                                 count_of(plan.steps.size(), "kernel", "kernels"),
                                 count_of(plan.temporaries.size(), "temporary", "temporaries"));
  for (std::size_t i = 0; i < job.outputs.size(); ++i) {
    const graph::Node& root = *job.function.entries[job.function.results[i]].node;
    text += fmt::format("output b{}: {} {}\n", job.outputs[i].buffer, name(root.dtype),
                        to_string(root.shape));
  }
  for (std::size_t i = 0; i < plan.temporaries.size(); ++i) {
    text += fmt::format("temporary b{}: {}\n", job.buffers.size() + i,
                        describe_bytes(static_cast<double>(plan.temporaries[i])));
  }
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    const Step& step = plan.steps[i];
    const auto [read, written] = traffic_of(step.schedule.kernel);
    text += fmt::format("kernel {}: reads {}, writes {}\n", i + 1, describe_bytes(read),
                        describe_bytes(written));
    text += indented(to_string(step.schedule.kernel), 2);
    for (const auto& launch : step.launches) {
      text += indented("run " + launch->geometry({}), 2);
      if (with_code) text += indented(launch->source(), 4);
    }
  }
  return text;
}

}  // namespace

std::string explain(const graph::Function& function, const runtime::Backend& backend,
                    std::optional<Device> streamed_on, bool with_code) {
  graph::verify(function);
  std::map<const Plan*, std::string> texts;
  std::map<Key, std::shared_ptr<const Plan>> plans;
  const auto plan_of = [&](const Job& job) {
    auto& plan = plans[job.key()];
    if (!plan) {
      plan = std::make_shared<Plan>(
          make_plan(job, backend, streamed_on ? Sweep::in_tiles : Sweep::whole));
      texts[plan.get()] = describe(*plan, job, with_code);
    }
    return plan;
  };
  const Job job(function, {}, slot_alignment(backend));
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
        [](const Repeat& repeat) {
          const auto* rounds = repeat.condition.slot >= 0 ? "while the condition holds"
                               : repeat.takes_remainder   ? "for each step that is left"
                               : repeat.divisor > 1       ? "for each {} steps"
                                                          : "for each step";
          return fmt::format("repeat up to stage {} {}\n", repeat.end,
                             fmt::format(fmt::runtime(rounds), repeat.divisor));
        },
        [](const Swap&) { return std::string("swap two buffers\n"); },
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
