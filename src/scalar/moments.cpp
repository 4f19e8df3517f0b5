#include "scalar/moments.h"

#include <cfloat>

#include "core/interned.h"
#include "scalar/lowering.h"
#include "scalar/powers_of_two.h"

namespace tilery::scalar {
namespace {

/// A state. What may leave the range is counted in `unit`, which is the binade of an element
/// and within 2^24 of the largest.
struct Moments {
  /// One part of the mean, in twice the precision: `rounded + rest * unit`.
  struct Mean {
    Value rounded;
    Value rest;
  };

  static Moments of(const Values& fields) {
    Moments moments{fields[0], fields[1], {}, fields.back()};
    for (std::size_t i = 2; i + 1 < fields.size(); i += 2)
      moments.mean.push_back({fields[i], fields[i + 1]});
    return moments;
  }

  Values fields() const {
    Values all{count, unit};
    for (const auto& [rounded, rest] : mean) all.insert(all.end(), {rounded, rest});
    all.push_back(squares);
    return all;
  }

  Value count;
  Value unit;
  std::vector<Mean> mean;
  Value squares;
};

Value usable_unit(Value power) { return within_range(power, exponent_range(power)); }

/// `x - origin` in units, with one rounding and no overflow.
Value distance(Value x, Value origin, Value unit) {
  const Value scale = power_reciprocal(unit);
  return fma(x, scale, -(origin * scale));
}

/// `start + move * unit`
Moments::Mean moved(Value start, Value move, Value unit) {
  const Value rounded = fma(move, unit, start);
  return {rounded, move - distance(rounded, start, unit)};
}

Values lift_moments(const Values& parts, Value /*position*/) {
  const Value zero = parts[0].like(0);
  Moments one{zero.like(1), larger(binade(parts.front()), binade(parts.back())), {}, zero};
  for (const Value& part : parts) one.mean.push_back({part, zero});
  return one.fields();
}

/// Chan's update. The mean moves from that of the larger count, so by at most half the gap.
Values merge_moments(const Values& first, const Values& second) {
  const Moments a = Moments::of(first);
  const Moments b = Moments::of(second);
  const Value unit = usable_unit(larger(a.unit, b.unit));
  const Value a_scale = larger(power_ratio(a.unit, unit), 0);
  const Value b_scale = larger(power_ratio(b.unit, unit), 0);
  const Value count = a.count + b.count;
  const Value share = smaller(a.count, b.count) / larger(count, 1);
  const Value from_b = a.count < b.count;

  Moments both{count, unit, {}, fma(a.squares, a_scale * a_scale, b.squares * (b_scale * b_scale))};
  for (std::size_t i = 0; i < a.mean.size(); ++i) {
    const Value a_rest = a.mean[i].rest * a_scale;
    const Value b_rest = b.mean[i].rest * b_scale;
    const Value gap = distance(b.mean[i].rounded, a.mean[i].rounded, unit) + (b_rest - a_rest);
    const Value start = select(from_b, b.mean[i].rounded, a.mean[i].rounded);
    const Value move = fma(gap, select(from_b, -share, share), select(from_b, b_rest, a_rest));
    both.mean.push_back(moved(start, move, unit));
    both.squares = fma(gap * (share * larger(a.count, b.count)), gap, both.squares);
  }
  return both.fields();
}

/// An element that is not finite leaves a mean that is not.
Values finish_moments(const Values& fields) {
  const Moments moments = Moments::of(fields);
  Value squares = moments.squares;
  for (const Moments::Mean& mean : moments.mean) squares = fma(mean.rounded, 0, squares);
  return {abs(squares), moments.unit};
}

// Two sweeps make the corrected two-pass method. An element's count is 0 or 1, and it is 0 itself
// if that is 0.

/// The first sweep's totals are the count, and for each part these three.
enum Survey : std::uint8_t { scaled_sum = 1, high, low };
constexpr std::size_t survey_stride = 3;
/// The sum cannot overflow at this scale. What it loses to underflow, the second sweep finds.
constexpr double survey_scale = 0.5 / max_swept_elements;

Values survey(const Values& /*earlier*/, Values totals, const Values& element) {
  const Moments x = Moments::of(element);
  totals[0] = totals[0] + x.count;
  for (std::size_t part = 0, i = 0; part < x.mean.size(); ++part, i += survey_stride) {
    totals[i + scaled_sum] = fma(x.mean[part].rounded, survey_scale, totals[i + scaled_sum]);
    totals[i + high] = larger(totals[i + high], x.mean[part].rounded);
    totals[i + low] = smaller(totals[i + low], x.mean[part].rounded);
  }
  return totals;
}

Values merge_surveys(Values a, const Values& b) {
  a[0] = a[0] + b[0];
  for (std::size_t i = 0; i + 1 < a.size(); i += survey_stride) {
    a[i + scaled_sum] = a[i + scaled_sum] + b[i + scaled_sum];
    a[i + high] = larger(a[i + high], b[i + high]);
    a[i + low] = smaller(a[i + low], b[i + low]);
  }
  return a;
}

/// The count and the unit, and roughly the mean.
Moments surveyed(const Values& totals, std::size_t parts) {
  const Value zero = totals[0].like(0);
  const auto size = [&](std::size_t part) {
    return larger(totals[part * survey_stride + high], -totals[part * survey_stride + low]);
  };
  Moments rough{totals[0], usable_unit(binade(larger(size(0), size(parts - 1)))), {}, zero};
  for (std::size_t i = 0; i < parts * survey_stride; i += survey_stride) {
    const Value mean = totals[i + scaled_sum] / (larger(rough.count, 1) * survey_scale);
    rough.mean.push_back({larger(smaller(mean, totals[i + high]), totals[i + low]), zero});
  }
  return rough;
}

/// `totals` begin with the sum of squared distances from the rounded mean of `from`, and then have
/// the sum of the distances for each part.
Values add_distances(const Moments& from, Values totals, const Moments& x) {
  for (std::size_t i = 0; i < x.mean.size(); ++i) {
    const Value gap = x.count * distance(x.mean[i].rounded, from.mean[i].rounded, from.unit);
    totals[0] = fma(gap, gap, totals[0]);
    totals[1 + i] = totals[1 + i] + gap;
  }
  return totals;
}

Values add_totals(Values a, const Values& b) {
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = a[i] + b[i];
  return a;
}

Values corrected(const Values& totals, std::size_t parts) {
  Moments all = surveyed(totals, parts);
  const auto distances = std::span(totals).last(1 + parts);
  const Value count = larger(all.count, 1);
  all.squares = distances[0];
  for (std::size_t i = 0; i < parts; ++i) {
    // Where elements differ only in their last bits, this cancels, so the quotient's error counts.
    const Value move = distances[1 + i] / count;
    const Value left_over = fma(-move, count, distances[1 + i]);
    all.squares = fma(-move, left_over, fma(-move, distances[1 + i], all.squares));
    all.mean[i] = moved(all.mean[i].rounded, move, all.unit);
  }
  return all.fields();
}

/// Later elements need no survey: the mean and the unit so far serve. Its last total is the count.
Values go_onward(const Values& state, Values totals, const Values& element) {
  const Moments x = Moments::of(element);
  totals.back() = totals.back() + x.count;
  return add_distances(Moments::of(state), totals, x);
}

Values absorb_moments(const Values& state, const Values& totals) {
  const Moments before = Moments::of(state);
  const Value added = totals.back();
  Moments all{before.count + added, before.unit, {}, totals[0]};
  for (std::size_t i = 0; i < before.mean.size(); ++i) {
    const auto [rounded, rest] = before.mean[i];
    const Value from_mean = fma(-added, rest, totals[1 + i]);
    const Value move = from_mean / larger(all.count, 1);
    all.squares = fma(-move, from_mean, fma(-rest, from_mean + totals[1 + i], all.squares));
    all.mean.push_back(moved(rounded, rest + move, all.unit));
  }
  all.squares = all.squares + before.squares;
  Values results = all.fields();
  // At most half of the squares cancel if the earlier elements are the majority.
  results.push_back((added <= before.count) & !(totals[0] > 0x1p48));
  return results;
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

}  // namespace

ReducerRules deviation_rules(DType dtype) {
  const auto parts = static_cast<std::size_t>(part_count(dtype));
  // Compilers drop an addition of -0, but not one of 0.
  Values no_survey{-0.0};
  for (std::size_t i = 0; i < parts; ++i)
    no_survey.insert(no_survey.end(), {-0.0, -infinity, infinity});
  const auto measure = [=](const Values& earlier, const Values& totals, const Values& element) {
    return add_distances(surveyed(earlier, parts), totals, Moments::of(element));
  };
  return {.identity = Values(3 + 2 * parts, 0),
          .lift = lift_moments,
          .merge = merge_moments,
          .finish = finish_moments,
          .sweeps = {{no_survey, survey, merge_surveys},
                     {Values(1 + parts, -0.0), measure, add_totals}},
          .from_totals = [=](const Values& totals) { return corrected(totals, parts); },
          .onward = {Values(2 + parts, -0.0), go_onward, add_totals},
          .absorb = absorb_moments};
}

const Function& scale_function(DType dtype) {
  static std::array<Interned<Function>, dtype_count> functions;
  return functions[static_cast<std::size_t>(dtype)].get(
      [&] { return lower("scale", scale_parts, {real_dtype(dtype), dtype}); });
}

const Function& mean_function(DType dtype) {
  static std::array<Interned<Function>, dtype_count> functions;
  const DType part = real_dtype(dtype);
  return functions[static_cast<std::size_t>(dtype)].get(
      [&] { return lower("mean", mean_of_sums, {part, part, dtype, dtype}); });
}

}  // namespace tilery::scalar
