#include "measure.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <random>
#include <stdexcept>

#include "device_limits.h"
#include "host.h"
#include "tilery/tilery.h"

namespace tilery::bench {
namespace {

constexpr double tolerance = 2e-5;
/// Evaluations between two waits for a GPU, so that launches overlap the work as in a program.
constexpr int gpu_batch = 10;

/// Uniform in [-1, 3), from a hash of the position: no host copy adds to the peak of memory.
Tensor random_floats(const Shape& shape, std::uint32_t seed, Device device) {
  const auto count = std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
  auto bits = arange(count, {uint32, device}) + seed * 0x9e3779b9U;
  for (int round = 0; round < 3; ++round) bits = (bits ^ (bits >> 16)) * 0x85ebca6bU;
  return reshape(astype(bits >> 8, float32) * 0x1p-22 - 1, shape);
}

/// A GPU's are steady. Those of a shared CPU change from one minute to the next.
Limits limits_of(Device device, std::int64_t footprint) {
  if (!device.is_cuda()) return measure_cpu_limits(thread_count(), footprint);
  static const auto limits = measure_gpu_limits(device.index());
  return limits;
}

std::int64_t total_bytes(const std::vector<Tensor>& tensors) {
  std::int64_t total = 0;
  for (const auto& x : tensors) total += bytes_of(x);
  return total;
}

}  // namespace

std::vector<Tensor> random_inputs(const Workload& workload, Device device) {
  std::vector<Tensor> inputs;
  std::uint32_t seed = 0;
  for (const auto& shape : workload.inputs) {
    auto x = random_floats(shape, ++seed, device);
    if (workload.dtype == complex64) {
      x = x + random_floats(shape, ++seed, device) * std::complex(0.0, 1.0);
    }
    inputs.push_back(x);
  }
  return inputs;
}

std::int64_t bytes_of(const Tensor& x) { return x.size() * itemsize(x.dtype()); }

Problem problem_of(const std::vector<Tensor>& inputs) {
  const auto& shape = inputs.front().shape();
  Problem problem{{}, shape.front(), shape.size() == 2 ? shape.back() : 1, thread_count()};
  for (const auto& x : inputs) problem.inputs.push_back(static_cast<const float*>(x.data()));
  return problem;
}

Limit measure_limit(const Workload& workload, const std::vector<Tensor>& inputs) {
  const auto read = total_bytes(inputs);
  const auto written = bytes_of(workload.expression(inputs));
  const auto limits = limits_of(inputs.front().device(), read + written);
  const bool mostly_reads = written < read / 100;
  const double bandwidth =
      mostly_reads ? limits.bytes_read : std::max(limits.bytes_read, limits.bytes_copied);
  return {std::max(static_cast<double>(read + written) / bandwidth,
                   static_cast<double>(workload.squared_differences) / limits.squared_differences),
          bandwidth};
}

void check(std::string_view who, const Workload& workload, const Problem& problem,
           const Tensor& like, const void* values, double allowed) {
  const auto size = like.size();
  std::vector<std::int64_t> places;
  std::mt19937_64 random(1);
  for (std::int64_t i = 0; i < std::min<std::int64_t>(size, 64); ++i) {
    places.insert(places.end(), {i, size - 1 - i});
    for (int k = 0; k < 16; ++k) places.push_back(static_cast<std::int64_t>(random() % size));
  }
  std::ranges::sort(places);
  places.erase(std::unique(places.begin(), places.end()), places.end());

  for (const auto at : places) {
    const double got = like.dtype() == int64
                           ? static_cast<double>(static_cast<const std::int64_t*>(values)[at])
                           : static_cast<const float*>(values)[at];
    const double error = workload.error(problem, at, got);
    if (error <= allowed) continue;
    throw std::runtime_error(fmt::format("{}: {} gives {} at {}, with a relative error of {:.2g}",
                                         workload.name, who, got, at, error));
  }
}

Measurement measure(const Workload& workload, Device device) {
  auto inputs = random_inputs(workload, device);
  for (const auto& input : inputs) eval(input);
  const auto needed = total_bytes(inputs) + bytes_of(workload.expression(inputs));

  Measurement result;
  reset_peak_bytes();
  const int batch = device.is_cuda() ? gpu_batch : 1;
  const auto run_batch = [&] {
    for (int i = 0; i < batch; ++i) eval(workload.expression(inputs));
    synchronize(device);
  };
  result.seconds = median_seconds(run_batch) / batch;
  result.counted_bytes = stats().peak_bytes - needed;
  result.resident_bytes = peak_resident_bytes() - needed;
  result.limit = measure_limit(workload, inputs);

  const auto output = workload.expression(inputs).to(Device::cpu());
  for (auto& input : inputs) input = input.to(Device::cpu());
  check("Tilery", workload, problem_of(inputs), output, output.data(), tolerance);
  return result;
}

}  // namespace tilery::bench
