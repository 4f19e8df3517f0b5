#include "operators.h"

#include <fmt/core.h>

#include <algorithm>

#include "convert.h"
#include "tilery/contraction.h"
#include "tilery/elementwise.h"
#include "tilery/error.h"

namespace tilery::cli {
namespace {

struct BinaryOperator {
  std::string_view symbol;
  Precedence precedence;
  Tensor (*on_tensors)(const Operand&, const Operand&);
};

Tensor multiply_matrices(const Operand& a, const Operand& b) {
  if (!a.tensor() || !b.tensor()) throw ShapeError("matmul: a number has no axis to sum over");
  return matmul(*a.tensor(), *b.tensor());
}

constexpr BinaryOperator binary_operators[] = {
    {"==", Precedence::comparison, equal},
    {"!=", Precedence::comparison, not_equal},
    {"<", Precedence::comparison, less},
    {"<=", Precedence::comparison, less_equal},
    {">", Precedence::comparison, greater},
    {">=", Precedence::comparison, greater_equal},
    {"|", Precedence::bitwise_or, bitwise_or},
    {"^", Precedence::bitwise_xor, bitwise_xor},
    {"&", Precedence::bitwise_and, bitwise_and},
    {"<<", Precedence::shift, bitwise_left_shift},
    {">>", Precedence::shift, bitwise_right_shift},
    {"+", Precedence::sum, add},
    {"-", Precedence::sum, subtract},
    {"*", Precedence::product, multiply},
    {"@", Precedence::product, multiply_matrices},
    {"/", Precedence::product, divide},
    {"//", Precedence::product, floor_divide},
    {"%", Precedence::product, remainder},
    {"**", Precedence::power, pow},
};

const BinaryOperator* find_operator(std::string_view symbol) {
  const auto* found = std::ranges::find(binary_operators, symbol, &BinaryOperator::symbol);
  return found == std::end(binary_operators) ? nullptr : found;
}

Sequence join(const Sequence& a, const Sequence& b) {
  auto items = a.items();
  items.insert(items.end(), b.items().begin(), b.items().end());
  return {a.kind(), std::move(items)};
}

/// By doubling, so that an absurd count meets the limit of sequences at once.
Sequence repeated(const Sequence& sequence, std::int64_t count) {
  if (count <= 0) return {sequence.kind(), {}};
  const auto half = repeated(sequence, count / 2);
  return count % 2 == 0 ? join(half, half) : join(join(half, half), sequence);
}

}  // namespace

Precedence precedence_of(std::string_view symbol) {
  const auto* found = find_operator(symbol);
  return found ? found->precedence : Precedence::none;
}

Value apply_operator(std::string_view symbol, const Value& a, const Value& b, Device device) {
  if (symbol == "@" || std::holds_alternative<Tensor>(a) || std::holds_alternative<Tensor>(b)) {
    return find_operator(symbol)->on_tensors(to_operand(a, device), to_operand(b, device));
  }
  const auto* number_a = std::get_if<Scalar>(&a);
  const auto* number_b = std::get_if<Scalar>(&b);
  if (number_a && number_b) return calculate(symbol, *number_a, *number_b);

  const auto* sequence_a = std::get_if<Sequence>(&a);
  const auto* sequence_b = std::get_if<Sequence>(&b);
  if (symbol == "+" && sequence_a && sequence_b) return join(*sequence_a, *sequence_b);
  if (symbol == "*" && sequence_a && number_b) return repeated(*sequence_a, to_integer(b));
  if (symbol == "*" && number_a && sequence_b) return repeated(*sequence_b, to_integer(a));
  throw TypeError(
      fmt::format("'{}' is not defined for {} and {}", symbol, type_name(a), type_name(b)));
}

Value apply_operator(std::string_view symbol, const Value& a) {
  if (const auto* number = std::get_if<Scalar>(&a)) return calculate(symbol, *number);
  const auto* tensor = std::get_if<Tensor>(&a);
  if (!tensor) throw TypeError(fmt::format("'{}' is not defined for {}", symbol, type_name(a)));
  if (symbol == "~") return bitwise_invert(*tensor);
  return symbol == "-" ? negative(*tensor) : positive(*tensor);
}

}  // namespace tilery::cli
