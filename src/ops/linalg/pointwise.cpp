#include "ops/linalg/pointwise.h"

#include <algorithm>
#include <unordered_set>

#include "core/fail.h"
#include "core/shape.h"
#include "ops/build.h"
#include "ops/complex.h"
#include "ops/control/body_scope.h"
#include "ops/elementwise/derivatives.h"
#include "ops/linalg/hermitian.h"
#include "ops/transforms/annotations.h"
#include "ops/transforms/batching.h"
#include "ops/transforms/forward.h"
#include "ops/transforms/lists.h"
#include "tilery/creation.h"
#include "tilery/dtype_info.h"
#include "tilery/operators.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

using graph::Handle;
using graph::NodePtr;

bool only_broadcasts(const graph::Node& node, const graph::View& view, const Shape& from) {
  if (from.size() > node.shape.size()) return false;
  const index::Map own =
      after(node.shape.size() - from.size(), index::identity_map(node.shape.size()));
  for (std::size_t axis = 0; axis < from.size(); ++axis) {
    if (from[axis] != 1 && view.map[axis] != own[axis]) return false;
  }
  return true;
}

/// Names what mixes elements. Empty if nothing does.
std::string_view mixing_in(const graph::Node& node, const graph::Definition& definition) {
  if (const auto* control = graph::control_in(definition.operation)) {
    for (const graph::Body& body : control->bodies) {
      for (const int entry : body.order) {
        const auto found = mixing_in(body.function.node(entry), body.function.definition(entry));
        if (!found.empty()) return found;
      }
    }
    return {};
  }
  if (const auto* call = definition.as<graph::Call>())
    return annotation_in(definition) != nullptr ? "" : call->op->name();
  if (const auto* reduce = definition.as<graph::Reduce>()) return reduce->reducer->name;
  if (const auto* view = definition.as<graph::View>())
    return only_broadcasts(node, *view, definition.inputs[0]->shape) ? "" : "a view";
  if (definition.as<graph::Concat>() != nullptr) return "concat";
  const bool indexes = definition.as<graph::Gather>() || definition.as<graph::Update>();
  return indexes ? "a subscript" : "";
}

/// Whether its form shows that it is the same all along its last axis, as `ones_like(x)` is.
bool is_uniform(const NodePtr& node) {
  if (node->shape.empty() || node->shape.back() == 1) return true;
  const graph::DefinitionPtr definition = node->definition();
  if (const auto* stored = definition->as<graph::Stored>()) return stored->strides.back() == 0;
  if (const auto* view = definition->as<graph::View>()) {
    index::VarSet read;
    for (const index::Expr& place : view->map) read |= place.variables();
    return !read.test(node->shape.size() - 1);
  }
  const bool follows_inputs = definition->as<graph::Constant>() != nullptr ||
                              definition->as<graph::Elementwise>() != nullptr;
  if (definition->as<graph::Result>() != nullptr) {
    const graph::DefinitionPtr call = definition->inputs[0]->definition();
    return stops_gradients(*call) && is_uniform(call->inputs[0]);
  }
  return follows_inputs && std::ranges::all_of(definition->inputs, is_uniform);
}

/// What `result` reads beside `x`, which came before all else that `f` has written.
Tensors captures_of(std::string_view operation, const Tensor& x, const Tensor& result,
                    std::uint64_t start) {
  std::unordered_set<NodePtr> follows{Handle::node(x)};
  std::unordered_set<NodePtr> seen;
  Tensors captures;
  const auto read = [&](const NodePtr& node) {
    if (follows.contains(node) || !seen.insert(node).second) return;
    if (!is_uniform(node)) {
      fail<ShapeError>(
          "{}: f must treat all eigenvalues alike, but it uses a tensor of shape {}; a value for "
          "each matrix needs a last axis of extent 1",
          operation, to_string(node->shape));
    }
    if (is_traced(Handle::wrap(node))) captures.push_back(Handle::wrap(node));
  };
  for (const auto& [node, definition] : traced_since(start, {result})) {
    if (std::ranges::none_of(definition->inputs, [&](auto& in) { return follows.contains(in); }))
      continue;
    if (const auto mixing = mixing_in(*node, *definition); !mixing.empty())
      fail<ValueError>("{}: f must be elementwise, but it applies {} to its argument", operation,
                       mixing);
    std::ranges::for_each(definition->inputs, read);
    follows.insert(node);
  }
  read(Handle::node(result));
  return captures;
}

}  // namespace

std::pair<Pointwise, Tensors> Pointwise::record(std::string_view operation,
                                                const linalg::ElementFunction& f, const Tensor& x) {
  const Tensor parameter = parameters_like({x})[0];
  const std::uint64_t start = graph::latest_serial();
  Tensor result;
  std::vector<Check> checks;
  {
    BodyScope scope;
    result = f(parameter);
    if (scope.has_refused()) exec::Capturing::refuse_read();
    checks = std::move(scope.checks);
  }
  const Tensors captures = captures_of(operation, parameter, result, start);
  check_same_device(operation, x.device(), result.device());
  result = broadcast_to(astype(result, result_type(x.dtype(), result.dtype())),
                        broadcast_shapes(operation, x.shape(), result.shape()));
  for (const auto& [failed, witness, raise] : checks) {
    const Tensors found = Substitution(start, {parameter}, {x})({failed, witness});
    check(found[0], found[1], raise);
  }
  Tensors arguments{x};
  for (const Tensor& each : captures)
    arguments.push_back(each.ndim() == 0 ? as_column(each) : each[{ellipsis, Slice{0, 1}}]);
  return {{start, joined(Tensors{parameter}, captures), result}, arguments};
}

Substitution Pointwise::at(const Tensors& arguments) const {
  Tensors values;
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const Shape& shape = inputs_[i].shape();
    values.push_back(shape.empty() ? reshape(arguments[i], {}) : broadcast_to(arguments[i], shape));
  }
  return {start_, inputs_, values};
}

Tensor Pointwise::operator()(const Tensors& arguments) const { return at(arguments)({result_})[0]; }

Tensor Pointwise::of_rows(const Tensor& rows, Tensors arguments) const {
  std::vector<bool> is_batched(arguments.size());
  is_batched[0] = true;
  arguments[0] = moveaxis(rows, -2, 0);
  const Batch batch{arguments, is_batched, arguments[0].shape()[0]};
  const auto of_row = [&](const Tensors& row) { return Tensors{(*this)(row)}; };
  return moveaxis(map_over(batch, of_row).whole(0), 0, -2);
}

Tensor Pointwise::rounding(const Tensors& arguments) const {
  Substitution values = at(arguments);
  std::unordered_map<NodePtr, Tensor> errors;
  const auto error_of = [&](const NodePtr& node) {
    const auto found = errors.find(node);
    return found != errors.end() ? Tangent(found->second) : std::nullopt;
  };
  const auto is_known = [&](const NodePtr& node) { return values.knows(node); };
  for (const Step& step : traced_since(start_, {result_}, is_known)) {
    const Tensors& results = values.results_of(step);
    const graph::Definition& definition = *step.definition;
    if (definition.as<graph::Call>() != nullptr || !has_tangents(step.node->dtype)) continue;
    Tensor total = abs(results[0]) * finfo(step.node->dtype).eps;
    const auto* elementwise = definition.as<graph::Elementwise>();
    for (std::size_t i = 0; i < definition.inputs.size(); ++i) {
      Tangent error = error_of(definition.inputs[i]);
      if (error && elementwise != nullptr) {
        Forward call{values.operands_of(step), results, Tangents(definition.inputs.size())};
        call.tangents[i] = is_complex(call.operands[i]) ? *error * std::complex(1.0, 1.0) : *error;
        call.tangents[i] = astype(call.tangent(i), call.operands[i].dtype());
        error = elementwise_tangent(*elementwise->function, call);
      }
      if (error) total = total + abs(*error);
    }
    errors.emplace(step.node, total);
  }
  return error_of(Handle::node(result_)).value_or(abs(zeros_like(result_)));
}

Pointwise Pointwise::partial(std::size_t argument, const Scalar& unit, int further) const {
  const Differentiating keeps_rules(further);
  const Linearizing is_computed(false);
  Forward call{parameters_like(inputs_), {}, Tangents(inputs_.size())};
  const std::uint64_t start = graph::latest_serial();
  call.tangents[argument] = full_like(inputs_[argument], unit);
  const auto whole = [&](const Tensors& all) {
    return Substitution(start_, inputs_, all)({result_});
  };
  return {start, call.operands, fitted_or_zeros(push_forward(whole, call), {result_})[0]};
}

Tangent through_captures(const Pointwise& f, const Tangents& tangents,
                         const std::function<Tensor(const Pointwise&)>& of) {
  Tangent total;
  for (std::size_t i = 1; i < tangents.size(); ++i) {
    const Tangent& own = tangents[i];
    if (!own) continue;
    accumulate(total, of(f.partial(i)) * as_column(real(*own)));
    if (is_complex(*own))
      accumulate(total, of(f.partial(i, std::complex(0.0, 1.0))) * as_column(imag(*own)));
  }
  return total;
}

}  // namespace tilery::ops
