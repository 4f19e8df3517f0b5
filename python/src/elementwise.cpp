#include "tilery/elementwise.h"

#include "casters.h"
#include "module.h"

namespace tilery::python {
namespace {

template <class... Operands>
struct Function {
  const char* name;
  Tensor (*call)(const Operands&...);
  const char* doc;
};

constexpr Function<Tensor> unary[] = {
    {"abs", abs, "The magnitude; real for complex numbers."},
    {"acos", acos, "The inverse cosine."},
    {"acosh", acosh, "The inverse hyperbolic cosine."},
    {"asin", asin, "The inverse sine."},
    {"asinh", asinh, "The inverse hyperbolic sine."},
    {"atan", atan, "The inverse tangent."},
    {"atanh", atanh, "The inverse hyperbolic tangent."},
    {"bitwise_invert", bitwise_invert, "`~x`."},
    {"ceil", ceil, "Rounds up."},
    {"conj", conj, "The complex conjugate."},
    {"cos", cos, "The cosine, of radians."},
    {"cosh", cosh, "The hyperbolic cosine."},
    {"erf", erf, "The error function."},
    {"exp", exp, "e to the power of `x`."},
    {"exp2", exp2, "2 to the power of `x`."},
    {"expm1", expm1, "`exp(x) - 1`, accurate near 0."},
    {"floor", floor, "Rounds down."},
    {"imag", imag, "The imaginary part."},
    {"isfinite", isfinite, "True where `x` is neither infinite nor NaN."},
    {"isinf", isinf, "True where `x` is infinite."},
    {"isnan", isnan, "True where `x` is NaN."},
    {"log", log, "The natural logarithm."},
    {"log1p", log1p, "`log(1 + x)`, accurate near 0."},
    {"log2", log2, "The logarithm to base 2."},
    {"log10", log10, "The logarithm to base 10."},
    {"logical_not", logical_not, "True where `x` is 0."},
    {"negative", negative, "`-x`."},
    {"positive", positive, "`+x`."},
    {"real", real, "The real part."},
    {"reciprocal", reciprocal, "`1 / x`."},
    {"round", round, "Rounds to the nearest integer, and ties to the even one."},
    {"rsqrt", rsqrt, "`1 / sqrt(x)`."},
    {"sigmoid", sigmoid, "`1 / (1 + exp(-x))`."},
    {"sign", sign, "`x / abs(x)`, and 0 for 0."},
    {"signbit", signbit, "True where the sign bit is set, as it is for -0."},
    {"sin", sin, "The sine, of radians."},
    {"sinh", sinh, "The hyperbolic sine."},
    {"sqrt", sqrt, "The square root."},
    {"square", square, "`x * x`."},
    {"tan", tan, "The tangent, of radians."},
    {"tanh", tanh, "The hyperbolic tangent."},
    {"trunc", trunc, "Rounds toward 0."},
};

constexpr Function<Operand, Operand> binary[] = {
    {"add", add, "`x1 + x2`. Integers wrap."},
    {"atan2", atan2, "The angle of the point (x2, x1), in [-pi, pi]."},
    {"bitwise_and", bitwise_and, "`x1 & x2`."},
    {"bitwise_left_shift", bitwise_left_shift, "`x1 << x2`."},
    {"bitwise_or", bitwise_or, "`x1 | x2`."},
    {"bitwise_right_shift", bitwise_right_shift, "`x1 >> x2`, keeping the sign."},
    {"bitwise_xor", bitwise_xor, "`x1 ^ x2`."},
    {"copysign", copysign, "The magnitude of `x1` with the sign of `x2`."},
    {"divide", divide, "`x1 / x2`. Integers give float64."},
    {"equal", equal, "`x1 == x2`."},
    {"floor_divide", floor_divide, "`x1 // x2`. An integer divided by 0 gives 0."},
    {"greater", greater, "`x1 > x2`."},
    {"greater_equal", greater_equal, "`x1 >= x2`."},
    {"hypot", hypot, "`sqrt(x1**2 + x2**2)`, with no overflow on the way."},
    {"less", less, "`x1 < x2`."},
    {"less_equal", less_equal, "`x1 <= x2`."},
    {"logaddexp", logaddexp, "`log(exp(x1) + exp(x2))`, with no overflow on the way."},
    {"logical_and", logical_and, "True where neither is 0."},
    {"logical_or", logical_or, "True where either is not 0."},
    {"logical_xor", logical_xor, "True where exactly one is not 0."},
    {"maximum", maximum, "The larger of the two; NaN wins."},
    {"minimum", minimum, "The smaller of the two; NaN wins."},
    {"multiply", multiply, "`x1 * x2`. Integers wrap."},
    {"nextafter", nextafter, "The neighbour of `x1` toward `x2`."},
    {"not_equal", not_equal, "`x1 != x2`."},
    {"pow", pow, "`x1 ** x2`."},
    {"remainder", remainder, "`x1 % x2`, with the sign of `x2`."},
    {"subtract", subtract, "`x1 - x2`. Integers wrap."},
};

Tensor clipped(OperandArgument x, OperandArgument min, OperandArgument max) {
  const auto bound = [&](nb::handle value) {
    return value.is_none() ? std::nullopt : std::optional(to_operand(value, x));
  };
  return clip(to_tensor(x), bound(min), bound(max));
}

nb::typed<nb::object, TensorObject> converted(OperandArgument value, DType dtype, bool copy,
                                              MaybeDevice device) {
  if (const TensorObject* object = as_tensor_object(value); object != nullptr && !copy) {
    const Tensor& x = object->shared.peek();
    if (dtype == x.dtype() && device.value_or(x.device()) == x.device()) return nb::borrow(value);
  }
  const Tensor x = to_tensor(value);
  return to_python(astype(x, dtype).to(device.value_or(x.device())));
}

}  // namespace

void bind_elementwise(nb::module_& module) {
  for (const auto& [name, call, doc] : unary) module.def(name, call, "x"_a, doc);
  for (const auto& [name, call, doc] : binary) {
    module.def(
        name,
        [call = call](OperandArgument a, OperandArgument b) {
          const auto [x1, x2] = to_operands(a, b);
          return call(x1, x2);
        },
        "x1"_a, "x2"_a, doc);
  }
  module.def(
      "fma",
      [](OperandArgument a, OperandArgument b, OperandArgument c) {
        const auto [x1, x2] = to_operands(a, b);
        return fma(x1, x2, to_operand(c, a));
      },
      "x1"_a, "x2"_a, "x3"_a, "`x1 * x2 + x3`, rounded once.");
  module.def(
      "where",
      [](const Tensor& condition, OperandArgument a, OperandArgument b) {
        return where(condition, to_operand(a, b), to_operand(b, a));
      },
      "condition"_a, "x1"_a, "x2"_a, "`x1` where `condition` holds, and `x2` elsewhere.");
  module.def("clip", clipped, "x"_a, "min"_a = nb::none(), "max"_a = nb::none(),
             "`x` held within the bounds, in its own dtype.");
  module.def(
      "astype", converted, "x"_a, "dtype"_a, nb::kw_only(), "copy"_a = true,
      "device"_a = nb::none(),
      "`x` in another dtype. Floats become integers by truncating and saturating; NaN gives 0.");
}

}  // namespace tilery::python
