// Answers each workload's name on standard input with a line of JSON, for python/workloads.py.

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <malloc.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <iostream>

#include "host.h"
#include "measure.h"
#include "peers.h"
#include "tilery/tilery.h"

namespace tilery::bench {
namespace {

/// The peers add up long columns one element after another.
constexpr double tolerance = 1e-2;
constexpr double enough_seconds = 0.15;

struct Peer {
  Solutions solutions;
  std::string version;
};

/// In a process of its own, so that a crash loses only this figure and no idle thread spins on.
std::string time_peer(const std::string& name, const Peer& peer, const Workload& workload,
                      const std::vector<Tensor>& inputs) {
  const auto seconds = std::static_pointer_cast<double>(allocate_shared_pages(sizeof(double)));
  const auto like = workload.expression(inputs);
  const auto problem = problem_of(inputs);
  const bool ran = run_apart([&] {
    const auto output = allocate_pages(static_cast<std::size_t>(bytes_of(like)));
    const auto solve = [&] { peer.solutions.at(workload.name)(problem, output.get()); };
    // Temporaries are then as good as preallocated.
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    // The slower it is, the fewer calls it gets.
    *seconds = time_call(solve);
    if (*seconds < 1) *seconds = time_call(solve);
    if (*seconds < enough_seconds / 2) {
      *seconds = median_seconds(solve, {.enough_seconds = enough_seconds});
    }
    check(name, workload, problem, like, output.get(), tolerance);
  });
  return ran ? fmt::format("{}", *seconds) : "null";
}

void answer(const Workload& workload, Device device, const std::map<std::string, Peer>& peers) {
  const auto inputs = random_inputs(workload, device);
  if (!peers.empty()) eval(inputs);
  std::vector<std::string> times;
  for (const auto& [name, peer] : peers) {
    times.push_back(fmt::format(R"("{}": {})", name, time_peer(name, peer, workload, inputs)));
  }
  fmt::print(R"({{"shapes": {}, "limit": {}, "peers": {{{}}}}})"
             "\n",
             workload.inputs, measure_limit(workload, inputs).seconds, fmt::join(times, ", "));
}

void serve(Device device, const std::map<std::string, Peer>& peers) {
  std::vector<std::string> versions;
  for (const auto& [name, peer] : peers) {
    versions.push_back(fmt::format(R"("{}": "{}")", name, peer.version));
  }
  fmt::print("{{{}}}\n", fmt::join(versions, ", "));
  const auto all = workloads(device);
  for (std::string name; std::fflush(stdout), std::getline(std::cin, name);) {
    const auto found = std::ranges::find(all, name, &Workload::name);
    if (found == all.end()) throw std::invalid_argument("no workload is named " + name);
    answer(*found, device, peers);
  }
}

}  // namespace
}  // namespace tilery::bench

int main(int argc, char** argv) {
  using namespace tilery::bench;
  const std::map<std::string, Peer> known{{"Eigen", {eigen_solutions(), describe_eigen()}},
                                          {"xtensor", {xtensor_solutions(), describe_xtensor()}}};
  CLI::App app("Gives the shapes, limit and C++ peers' times of each workload named on stdin");
  std::vector<std::string> names;
  std::string device = "cpu";
  app.add_option("peers", names)->check(CLI::IsMember(known));
  app.add_option("--device", device)->check(CLI::IsMember({"cpu", "cuda"}));
  CLI11_PARSE(app, argc, argv);
  if (device == "cuda" && !names.empty()) {
    return app.exit(CLI::ValidationError("the C++ peers run only on the CPU"));
  }

  std::map<std::string, Peer> peers;
  for (const auto& name : names) peers.insert(*known.find(name));
  try {
    serve(device == "cuda" ? tilery::Device::cuda() : tilery::Device::cpu(), peers);
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
