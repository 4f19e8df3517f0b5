#pragma once

#include <cstdint>
#include <vector>

namespace tilery::bench {

/// A workload's inputs in host memory, for the peers and the plain loops. A complex element is two
/// floats. The first input has `rows` times `columns` elements.
struct Problem {
  std::vector<const float*> inputs;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  int threads = 1;
  /// Those of the first input, which the plain loops fill in when they first need them.
  mutable std::vector<double> running_sums{};
};

inline constexpr int centroid_count = 64;

/// GELU by tanh is `x / 2 * (1 + tanh(scale * (x + cubic * x^3)))`.
inline constexpr double gelu_scale = 0.7978845608028654;
inline constexpr double gelu_cubic = 0.044715;

}  // namespace tilery::bench
