#pragma once

#include <cstdint>
#include <string_view>

#include "workloads.h"

namespace tilery::bench {

struct Limit {
  double seconds = 0;
  /// The memory bandwidth that it rests on.
  double bytes_a_second = 0;
};

struct Measurement {
  double seconds = 0;
  Limit limit;
  /// Peak memory beyond inputs and output: as Tilery counts it, and of the whole process.
  std::int64_t counted_bytes = 0;
  std::int64_t resident_bytes = 0;
};

std::int64_t bytes_of(const Tensor& x);

/// Pending, and uniform in [-1, 3).
std::vector<Tensor> random_inputs(const Workload& workload, Device device);

/// It points into `inputs`, which are on the CPU.
Problem problem_of(const std::vector<Tensor>& inputs);

/// One pass over the data, or the arithmetic if that takes longer.
Limit measure_limit(const Workload& workload, const std::vector<Tensor>& inputs);

/// Compares both ends of a result and a sample of the rest with the plain loops, and throws if one
/// is wrong. `values` has the size and dtype of `like`.
void check(std::string_view who, const Workload& workload, const Problem& problem,
           const Tensor& like, const void* values, double allowed);

/// Medians on random data. Throws if a result is wrong.
Measurement measure(const Workload& workload, Device device);

}  // namespace tilery::bench
