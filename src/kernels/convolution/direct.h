#pragma once

#include <cstddef>
#include <cstdint>

#include "tilery/dtype.h"
#include "tilery/shape.h"

namespace tilery::convolution {

/// Nested loops over the input. Strides count elements.
struct Loops {
  Shape extents;
  Strides strides;
};

/// Each output is the sum of one filter times one patch, which is read where it lies.
struct Job {
  /// float32 or float64.
  DType dtype;
  std::int64_t groups;
  std::int64_t group_stride;
  /// In one group.
  std::int64_t filters;
  /// From patch to patch: the images, and then the positions in one.
  Loops patches;
  /// Within a patch.
  Loops terms;
  const std::byte* input = nullptr;
  /// Row-major (groups, filters, terms).
  const std::byte* weights = nullptr;
  /// Row-major (images, groups, filters, positions).
  std::byte* output = nullptr;
};

using Direct = void(const Job& job);

/// An output's bits depend on its filter and its patch alone.
void convolve_on_cpu(const Job& job);

}  // namespace tilery::convolution
