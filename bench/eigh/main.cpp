#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <chrono>
#include <fstream>
#include <thread>

#include "chart.h"
#include "compare.h"
#include "cuda_driver.h"
#include "rows.h"
#include "tilery/evaluation.h"

namespace tilery::bench {
namespace {

struct Settings {
  std::string device = "cpu";
  std::vector<int> sizes{2, 3, 5, 6, 8, 10, 13, 16, 20, 32, 33, 48, 64, 128, 256};
  std::vector<std::string> dtypes{"float32", "float64", "complex64", "complex128"};
  std::string method = "auto";
  std::optional<std::int64_t> batch;
  bool no_peers = false;
  std::string csv = "/dev/null";
};

std::ofstream create(const std::string& path) {
  std::ofstream file(path);
  if (!file) throw std::runtime_error("cannot write " + path);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  return file;
}

std::string figure(std::optional<double> value) {
  return value ? fmt::format("{:.4g}", *value) : "";
}

void print_row(const std::vector<std::string>& cells) {
  fmt::print("{:>4} {:11}{:>8}", cells[0], cells[1], cells[2]);
  for (std::size_t i = 3; i < cells.size(); ++i) fmt::print("{:>13}", cells[i]);
  fmt::print("\n");
  std::fflush(stdout);
}

std::vector<std::string> measure_row(const Matrices& kind, Device device, const Settings& settings,
                                     const std::vector<Peer>& peers) {
  using enum linalg::EighMethod;
  const auto result = compare(kind, device, settings.method == "auto" ? automatic : jacobi, peers);
  const double unit = device.is_cuda() ? 1e3 : 1e6 / static_cast<double>(kind.count);
  std::vector<std::string> cells{std::to_string(kind.n), std::string(name(kind.dtype)),
                                 std::to_string(kind.count), figure(result.seconds * unit)};
  for (const auto seconds : result.peer_seconds)
    cells.push_back(seconds ? figure(*seconds * unit) : "");
  cells.push_back(result.speed_up ? fmt::format("{:.2f}", *result.speed_up) : "");
  cells.push_back(figure(settings.method == "auto" ? target_speed_up(kind, device) : std::nullopt));
  return cells;
}

int run(const Settings& settings) {
  const auto device = settings.device == "cuda" ? Device::cuda() : Device::cpu();
  if (!is_available(device)) throw std::runtime_error(describe(device));
  if (device.is_cuda()) enter_gpu(device.index());
  const auto hardware =
      describe(device) + (device.is_cuda() ? "" : fmt::format(", {} threads", thread_count()));
  const auto* unit = device.is_cuda() ? "ms a batch" : "µs a matrix";
  std::vector<Peer> peers;
  std::string about_peers = "none";
  if (!settings.no_peers) {
    peers = device.is_cuda() ? gpu_peers() : cpu_peers();
    about_peers = device.is_cuda() ? describe_gpu_peers() : describe_cpu_peers();
  }

  auto csv = create(settings.csv);
  std::vector<std::string> columns{"n", "dtype", "batch", "Tilery"};
  for (const Peer& peer : peers) columns.emplace_back(peer.name);
  columns.insert(columns.end(), {"speed_up", "target"});
  fmt::print("{}\nPeers: {}\neigh with vectors, in {}\n\n", hardware, about_peers, unit);
  print_row(columns);
  csv << fmt::format("{},unit,hardware,peers\n", fmt::join(columns, ","));

  // OpenBLAS's threads spin for a while after it loads, which would slow the first row.
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  int status = 0;
  for (const int n : settings.sizes) {
    for (const auto& dtype : settings.dtypes) {
      Matrices kind{dtype_from_name(dtype).value(), n};
      kind.count = settings.batch.value_or(default_batch(kind, device));
      try {
        const auto cells = measure_row(kind, device, settings, peers);
        print_row(cells);
        csv << fmt::format("{},{},\"{}\",\"{}\"\n", fmt::join(cells, ","), unit, hardware,
                           about_peers)
            << std::flush;
      } catch (const std::exception& error) {
        fmt::print(stderr, "n = {}, {} failed: {}\n", n, dtype, error.what());
        status = 1;
      }
    }
  }
  return status;
}

}  // namespace
}  // namespace tilery::bench

int main(int argc, char** argv) {
  namespace bench = tilery::bench;
  CLI::App app("Times eigh beside Eigen and LAPACK, or beside cuSOLVER");
  bench::Settings settings;
  std::vector<std::string> chart;
  app.add_option("--device", settings.device)->check(CLI::IsMember({"cpu", "cuda"}));
  app.add_option("--sizes", settings.sizes, "Such as 3,16,64")
      ->delimiter(',')
      ->check(CLI::Range(1, 16384));
  app.add_option("--dtypes", settings.dtypes)
      ->delimiter(',')
      ->check(CLI::IsMember(bench::Settings().dtypes));
  app.add_option("--method", settings.method)->check(CLI::IsMember({"auto", "jacobi"}));
  app.add_option("--batch", settings.batch, "Matrices in each row")->check(CLI::Range(1, 1 << 30));
  app.add_flag("--no-peers", settings.no_peers, "Time Tilery alone");
  app.add_option("--csv", settings.csv, "Write the table to this file too");
  app.add_option("--chart", chart, "Measure nothing; draw these tables")
      ->expected(2, -1)
      ->option_text("OUT.svg CSV...");
  CLI11_PARSE(app, argc, argv);

  try {
    if (chart.empty()) return bench::run(settings);
    const auto svg = bench::draw_chart({chart.begin() + 1, chart.end()});
    bench::create(chart.front()) << svg << std::flush;
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
