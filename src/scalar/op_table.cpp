#include "scalar/op_table.h"

#include <functional>
#include <optional>

#include "core/dtype.h"
#include "core/fail.h"
#include "core/interned.h"
#include "scalar/casts.h"
#include "scalar/integer.h"
#include "scalar/lowering.h"
#include "scalar/packed.h"
#include "scalar/powers_of_two.h"
#include "scalar/random.h"
#include "scalar/real.h"
#include "scalar/reducers.h"
#include "scalar/special/functions.h"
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
struct Rule {
  Promotion promotion = none;
  std::optional<Lowering> boolean{};
  std::optional<Lowering> integer{};
  std::optional<Lowering> real{};
  std::optional<Lowering> complex{};
  /// It computes in float64 whatever the dtype, and rounds once.
  bool is_wide = false;
  /// Which of those dtypes it takes, if not all.
  bool (*takes)(DType) = nullptr;
};

constexpr Rule floating(Value (*real)(Value), std::optional<Lowering> complex = {}) {
  return {to_narrowest_float, {}, {}, real, complex};
}

constexpr Rule floating(Value (*real)(Value, Value)) { return {to_narrowest_float, {}, {}, real}; }

constexpr Rule in_float64(Lowering real) { return {to_narrowest_float, {}, {}, real, {}, true}; }

/// For reals and complex numbers alike.
constexpr Rule on_parts(Values (*code)(DType, const Values&), bool (*takes)(DType) = nullptr) {
  return {.real = code, .complex = code, .takes = takes};
}

bool not_halves(DType dtype) { return !is_half(dtype); }
bool to_32_bits(DType dtype) { return itemsize(dtype) <= 4; }
bool only_uint64(DType dtype) { return dtype == uint64; }

template <class Compare>
constexpr Rule comparison(std::optional<Lowering> complex = {}) {
  const Lowering numbers = [](Value a, Value b) { return Compare{}(a, b); };
  const Lowering booleans = [](Value a, Value b) {
    return Compare{}(convert(a, Type::u8), convert(b, Type::u8));
  };
  return {none, booleans, numbers, numbers, complex};
}

template <int Order, Value (*Bessel)(int, Value)>
Value of_order(Value x) {
  return Bessel(Order, x);
}

struct Entry {
  std::string_view name;
  std::string_view operands;
  Rule rule;
};

#define TILERY_OWN_ENTRY(name, operands, ...) {#name, operands, __VA_ARGS__},
#define TILERY_PUBLIC_ENTRY(name, arity, ...) {#name, {"xxx", arity}, __VA_ARGS__},
constexpr Entry table[] = {TILERY_OPERATIONS(TILERY_PUBLIC_ENTRY, TILERY_OWN_ENTRY)};

const Entry& entry(Op op) { return table[static_cast<std::size_t>(op)]; }

const std::optional<Lowering>& lowering(Op op, DType dtype) {
  switch (kind_of(dtype)) {
    case Kind::boolean: return entry(op).rule.boolean;
    case Kind::real: return entry(op).rule.real;
    case Kind::complex: return entry(op).rule.complex;
    default: return entry(op).rule.integer;
  }
}

DType operand_dtype(char letter, DType dtype) {
  const DType dtypes[] = {dtype, real_dtype(dtype), bool_, int32, int64, uint64};
  return dtypes[std::string_view("xpbilu").find(letter)];
}

Function rounded_once(const Function& wide, DType dtype) {
  Tracer tracer;
  Values args;
  while (args.size() < wide.program.inputs.size()) {
    args.push_back(convert(widen(tracer.input(dtype)[0], dtype), Type::f64));
  }
  const Value result = tracer.call(wide.program, args)[0];
  const Program program =
      tracer.finish({is_half(dtype) ? narrow(result, dtype) : convert(result, part_type(dtype))});
  return {wide.name, dtype, program, cost(program)};
}

Function trace(Op op, DType dtype) {
  if (!is_defined(op, dtype)) fail<TypeError>("{}: not defined for {}", name(op), name(dtype));
  const bool is_wide = entry(op).rule.is_wide;
  const DType inner = is_wide ? float64 : dtype;
  std::vector<DType> operands;
  for (const char letter : entry(op).operands) operands.push_back(operand_dtype(letter, inner));
  const Function traced = lower(name(op), *lowering(op, dtype), inner, operands);
  return is_wide ? rounded_once(traced, dtype) : traced;
}

}  // namespace

std::string_view name(Op op) { return entry(op).name; }
Promotion promotion(Op op) { return entry(op).rule.promotion; }

bool is_defined(Op op, DType dtype) {
  const auto takes = entry(op).rule.takes;
  return lowering(op, dtype) && (takes == nullptr || takes(dtype));
}

const Function& function(Op op, DType dtype) {
  static std::array<std::array<Interned<Function>, dtype_count>, op_count> functions;
  return functions[static_cast<std::size_t>(op)][static_cast<std::size_t>(dtype)].get(
      [&] { return trace(op, dtype); });
}

}  // namespace tilery::scalar
