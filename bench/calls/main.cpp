// What a warm `a*b + c` costs from C++ on data in the cache, beside Eigen Tensor.

#include <fmt/core.h>

#include "host.h"
#include "measure.h"
#include "peers/peers.h"
#include "tilery/tilery.h"

int main() {
  using namespace tilery;
  using namespace tilery::bench;
  constexpr int calls = 1000;
  auto workload = workloads(Device::cpu()).front();
  fmt::print(
      "| Warm call from C++, µs | Tilery | compiled, into memory | Eigen |\n"
      "|---|--:|--:|--:|\n");
  for (const std::int64_t size : {16, 1 << 14}) {
    workload.inputs.assign(3, {size});
    const auto in = random_inputs(workload, Device::cpu());
    eval(in);
    const auto problem = problem_of(in);
    const auto result = workload.expression(in);
    const auto output = allocate_pages(static_cast<std::size_t>(bytes_of(result)));

    const double ours = median_seconds([&] {
      for (int call = 0; call < calls; ++call) eval(workload.expression(in));
    });
    const auto compiled = compile([&](const Tensor& a, const Tensor& b, const Tensor& c) {
      return workload.expression({a, b, c});
    });
    const double replayed = median_seconds([&] {
      auto* const memory = reinterpret_cast<float*>(output.get());
      for (int call = 0; call < calls; ++call) compiled.into({memory}, in[0], in[1], in[2]);
    });
    check("compile", workload, problem, result, output.get(), 1e-6);
    const double theirs =
        median_seconds([&] { eigen_multiply_add_alone(problem, output.get(), calls); });
    check("Tilery", workload, problem, result, result.data(), 1e-6);
    check("Eigen", workload, problem, result, output.get(), 1e-6);
    fmt::print("| {} elements | {:.3f} | {:.3f} | {:.3f} |\n", size, ours / calls * 1e6,
               replayed / calls * 1e6, theirs / calls * 1e6);
  }
}
