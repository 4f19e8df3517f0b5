#include "scalar/special/elementary.h"

#include <numbers>

namespace tilery::scalar::special {

Value polynomial(Value x, std::span<const double> terms) {
  // Past the first terms, which decide the rounding, two chains in x^2 halve the latency.
  const auto chain = [&](std::size_t first) {
    std::size_t k = terms.size() - 1 - (terms.size() - 1 - first) % 2;
    Value sum = terms[k];
    for (; k > first; k -= 2) sum = fma(sum, x * x, terms[k - 2]);
    return sum;
  };
  return fma(fma(chain(2), x, chain(1)), x, terms[0]);
}

Value evaluate(const fits::Fit& fit, Value x) {
  return polynomial(fit.centre == 0 ? x : x - fit.centre, fit.terms);
}

SplitLogarithm split_logarithm(Value x) {
  const bool is_f32 = x.type() == Type::f32;
  const int fraction_bits = is_f32 ? 23 : 52;
  const double power = std::ldexp(1, fraction_bits);
  const Value is_subnormal = x < by_width(x, 0x1p-126, 0x1p-1022);
  const Value bits = bitcast(select(is_subnormal, x * power, x), is_f32 ? Type::u32 : Type::u64);
  const auto bits_for = [&](double number) { return bitcast(x.like(number), bits.type()); };
  // The biased exponent of x sqrt(2). In the fraction of `power` it reads as a float.
  const Value biased = (bits + (bits_for(1) - bits_for(std::numbers::sqrt2 / 2))) >> fraction_bits;
  const double bias = power + by_width(x, 127, 1023);
  const Value exponent = bitcast(biased | bits_for(power), x.type()) -
                         select(is_subnormal, bias + fraction_bits, x.like(bias));
  // log(1 + f) = 2 atanh(s), and 2s = f - s f.
  const Value f = bitcast(bits + bits_for(1) - (biased << fraction_bits), x.type()) - 1;
  const Value s = f / (2 + f);
  const Value tail = evaluate(is_f32 ? fits::atanh_narrow_f32 : fits::atanh_narrow, s * s);
  return {exponent, fma(s, fma(s * s, tail, -f), f)};
}

Value logarithm(Value x) {
  const auto [exponent, rest] = split_logarithm(x);
  const Value at_edge = select(x == 0, -infinity, select(x < 0, NAN, x));
  return select((x > 0) & (x < infinity), fma(exponent, std::numbers::ln2, rest), at_edge);
}

Value logarithm_1p(Value x) {
  const Value sum = 1 + x;
  return logarithm(sum) + select(sum < infinity, (x - (sum - 1)) / sum, 0);
}

Value sin_pi(Value x) {
  const Value angle = x * std::numbers::pi;
  return fma(angle * (x * x), evaluate(fits::sine, x * x), angle);
}

}  // namespace tilery::scalar::special
