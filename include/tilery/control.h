#pragma once

#include <concepts>
#include <functional>
#include <vector>

#include "tilery/tensor.h"

// Control flow that is part of the graph. Each function is called once, on tensors that have no
// values, to record what it computes. It may read any other tensor.
namespace tilery {

using TensorFunction = std::function<std::vector<Tensor>(std::vector<Tensor>)>;
using TensorPredicate = std::function<Tensor(std::vector<Tensor>)>;

/// `state` after `body` has replaced it `n` times, which is an integer of shape (). The shapes and
/// dtypes stay as they are.
TILERY_API std::vector<Tensor> loop(const Operand& n, const TensorFunction& body,
                                    const std::vector<Tensor>& state);

/// `state` after `body` has replaced it for as long as `condition` gave true, as a bool of shape
/// ().
TILERY_API std::vector<Tensor> while_loop(const TensorPredicate& condition,
                                          const TensorFunction& body,
                                          const std::vector<Tensor>& state);

/// `f(operands)` if `p`, a bool of shape (), is true, and else `g(operands)`. The two give the same
/// shapes and dtypes.
TILERY_API std::vector<Tensor> cond(const Operand& p, const TensorFunction& f,
                                    const TensorFunction& g,
                                    const std::vector<Tensor>& operands = {});

// The same with one tensor in place of each list.

namespace detail {

template <class Function>
TensorFunction of_one_tensor(const Function& function) {
  return [&](std::vector<Tensor> all) { return std::vector<Tensor>{function(std::move(all[0]))}; };
}

}  // namespace detail

template <class Body, std::derived_from<Tensor> State>
Tensor loop(const Operand& n, const Body& body, const State& state) {
  return loop(n, detail::of_one_tensor(body), {state})[0];
}

template <class Condition, class Body, std::derived_from<Tensor> State>
Tensor while_loop(const Condition& condition, const Body& body, const State& state) {
  const auto holds = [&](std::vector<Tensor> all) -> Tensor { return condition(all[0]); };
  return while_loop(holds, detail::of_one_tensor(body), {state})[0];
}

template <class F, class G, std::derived_from<Tensor> Argument>
Tensor cond(const Operand& p, const F& f, const G& g, const Argument& operand) {
  return cond(p, detail::of_one_tensor(f), detail::of_one_tensor(g), {operand})[0];
}

}  // namespace tilery
