#include "tilery/control.h"

#include <algorithm>

#include "core/fail.h"
#include "core/shape.h"
#include "exec/lazy.h"
#include "graph/control.h"
#include "ops/build.h"
#include "ops/control/body_scope.h"
#include "ops/control/rolling.h"
#include "tilery/creation.h"
#include "tilery/elementwise.h"
#include "tilery/operators.h"
#include "tilery/reductions.h"
#include "tilery/views.h"

namespace tilery {
namespace {

using graph::Handle;
using graph::NodePtr;
using graph::Nodes;
using Tensors = std::vector<Tensor>;

using ops::tensors_of;

Tensors recorded(const Nodes& results) {
  for (const NodePtr& result : results) {
    if (result->serial > 0) exec::record(result);
  }
  return tensors_of(results);
}

/// What a user's function has written.
struct Capture {
  Capture(const TensorFunction& function, Tensors arguments) {
    ops::BodyScope scope;
    results = function(std::move(arguments));
    if (scope.has_refused()) exec::Capturing::refuse_read();
    checks = std::move(scope.checks);
  }

  Tensors results;
  std::vector<ops::Check> checks;
};

/// The nodes of `results`, with the plain loops among what was written since `start` rolled.
Nodes rolled_since(std::uint64_t start, std::string_view operation, const Tensors& results,
                   Device device) {
  Nodes nodes = ops::nodes_on_one_device(operation, results);
  if (nodes.empty()) return nodes;
  ops::check_same_device(operation, device, nodes[0]->device);
  return ops::rolled_since(start, std::move(nodes));
}

/// `first` and `second` name the two lists, as in "the state" and "what body gives".
void check_same_types(std::string_view operation, std::string_view first, const Tensors& before,
                      std::string_view second, const Tensors& after) {
  if (before.size() != after.size()) {
    fail<ValueError>("{}: {} has {} tensors, but {} has {}", operation, first, before.size(),
                     second, after.size());
  }
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (before[i].shape() != after[i].shape()) {
      fail<ShapeError>("{}: tensor {} has shape {} in {}, but {} in {}", operation, i,
                       to_string(before[i].shape()), first, to_string(after[i].shape()), second);
    }
    if (before[i].dtype() != after[i].dtype()) {
      fail<TypeError>("{}: tensor {} is {} in {}, but {} in {}", operation, i,
                      name(before[i].dtype()), first, name(after[i].dtype()), second);
    }
  }
}

void check_is_truth(std::string_view operation, std::string_view what, const Tensor& x) {
  if (x.ndim() > 0) {
    fail<ShapeError>("{}: {} must have shape (), not {}; use any() or all()", operation, what,
                     to_string(x.shape()));
  }
  if (x.dtype() != bool_)
    fail<TypeError>("{}: {} must be a bool, not {}", operation, what, name(x.dtype()));
}

Tensor count_of(const Operand& n, Device device) {
  const Tensor* given = n.tensor();
  const DType dtype = given != nullptr ? given->dtype() : default_dtype(*n.scalar());
  if (!is_integer(dtype)) fail<TypeError>("loop: n must be an integer, not {}", name(dtype));
  if (given == nullptr)
    return ops::make_constant(to_bits("loop", *n.scalar(), int64), int64, {}, device);
  if (given->ndim() > 0)
    fail<ShapeError>("loop: n must have shape (), not {}", to_string(given->shape()));
  return astype(dtype == uint64 ? minimum(*given, INT64_MAX) : *given, int64).to(device);
}

/// Whether each element has its own item of a state, and so may stay in the registers with it.
bool goes_with_state(const Shape& shape, const Tensors& state) {
  return std::ranges::any_of(state, [&](const Tensor& x) {
    return std::ranges::mismatch(shape, x.shape()).in1 == shape.end();
  });
}

/// `check` with two tensors of one shape, and an int64 witness. Unless `keeps_shape`, they have
/// none.
ops::Check summed_up(const ops::Check& check,
                     const std::function<bool(const Shape&)>& keeps_shape) {
  const Shape shape = broadcast_shapes("check", check.failed.shape(), check.witness.shape());
  const Tensor failed = broadcast_to(check.failed, shape);
  const Tensor witness = broadcast_to(astype(check.witness, int64), shape);
  if (keeps_shape(shape)) return {failed, witness, check.raise};
  return {any(failed), min(where(failed, witness, INT64_MAX)), check.raise};
}

/// Makes the checks whose two tensors end `results`, and takes those off.
Tensors checked(Tensors results, std::span<const ops::Check> checks) {
  const Tensors reports(results.end() - 2 * std::ssize(checks), results.end());
  results.resize(results.size() - reports.size());
  for (std::size_t i = 0; i < checks.size(); ++i) {
    ops::check(reports[2 * i], reports[2 * i + 1], checks[i].raise, results);
  }
  return results;
}

/// `condition` is null for a loop that takes `count` steps.
Tensors repeated(std::string_view operation, const Tensor& count, const TensorPredicate* condition,
                 const TensorFunction& body, const Tensors& state) {
  Nodes operands({&Handle::node(count), 1});
  operands.append(ops::nodes_on_one_device(operation, state));
  graph::Closure closure(operands);
  const Tensors now = tensors_of(std::span(closure.parameters()).subspan(graph::Loop::first_state));

  std::optional<Tensor> goes_on;
  std::vector<ops::Check> checks;
  if (condition != nullptr) {
    Capture test([&](Tensors given) { return Tensors{(*condition)(std::move(given))}; }, now);
    check_is_truth(operation, "the condition", goes_on.emplace(test.results[0]));
    ops::check_same_device(operation, count.device(), goes_on->device());
    checks = std::move(test.checks);
  }
  const bool condition_checks = !checks.empty();
  Capture step(body, now);
  check_same_types(operation, "the state", state, "what the body gives", step.results);
  std::ranges::move(step.checks, std::back_inserter(checks));

  // Each check adds to the state whether it has failed, and its first witness.
  for (const ops::Check& check : checks) {
    const auto [failed, witness, raise] = summed_up(
        check, [&](const Shape& shape) { return !goes_on && goes_with_state(shape, state); });
    const Tensor had_failed = Handle::wrap(closure.add_operand(Handle::node(zeros_like(failed))));
    const Tensor earlier = Handle::wrap(closure.add_operand(Handle::node(zeros_like(witness))));
    step.results.push_back(had_failed | failed);
    step.results.push_back(where(had_failed, earlier, witness));
    // What follows a failure may never end.
    if (goes_on) goes_on = *goes_on & ~had_failed;
  }
  const Nodes next = rolled_since(closure.start(), operation, step.results, count.device());
  Tensors last = checked(
      recorded(std::move(closure).loop(next, goes_on ? Handle::node(*goes_on) : nullptr)), checks);
  if (condition_checks) {
    // No step has followed its last test.
    const Capture test([&](Tensors given) { return Tensors{(*condition)(std::move(given))}; },
                       last);
    for (const auto& [failed, witness, raise] : test.checks) ops::check(failed, witness, raise);
  }
  return last;
}

void check_has_state(std::string_view operation, const Tensors& state) {
  if (state.empty()) fail<ValueError>("{}: the state has no tensor", operation);
}

}  // namespace

Tensors loop(const Operand& n, const TensorFunction& body, const Tensors& state) {
  check_has_state("loop", state);
  return repeated("loop", count_of(n, state[0].device()), nullptr, body, state);
}

Tensors while_loop(const TensorPredicate& condition, const TensorFunction& body,
                   const Tensors& state) {
  check_has_state("while_loop", state);
  return repeated("while_loop", count_of(INT64_MAX, state[0].device()), &condition, body, state);
}

Tensors cond(const Operand& p, const TensorFunction& f, const TensorFunction& g,
             const Tensors& operands) {
  if (const Scalar* known = p.scalar()) {
    const bool* holds = std::get_if<bool>(&known->value());
    if (holds == nullptr)
      fail<TypeError>("cond: p must be a bool, not {}", name(default_dtype(*known)));
    return (*holds ? f : g)(operands);
  }
  const Tensor& choice = *p.tensor();
  check_is_truth("cond", "p", choice);
  Tensors all{choice};
  all.insert(all.end(), operands.begin(), operands.end());
  graph::Closure closure(ops::nodes_on_one_device("cond", all));
  const Tensors arguments = tensors_of(std::span(closure.parameters()).subspan(1));
  std::array branches{Capture(f, arguments), Capture(g, arguments)};
  check_same_types("cond", "what f gives", branches[0].results, "what g gives",
                   branches[1].results);

  // Each check adds two results, in which the other branch has nothing to report.
  std::vector<ops::Check> checks;
  for (std::size_t side = 0; side < branches.size(); ++side) {
    for (const ops::Check& check : branches[side].checks) {
      const ops::Check& sum =
          checks.emplace_back(summed_up(check, [](const Shape& shape) { return shape.empty(); }));
      for (const Tensor& report : {sum.failed, sum.witness}) {
        branches[side].results.push_back(report);
        branches[1 - side].results.push_back(zeros_like(report));
      }
    }
  }
  if (branches[0].results.empty()) return {};
  const auto results_of = [&](const Capture& branch) {
    return rolled_since(closure.start(), "cond", branch.results, choice.device());
  };
  const std::array results{results_of(branches[0]), results_of(branches[1])};
  return checked(recorded(std::move(closure).cond(results[0], results[1])), checks);
}

}  // namespace tilery
