#pragma once

#include <string_view>

#include "tilery/operators.h"
#include "tilery/tensor.h"

// Scaling by powers of two, which keeps what a kernel computes on the way clear of the ends of the
// range. Numbers are float32, float64 or complex; exponents are int32.
namespace tilery::ops {

/// The exponent of the first power of two that overflows.
int exponent_range(DType dtype);

/// floor(log2) of the magnitude of each element's larger part.
Tensor exponents_of(const Tensor& x);
/// x * 2^exponents, rounded once.
Tensor times_two_to(const Tensor& x, const Tensor& exponents);

/// Whether each element is zero or within a quarter of the range from 1. Products of three such
/// numbers are normal.
Tensor is_ordinary(const Tensor& x);
/// How far the largest element along `axes`, which are kept, lies outside the ordinary numbers.
Tensor excess_exponents(const Tensor& x, const Axes& axes);

/// A tensor as `x * 2^exponents`.
struct Scaled {
  Tensor x;
  Tensor exponents;
};

/// `x` without its `excess_exponents`. It stays pending, and is not copied if it has none.
Scaled scaled_to_ordinary(std::string_view operation, const Tensor& x, const Axes& axes);

}  // namespace tilery::ops
