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
  squared_deviations,  // see scalar/moments.h; halves give float32
};
inline constexpr int reduction_count = static_cast<int>(Reduction::squared_deviations) + 1;

/// The built-in reducer for `count` elements of `dtype`.
const Reducer& reducer(Reduction reduction, DType dtype, std::int64_t count);

}  // namespace tilery::scalar
