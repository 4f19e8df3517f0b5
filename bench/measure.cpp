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
/// Eigen adds up long columns one element after another.
constexpr double peer_tolerance = 1e-2;
/// Evaluations between two waits for a GPU, so that launches overlap the work as in a program.
constexpr int gpu_batch = 10;

/// Uniform in [-1, 3), from a hash of the position: no host copy adds to the peak of memory.
Tensor random_floats(const Shape& shape, std::uint32_t seed, Device device) {
  const auto count = std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
  auto bits = arange(count, {uint32, device}) + seed * 0x9e3779b9U;
  for (int round = 0; round < 3; ++round) bits = (bits ^ (bits >> 16)) * 0x85ebca6bU;
  return reshape(astype(bits >> 8, float32) * 0x1p-22 - 1, shape);
}

std::vector<Tensor> random_inputs(const Workload& workload, Device device) {
  std::vector<Tensor> inputs;
  std::uint32_t seed = 0;
  for (const auto& shape : workload.inputs) {
    auto x = random_floats(shape, ++seed, device);
    if (workload.dtype == complex64) {
      x = x + random_floats(shape, ++seed, device) * std::complex(0.0, 1.0);
    }
    eval(x);
    inputs.push_back(x);
  }
  return inputs;
}

std::int64_t bytes_of(const Tensor& x) { return x.size() * itemsize(x.dtype()); }

/// One pass over the data, or the arithmetic if that takes longer. It is measured beside each
/// workload, because the bandwidth of a shared machine changes from one minute to the next.
void set_limit(Measurement& result, const Workload& workload, Device device, std::int64_t read,
               std::int64_t written) {
  const auto limits = device.is_cuda() ? measure_gpu_limits(device.index())
                                       : measure_cpu_limits(thread_count(), read + written);
  const bool mostly_reads = written < read / 100;
  result.bytes_a_second =
      mostly_reads ? limits.bytes_read : std::max(limits.bytes_read, limits.bytes_copied);
  result.limit_seconds =
      std::max(static_cast<double>(read + written) / result.bytes_a_second,
               static_cast<double>(workload.squared_differences) / limits.squared_differences);
}

/// Compares both ends of a result and a sample of the rest with the plain loops.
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

}  // namespace

Measurement measure(const Workload& workload, Device device, bool with_peer) {
  auto inputs = random_inputs(workload, device);
  std::int64_t read = 0;
  for (const auto& input : inputs) read += bytes_of(input);
  const auto written = bytes_of(workload.expression(inputs));

  Measurement result;
  reset_peak_bytes();
  const int batch = device.is_cuda() ? gpu_batch : 1;
  const auto run_batch = [&] {
    for (int i = 0; i < batch; ++i) eval(workload.expression(inputs));
    synchronize(device);
  };
  result.seconds = median_seconds(run_batch) / batch;
  result.counted_bytes = stats().peak_bytes - read - written;
  result.resident_bytes = peak_resident_bytes() - read - written;
  set_limit(result, workload, device, read, written);

  const auto output = workload.expression(inputs).to(Device::cpu());
  const auto& shape = workload.inputs.front();
  Problem problem{{}, shape.front(), shape.size() == 2 ? shape.back() : 1};
  for (auto& input : inputs) {
    input = input.to(Device::cpu());
    problem.inputs.push_back(static_cast<const float*>(input.data()));
  }
  check("Tilery", workload, problem, output, output.data(), tolerance);

  if (with_peer) {
    const auto pages = allocate_pages(static_cast<std::size_t>(written));
    result.peer_seconds = median_seconds([&] { workload.peer(problem, pages.get()); });
    check("Eigen", workload, problem, output, pages.get(), peer_tolerance);
  }
  return result;
}

}  // namespace tilery::bench
