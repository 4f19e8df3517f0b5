#include "functions.h"
#include "tilery/elementwise.h"

namespace tilery::cli {
namespace {

struct Unary {
  std::string_view name;
  Tensor (*function)(const Tensor&);
};

struct Binary {
  std::string_view name;
  Tensor (*function)(const Operand&, const Operand&);
};

constexpr Unary unary_functions[] = {
    {"abs", abs},           {"acos", acos},
    {"acosh", acosh},       {"asin", asin},
    {"asinh", asinh},       {"atan", atan},
    {"atanh", atanh},       {"bitwise_invert", bitwise_invert},
    {"ceil", ceil},         {"conj", conj},
    {"cos", cos},           {"cosh", cosh},
    {"erf", erf},           {"exp", exp},
    {"exp2", exp2},         {"expm1", expm1},
    {"floor", floor},       {"imag", imag},
    {"isfinite", isfinite}, {"isinf", isinf},
    {"isnan", isnan},       {"log", log},
    {"log1p", log1p},       {"log2", log2},
    {"log10", log10},       {"logical_not", logical_not},
    {"negative", negative}, {"positive", positive},
    {"real", real},         {"reciprocal", reciprocal},
    {"round", round},       {"rsqrt", rsqrt},
    {"sigmoid", sigmoid},   {"sign", sign},
    {"signbit", signbit},   {"sin", sin},
    {"sinh", sinh},         {"sqrt", sqrt},
    {"square", square},     {"tan", tan},
    {"tanh", tanh},         {"trunc", trunc},
};

constexpr Binary binary_functions[] = {
    {"add", add},
    {"atan2", atan2},
    {"bitwise_and", bitwise_and},
    {"bitwise_left_shift", bitwise_left_shift},
    {"bitwise_or", bitwise_or},
    {"bitwise_right_shift", bitwise_right_shift},
    {"bitwise_xor", bitwise_xor},
    {"copysign", copysign},
    {"divide", divide},
    {"equal", equal},
    {"floor_divide", floor_divide},
    {"greater", greater},
    {"greater_equal", greater_equal},
    {"hypot", hypot},
    {"less", less},
    {"less_equal", less_equal},
    {"logaddexp", logaddexp},
    {"logical_and", logical_and},
    {"logical_or", logical_or},
    {"logical_xor", logical_xor},
    {"maximum", maximum},
    {"minimum", minimum},
    {"multiply", multiply},
    {"nextafter", nextafter},
    {"not_equal", not_equal},
    {"pow", pow},
    {"remainder", remainder},
    {"subtract", subtract},
};

Value call_fma(const Arguments& a) {
  const auto x = a.operands({"x1", "x2", "x3"});
  return fma(x[0], x[1], x[2]);
}

Value call_where(const Arguments& a) {
  return where(a.tensor("condition"), a.operand("x1"), a.operand("x2"));
}

Value call_clip(const Arguments& a) {
  const auto bound = [&](std::string_view name) {
    return a.has(name) ? std::optional(a.operand(name)) : std::nullopt;
  };
  return clip(a.tensor("x"), bound("min"), bound("max"));
}

}  // namespace

FunctionTable elementwise_functions() {
  FunctionTable table{
      {"fma", {"x1 x2 x3", call_fma}},
      {"where", {"condition x1 x2", call_where}},
      {"clip", {"x min? max?", call_clip}},
  };
  for (const auto& unary : unary_functions) {
    const auto call = [&unary](const Arguments& a) { return unary.function(a.tensor("x")); };
    table[unary.name] = {"x", call};
  }
  for (const auto& binary : binary_functions) {
    const auto call = [&binary](const Arguments& a) {
      const auto x = a.operands({"x1", "x2"});
      return binary.function(x[0], x[1]);
    };
    table[binary.name] = {"x1 x2", call};
  }
  return table;
}

}  // namespace tilery::cli
