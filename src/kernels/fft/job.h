#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "core/shape.h"

namespace tilery::fft {

enum class Sides : std::uint8_t { complex, from_real, to_real };

/// Transforms between arrays that do not overlap. The complex side of a real transform has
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
  /// Multiplies the results. It is 1 unless the library `divides`.
  double factor = 1;
  /// Aligned like a complex number, on a device that needs alignment.
  const std::byte* input = nullptr;
  /// Row-major.
  std::byte* output = nullptr;

  /// Of transforms, if theirs are the last axes.
  std::int64_t count() const { return element_count({shape.begin(), shape.begin() + first_axis}); }
};

/// That of the complex transform which the CPU takes: longer if it makes a convolution of it.
std::int64_t working_length(std::int64_t n, Sides sides);

// As in `kernels::Library`.
bool suits_cpu(const Job& job);
void transform_on_cpu(const Job& job);
bool suits_cufft(const Job& job);
/// cuFFT is loaded on first use.
void transform_on_gpu(int index, const Job& job);

}  // namespace tilery::fft
