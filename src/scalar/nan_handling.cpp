#include <cmath>

#include "core/interned.h"
#include "scalar/casts.h"
#include "scalar/reducers.h"
#include "scalar/value_ops.h"

namespace tilery::scalar {
namespace {

/// `plain` with a lift that gives the identity for NaN.
Reducer lifting_nan_to_identity(Reducer plain, DType dtype) {
  Tracer tracer;
  Values inputs;
  for (const Type type : plain.lift.inputs) inputs.push_back(tracer.input(type));
  Value is_missing = is_nan(widen(inputs[0], dtype));
  if (part_count(dtype) == 2) is_missing = is_missing | is_nan(inputs[1]);
  const Values identity = tracer.call(plain.identity, {});
  Values state = tracer.call(plain.lift, inputs);
  for (std::size_t i = 0; i < state.size(); ++i) {
    state[i] = select(is_missing, identity[i], state[i]);
  }
  plain.lift = tracer.finish(state);
  plain.name = "nan" + plain.name;
  return plain;
}

/// NaN is the identity, so that it is also the result when there is nothing else.
Reducer extreme_of_numbers(bool is_max, DType dtype) {
  const auto merge = [=](const Values& a, const Values& b) {
    return Values{select(is_nan(b[0]), a[0], is_max ? larger(a[0], b[0]) : smaller(a[0], b[0]))};
  };
  return trace_reducer(is_max ? "nanmax" : "nanmin",
                       {.identity = {NAN},
                        .lift = [](const Values& parts, Value /*position*/) { return parts; },
                        .merge = merge,
                        .finish = std::identity()},
                       dtype, Type::i64, dtype);
}

}  // namespace

const Reducer& reducer_skipping_nan(Reduction reduction, DType dtype, std::int64_t count) {
  static std::array<std::array<std::array<Interned<Reducer>, 2>, dtype_count>, reduction_count> all;
  const Reducer& plain = reducer(reduction, dtype, count);
  const bool is_narrow = plain.lift.inputs.back() == Type::i32;
  return all[static_cast<std::size_t>(reduction)][static_cast<std::size_t>(dtype)][is_narrow].get(
      [&] {
        return reduction == Reduction::min || reduction == Reduction::max
                   ? extreme_of_numbers(reduction == Reduction::max, dtype)
                   : lifting_nan_to_identity(plain, dtype);
      });
}

Values replace_nonfinite(DType dtype, const Values& args) {
  Values parts(args.begin() + 3, args.end());
  for (Value& part : parts) {
    const Value x = widen(part, dtype);
    part = select(is_nan(x), args[0],
                  select(x == infinity, args[1], select(x == -infinity, args[2], part)));
  }
  return parts;
}

}  // namespace tilery::scalar
