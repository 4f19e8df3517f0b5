#include <cfloat>

#include "scalar/powers_of_two.h"
#include "scalar/reducers.h"

namespace tilery::scalar {
namespace {

/// A state. What may leave the range is counted in `unit`, which is the binade of an element and
/// within 2^24 of the largest. The mean has twice the precision: it is `rounded + rest * unit`.
struct Moments {
  static Moments of(const Values& x) { return {x[0], x[1], x[2], x[3], x[4]}; }
  Values fields() const { return {count, unit, rounded, rest, squares}; }

  Value count;
  Value unit;
  Value rounded;
  Value rest;
  Value squares;
};

Value usable_unit(Value power) { return within_range(power, exponent_range(power)); }

/// `x - origin` in units, with one rounding and no overflow.
Value distance(Value x, Value origin, Value unit) {
  const Value scale = power_reciprocal(unit);
  return fma(x, scale, -(origin * scale));
}

/// The state's fields, with as much of `rest` as fits moved into `rounded`.
Values settled(Moments moments) {
  const Value rounded = fma(moments.rest, moments.unit, moments.rounded);
  moments.rest = moments.rest - distance(rounded, moments.rounded, moments.unit);
  moments.rounded = rounded;
  return moments.fields();
}

Values lift_moments(const Values& parts, Value /*position*/) {
  const Value x = parts[0];
  return Moments{x.like(1), binade(x), x, x.like(0), x.like(0)}.fields();
}

/// Chan's update. The mean moves from that of the larger count, so by at most half the gap.
Values merge_moments(const Values& first, const Values& second) {
  const Value unit = usable_unit(larger(Moments::of(first).unit, Moments::of(second).unit));
  const auto in_unit = [&](const Values& fields) {
    const Moments x = Moments::of(fields);
    const Value scale = larger(power_ratio(x.unit, unit), 0);
    return Moments{x.count, unit, x.rounded, x.rest * scale, x.squares * (scale * scale)};
  };
  const Moments a = in_unit(first);
  const Moments b = in_unit(second);
  const Value count = a.count + b.count;
  const Value share = smaller(a.count, b.count) / larger(count, 1);
  const Value from_b = a.count < b.count;
  const Value gap = distance(b.rounded, a.rounded, unit) + (b.rest - a.rest);
  // An infinite gap gives NaN.
  const Value squares = fma(gap, 0, a.squares + b.squares);
  return settled({count, unit, select(from_b, b.rounded, a.rounded),
                  fma(gap, select(from_b, -share, share), select(from_b, b.rest, a.rest)),
                  fma(gap * (share * larger(a.count, b.count)), gap, squares)});
}

/// An element that is not finite has an infinite unit, and makes the squares of several NaN.
Values finish_moments(const Values& fields) {
  const Moments all = Moments::of(fields);
  return {abs(all.squares), all.unit};
}

// Two sweeps make the corrected two-pass method. An element's count is 0 or 1, and its value is 0
// if its count is.

/// A sum cannot overflow at this scale. What it loses to underflow, the second sweep finds.
constexpr double survey_scale = 0.5 / max_swept_elements;

/// The first sweep's totals are the count, the scaled sum, the highest value and the lowest.
Values survey(const Values& /*earlier*/, const Values& totals, const Values& element) {
  const Moments x = Moments::of(element);
  return {totals[0] + x.count, fma(x.rounded, survey_scale, totals[1]),
          larger(totals[2], x.rounded), smaller(totals[3], x.rounded)};
}

Values merge_surveys(const Values& a, const Values& b) {
  return {a[0] + b[0], a[1] + b[1], larger(a[2], b[2]), smaller(a[3], b[3])};
}

/// A state with the count and the unit, and roughly the mean.
Values surveyed(const Values& totals) {
  const Value high = totals[2];
  const Value low = totals[3];
  // The count is known early, so this keeps the division out of the long chain.
  const Value mean = totals[1] * (1 / survey_scale / larger(totals[0], 1));
  const Value unit = usable_unit(binade(larger(high, -low)));
  const Value none = mean.like(0);
  return Moments{totals[0], unit, larger(smaller(mean, high), low), none, none}.fields();
}

/// Adds to the sum of the distances from the rounded mean of `from`, and to that of their squares.
Values add_distance(const Moments& from, const Values& totals, const Moments& x) {
  const Value scale = power_reciprocal(from.unit);
  // With this sign, no negation takes an instruction.
  const Value lack = x.count * fma(-x.rounded, scale, from.rounded * scale);
  return {totals[0] - lack, fma(lack, lack, totals[1])};
}

Values measure(const Values& earlier, const Values& totals, const Values& element) {
  return add_distance(Moments::of(earlier), totals, Moments::of(element));
}

Values add_totals(Values a, const Values& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = a[i] + b[i];
  return a;
}

Values corrected(const Values& findings) {
  Moments all = Moments::of(findings);
  const Value distances = findings[5];
  const Value count = larger(all.count, 1);
  all.rest = distances / count;
  // Where elements differ only in their last bits, this cancels, so the quotient's error counts.
  const Value left_over = fma(-all.rest, count, distances);
  all.squares = fma(-all.rest, left_over, fma(-all.rest, distances, findings[6]));
  return settled(all);
}

/// Later elements need no survey: the mean and the unit so far serve. The first total counts them.
Values go_onward(const Values& state, const Values& totals, const Values& element) {
  const Moments x = Moments::of(element);
  const Values sums = add_distance(Moments::of(state), {totals[1], totals[2]}, x);
  return {totals[0] + x.count, sums[0], sums[1]};
}

Values absorb_moments(const Values& state, const Values& totals) {
  const Moments before = Moments::of(state);
  const Value added = totals[0];
  const Value count = before.count + added;
  const Value deviations = fma(-added, before.rest, totals[1]);
  const Value move = deviations / larger(count, 1);
  const Value squares =
      fma(-move, deviations, fma(-before.rest, deviations + totals[1], totals[2]));
  Values results =
      settled({count, before.unit, before.rounded, before.rest + move, before.squares + squares});
  // At most half of the squares cancel if the earlier elements are the majority.
  results.push_back((added <= before.count) & !(totals[2] > 0x1p48));
  return results;
}

}  // namespace

ReducerRules deviation_rules() {
  // Compilers drop an addition of -0, but not one of 0.
  return {.identity = {0, 0, 0, 0, 0},
          .lift = lift_moments,
          .merge = merge_moments,
          .finish = finish_moments,
          .sweeps = {{{-0.0, -0.0, -infinity, infinity}, survey, merge_surveys, surveyed, true},
                     {{-0.0, -0.0}, measure, add_totals}},
          .from_findings = corrected,
          .onward = {{-0.0, -0.0, -0.0}, go_onward, add_totals, std::identity(), true},
          .absorb = absorb_moments};
}

Values scale_parts(DType /*dtype*/, const Values& args) {
  Values parts(args.begin() + 1, args.end());
  for (Value& part : parts) part = part * args[0];
  return parts;
}

Values mean_of_sums(DType dtype, const Values& args) {
  const Value count = args[0];
  const double largest = by_width(count, FLT_MAX, DBL_MAX);
  Values parts;
  for (int i = 0; i < part_count(dtype); ++i) {
    const Value scaled = args[2 + i];
    const Value plain = args[2 + part_count(dtype) + i];
    const Value fits = is_finite(plain);
    const Value mean = select(fits, plain, scaled) / select(fits, count, count * args[1]);
    // Rounding must not take the mean of finite numbers past the largest.
    parts.push_back(select(is_infinite(mean) & is_finite(scaled), copysign(largest, mean), mean));
  }
  return parts;
}

}  // namespace tilery::scalar
