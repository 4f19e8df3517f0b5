#pragma once

#include <cmath>
#include <span>

#include "scalar/special/fits.h"
#include "scalar/value_ops.h"

// What the special functions are made of. Only correctly rounded primitives are used here, so every
// device gives the same bits.
namespace tilery::scalar::special {

/// The constant term comes first. There are at least three.
Value polynomial(Value x, std::span<const double> terms);
Value evaluate(const fits::Fit& fit, Value x);

/// log(x) = exponent * log(2) + rest, with |rest| <= log(2) / 2.
struct SplitLogarithm {
  Value exponent;
  Value rest;
};
/// For a positive, finite `x`.
SplitLogarithm split_logarithm(Value x);

/// Within 2 ULPs, and quicker than the library's, since it is no call.
Value logarithm(Value x);
/// log(1 + x), for x >= 0.
Value logarithm_1p(Value x);

/// sin(pi x), for |x| <= 1/2.
Value sin_pi(Value x);

inline Value is_whole(Value x) { return floor(x) == x; }

}  // namespace tilery::scalar::special
