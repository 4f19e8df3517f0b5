#include "scalar/op_table.h"

#include <functional>
#include <optional>

#include "core/dtype.h"
#include "core/fail.h"
#include "core/interned.h"
#include "scalar/integer.h"
#include "scalar/lowering.h"
#include "scalar/real.h"
#include "scalar/value_ops.h"

namespace tilery::scalar {
namespace {

using complex::Complex;
using enum Promotion;

constexpr Lowering same = [](Value x) { return x; };
constexpr Lowering zero = [](Value x) { return x.like(0); };
constexpr Lowering never = [](Value x) { return x.tracer().constant(Type::boolean, false); };
constexpr Lowering always = [](Value x) { return x.tracer().constant(Type::boolean, true); };
constexpr Lowering plus = operator+;
constexpr Lowering minus = [](Value a, Value b) { return a - b; };
constexpr Lowering times = operator*;
constexpr Lowering negated = [](Value x) { return -x; };
constexpr Lowering squared = [](Value x) { return x * x; };
constexpr Lowering both = operator&;
constexpr Lowering either = operator|;
constexpr Lowering one_of = operator^;

Values choose_parts(DType dtype, const Values& args) {
  const int count = part_count(dtype);
  Values parts{select(args[0], args[1], args[1 + count])};
  if (count == 2) parts.push_back(select(args[0], args[2], args[4]));
  return parts;
}

/// An operation is defined for the kinds of dtype that it has a lowering for. `lower` says which
/// dtype the result has.
struct Entry {
  Op op;
  std::string_view name;
  int arity;
  Promotion promotion;
  std::optional<Lowering> boolean{};
  std::optional<Lowering> integer{};
  std::optional<Lowering> real{};
  std::optional<Lowering> complex{};
};

constexpr Entry floating(Op op, std::string_view name, Value (*real)(Value),
                         std::optional<Lowering> complex = {}) {
  return {op, name, 1, to_narrowest_float, {}, {}, real, complex};
}

constexpr Entry floating(Op op, std::string_view name, Value (*real)(Value, Value)) {
  return {op, name, 2, to_narrowest_float, {}, {}, real};
}

template <class Compare>
constexpr Entry comparison(Op op, std::string_view name, std::optional<Lowering> complex = {}) {
  const Lowering numbers = [](Value a, Value b) { return Compare{}(a, b); };
  const Lowering booleans = [](Value a, Value b) {
    return Compare{}(convert(a, Type::u8), convert(b, Type::u8));
  };
  return {op, name, 2, none, booleans, numbers, numbers, complex};
}

// clang-format off
constexpr std::array<Entry, op_count> table{{
    {Op::add, "add", 2, none, either, plus, plus, complex::add},
    {Op::subtract, "subtract", 2, none, {}, minus, minus, complex::subtract},
    {Op::multiply, "multiply", 2, none, both, times, times, complex::multiply},
    {Op::divide, "divide", 2, to_float64, {}, {}, operator/, complex::divide},
    {Op::floor_divide, "floor_divide", 2, bool_to_int8, {}, integer::floor_divide,
     real::floor_divide},
    {Op::remainder, "remainder", 2, bool_to_int8, {}, integer::remainder, real::remainder},
    {Op::pow, "pow", 2, bool_to_int8, {}, integer::pow, pow, complex::pow},
    {Op::fma, "fma", 3, bool_to_int8, {}, [](Value a, Value b, Value c) { return a * b + c; },
     real::multiply_add},

    {Op::negative, "negative", 1, none, {}, negated, negated, complex::negative},
    {Op::positive, "positive", 1, none, {}, same, same, [](Complex z) { return z; }},
    {Op::abs, "abs", 1, none, same, integer::abs, abs, complex::abs},
    {Op::sign, "sign", 1, none, {}, integer::sign, real::sign, complex::sign},
    {Op::square, "square", 1, bool_to_int8, {}, squared, squared,
     [](Complex z) { return multiply(z, z); }},
    {Op::reciprocal, "reciprocal", 1, to_float64, {}, {}, [](Value x) { return 1 / x; },
     complex::reciprocal},
    {Op::maximum, "maximum", 2, none, either, larger, real::maximum},
    {Op::minimum, "minimum", 2, none, both, smaller, real::minimum},

    comparison<std::equal_to<>>(Op::equal, "equal", complex::equal),
    comparison<std::not_equal_to<>>(Op::not_equal, "not_equal",
                                    [](Complex a, Complex b) { return !equal(a, b); }),
    comparison<std::less<>>(Op::less, "less"),
    comparison<std::less_equal<>>(Op::less_equal, "less_equal"),
    comparison<std::greater<>>(Op::greater, "greater"),
    comparison<std::greater_equal<>>(Op::greater_equal, "greater_equal"),
    {Op::where, "where", 3, none, choose_parts, choose_parts, choose_parts, choose_parts},

    {Op::logical_and, "logical_and", 2, to_bool, both},
    {Op::logical_or, "logical_or", 2, to_bool, either},
    {Op::logical_xor, "logical_xor", 2, to_bool, one_of},
    {Op::logical_not, "logical_not", 1, to_bool, operator!},

    {Op::bitwise_and, "bitwise_and", 2, none, both, both},
    {Op::bitwise_or, "bitwise_or", 2, none, either, either},
    {Op::bitwise_xor, "bitwise_xor", 2, none, one_of, one_of},
    {Op::bitwise_invert, "bitwise_invert", 1, none, operator!, [](Value x) { return x ^ -1; }},
    {Op::bitwise_left_shift, "bitwise_left_shift", 2, bool_to_int8, {}, integer::shift_left},
    {Op::bitwise_right_shift, "bitwise_right_shift", 2, bool_to_int8, {}, integer::shift_right},

    {Op::floor, "floor", 1, none, same, same, floor},
    {Op::ceil, "ceil", 1, none, same, same, ceil},
    {Op::trunc, "trunc", 1, none, same, same, trunc},
    {Op::round, "round", 1, none, same, same, rint,
     [](Complex z) { return Complex{rint(z.re), rint(z.im)}; }},
    {Op::isnan, "isnan", 1, none, never, never, is_nan,
     [](Complex z) { return is_nan(z.re) | is_nan(z.im); }},
    {Op::isinf, "isinf", 1, none, never, never, is_infinite,
     [](Complex z) { return is_infinite(z.re) | is_infinite(z.im); }},
    {Op::isfinite, "isfinite", 1, none, always, always, is_finite,
     [](Complex z) { return is_finite(z.re) & is_finite(z.im); }},
    {Op::signbit, "signbit", 1, to_narrowest_float, {}, {}, real::signbit},
    {Op::copysign, "copysign", 2, to_narrowest_float, {}, {}, real::copy_sign},
    {Op::nextafter, "nextafter", 2, to_narrowest_float, {}, {}, real::nextafter},

    {Op::real, "real", 1, none, same, same, same, [](Complex z) { return z.re; }},
    {Op::imag, "imag", 1, none, zero, zero, zero, [](Complex z) { return z.im; }},
    {Op::conj, "conj", 1, bool_to_int8, {}, same, same,
     [](Complex z) { return Complex{z.re, -z.im}; }},

    floating(Op::sqrt, "sqrt", sqrt, complex::sqrt),
    floating(Op::rsqrt, "rsqrt", [](Value x) { return 1 / sqrt(x); },
             [](Complex z) { return reciprocal(sqrt(z)); }),
    floating(Op::hypot, "hypot", hypot),
    floating(Op::exp, "exp", exp, complex::exp),
    floating(Op::exp2, "exp2", exp2, complex::exp2),
    floating(Op::expm1, "expm1", expm1, complex::expm1),
    floating(Op::log, "log", log, complex::log),
    floating(Op::log2, "log2", log2, complex::log2),
    floating(Op::log10, "log10", log10, complex::log10),
    floating(Op::log1p, "log1p", log1p, complex::log1p),
    floating(Op::logaddexp, "logaddexp", real::logaddexp),
    floating(Op::sigmoid, "sigmoid", real::sigmoid, complex::sigmoid),
    floating(Op::erf, "erf", erf),

    floating(Op::sin, "sin", sin, complex::sin),
    floating(Op::cos, "cos", cos, complex::cos),
    floating(Op::tan, "tan", tan, complex::tan),
    floating(Op::asin, "asin", asin, complex::asin),
    floating(Op::acos, "acos", acos, complex::acos),
    floating(Op::atan, "atan", atan, complex::atan),
    floating(Op::atan2, "atan2", atan2),
    floating(Op::sinh, "sinh", sinh, complex::sinh),
    floating(Op::cosh, "cosh", cosh, complex::cosh),
    floating(Op::tanh, "tanh", tanh, complex::tanh),
    floating(Op::asinh, "asinh", asinh, complex::asinh),
    floating(Op::acosh, "acosh", acosh, complex::acosh),
    floating(Op::atanh, "atanh", atanh, complex::atanh),
}};
// clang-format on

constexpr bool is_in_order() {
  for (int i = 0; i < op_count; ++i) {
    if (table[i].op != static_cast<Op>(i)) return false;
  }
  return true;
}
static_assert(is_in_order(), "the table is indexed by Op");

const Entry& entry(Op op) { return table[static_cast<std::size_t>(op)]; }

const std::optional<Lowering>& lowering(Op op, DType dtype) {
  switch (kind_of(dtype)) {
    case Kind::boolean: return entry(op).boolean;
    case Kind::real: return entry(op).real;
    case Kind::complex: return entry(op).complex;
    default: return entry(op).integer;
  }
}

Function trace(Op op, DType dtype) {
  const auto& found = lowering(op, dtype);
  if (!found) fail<TypeError>("{}: not defined for {}", name(op), name(dtype));
  std::vector<DType> dtypes(arity(op), dtype);
  if (op == Op::where) dtypes[0] = bool_;
  return lower(name(op), *found, dtypes);
}

}  // namespace

std::string_view name(Op op) { return entry(op).name; }
int arity(Op op) { return entry(op).arity; }
Promotion promotion(Op op) { return entry(op).promotion; }
bool is_defined(Op op, DType dtype) { return lowering(op, dtype).has_value(); }

const Function& function(Op op, DType dtype) {
  static std::array<std::array<Interned<Function>, dtype_count>, op_count> functions;
  return functions[static_cast<std::size_t>(op)][static_cast<std::size_t>(dtype)].get(
      [&] { return trace(op, dtype); });
}

}  // namespace tilery::scalar
