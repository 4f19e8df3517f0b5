#include "scalar/primitive.h"

#include <array>

#include "core/dtype.h"
#include "scalar/packed.h"

namespace tilery::scalar {
namespace {

struct TypeTraits {
  std::string_view name;
  int size;
};

constexpr auto type_traits = std::to_array<TypeTraits>({
    {"bool", 1},
    {"i8", 1},
    {"i16", 2},
    {"i32", 4},
    {"i64", 8},
    {"u8", 1},
    {"u16", 2},
    {"u32", 4},
    {"u64", 8},
    {"f32", 4},
    {"f64", 8},
});
static_assert(type_traits.size() == static_cast<std::size_t>(Type::f64) + 1);

struct PrimitiveTraits {
  std::string_view name;
  int arity;
  int cost;
};

constexpr auto primitive_traits = std::to_array<PrimitiveTraits>({
    {"add", 2, 1},           {"subtract", 2, 1},   {"multiply", 2, 1},
    {"divide", 2, 6},        {"remainder", 2, 6},  {"bit_and", 2, 1},
    {"bit_or", 2, 1},        {"bit_xor", 2, 1},    {"shift_left", 2, 1},
    {"shift_right", 2, 1},   {"equal", 2, 1},      {"not_equal", 2, 1},
    {"less", 2, 1},          {"less_equal", 2, 1}, {"select", 3, 1},
    {"convert", 1, 1},       {"bitcast", 1, 0},    {"half_to_float", 1, 1},
    {"float_to_half", 1, 1}, {"address_of", 1, 1}, {"value_at", 1, 1},
    {"negate", 1, 1},        {"abs", 1, 1},        {"copysign", 2, 1},
    {"sqrt", 1, 8},          {"fma", 3, 1},        {"floor", 1, 1},
    {"ceil", 1, 1},          {"trunc", 1, 1},      {"rint", 1, 1},
    {"quick_fma", 3, 1},     {"quick_max", 2, 1},  {"quick_min", 2, 1},
    {"quick_divide", 2, 6},  {"quick_sqrt", 1, 8}, {"quick_inverse_sqrt", 1, 12},
    {"exp", 1, 20},          {"exp2", 1, 25},      {"expm1", 1, 60},
    {"log", 1, 25},          {"log2", 1, 50},      {"log10", 1, 50},
    {"log1p", 1, 50},        {"pow", 2, 120},      {"sin", 1, 50},
    {"cos", 1, 50},          {"tan", 1, 70},       {"asin", 1, 50},
    {"acos", 1, 50},         {"atan", 1, 70},      {"atan2", 2, 80},
    {"sinh", 1, 80},         {"cosh", 1, 80},      {"tanh", 1, 30},
    {"asinh", 1, 100},       {"acosh", 1, 100},    {"atanh", 1, 80},
    {"erf", 1, 80},          {"hypot", 2, 25},     {"fmod", 2, 80},
});
static_assert(primitive_traits.size() == static_cast<std::size_t>(Primitive::fmod) + 1);

PrimitiveTraits traits(Primitive primitive) {
  if (!is_packed(primitive)) return primitive_traits[static_cast<std::size_t>(primitive)];
  const packed::Operation& operation = packed::operation_of(primitive);
  return {operation.name, operation.arity, 1};
}

}  // namespace

int size_of(Type type) { return type_traits[static_cast<std::size_t>(type)].size; }
std::string_view name(Type type) { return type_traits[static_cast<std::size_t>(type)].name; }

Type part_type(DType dtype) {
  using enum Type;
  static constexpr std::array<Type, dtype_count> types{boolean, i8,  i16, i32, i64, u8,  u16, u32,
                                                       u64,     u16, u16, f32, f64, f32, f64};
  return types[static_cast<std::size_t>(dtype)];
}

int part_count(DType dtype) { return kind_of(dtype) == Kind::complex ? 2 : 1; }

std::string_view name(Primitive primitive) { return traits(primitive).name; }
int arity(Primitive primitive) { return traits(primitive).arity; }

int cost(Primitive primitive, Type type) {
  const int base = traits(primitive).cost;
  // No vector unit divides integers, and doubles need longer iterations and polynomials.
  if (base > 1 && !is_float(type)) return 6 * base;
  return base > 1 && type == Type::f64 ? base * 3 / 2 : base;
}

}  // namespace tilery::scalar
