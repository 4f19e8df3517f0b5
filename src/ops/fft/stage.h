#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "ops/call.h"
#include "tilery/tensor.h"

namespace tilery::fft {

enum class Sides : std::uint8_t { complex, from_real, to_real };

/// An unscaled transform over as many axes as the device takes at once. Its input has the dtype
/// and the extents that it needs.
struct Stage {
  std::string_view operation;
  Sides sides;
  /// True if to real, and false if from real.
  bool is_inverse;
  /// In [0, rank). A real transform halves the last.
  std::vector<int> axes;
  /// The length along that one.
  std::int64_t n;
};

/// Takes one axis.
Tensor run_on_cpu(const Stage& stage, const Tensor& x);
Tensor run_on_gpu(const Stage& stage, const Tensor& x);

DType complex_dtype(DType dtype);

/// The shape and dtype of the result, where the stage's last axis is at `axis` of `x`.
ops::ResultType result_of(const Stage& stage, const Tensor& x, int axis);

/// The elements from `begin` to `end` along `axis`.
Tensor part_of(const Tensor& x, int axis, std::int64_t begin, std::int64_t end);

/// The input of a stage to real, without the part that would give an imaginary result.
Tensor hermitian_part(const Stage& stage, const Tensor& x);

}  // namespace tilery::fft
