#include "scalar/complex.h"
#include "scalar/powers_of_two.h"
#include "scalar/reducers.h"

namespace tilery::scalar {
namespace {

/// Moves a power of two from the parts of `state` to its exponent, which comes last, so that the
/// product of two such numbers is a normal one. Zeros, infinities and NaN stay what they are.
Values moderated(Values state) {
  const Value exponent = state.back();
  state.pop_back();
  const Value size = larger(binade(state.front()), binade(state.back()));
  const Value moderate = within_range(size, exponent_range(size) / 4);
  const Value lack = bits_of(moderate) - bits_of(size);
  for (Value& part : state) part = part * bitcast(bits_of(size.like(1)) + lack, size.type());
  state.push_back(exponent - convert(lack >> fraction_bits(size), exponent.type()));
  return state;
}

Values multiply_reals(const Values& a, const Values& b) {
  return moderated({a[0] * b[0], a[1] + b[1]});
}

/// It moderates its factors and not their product, so that a lone element keeps a tiny part.
Values multiply_pairs(const Values& a, const Values& b) {
  const Values first = moderated(a);
  const Values second = moderated(b);
  const auto [re, im] = complex::multiply({first[0], first[1]}, {second[0], second[1]});
  Values product{re, im, first[2] + second[2]};
  // Multiplying by 1 + 0i would turn an infinity's other part into NaN.
  const auto is_one = [](const Values& z) { return (z[0] == 1) & (z[1] == 0) & (z[2] == 0); };
  for (std::size_t i = 0; i < product.size(); ++i)
    product[i] = select(is_one(a), b[i], select(is_one(b), a[i], product[i]));
  return product;
}

}  // namespace

ReducerRules float_product_rules(DType dtype, Type exponent) {
  const bool is_real = part_count(dtype) == 1;
  const auto lift = [=](Values parts, Value position) {
    parts.push_back(position.tracer().constant(exponent, 0));
    return is_real ? moderated(parts) : parts;
  };
  const auto finish = [](Values state) {
    const Value power = state.back();
    state.pop_back();
    for (Value& part : state) part = times_power_of_two(part, power);
    return state;
  };
  return {.identity = is_real ? Values{1, 0} : Values{1, 0, 0},
          .lift = lift,
          .merge = is_real ? multiply_reals : multiply_pairs,
          .finish = finish};
}

}  // namespace tilery::scalar
