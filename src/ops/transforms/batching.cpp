#include "ops/transforms/batching.h"

#include <algorithm>
#include <unordered_set>

#include "core/shape.h"
#include "index/simplify.h"
#include "ops/build.h"
#include "ops/checks.h"
#include "ops/control/body_scope.h"
#include "ops/control/transforms.h"
#include "ops/transforms/lists.h"
#include "ops/transforms/substitution.h"
#include "tilery/creation.h"
#include "tilery/transforms.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

using graph::Handle;
using graph::NodePtr;

Tensors batched_step(const Step& step, const Batch& call) {
  const graph::Definition& definition = *step.definition;
  if (const auto* control = graph::control_in(definition.operation)) {
    return batched_control({definition.as<graph::Call>()->op, control}, call);
  }
  if (const auto* own = definition.as<graph::Call>()) {
    return dynamic_cast<const Operator&>(*own->op).batched(call);
  }
  const std::size_t rank = step.node->shape.size();
  const Shape shape = joined(Shape{call.size}, step.node->shape);
  check_shape("vmap", shape);
  graph::Operation operation = definition.operation;
  Tensors inputs = call.all_whole();
  const auto broadcast_from = [&](std::size_t begin) {
    for (std::size_t i = begin; i < inputs.size(); ++i) {
      inputs[i] = call.is_batched[i] ? with_item_rank(inputs[i], rank) : call.operands[i];
    }
  };
  if (auto* view = std::get_if<graph::View>(&operation)) view->map = behind_batch(view->map, rank);
  if (definition.as<graph::Elementwise>() != nullptr) broadcast_from(0);
  if (auto* concat = std::get_if<graph::Concat>(&operation)) ++concat->axis;
  if (auto* reduce = std::get_if<graph::Reduce>(&operation)) reduce->axes <<= 1U;
  if (auto* update = std::get_if<graph::Update>(&operation)) {
    update->region = behind_batch(update->region, inputs[1].ndim() - 1);
  }
  if (auto* gather = std::get_if<graph::Gather>(&operation)) {
    inputs[0] = call.operands[0];
    broadcast_from(1);
    gather->map = behind_batch(gather->map, rank, call.is_batched[0]);
    if (call.is_batched[0]) gather->axes <<= 1U;
  }
  return {make_operation(shape, step.node->dtype, std::move(operation), inputs)};
}

}  // namespace

index::Map behind_batch(const index::Map& map, std::size_t rank, bool keeps_batch) {
  const index::Map variables = index::identity_map(rank + 1);
  index::Map shifted = first(keeps_batch ? 1 : 0, variables);
  for (const index::Expr& expr : map) shifted.push_back(substitute(expr, after(1, variables)));
  return shifted;
}

Tensor with_item_rank(const Tensor& x, std::size_t rank) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + 1, rank + 1 - shape.size(), 1);
  return reshape(x, shape);
}

Batch map_over(const Batch& batch, const TensorFunction& function) {
  const Tensors wholes = chosen(batch.is_batched, batch.operands);
  Tensors items;
  for (const Tensor& x : wholes)
    items.push_back(zeros(after(1, x.shape()), {x.dtype(), x.device()}));
  items = parameters_like(items);
  Substitution values(graph::latest_serial(), items, wholes);
  Tensors roots;
  std::vector<Check> checks;
  {
    BodyScope scope;
    roots = function(replaced(batch.is_batched, batch.operands, items));
    checks = std::move(scope.checks);
  }
  const std::size_t count = roots.size();
  if (batch.size == 0) {
    for (Tensor& x : roots) x = zeros_like(x);
    return {roots, std::vector(count, false), 0};
  }
  roots = with_checks(std::move(roots), checks);

  std::unordered_set<const graph::Node*> batched;
  for (const Tensor& x : items) batched.insert(Handle::node(x).get());
  const auto batch_of = [&](std::span<const NodePtr> nodes) {
    Batch found{{}, {}, batch.size};
    for (const NodePtr& node : nodes) {
      found.operands.push_back(values.value_of(node));
      found.is_batched.push_back(batched.contains(node.get()));
    }
    return found;
  };
  const std::vector<Step> steps = traced_since(values.start(), roots);
  const LastUses last_uses(steps, roots);
  for (const Step& step : steps) {
    const Batch call = batch_of(step.definition->inputs);
    const bool is_batched = std::ranges::count(call.is_batched, true) > 0;
    if (is_batched) batched.insert(step.node.get());
    if (is_batched && step.definition->as<graph::Result>() == nullptr) {
      values.set(step, batched_step(step, call));
    } else {
      values.results_of(step);
    }
    for (const NodePtr& input : last_uses.at(step)) values.forget(input);
  }
  const Batch all = batch_of(nodes_of(roots));
  for (std::size_t i = count; i < roots.size(); i += 2) {
    const auto rank = std::max(roots[i].ndim(), roots[i + 1].ndim());
    check(with_item_rank(all.whole(i), rank), with_item_rank(all.whole(i + 1), rank),
          checks[(i - count) / 2].raise);
  }
  return {first(count, all.operands), first(count, all.is_batched), batch.size};
}

}  // namespace tilery::ops

std::vector<tilery::Tensor> tilery::detail::mapped(const TensorFunction& f,
                                                   const std::vector<Tensor>& operands,
                                                   const std::vector<std::optional<int>>& axes) {
  if (axes.size() != operands.size()) {
    fail<ValueError>("vmap: in_axes has {} entries, for {} tensors", axes.size(), operands.size());
  }
  ops::Batch batch{operands, {}, -1};
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const std::optional<int>& axis = axes[i];
    batch.is_batched.push_back(axis.has_value());
    if (!axis) continue;
    Tensor& x = batch.operands[i];
    if (const int along = normalize_axis("vmap", *axis, x.ndim()); along > 0) {
      x = moveaxis(x, along, 0);
    }
    if (batch.size >= 0 && batch.size != x.shape()[0]) {
      fail<ShapeError>("vmap: axis {} of shape {} does not have the batch's {} items", *axis,
                       to_string(operands[i].shape()), batch.size);
    }
    batch.size = x.shape()[0];
  }
  if (batch.size < 0) fail<ValueError>("vmap: no tensor has an axis to map over");
  return ops::map_over(batch, f).all_whole();
}
