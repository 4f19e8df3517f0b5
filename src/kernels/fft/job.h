#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "core/shape.h"

namespace tilery::fft {

/// Unscaled transforms between arrays that do not overlap. The complex side of a real transform has
/// n / 2 + 1 elements along its last axis, which is the last of the array.
struct Job {
  std::string_view operation;
  /// True if to real, and false if from real.
  bool is_inverse;
  DType from;
  DType to;
  /// Of the input. Strides count elements.
  Shape shape;
  Strides strides;
  /// Of one transform, along neighbouring axes.
  Shape lengths;
  int first_axis;
  /// Aligned like a complex number, on a device that needs alignment.
  const std::byte* input = nullptr;
  /// Row-major.
  std::byte* output = nullptr;

  /// Of transforms, if theirs are the last axes.
  std::int64_t count() const { return element_count({shape.begin(), shape.begin() + first_axis}); }
};

/// Whether the length is fast without a convolution.
bool has_small_factors(std::int64_t n);

// As in `kernels::Library`.
void transform_on_cpu(const Job& job);
bool suits_cufft(const Job& job);
/// cuFFT is loaded on first use.
void transform_on_gpu(int index, const Job& job);

}  // namespace tilery::fft
