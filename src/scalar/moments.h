#pragma once

#include "scalar/reducers.h"

namespace tilery::scalar {

/// The sum of (x - mean)^2, of real floats. It finishes with two parts: that sum in squares of a
/// unit, and the unit, a power of two.
ReducerRules deviation_rules();

/// (factor, x): each part of `x` times a real number. `dtype` is that of `x`, and no half.
Values scale_parts(DType dtype, const Values& args);

/// (count, factor, sum of the elements times the factor, sum of the elements): their mean, from the
/// plain sum unless that overflowed.
Values mean_of_sums(DType dtype, const Values& args);

}  // namespace tilery::scalar
