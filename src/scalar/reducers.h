#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "scalar/tracer.h"

namespace tilery::scalar {

/// See `Sweep`. Totals and the parts of the state all have one type.
struct SweepRules {
  Values start;
  std::function<Values(const Values& earlier, const Values& own, const Values& element)> step;
  std::function<Values(const Values& a, const Values& b)> merge;
  std::function<Values(const Values& totals)> finish = std::identity();
  bool counts = false;
};

/// A reducer's functions on traced values. Halves arrive as f32, and `finish` is rounded.
struct ReducerRules {
  /// Literals; they take the types of the state that `lift` gives.
  Values identity;
  std::function<Values(const Values& parts, Value position)> lift;
  std::function<Values(const Values& a, const Values& b)> merge;
  std::function<Values(const Values& state)> finish;
  /// These are optional.
  decltype(merge) merge_later{};
  std::vector<SweepRules> sweeps{};
  decltype(finish) from_findings{};
  SweepRules onward{};
  decltype(merge) absorb{};
};

Reducer trace_reducer(std::string name, const ReducerRules& rules, DType input, Type position,
                      DType result);

enum class Reduction : std::uint8_t {
  sum,   // of bool, this is `any`
  prod,  // and this `all`
  min,   // these four: not complex
  max,
  argmin,
  argmax,
  running_sum,         // unlike `sum`, and as in NumPy, negative zeros give a negative zero
  squared_deviations,  // see `deviation_rules`; halves give float32
};
inline constexpr int reduction_count = static_cast<int>(Reduction::squared_deviations) + 1;

/// The built-in reducer for `count` elements of `dtype`.
const Reducer& reducer(Reduction reduction, DType dtype, std::int64_t count);

/// The product of real or complex floats. Its state is a number and an exponent of two, so that no
/// grouping of the factors leaves the range. In range, it rounds as plain multiplications do.
ReducerRules float_product_rules(DType dtype, Type exponent);

/// The sum of (x - mean)^2, of real floats. It finishes with two parts: that sum in squares of a
/// unit, and the unit, a power of two.
ReducerRules deviation_rules();

/// (factor, x): each part of `x` times a real number. `dtype` is that of `x`, and no half.
Values scale_parts(DType dtype, const Values& args);

/// (count, factor, sum of the elements times the factor, sum of the elements): their mean, from the
/// plain sum unless that overflowed.
Values mean_of_sums(DType dtype, const Values& args);

/// Like `reducer`, but it passes over NaN. For a floating `dtype`. If no element is left, min and
/// max give NaN, and argmin and argmax a position of at least `count`.
const Reducer& reducer_skipping_nan(Reduction reduction, DType dtype, std::int64_t count);

/// Of (nan, posinf, neginf, x).
Values replace_nonfinite(DType dtype, const Values& args);

}  // namespace tilery::scalar
