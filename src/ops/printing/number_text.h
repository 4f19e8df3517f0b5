#pragma once

#include <complex>
#include <string>
#include <vector>

#include "tilery/dtype.h"

// Floating-point numbers as NumPy writes them, with the fewest digits that read back as the same
// value of `dtype`.
namespace tilery::ops {

/// A number that stands alone: "2.0", "1e+20", "(1+2j)".
std::string format_number(double value, DType dtype);
std::string format_number(std::complex<double> value, DType dtype);

/// The elements of an array, all in one notation and of one width, with their points aligned.
std::vector<std::string> format_aligned(const std::vector<double>& values, DType dtype);
std::vector<std::string> format_aligned(const std::vector<std::complex<double>>& values,
                                        DType dtype);

}  // namespace tilery::ops
