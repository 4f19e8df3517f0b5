#include <fmt/core.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <cmath>

#include "host.h"
#include "measure.h"
#include "tilery/tilery.h"

namespace tilery::bench {
namespace {

constexpr auto row_format = "{:20}{:>9}{:>9}{:>9}{:>8}{:>11}{:>14}\n";

std::string milliseconds(double seconds) { return fmt::format("{:.3f}", seconds * 1e3); }

std::string mebibytes(std::int64_t bytes) {
  return fmt::format("{:.1f}", static_cast<double>(bytes) / (1 << 20));
}

void print_row(std::string_view name, const Measurement& m, Device device) {
  fmt::print(row_format, name, milliseconds(m.seconds), milliseconds(m.limit.seconds),
             std::lround(m.limit.bytes_a_second / 1e9),
             fmt::format("{:.2f}", m.seconds / m.limit.seconds), mebibytes(m.counted_bytes),
             device.is_cuda() ? "-" : mebibytes(m.resident_bytes));
}

/// Geometric means of the times, and the most memory.
Measurement summarize(const std::vector<Measurement>& measurements) {
  const double weight = 1.0 / static_cast<double>(measurements.size());
  Measurement all{1, {1, 1}};
  for (const auto& m : measurements) {
    all.seconds *= std::pow(m.seconds, weight);
    all.limit.seconds *= std::pow(m.limit.seconds, weight);
    all.limit.bytes_a_second *= std::pow(m.limit.bytes_a_second, weight);
    all.counted_bytes = std::max(all.counted_bytes, m.counted_bytes);
    all.resident_bytes = std::max(all.resident_bytes, m.resident_bytes);
  }
  return all;
}

void print_heading(Device device) {
  if (!is_available(device)) throw DeviceError(describe(device));
  const auto threads = device.is_cuda() ? "" : fmt::format(", {} threads", thread_count());
  fmt::print("{}{}\n\n", describe(device), threads);
  fmt::print(row_format, "workload", "ms", "limit", "at GB/s", "ratio", "extra MiB",
             "resident MiB");
}

// CUDA does not survive a fork, so only the children touch a device.
int run(Device device, const std::vector<Workload>& chosen) {
  if (!run_apart([&] { print_heading(device); })) return 1;
  const auto latest =
      std::static_pointer_cast<Measurement>(allocate_shared_pages(sizeof(Measurement)));
  std::vector<Measurement> measurements;
  for (const auto& workload : chosen) {
    if (run_apart([&] { *latest = measure(workload, device); })) {
      print_row(workload.name, measurements.emplace_back(*latest), device);
    } else {
      fmt::print("{:20}{:>9}\n", workload.name, "failed");
    }
  }
  if (measurements.size() != chosen.size()) return 1;
  print_row("geometric mean", summarize(measurements), device);
  fmt::print("\nMemory is the peak beyond inputs and output; its last row is the maximum.\n");
  return 0;
}

}  // namespace
}  // namespace tilery::bench

int main(int argc, char** argv) {
  CLI::App app("Times expressions beside the limits of the device, and shows their memory");
  std::string filter;
  std::string device_name = "cpu";
  app.add_option("filter", filter, "Run only the workloads whose names contain this");
  app.add_option("--device", device_name)->check(CLI::IsMember({"cpu", "cuda"}));
  CLI11_PARSE(app, argc, argv);

  const auto device = device_name == "cuda" ? tilery::Device::cuda() : tilery::Device::cpu();
  auto chosen = tilery::bench::workloads(device);
  std::erase_if(chosen, [&](const auto& w) { return w.name.find(filter) == std::string::npos; });
  if (chosen.empty()) return app.exit(CLI::ValidationError("no workload's name has " + filter));
  return tilery::bench::run(device, chosen);
}
