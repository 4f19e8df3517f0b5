#include "scalar/reducers.h"

#include "core/dtype.h"
#include "core/interned.h"
#include "scalar/casts.h"
#include "scalar/complex.h"
#include "scalar/real.h"
#include "scalar/value_ops.h"

namespace tilery::scalar {
namespace {

using complex::Complex;

Type computing_type(DType dtype) { return is_half(dtype) ? Type::f32 : part_type(dtype); }

/// A reduction whose state is one element.
ReducerRules fold(Values identity, decltype(ReducerRules::merge) merge) {
  return {.identity = std::move(identity),
          .lift = [](const Values& parts, Value /*position*/) { return parts; },
          .merge = std::move(merge),
          .finish = [](const Values& state) { return state; }};
}

ReducerRules fold(Value identity, Value (*merge)(Value, Value)) {
  return fold(Values{identity},
              [merge](const Values& a, const Values& b) { return Values{merge(a[0], b[0])}; });
}

ReducerRules sum_rules(DType dtype) {
  if (dtype == bool_) return fold(false, operator|);
  if (part_count(dtype) == 1) return fold(0, operator+);
  return fold(Values{0, 0},
              [](const Values& a, const Values& b) { return Values{a[0] + b[0], a[1] + b[1]}; });
}

ReducerRules product_rules(DType dtype) {
  if (dtype == bool_) return fold(true, operator&);
  if (part_count(dtype) == 1) return fold(1, operator*);
  return fold(Values{1, 0}, [](const Values& first, const Values& second) {
    const Complex a{first[0], first[1]};
    const Complex b{second[0], second[1]};
    // Multiplying by 1 + 0i would turn an infinity's other part into NaN.
    const Complex product =
        choose(equal(a, {1, 0}), b, choose(equal(b, {1, 0}), a, multiply(a, b)));
    return Values{product.re, product.im};
  });
}

ReducerRules extreme_rules(DType dtype, bool is_max) {
  if (dtype == bool_) return is_max ? sum_rules(dtype) : product_rules(dtype);
  const Type type = computing_type(dtype);
  if (is_max) return fold(lowest(type), is_float(type) ? real::maximum : larger);
  return fold(highest(type), is_float(type) ? real::minimum : smaller);
}

/// The state is (value, position). The identity's position is past every element's, so an element
/// that ties with it still wins.
ReducerRules position_rules(DType dtype, bool is_max, Type position_type) {
  const Type type = dtype == bool_ ? Type::u8 : computing_type(dtype);
  const auto holds_against = [=](Value a, Value b) {
    const Value ordered = is_max ? a >= b : a <= b;
    return is_float(type) ? ordered | is_nan(a) : ordered;
  };
  const auto merge = [=](const Values& a, const Values& b, Value b_ties) {
    const Value takes_b = (!holds_against(a[0], b[0])) | (b_ties & (b[1] < a[1]));
    return Values{select(takes_b, b[0], a[0]), select(takes_b, b[1], a[1])};
  };
  return {
      .identity = {is_max ? lowest(type) : highest(type), highest(position_type)},
      .lift = [=](const Values& parts,
                  Value position) { return Values{convert(parts[0], type), position}; },
      .merge = [=](const Values& a,
                   const Values& b) { return merge(a, b, holds_against(b[0], a[0])); },
      .finish = [](const Values& state) { return Values{convert(state[1], Type::i64)}; },
      // A later element has the lower position only beside the identity, which it ties at least.
      .merge_later = [=](const Values& a, const Values& b) { return merge(a, b, true); }};
}

/// Chan's update of (count, sum of squared deviations, the parts of the mean).
Values merge_moments(const Values& a, const Values& b) {
  const Value count = a[0] + b[0];
  const Value b_share = b[0] / larger(count, 1);
  Values merged{count, a[1] + b[1]};
  for (std::size_t part = 2; part < a.size(); ++part) {
    const Value gap = b[part] - a[part];
    // If either count is 0, so is the first factor, before the gap's square can overflow.
    merged[1] = fma(gap * (b_share * a[0]), gap, merged[1]);
    merged.push_back(fma(gap, b_share, a[part]));
  }
  return merged;
}

ReducerRules deviation_rules(DType dtype) {
  const auto lift = [](const Values& parts, Value /*position*/) {
    // An element's deviation from itself: 0, or NaN if it is not finite.
    const Value none = parts.size() == 1 ? parts[0] * 0 : parts[0] * 0 + parts[1] * 0;
    Values state{none.like(1), none};
    state.insert(state.end(), parts.begin(), parts.end());
    return state;
  };
  return {.identity = Values(2 + part_count(dtype), 0),
          .lift = lift,
          .merge = merge_moments,
          .finish = [](const Values& state) { return Values{abs(state[1])}; }};
}

Reducer trace_built_in(Reduction reduction, DType dtype, Type position) {
  const auto trace = [&](const char* name, const ReducerRules& rules, DType result) {
    return trace_reducer(name, rules, dtype, position, result);
  };
  switch (reduction) {
    case Reduction::sum: return trace(dtype == bool_ ? "any" : "sum", sum_rules(dtype), dtype);
    case Reduction::prod:
      return trace(dtype == bool_ ? "all" : "prod", product_rules(dtype), dtype);
    case Reduction::min: return trace("min", extreme_rules(dtype, false), dtype);
    case Reduction::max: return trace("max", extreme_rules(dtype, true), dtype);
    case Reduction::argmin: return trace("argmin", position_rules(dtype, false, position), int64);
    case Reduction::argmax: return trace("argmax", position_rules(dtype, true, position), int64);
    case Reduction::squared_deviations: break;
  }
  return trace("variance", deviation_rules(dtype), is_half(dtype) ? float32 : real_dtype(dtype));
}

}  // namespace

Reducer trace_reducer(std::string name, const ReducerRules& rules, DType input, Type position,
                      DType result) {
  Tracer lift;
  Values parts = lift.input(input);
  for (Value& part : parts) part = widen(part, input);
  const Values state = rules.lift(parts, lift.input(position));
  const auto state_input = [&](Tracer& tracer) {
    Values values;
    for (const Value& field : state) values.push_back(tracer.input(field.type()));
    return values;
  };

  Tracer identity;
  Values start = rules.identity;
  for (std::size_t i = 0; i < state.size(); ++i)
    start[i] = identity.constant(state[i].type(), start[i]);

  const auto trace_merge = [&](const auto& rule) {
    Tracer merge;
    const Values first = state_input(merge);
    return merge.finish(rule(first, state_input(merge)));
  };

  Tracer finish;
  Values outputs = rules.finish(state_input(finish));
  for (Value& part : outputs) part = narrow(part, result);

  return {.name = std::move(name),
          .result = result,
          .identity = identity.finish(start),
          .lift = lift.finish(state),
          .merge = trace_merge(rules.merge),
          .finish = finish.finish(outputs),
          .merge_later = rules.merge_later ? trace_merge(rules.merge_later) : Program()};
}

const Reducer& reducer(Reduction reduction, DType dtype, std::int64_t count) {
  static std::array<std::array<std::array<Interned<Reducer>, 2>, dtype_count>, reduction_count> all;
  // Positions in 32 bits fill twice the lanes. Reducers that ignore them need only one variant.
  const bool is_narrow =
      (reduction == Reduction::argmin || reduction == Reduction::argmax) && count <= INT32_MAX;
  return all[static_cast<std::size_t>(reduction)][static_cast<std::size_t>(dtype)][is_narrow].get(
      [&] { return trace_built_in(reduction, dtype, is_narrow ? Type::i32 : Type::i64); });
}

}  // namespace tilery::scalar
