#include <fmt/core.h>

#include <sstream>

#include "ir/kernel.h"
#include "plan/cost.h"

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

}  // namespace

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

}  // namespace tilery::plan
