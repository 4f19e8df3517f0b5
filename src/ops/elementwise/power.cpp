// The general power costs as much as fifty multiplications, so small plain exponents avoid it.
#include <cmath>
#include <optional>

#include "core/dtype.h"
#include "core/fail.h"
#include "ops/elementwise/elementwise_apply.h"
#include "ops/transforms/annotations.h"
#include "tilery/elementwise.h"
#include "tilery/operators.h"

namespace tilery {
namespace {

using scalar::Op;

constexpr double max_spelled_exponent = 8;

/// NaN for a number that is not real, or is too large to be of interest here.
double real_value(const Scalar& number) {
  if (const auto* whole = std::get_if<std::int64_t>(&number.value())) {
    return static_cast<double>(*whole);
  }
  const auto* real = std::get_if<double>(&number.value());
  return real != nullptr ? *real : NAN;
}

/// For a count of at least 1.
Tensor by_squaring(const Tensor& x, int count) {
  if (count == 1) return x;
  const Tensor even = square(by_squaring(x, count / 2));
  return count % 2 == 0 ? even : even * x;
}

/// Unlike their square roots, -0 to the power 1/2 is +0, and -inf to it is +inf.
Tensor half_power(const Tensor& x) { return sqrt(abs(where(isinf(x) | (x >= 0), x, NAN))); }

/// Nothing if the general power is needed to stay within its error.
std::optional<Tensor> real_power(const Tensor& x, double exponent) {
  if (exponent == 1) return x;
  if (exponent == -1) return reciprocal(x);
  if (exponent == 0.5) return half_power(x);
  // Two roundings stay within 1 ULP of the correctly rounded result.
  if (!is_half(x.dtype())) {
    if (exponent == 3) return square(x) * x;
    if (exponent == 1.5) return half_power(x) * abs(x);
    if (exponent == -0.5) return reciprocal(half_power(x));
  }
  const double halves = std::abs(2 * exponent);
  if (x.dtype() == float64 || halves == 0 || halves > 2 * max_spelled_exponent ||
      halves != std::floor(halves)) {
    return std::nullopt;
  }
  // A few roundings in float64 vanish in the last one, and it overflows only where the result does.
  const Tensor wide = astype(x, float64);
  const auto count = static_cast<int>(halves);
  const Tensor power =
      count % 2 == 0 ? by_squaring(wide, count / 2) : by_squaring(half_power(wide), count);
  return astype(exponent > 0 ? power : reciprocal(power), x.dtype());
}

/// Its steps may have no derivative at 0, where the power has one.
Tensor differentiable_power(const Tensor& x, double exponent) {
  const auto compute = [=](const ops::Tensors& base) {
    const ops::Differentiating none(0);
    return ops::Tensors{pow(base[0], exponent)};
  };
  const auto rule = [=](const ops::Forward& call) {
    return ops::Tangents{
        ops::chain(pow(call.operands[0], exponent - 1) * exponent, call.tangent(0))};
  };
  return ops::with_rule(exponent == 0.5 ? "sqrt" : "pow", {x}, compute, rule,
                        {.is_elementwise = true})[0];
}

}  // namespace

Tensor pow(const Operand& a, const Operand& b) {
  if (a.tensor() == nullptr || b.scalar() == nullptr) return ops::apply("pow", Op::pow, {&a, &b});
  const DType dtype = ops::computing_dtype(Op::pow, {&a, &b});
  const Tensor base = astype(*a.tensor(), dtype);
  const double exponent = real_value(*b.scalar());
  if (exponent == 2) return square(base);
  if (is_integer(dtype) && exponent < 0) {
    fail<ValueError>("pow: {} cannot be raised to the negative power {}; cast it to a float first",
                     name(dtype), std::get<std::int64_t>(b.scalar()->value()));
  }
  if (is_integer(dtype) && exponent >= 1 && exponent <= max_spelled_exponent) {
    return by_squaring(base, static_cast<int>(exponent));
  }
  if (kind_of(dtype) == Kind::real) {
    if (ops::is_differentiated(base) && std::isfinite(exponent) && exponent != 0) {
      return differentiable_power(base, exponent);
    }
    if (auto power = real_power(base, exponent)) return *std::move(power);
  }
  return ops::apply("pow", Op::pow, {&a, &b});
}

}  // namespace tilery
