#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "kernels/fft/job.h"
#include "tilery/tensor.h"

namespace tilery::fft {

/// A transform over as many axes as the device takes at once. One to real ignores the
/// part of its input that would give an imaginary result.
struct Stage {
  std::string_view operation;
  Sides sides;
  /// True if to real, and false if from real.
  bool is_inverse;
  /// In [0, rank). A real transform halves the last.
  std::vector<int> axes;
  /// The length along that one.
  std::int64_t n;
  /// Multiplies the results. It is 1 unless the device's library `divides`.
  double factor = 1;
};

/// `x` has the dtype and the extents that the stage needs.
Tensor transformed(Stage stage, const Tensor& x);

DType complex_dtype(DType dtype);

/// The elements from `begin` to `end` along `axis`.
Tensor part_of(const Tensor& x, int axis, std::int64_t begin, std::int64_t end);

}  // namespace tilery::fft
