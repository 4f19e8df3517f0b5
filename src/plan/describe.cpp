#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <sstream>

#include "ir/print.h"
#include "plan/plan.h"
#include "schedule/layout.h"
#include "tile/tiling.h"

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

/// The bytes that the accesses touch, if each is fetched once however many accesses touch it.
class Traffic {
 public:
  explicit Traffic(const ir::Kernel& kernel) : kernel_(kernel) {
    for (const auto extent : kernel.extents) domain_.push_back({0, extent});
  }

  void add(const ir::Access& access, ir::Type type) {
    const auto [offset, size] = tiles::slice({access.address}, domain_)[0];
    Touched& touched = buffers_.try_emplace(access.buffer, offset, offset, type).first->second;
    touched.begin = std::min(touched.begin, offset);
    touched.end = std::max(touched.end, offset + size);
    touched.places += static_cast<double>(schedule::footprint(kernel_, access));
  }

  std::string total() const {
    double bytes = 0;
    for (const auto& [buffer, touched] : buffers_) {
      const auto span = static_cast<double>(touched.end - touched.begin);
      bytes += std::min(touched.places, span) * size_of(touched.type);
    }
    return describe_bytes(bytes);
  }

 private:
  struct Touched {
    std::int64_t begin;
    std::int64_t end;
    ir::Type type;
    double places = 0;
  };

  const ir::Kernel& kernel_;
  tiles::Box domain_;
  std::map<int, Touched> buffers_;
};

std::string describe_traffic(const ir::Kernel& kernel) {
  Traffic reads(kernel);
  Traffic writes(kernel);
  for (const ir::Value& value : kernel.values) {
    if (value.kind == ir::Value::Kind::load) reads.add(value.access, value.type);
  }
  for (const ir::Store& store : kernel.stores) {
    writes.add(store.access, kernel.values[store.value].type);
  }
  return fmt::format("reads {}, writes {}", reads.total(), writes.total());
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
    text += fmt::format("kernel {}: {}\n", i + 1, describe_traffic(step.schedule.kernel));
    text += indented(to_string(step.schedule.kernel), 2);
    for (const auto& launch : step.launches) {
      text += indented("run " + launch->geometry(), 2);
      if (with_code) text += indented(launch->source(), 4);
    }
  }
  return text;
}

}  // namespace tilery::plan
