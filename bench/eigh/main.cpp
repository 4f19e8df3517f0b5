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
  std::vector<int> sizes{2, 3, 5, 6, 8, 10, 13, 16, 20, 32, 33, 48, 64, 128, 256, 512, 1024};
  std::vector<std::string> dtypes{"float32", "float64", "complex64", "complex128"};
  std::string method = "auto";
  std::vector<std::int64_t> batches;
  bool only_values = false;
  std::string mkl = "libmkl_rt.so.3";
  bool no_peers = false;
  std::string csv = "/dev/null";
};

std::ofstream create(const std::string& path) {
  std::ofstream file(path);
  if (!file) throw std::runtime_error("cannot write " + path);
  file.exceptions(std::ios::failbit | std::ios::badbit);
  return file;
}

std::string figure(std::optional<double> value, int digits = 4) {
  return value ? fmt::format("{:.{}g}", *value, digits) : "";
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
                                 std::to_string(kind.count), figure(result.ours.seconds * unit),
                                 figure(result.ours.error, 2)};
  for (std::size_t i = 0; i < peers.size(); ++i) {
    const auto& theirs = result.peers[i];
    cells.push_back(theirs ? figure(theirs->seconds * unit) : "");
    if (peers[i].is_rough) cells.push_back(theirs ? figure(theirs->error, 2) : "");
  }
  cells.push_back(result.speed_up ? fmt::format("{:.2f}", *result.speed_up) : "");
  cells.push_back(figure(settings.method == "auto" ? target_speed_up(kind, device) : std::nullopt));
  if (device.is_cuda()) cells.push_back(figure(result.over_device_functions, 3));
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
    peers = device.is_cuda() ? gpu_peers() : cpu_peers(settings.mkl);
    about_peers = device.is_cuda() ? describe_gpu_peers() : describe_cpu_peers();
  }

  auto csv = create(settings.csv);
  std::vector<std::string> columns{"n", "dtype", "batch", "Tilery", "error"};
  for (const Peer& peer : peers) {
    columns.emplace_back(peer.name);
    if (peer.is_rough) columns.push_back(columns.back() + "_error");
  }
  columns.insert(columns.end(), {"speed_up", "target"});
  if (device.is_cuda()) columns.emplace_back("over_heev");
  fmt::print("{}\nPeers: {}\n{}, in {}; errors in n·eps\n\n", hardware, about_peers,
             settings.only_values ? "eigvalsh" : "eigh with vectors", unit);
  print_row(columns);
  csv << fmt::format("{},unit,hardware,peers\n", fmt::join(columns, ","));

  // OpenBLAS's threads spin for a while after it loads, which would slow the first row.
  std::this_thread::sleep_for(std::chrono::milliseconds(500));
  int status = 0;
  for (const int n : settings.sizes) {
    for (const auto& dtype : settings.dtypes) {
      Matrices kind{dtype_from_name(dtype).value(), n};
      kind.wants_vectors = !settings.only_values;
      for (const auto batch :
           settings.batches.empty() ? default_batches(kind, device) : settings.batches) {
        kind.count = batch;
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
  }
  return status;
}

}  // namespace
}  // namespace tilery::bench

int main(int argc, char** argv) {
  namespace bench = tilery::bench;
  CLI::App app("Times eigh beside Eigen, OpenBLAS and MKL, or beside cuSOLVER and cuSolverDx");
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
  app.add_option("--batch", settings.batches, "Matrices in each row, such as 1,40")
      ->delimiter(',')
      ->check(CLI::Range(1, 1 << 30));
  app.add_flag("--values", settings.only_values, "Time eigvalsh");
  app.add_option("--mkl", settings.mkl, "MKL's library, as `pip install mkl` brings it")
      ->capture_default_str();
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
