#include "scalar/reducers.h"

#include "core/dtype.h"
#include "core/interned.h"
#include "scalar/casts.h"
#include "scalar/real.h"
#include "scalar/value_ops.h"

namespace tilery::scalar {
namespace {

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

ReducerRules addition_rules(DType dtype, Value zero) {
  if (dtype == bool_) return fold(false, operator|);
  if (part_count(dtype) == 1) return fold(zero, operator+);
  return fold(Values{zero, zero},
              [](const Values& a, const Values& b) { return Values{a[0] + b[0], a[1] + b[1]}; });
}

/// NumPy's sums start from 0, so none is -0. A short one may be spelled out, with no identity.
ReducerRules sum_rules(DType dtype, bool is_short) {
  ReducerRules rules = addition_rules(dtype, 0);
  if (!is_short) return rules;
  rules.finish = [](Values state) {
    for (Value& part : state) part = part + 0;
    return state;
  };
  return rules;
}

ReducerRules product_rules(DType dtype, Type position) {
  if (dtype == bool_) return fold(true, operator&);
  if (kind_of(dtype) < Kind::real) return fold(1, operator*);
  return float_product_rules(dtype, position);
}

ReducerRules extreme_rules(DType dtype, bool is_max) {
  if (dtype == bool_) return is_max ? fold(false, operator|) : fold(true, operator&);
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

Reducer trace_built_in(Reduction reduction, DType dtype, Type position) {
  const auto trace = [&](const char* name, const ReducerRules& rules, DType result) {
    return trace_reducer(name, rules, dtype, position, result);
  };
  switch (reduction) {
    case Reduction::sum:
      return trace(dtype == bool_ ? "any" : "sum", sum_rules(dtype, position == Type::i32), dtype);
    case Reduction::prod:
      return trace(dtype == bool_ ? "all" : "prod", product_rules(dtype, position), dtype);
    case Reduction::min: return trace("min", extreme_rules(dtype, false), dtype);
    case Reduction::max: return trace("max", extreme_rules(dtype, true), dtype);
    case Reduction::argmin: return trace("argmin", position_rules(dtype, false, position), int64);
    case Reduction::argmax: return trace("argmax", position_rules(dtype, true, position), int64);
    case Reduction::running_sum: return trace("sum", addition_rules(dtype, -0.0), dtype);
    case Reduction::squared_deviations: break;
  }
  return trace("variance", deviation_rules(), is_half(dtype) ? float32 : dtype);
}

Values inputs_of(Tracer& tracer, Type type, std::size_t count) {
  Values values;
  while (values.size() < count) values.push_back(tracer.input(type));
  return values;
}

void trace_sweeps(const ReducerRules& rules, Reducer& reducer) {
  const Type type = reducer.identity.output_type(0);
  const std::size_t parts = rules.identity.size();
  const auto trace_pair = [&](const auto& rule, std::size_t first_size, std::size_t second_size) {
    Tracer tracer;
    const Values first = inputs_of(tracer, type, first_size);
    return tracer.finish(rule(first, inputs_of(tracer, type, second_size)));
  };
  const auto trace_sweep = [&](const SweepRules& sweep, std::size_t earlier_size) {
    Tracer start;
    Values constants;
    for (const Value& literal : sweep.start) constants.push_back(start.constant(type, literal));
    Tracer step;
    const Values earlier = inputs_of(step, type, earlier_size);
    const Values own = inputs_of(step, type, constants.size());
    Tracer last;
    return Sweep{start.finish(constants),
                 step.finish(sweep.step(earlier, own, inputs_of(step, type, parts))),
                 trace_pair(sweep.merge, own.size(), own.size()),
                 last.finish(sweep.finish(inputs_of(last, type, own.size()))), sweep.counts};
  };
  std::size_t findings = 0;
  for (const SweepRules& sweep : rules.sweeps) {
    reducer.sweeps.push_back(trace_sweep(sweep, findings));
    findings += reducer.sweeps.back().finish.outputs.size();
  }
  Tracer last;
  reducer.from_findings = last.finish(rules.from_findings(inputs_of(last, type, findings)));
  reducer.onward = trace_sweep(rules.onward, parts);
  reducer.absorb = trace_pair(rules.absorb, parts, reducer.onward.finish.outputs.size());
}

/// Whether the reducer's variant for few elements serves. Its positions or exponents have 32 bits,
/// which fill twice the lanes.
bool is_narrow(Reduction reduction, DType dtype, std::int64_t count) {
  if (reduction == Reduction::sum) return kind_of(dtype) >= Kind::real && count <= 1 << 11;
  // Each factor brings less than 2^8 to the exponent.
  if (reduction == Reduction::prod) return computing_type(dtype) == Type::f32 && count < 1 << 23;
  return (reduction == Reduction::argmin || reduction == Reduction::argmax) && count <= INT32_MAX;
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

  Reducer reducer{.name = std::move(name),
                  .result = result,
                  .identity = identity.finish(start),
                  .lift = lift.finish(state),
                  .merge = trace_merge(rules.merge),
                  .finish = finish.finish(outputs),
                  .merge_later = rules.merge_later ? trace_merge(rules.merge_later) : Program()};
  if (!rules.sweeps.empty()) trace_sweeps(rules, reducer);
  return reducer;
}

const Reducer& reducer(Reduction reduction, DType dtype, std::int64_t count) {
  static std::array<std::array<std::array<Interned<Reducer>, 2>, dtype_count>, reduction_count> all;
  const bool narrow = is_narrow(reduction, dtype, count);
  return all[static_cast<std::size_t>(reduction)][static_cast<std::size_t>(dtype)][narrow].get(
      [&] { return trace_built_in(reduction, dtype, narrow ? Type::i32 : Type::i64); });
}

}  // namespace tilery::scalar
