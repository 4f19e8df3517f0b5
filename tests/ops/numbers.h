#pragma once

#include <gtest/gtest.h>

#include <array>
#include <complex>
#include <functional>
#include <limits>
#include <vector>

#include "tilery/tilery.h"

// Elements of any dtype as long doubles, which hold them all exactly. Nothing here runs a kernel.
namespace tilery::test {

using Wide = long double;
using Numbers = std::vector<Wide>;

inline constexpr Wide inf = std::numeric_limits<Wide>::infinity();
inline constexpr Wide not_a_number = std::numeric_limits<Wide>::quiet_NaN();

inline constexpr std::array integer_dtypes{int8,  int16,  int32,  int64,
                                           uint8, uint16, uint32, uint64};
inline constexpr std::array float_dtypes{float16, bfloat16, float32, float64};
inline constexpr std::array real_dtypes{bool_,  int8,   int16,   int32,    int64,   uint8,  uint16,
                                        uint32, uint64, float16, bfloat16, float32, float64};

bool is_floating(DType dtype);

/// The least and the greatest finite value.
Wide least(DType dtype);
Wide greatest(DType dtype);

/// The gap between floats at `value`.
Wide spacing(Wide value, DType dtype);

/// The nearest float, or for other dtypes the whole number `value` wrapped into range.
Wide rounded(Wide value, DType dtype);

/// Zeros, ones, extremes and other awkward values.
Numbers landmarks(DType dtype);

/// The landmarks and every value of a dtype of up to 16 bits, or `count` random ones of a wider
/// dtype: from all exponents, from near 1, and from near where exponentials overflow.
Numbers samples(DType dtype, int count = 4000);

struct Pairs {
  Numbers a;
  Numbers b;
};

/// Every pair of landmarks, and every pair of 8-bit values or `count` random pairs of wider ones.
Pairs sample_pairs(DType dtype, int count = 4000);

/// In these two, a complex element is two numbers in a row.
Tensor store(const Numbers& values, DType dtype, Device device);
Numbers read(const Tensor& x);

/// Whether `x` is within `ulps` of `exact(i)` rounded to its dtype, at every place `i`. NaN,
/// infinities and the sign of a zero must match. A failure shows the `inputs` at the worst place.
testing::AssertionResult matches(const Tensor& x, const std::function<Wide(std::size_t)>& exact,
                                 const std::vector<const Numbers*>& inputs = {}, int ulps = 0);
testing::AssertionResult matches(const Tensor& x, const Numbers& exact, int ulps = 0);

/// A result and what it should be, as a function of the operands `a` and `b`.
struct Expectation {
  const char* name;
  Tensor result;
  std::function<Wide(Wide a, Wide b)> exact;
  int ulps = 0;
};

/// Evaluates the results together, which saves compiles, and checks each.
void expect_all(const Pairs& operands, const std::vector<Expectation>& expectations);

}  // namespace tilery::test
