#include "ir/code_writer.h"

#include <algorithm>
#include <numeric>

#include "index/range.h"

namespace tilery::ir {
namespace {

using enum Primitive;

// Places in `lifted_once`, beside the terms of a sum, which count from 0.
constexpr int offset_place = -1;
constexpr int bound_place = -2;
constexpr int extent_place = -3;

/// Distances up to this between the offsets of like expressions are compiled in, as in a stencil.
constexpr std::int64_t max_literal_distance = 4;

/// Whether the last part of the state is a position that grows with each step. It need not: loops
/// are reordered, and a state that is loaded or merged already may hold any position.
bool positions_ascend(const Kernel& kernel, const Reduction& reduction) {
  const Value& last = kernel.values[reduction.state.back()];
  const Var var = reduction.loops.back();
  return reduction.loops.size() == 1 && last.kind == Value::Kind::position &&
         !(last.access.address - Expr::variable(var)).variables()[var];
}

std::size_t part_count(const Reduction& reduction) {
  return reduction.reducer->merge.outputs.size();
}

}  // namespace

Symbol CodeWriter::binary(Primitive primitive, const Symbol& a, const Symbol& b) {
  const bool compares = primitive >= equal && primitive <= less_equal;
  return apply(primitive, compares ? Type::boolean : a.type, std::array{a, b});
}

Symbol CodeWriter::select(const Symbol& condition, const Symbol& a, const Symbol& b) {
  return apply(Primitive::select, a.type, std::array{condition, a, b});
}

Symbol CodeWriter::minimum(const Symbol& a, const Symbol& b) {
  return select(binary(less, a, b), a, b);
}

Symbol CodeWriter::convert(Type type, const Symbol& x) {
  return x.type == type ? x : apply(Primitive::convert, type, std::array{x});
}

std::vector<Symbol> CodeWriter::call(const scalar::Program& program,
                                     std::span<const Symbol> inputs) {
  return scalar::replay(
      program, inputs, [&](Type type, std::uint64_t bits) { return constant(type, bits); },
      [&](Primitive primitive, Type type, auto args) { return apply(primitive, type, args); },
      [&](const scalar::Loop& loop, auto args) { return iterate(loop, args); });
}

std::vector<Symbol> CodeWriter::values(std::span<const ValueId> ids) const {
  std::vector<Symbol> symbols;
  symbols.reserve(ids.size());
  for (const ValueId id : ids) symbols.push_back(values_[id]);
  return symbols;
}

void CodeWriter::set_values(std::span<const ValueId> ids, std::span<const Symbol> symbols) {
  for (std::size_t i = 0; i < ids.size(); ++i) values_[ids[i]] = symbols[i];
}

void CodeWriter::compute(ValueId id) {
  using Kind = Value::Kind;
  const Value& value = kernel_.values[id];
  Symbol& result = values_[id];
  if (value.kind == Kind::constant) {
    result = constant(value.type, value.bits);
  } else if (value.kind == Kind::scalar) {
    result = argument(value.type, arguments_.add_scalar(static_cast<int>(value.bits)));
  } else if (value.kind == Kind::position) {
    result = convert(value.type, index(value.access.address));
  } else if (value.kind == Kind::guard) {
    result = holds({&value.access.address, 1});
  } else if (value.kind == Kind::reduced) {
    result = results_[value.reduction][value.bits];
  } else if (value.kind == Kind::loop) {
    final_states_[value.bits] =
        iterate(kernel_.scalar_loops[value.bits], values(kernel_.operands(value)));
  } else if (value.kind == Kind::iterated) {
    result = final_states_[kernel_.values[value.args[0]].bits][value.bits];
  } else {
    result = apply(value.primitive, value.type, values(kernel_.operands(value)));
  }
}

std::vector<Symbol> CodeWriter::identity(const Pass& pass) {
  std::vector<Symbol> state;
  for (const int number : pass.reductions) {
    const auto parts = call(kernel_.reductions[number].reducer->identity, {});
    state.insert(state.end(), parts.begin(), parts.end());
  }
  return state;
}

std::vector<Symbol> CodeWriter::merge(const Pass& pass, std::span<const Symbol> a,
                                      std::span<const Symbol> b, bool is_in_order) {
  std::vector<Symbol> state;
  for (const int number : pass.reductions) {
    const Reduction& reduction = kernel_.reductions[number];
    std::vector<Symbol> both;
    for (const auto side : {a, b}) {
      std::ranges::copy(side.subspan(state.size(), part_count(reduction)),
                        std::back_inserter(both));
    }
    const scalar::Reducer& reducer = *reduction.reducer;
    const bool is_later =
        is_in_order && !reducer.merge_later.code.empty() && positions_ascend(kernel_, reduction);
    std::ranges::copy(call(is_later ? reducer.merge_later : reducer.merge, both),
                      std::back_inserter(state));
  }
  return state;
}

void CodeWriter::set_results(const Pass& pass, std::span<const Symbol> state) {
  auto part = state.begin();
  for (const int number : pass.reductions) {
    const auto end = part + static_cast<std::ptrdiff_t>(part_count(kernel_.reductions[number]));
    results_[number].assign(part, end);
    part = end;
  }
}

Symbol CodeWriter::literal(std::int64_t number) {
  const auto bits = static_cast<std::uint64_t>(number);
  return constant(index_type_, index_type_ == Type::i32 ? bits & UINT32_MAX : bits);
}

Symbol CodeWriter::lifted(Integer number) {
  return argument(index_type_, arguments_.add_number(number));
}

Symbol CodeWriter::lifted_once(const Expr& owner, int place, Integer number) {
  const auto [entry, is_new] = lifted_.try_emplace({owner, place});
  if (is_new) entry->second = lifted(number);
  return entry->second;
}

Symbol CodeWriter::extent(Var var) {
  return lifted_once(Expr::variable(var), extent_place, kernel_.extents[var]);
}

Symbol CodeWriter::bound(const index::Atom& atom) {
  return lifted_once(division_key(atom), bound_place, atom.bound);
}

Symbol CodeWriter::offset(const Expr& expr) {
  const Expr rest = expr.without_constant();
  auto& known = offsets_[rest];
  auto near = std::ranges::find_if(known, [&](Integer other) {
    return !expr.is_constant() ? absolute(expr.constant() - other) <= max_literal_distance
                               : expr.constant() == other;
  });
  if (near == known.end()) near = known.insert(near, expr.constant());
  Symbol base = lifted_once(rest + *near, offset_place, *near);
  return *near == expr.constant() ? base : binary(add, base, literal(expr.constant() - *near));
}

int CodeWriter::innermost_binding(const VarSet& variables) const {
  int order = 0;
  for (std::size_t var = 0; var < variables_.size(); ++var) {
    if (variables[var]) order = std::max(order, variables_[var].order);
  }
  return order;
}

Symbol CodeWriter::index(const Expr& expr) {
  // Terms of outer loops are added first, so that the compiler can hoist their sum.
  const auto& terms = expr.terms();
  std::vector<int> order(terms.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](int i) { return innermost_binding(terms[i].atom->variables); });
  const Expr owner = expr.without_constant();
  Symbol sum = offset(expr);
  for (const int i : order) {
    const auto coefficient = terms[i].coefficient;
    Symbol term = atom(*terms[i].atom);
    if (absolute(coefficient) != 1)
      term = binary(multiply, term, lifted_once(owner, i, coefficient));
    sum = binary(coefficient == -1 ? subtract : add, sum, term);
  }
  return sum;
}

Symbol CodeWriter::atom(const index::Atom& atom) {
  using Kind = index::Atom::Kind;
  if (atom.kind == Kind::variable) return variable(atom.var);
  const Symbol x = index(atom.operand);
  const Symbol limit = bound(atom);
  if (atom.kind == Kind::clamp) {
    return select(binary(less, x, literal(0)), literal(0), minimum(x, limit));
  }
  // A roll wraps once at most, and needs no division.
  if (index::range(atom.operand, kernel_.extents).max / atom.bound <= 1) {
    const Symbol before_wrap = binary(less, x, limit);
    return atom.kind == Kind::mod ? select(before_wrap, x, binary(subtract, x, limit))
                                  : select(before_wrap, literal(0), literal(1));
  }
  Symbol whole = quotient(x, atom);
  return atom.kind == Kind::mod ? binary(subtract, x, binary(multiply, whole, limit)) : whole;
}

Symbol CodeWriter::holds(std::span<const Expr> conditions) {
  Symbol last = binary(less_equal, literal(0), index(conditions.back()));
  if (conditions.size() == 1) return last;
  return binary(bit_and, holds(conditions.first(conditions.size() - 1)), last);
}

}  // namespace tilery::ir
