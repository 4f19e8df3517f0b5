#include "scalar/packed.h"

#include "core/dtype.h"
#include "core/interned.h"
#include "scalar/lowering.h"
#include "scalar/value_ops.h"
#include "tilery/kernel/packed_rules.h"
#include "tilery/kernel/packed_table.h"

namespace tilery::scalar {

// What the rules need of a traced value. They find these through their arguments' namespace.
static bool has_sign(Value lane) { return is_signed(lane.type()); }
static Value wrapped_like(Value lane, Value x) { return convert(x, lane.type()); }
static Value highest_like(Value lane) { return lane.like(highest(lane.type())); }
static Value add(Value a, Value b) { return a + b; }
static Value subtract(Value a, Value b) { return a - b; }
static Value widened(Value x) {
  const int size = size_of(x.type());
  return convert(x, size == 1 ? Type::i16 : size == 2 ? Type::i32 : Type::i64);
}

namespace packed {
namespace {

namespace rules = kernel::detail::lane_rules;

struct Form {
  int arity;
  int predicates = 0;
  bool sums = false;
};

constexpr Form unary{1};
constexpr Form binary{2};
constexpr Form ternary{3};
constexpr Form dot{3};
constexpr Form sum{.arity = 2, .sums = true};
constexpr Form choice{.arity = 2, .predicates = 1};
constexpr Form pair_choice{.arity = 2, .predicates = 2};

#define TILERY_ROW(name, form, rule, lane) \
  {#name, Type::lane, form.arity, form.predicates, form.sums},
constexpr Operation all_operations[] = {TILERY_PACKED_OPERATIONS(TILERY_ROW)};
constexpr auto count = std::size(all_operations);
static_assert(static_cast<std::size_t>(Primitive::first_packed) + count <= 256);

using Unary = Value (*)(Value);
using Binary = Value (*)(Value, Value);
using Ternary = Value (*)(Value, Value, Value);

template <int Arity>
using RuleOf = std::tuple_element_t<Arity - 1, std::tuple<Unary, Binary, Ternary>>;

// Names both the rules that are templates over a traced value and those that it has itself.
#define TILERY_LOWERING(name, form, rule, lane)            \
  static_cast<RuleOf<form.arity>>([](auto... x) -> Value { \
    using rules::rule;                                     \
    return rule(x...);                                     \
  }),
constexpr Lowering lowerings[] = {TILERY_PACKED_OPERATIONS(TILERY_LOWERING)};

std::size_t index_of(const Operation& operation) { return &operation - all_operations; }

DType dtype_of_lane(Type lane) {
  int dtype = 0;
  while (part_type(static_cast<DType>(dtype)) != lane) ++dtype;
  return static_cast<DType>(dtype);
}

Primitive primitive_of(const Operation& operation) {
  return static_cast<Primitive>(static_cast<std::size_t>(Primitive::first_packed) +
                                index_of(operation));
}

Function trace(const Operation& operation, int output) {
  Tracer tracer;
  const Primitive primitive = primitive_of(operation);
  Values x;
  for (int i = 0; i < operation.arity; ++i) x.push_back(tracer.input(Type::u32));
  Value result = x.size() == 1   ? Tracer::apply(primitive, {x[0]})
                 : x.size() == 2 ? Tracer::apply(primitive, {x[0], x[1]})
                                 : Tracer::apply(primitive, {x[0], x[1], x[2]});
  if (output > 0) {
    const int bits = 8 * size_of(operation.lane);
    result = rules::field(result ^ x[0], operation.predicates - output, bits) == 0;
  }
  const Program program = tracer.finish({result});
  return {std::string(operation.name), output > 0 ? bool_ : uint32, program, cost(program)};
}

}  // namespace

std::span<const Operation> operations() { return all_operations; }

const Operation& operation_of(Primitive primitive) {
  return all_operations[static_cast<int>(primitive) - static_cast<int>(Primitive::first_packed)];
}

const Program& lane_program(const Operation& operation) {
  static std::array<Interned<Program>, count> programs;
  return programs[index_of(operation)].get([&] {
    const DType dtype = dtype_of_lane(operation.lane);
    const std::vector operands(operation.arity, dtype);
    return lower(operation.name, lowerings[index_of(operation)], dtype, operands).program;
  });
}

const Program& sum_program(Type lane) {
  static std::array<Interned<Program>, 2> programs;
  return programs[size_of(lane) - 1].get([&] {
    Tracer tracer;
    return tracer.finish({rules::sum_of_fields(tracer.input(Type::u32), 8 * size_of(lane))});
  });
}

const Function& function(const Operation& operation, int output) {
  static std::array<std::array<Interned<Function>, 1 + pair_choice.predicates>, count> functions;
  return functions[index_of(operation)][output].get([&] { return trace(operation, output); });
}

Value saturating_add(Value a, Value b) { return rules::saturating_add(a, b); }
Value saturating_subtract(Value a, Value b) { return rules::saturating_subtract(a, b); }
Value rounded_average(Value a, Value b) { return rules::rounded_average(a, b); }
Value absolute_difference(Value a, Value b) { return rules::absolute_difference(a, b); }

}  // namespace packed
}  // namespace tilery::scalar
