// Times a sum that is written as a user reducer beside the built-in one, tracing included.
#include <fmt/core.h>
#include <tilery/tilery.h>

#include <CLI/CLI.hpp>
#include <algorithm>

#include "host.h"

namespace ty = tilery;

namespace {

constexpr int rounds = 101;

void compare(const char* name, const ty::Tensor& x, const ty::Axes& axes) {
  const ty::Reducer total{
      {0},
      [](const ty::Fields& values, const ty::Tensor&) { return ty::Tuple{values[0]}; },
      [](const ty::Fields& a, const ty::Fields& b) { return ty::Tuple{a[0] + b[0]}; }};
  const std::array<std::function<ty::Tensor()>, 2> sums{
      [&] { return ty::sum(x, {axes}); }, [&] { return ty::reduce(x, total, {axes})[0]; }};
  if (!ty::all(sums[0]() == sums[1]()).item<bool>()) throw ty::Error("the two sums differ");

  // The two take turns, so that a noisy moment hits both.
  std::array<std::vector<double>, 2> seconds;
  for (int round = 0; round < 2 * rounds; ++round) {
    seconds[round % 2].push_back(ty::bench::time_call([&] {
      ty::eval(sums[round % 2]());
      ty::synchronize(x.device());
    }));
  }
  for (auto& times : seconds) std::ranges::sort(times);
  const double built_in = seconds[0][rounds / 2];
  const double user = seconds[1][rounds / 2];
  fmt::print("{:14}{:12.3f}{:12.3f}{:8.3f}\n", name, built_in * 1e3, user * 1e3, user / built_in);
}

}  // namespace

int main(int argc, char** argv) {
  CLI::App app("Times a user's sum beside the built-in one");
  std::string device_name = "cpu";
  app.add_option("--device", device_name)->check(CLI::IsMember({"cpu", "cuda"}));
  CLI11_PARSE(app, argc, argv);

  const ty::Device device = *ty::device_from_name(device_name);
  const std::int64_t count = device.is_cuda() ? 1 << 28 : 1 << 26;
  const ty::Tensor x = ty::astype(ty::sin(ty::arange(count, {ty::float64, device})), ty::float32);
  ty::eval(x);
  fmt::print("{}\n{:14}{:>12}{:>12}{:>8}\n", ty::describe(device), "", "built-in ms", "user ms",
             "ratio");
  compare("sum", x, {});
  compare("row sums", ty::reshape(x, {-1, 4096}), 1);
  compare("column sums", ty::reshape(x, {-1, 4096}), 0);
}
