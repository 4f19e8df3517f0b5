// Each packed tensor operation's share of the device's memory bandwidth.
#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "device_limits.h"
#include "host.h"
#include "tilery/tilery.h"

namespace tilery::bench {
namespace {

constexpr double target = 0.85;
constexpr std::size_t worst_shown = 8;
/// The bandwidth of a shared machine comes and goes, so the copy and each operation are timed in
/// several rounds, and the best time of each counts.
constexpr int rounds = 4;

using Inputs = std::vector<Operand>;

struct Case {
  std::string name;
  DType dtype;
  int operands;
  std::function<std::vector<Tensor>(const Inputs&)> outputs;
};

struct Row {
  std::string name;
  double bytes_a_second = 0;
  double limit = 0;

  double share() const { return bytes_a_second / limit; }
};

std::vector<Case> all_cases() {
  std::vector<Case> cases;
  for (const auto& intrinsic : packed::intrinsics()) {
    cases.push_back({std::string(intrinsic.name), uint32, intrinsic.operands,
                     [&](const Inputs& x) { return packed::call(intrinsic.name, x); }});
  }
  for (const DType dtype : {int8, uint8, int16, uint16}) {
    const auto add = [&](std::string_view label, auto* function) {
      cases.push_back({fmt::format("{} {}", label, name(dtype)), dtype, 2,
                       [=](const Inputs& x) { return std::vector{function(x[0], x[1])}; }});
    };
    add("saturating_add", packed::saturating_add);
    add("saturating_subtract", packed::saturating_subtract);
    add("rounded_average", packed::rounded_average);
    add("absolute_difference", packed::absolute_difference);
  }
  return cases;
}

Inputs scrambled_inputs(DType dtype, std::int64_t bytes, Device device) {
  Inputs inputs;
  const Tensor positions = arange(bytes / itemsize(dtype), {uint32, device});
  for (const auto odd : {0x9e3779b9U, 0x85ebca6bU, 0xc2b2ae35U}) {
    const Tensor x = astype((positions * odd) ^ (positions * odd >> 15), dtype);
    eval(x);
    inputs.emplace_back(x);
  }
  return inputs;
}

double bytes_a_second(const Case& chosen, const Inputs& inputs, Device device) {
  const Inputs operands(inputs.begin(), inputs.begin() + chosen.operands);
  const auto bytes_of = [](const Tensor& x) { return x.size() * itemsize(x.dtype()); };
  std::int64_t bytes = chosen.operands * bytes_of(*inputs[0].tensor());
  for (const Tensor& output : chosen.outputs(operands)) bytes += bytes_of(output);
  // Several between two waits for a GPU, so that launches overlap the work.
  const int batch = device.is_cuda() ? 10 : 1;
  const auto work = [&] {
    for (int i = 0; i < batch; ++i) eval(chosen.outputs(operands));
    synchronize(device);
  };
  return static_cast<double>(bytes * batch) / std::min(time_call(work), time_call(work));
}

std::vector<Row> measure(const std::vector<Case>& cases, Device device) {
  const std::int64_t bytes = (device.is_cuda() ? 512 : 128) << 20;
  std::vector<Row> rows;
  for (const Case& chosen : cases) rows.push_back({chosen.name});
  Inputs inputs;
  for (int round = 0; round < rounds; ++round) {
    const Limits limits = device.is_cuda() ? measure_gpu_limits(device.index())
                                           : measure_cpu_limits(thread_count(), 3 * bytes);
    for (std::size_t i = 0; i < cases.size(); ++i) {
      if (inputs.empty() || inputs[0].tensor()->dtype() != cases[i].dtype) {
        inputs = scrambled_inputs(cases[i].dtype, bytes, device);
      }
      rows[i].bytes_a_second =
          std::max(rows[i].bytes_a_second, bytes_a_second(cases[i], inputs, device));
      rows[i].limit = std::max(rows[i].limit, limits.bytes_copied);
    }
  }
  return rows;
}

void report(std::vector<Row> rows, std::size_t shown) {
  std::ranges::sort(rows, {}, &Row::share);
  fmt::print("{:28}{:>8}{:>12}{:>8}\n", "slowest first", "GB/s", "copy GB/s", "share");
  for (const Row& row : std::span(rows).first(std::min(shown, rows.size()))) {
    fmt::print("{:28}{:8.1f}{:12.1f}{:7.0f}%\n", row.name, row.bytes_a_second / 1e9,
               row.limit / 1e9, 100 * row.share());
  }
  const auto reached =
      std::ranges::count_if(rows, [](const Row& r) { return r.share() >= target; });
  fmt::print(
      "\n{} of {} packed operations reach {:.0f}% of a copy's bandwidth; the median is {:.0f}%.\n",
      reached, rows.size(), 100 * target, 100 * rows[rows.size() / 2].share());
}

}  // namespace
}  // namespace tilery::bench

int main(int argc, char** argv) {
  using namespace tilery;
  CLI::App app("Times each packed tensor operation beside the memory bandwidth of the device");
  std::string filter;
  std::string device_name = "cpu";
  bool shows_all = false;
  app.add_option("filter", filter, "Run only the operations whose names contain this");
  app.add_option("--device", device_name)->check(CLI::IsMember({"cpu", "cuda"}));
  app.add_flag("--all", shows_all, "List every operation, not only the slowest");
  app.add_flag("--no-peers")->description("Has no effect: there are none");
  CLI11_PARSE(app, argc, argv);

  auto cases = bench::all_cases();
  std::erase_if(cases, [&](const auto& c) { return c.name.find(filter) == std::string::npos; });
  if (cases.empty()) return app.exit(CLI::ValidationError("no operation's name has " + filter));
  const Device device = *device_from_name(device_name);
  const auto run = [&] {
    const auto rows = bench::measure(cases, device);
    fmt::print("{}\n\n", describe(device));
    bench::report(rows, shows_all ? rows.size() : bench::worst_shown);
  };
  return bench::run_apart(run) ? 0 : 1;
}
