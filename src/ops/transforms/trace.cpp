#include "ops/transforms/trace.h"

#include <algorithm>

#include "core/fail.h"
#include "ops/build.h"
#include "ops/control/rolling.h"
#include "ops/kinks/mending.h"
#include "ops/transforms/annotations.h"
#include "ops/transforms/forward.h"
#include "ops/transforms/lists.h"

namespace tilery::ops {
namespace {

using graph::Handle;
using graph::NodePtr;

/// A loop keeps only its states, but a few steps that are spelled out fuse with each other.
constexpr std::int64_t max_unrolled_depth = 32;

bool is_deep(const Tensor& x) { return Handle::node(x)->definition()->depth > max_unrolled_depth; }

}  // namespace

void KnownValues::make_checks() {
  while (!checks.empty()) {
    Check known = checks.front();
    known.failed = value_of(known.failed);
    known.witness = value_of(known.witness);
    if (is_traced(known.failed) || is_traced(known.witness)) break;
    checks.erase(checks.begin());
    exec::examine(std::array{known.report()});
  }
}

NodePtr KnownValues::with_values(const NodePtr& node) {
  // The error of an operation comes before anything that is read from its result.
  make_checks();
  if (varies(Handle::wrap(node))) {
    fail<TypeError>(
        "a tensor that is being differentiated cannot be read, moved to another device or handed "
        "to another library, since its gradient would be lost; read stop_gradient(x), or give "
        "the function that needs it a rule with custom_jvp or custom_vjp");
  }
  forget_unreachable();
  has_read |= is_traced(Handle::wrap(node));
  return Handle::node(primal_.value_of(node));
}

bool KnownValues::varies(const Tensor& x) {
  value_of(x);
  return varying_.contains(Handle::node(x));
}

Tensor KnownValues::value_of(const Tensor& x) {
  const auto is_known = [&](const NodePtr& node) { return primal_.knows(node); };
  const auto varies = [&](const NodePtr& node) { return varying_.contains(node); };
  for (const Step& step : traced_since(primal_.start(), {x}, is_known)) {
    primal_.results_of(step);
    if (passes_tangents(*step.node, *step.definition) &&
        std::ranges::any_of(step.definition->inputs, varies)) {
      varying_.insert(step.node);
    }
    for (const NodePtr& input : written_.emplace_back(step.definition)->inputs) {
      if (const auto found = readers_.find(input); found != readers_.end()) ++found->second;
    }
    // A call is too costly to make again for the derivative.
    if (step.definition->as<graph::Call>() == nullptr) readers_.emplace(step.node, 0);
  }
  return primal_.value_of(Handle::node(x));
}

void KnownValues::forget_unreachable() {
  std::erase_if(readers_, [&](const auto& entry) {
    const auto& [node, readers] = entry;
    // It is a key here, in `primal_` and perhaps in `varying_`. Any other owner may lead to a read.
    if (node.use_count() > readers + (varying_.contains(node) ? 3 : 2)) return false;
    primal_.forget(node);
    return true;
  });
}

Trace::Trace(const TensorFunction& function, const Tensors& values)
    : parameters(parameters_like(values)), primal(graph::latest_serial(), parameters, values) {
  KnownValues scope(primal);
  for (const Tensor& x : parameters) scope.add_varying(x);
  results = function(parameters);
  checks = std::move(scope.checks);
  const auto is_elsewhere = [&](const Tensor& x) { return x.device() != results[0].device(); };
  if (!scope.has_read && checks.empty() && std::ranges::any_of(results, is_deep) &&
      std::ranges::none_of(results, is_elsewhere)) {
    results = tensors_of(rolled_since(primal.start(), nodes_of(results)));
  }
  const Tensors roots = with_kinks_mended(primal.start(), parameters, with_checks(results, checks));
  std::size_t next = results.size();
  for (Check& check : checks) {
    check.failed = roots[next++];
    check.witness = roots[next++];
  }
  results = first(results.size(), roots);
}

Tensors Trace::closed(Tensors derivatives) const {
  Tensors values;
  for (const Tensor& x : parameters) values.push_back(primal.value_of(Handle::node(x)));
  Substitution known(primal.start(), parameters, values);
  for (const Step& step : traced_since(primal.start(), derivatives)) {
    if (std::ranges::any_of(step.definition->inputs, [&](auto& x) { return known.knows(x); })) {
      known.results_of(step);
    }
  }
  for (Tensor& x : derivatives) x = known.value_of(Handle::node(x));
  return derivatives;
}

void Trace::check(const Tensors& results) {
  for (const auto& [failed, witness, raise] : std::exchange(checks, {})) {
    const Tensors values = primal({failed, witness});
    Tensors beside;
    std::ranges::copy_if(results, std::back_inserter(beside),
                         [](const Tensor& x) { return !is_traced(x); });
    ops::check(values[0], values[1], raise, beside);
  }
}

}  // namespace tilery::ops
