#pragma once

#include <span>
#include <vector>

#include "core/joined.h"
#include "scalar/program.h"

// Merges several states in straight-line code, on any kind of value. `call(program, inputs)` gives
// a program's outputs.
namespace tilery::scalar {

/// Halves `states` until at most `most` are left, which `leaf` turns into one.
template <class State, class Call, class Leaf>
State merge_halves(const Program& merge, std::span<const State> states, std::size_t most,
                   const Call& call, const Leaf& leaf) {
  if (states.size() <= most) return leaf(states);
  const State front = merge_halves(merge, states.first(states.size() / 2), most, call, leaf);
  const State back = merge_halves(merge, states.subspan(states.size() / 2), most, call, leaf);
  return call(merge, joined(front, back));
}

template <class State, class Call>
State merge_pairwise(const Reducer& reducer, std::span<const State> states, const Call& call) {
  return merge_halves(reducer.merge, states, 1, call, [](auto one) { return one[0]; });
}

/// For a reducer with sweeps, and states of one element or none.
template <class State, class Call>
State merge_in_sweeps(const Reducer& reducer, std::span<const State> elements, const Call& call) {
  // Longer chains would wait on their own latency.
  constexpr std::size_t max_chain = 8;
  State findings;
  for (const Sweep& sweep : reducer.sweeps) {
    const auto chain = [&](std::span<const State> some) {
      State own = call(sweep.start, State());
      for (const State& element : some) own = call(sweep.step, joined(findings, own, element));
      return own;
    };
    const State totals = merge_halves(sweep.merge, elements, max_chain, call, chain);
    findings = joined(findings, call(sweep.finish, totals));
  }
  return call(reducer.from_findings, findings);
}

}  // namespace tilery::scalar
