#include "ops/transforms/rules.h"

#include <bit>
#include <cmath>

#include "core/fail.h"
#include "ops/build.h"
#include "ops/control/stacks.h"
#include "ops/elementwise/elementwise_apply.h"
#include "tilery/creation.h"
#include "tilery/operators.h"
#include "tilery/reductions.h"
#include "tilery/views.h"

namespace tilery::ops {

namespace {

/// NaN unless it is a constant of float32 or float64.
double constant_in(const Tensor& x) {
  const graph::DefinitionPtr definition = graph::Handle::node(x)->definition();
  const auto* constant = definition->as<graph::Constant>();
  if (constant == nullptr) return NAN;
  const std::uint64_t bits = constant->bits[0];
  if (x.dtype() == float32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  return x.dtype() == float64 ? std::bit_cast<double>(bits) : NAN;
}

bool is_one(const Tensor& x) { return constant_in(x) == 1; }

}  // namespace

bool is_ordinary_constant(const Tensor& x) { return std::isnormal(constant_in(x)); }

Tensor Forward::tangent(std::size_t operand) const {
  const Tangent& given = tangents[operand];
  return given ? *given : zeros_like(operands[operand]);
}

const Tensor& Backward::cotangent(std::size_t result) const {
  const Tangent& given = cotangents[result];
  if (!given) fail<Error>("a rule has asked for a cotangent that is zero");
  return *given;
}

Tensor Batch::whole(std::size_t operand) const {
  return is_batched[operand] ? operands[operand] : stack_of(size, operands[operand]);
}

Tensors Batch::all_whole() const {
  Tensors all;
  for (std::size_t i = 0; i < operands.size(); ++i) all.push_back(whole(i));
  return all;
}

Tangents Operator::tangents(Forward& /*call*/) const { refuse_derivative(name()); }

Tangents Operator::cotangents(const Backward& /*call*/) const { refuse_transposition(name()); }

Tensors Operator::batched(const Batch& call) const {
  const auto results_at = [&](const Tensor& number) {
    Tensors items = call.operands;
    for (std::size_t i = 0; i < items.size(); ++i) {
      if (call.is_batched[i]) items[i] = item_of(items[i], number);
    }
    return (*this)(items);
  };
  Tensors state{zeros({}, {int64, call.operands[0].device()})};
  for (const Tensor& x : results_at(state[0])) state.push_back(stack_of(call.size, zeros_like(x)));
  const auto step = [&](const Tensors& now) {
    Tensors next{now[0] + 1};
    for (const Tensor& x : results_at(now[0]))
      next.push_back(with_item(now[next.size()], now[0], x));
    return next;
  };
  state = loop(call.size, step, state);
  return {state.begin() + 1, state.end()};
}

Tensors Operator::operator()(const Tensors& operands) const {
  return make_call(shared_from_this(), operands);
}

Tangents Operator::product_rule(const Forward& call) const {
  Tangent total;
  for (std::size_t i = 0; i < call.operands.size(); ++i) {
    if (!call.tangents[i]) continue;
    Tensors factors = call.operands;
    factors[i] = call.tangent(i);
    accumulate(total, (*this)(factors)[0]);
  }
  return {total};
}

void refuse_derivative(std::string_view operation) {
  fail<TypeError>(
      "{} has no derivative; give it one with custom_jvp or custom_vjp, or hold its operands fixed "
      "with stop_gradient",
      operation);
}

void refuse_transposition(std::string_view operation) {
  fail<Error>("a rule has applied {} to a tangent, and that has no transpose", operation);
}

Tensor chain(const Operand& partial, const Tensor& tangent) {
  const Operand second(tangent);
  const Tensor* first = partial.tensor();
  if (first != nullptr && first->dtype() == tangent.dtype() && is_one(tangent)) {
    return broadcast_to(*first, broadcast_shapes(first->shape(), tangent.shape()));
  }
  // A constant that is neither 0 nor infinite needs no test.
  const bool is_plain =
      (first != nullptr && is_ordinary_constant(*first)) || is_ordinary_constant(tangent);
  return apply("chain", is_plain ? scalar::Op::multiply : scalar::Op::chain, {&partial, &second});
}

void accumulate(Tangent& total, const Tensor& term) { total = total ? *total + term : term; }

Tensor summed_to(const Shape& shape, const Tensor& x) {
  const int added = x.ndim() - static_cast<int>(shape.size());
  std::vector<int> axes;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (x.shape()[axis] != (axis < added ? 1 : shape[axis - added])) axes.push_back(axis);
  }
  return reshape(axes.empty() ? x : sum(x, {axes}), shape);
}

}  // namespace tilery::ops
