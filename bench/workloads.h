#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "problem.h"
#include "tilery/tensor.h"

namespace tilery::bench {

struct Workload {
  std::string name;
  std::vector<Shape> inputs;
  Tensor (*expression)(const std::vector<Tensor>& inputs);
  double (*error)(const Problem& problem, std::int64_t at, double got);
  DType dtype = float32;
  /// Where arithmetic and not memory may be the limit: the terms `(a - b)^2` that are summed.
  std::int64_t squared_differences = 0;
};

/// A GPU gets four times the data.
std::vector<Workload> workloads(Device device);

}  // namespace tilery::bench
