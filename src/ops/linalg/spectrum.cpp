#include "ops/linalg/spectrum.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "ops/build.h"
#include "ops/linalg/hermitian.h"
#include "ops/transforms/annotations.h"
#include "ops/transforms/forward.h"
#include "ops/transforms/lists.h"
#include "ops/transforms/reverse.h"
#include "ops/transforms/substitution.h"
#include "tilery/creation.h"
#include "tilery/dtype_info.h"
#include "tilery/linalg.h"
#include "tilery/operators.h"
#include "tilery/reductions.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

using graph::Handle;
using graph::NodePtr;

double root_of_eps(const Tensor& x) { return std::sqrt(finfo(x.dtype()).eps); }

Tensor are_equal(const Tensor& x) { return as_column(x) == as_row(x); }

/// The least value of each one's cluster.
Tensor tied(Spectrum::Kind kind, const Tensor& values, const Tensor& scales) {
  const std::int64_t n = values.shape().back();
  const bool ascends = kind == Spectrum::Kind::eigenvalues;
  const auto next_lower = [&](const Tensor& x) { return roll(x, ascends ? 1 : -1, -1); };
  const Tensor accuracy = maximum(scales, next_lower(scales)) * Spectrum::accuracy(values);
  const Tensor is_least = (arange(n, {int64, values.device()}) == (ascends ? 0 : n - 1)) |
                          (values - next_lower(values) > accuracy);
  const Tensor may_lead = as_row(is_least) & (as_row(values) <= as_column(values));
  const Tensor least = max(where(may_lead, as_row(values), -INFINITY), {-1});
  return ascends ? least : where(least <= accuracy, 0, least);
}

/// Tells what a cotangent would be at other values, to see if it is so only by accident. What has
/// been computed from the vectors, by a call, or from the whole batch is held fixed, so it is
/// cheap.
class WhatIf {
 public:
  WhatIf(Tensor cotangent, Tensor values, Tensors vectors)
      : cotangent_(std::move(cotangent)), values_(std::move(values)), vectors_(std::move(vectors)) {
    std::unordered_set<NodePtr> seen;
    const auto visit = [&](const NodePtr& node) {
      if (!seen.insert(node).second) return;
      steps_.push_back({node, node->definition()});
    };
    visit(Handle::node(cotangent_));
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      if (!is_looked_into(steps_[i])) continue;
      std::ranges::for_each(graph::DefinitionPtr(steps_[i].definition)->inputs, visit);
    }
    std::ranges::sort(steps_, {}, [](const Step& step) { return step.node->serial; });
    for (const Tensor& x : vectors_) held_.insert(Handle::node(x));
    for (const auto& [node, definition] : steps_) {
      if (node->serial <= current_transposition().start &&
          std::ranges::any_of(definition->inputs, [&](auto& x) { return held_.contains(x); })) {
        held_.insert(node);
      }
    }
  }

  Tensor at(const Tensor& others) const { return written({0, {values_}, {others}}); }

  /// Each value moves by a little, and by another amount. So does all else that may vary with them.
  Tensor nudged() const {
    const std::int64_t n = values_.shape().back();
    const Tensor largest = max(abs(values_), {-1, true});
    const Tensor steps = square(arange(n, {values_.dtype(), values_.device()}) / n + 1);
    const Tensor others = values_ + where(largest > 0, largest, 1) * root_of_eps(values_) * steps;
    Substitution moved(0, {values_}, {others});
    for (const Step& step : steps_) {
      if (!may_follow_values(step)) continue;
      const Tensor x = Handle::wrap(step.node);
      moved.set(step, {x + (1 + abs(x)) * root_of_eps(x)});
    }
    return written(std::move(moved));
  }

 private:
  /// Of the steps before the values, only those that cost little to write again.
  bool is_looked_into(const Step& step) const {
    return step.node->serial > Handle::node(values_)->serial ||
           (step.node != Handle::node(values_) &&
            (step.definition->as<graph::Elementwise>() || step.definition->as<graph::View>()));
  }

  /// What has been evaluated, is held fixed or comes from outside hides where it came from.
  bool may_follow_values(const Step& step) const {
    const graph::Node& values = *Handle::node(values_);
    const auto is_own = [&](const Tensor& x) { return Handle::node(x) == step.node; };
    if (step.node.get() == &values || kind_of(step.node->dtype) < Kind::real ||
        step.definition->as<graph::Call>() || std::ranges::any_of(vectors_, is_own)) {
      return false;
    }
    if (std::ranges::any_of(current_transposition().inputs, is_own)) return true;
    if (held_.contains(step.node) || step.definition->as<graph::Result>() != nullptr) {
      return step.node->shape == values.shape && step.node->serial <= current_transposition().start;
    }
    const auto* stored = step.definition->as<graph::Stored>();
    if (stored == nullptr) return false;
    const graph::DefinitionPtr own = values.definition();
    const auto* home = own->as<graph::Stored>();
    return (home != nullptr && home->buffer == stored->buffer) ||
           (step.node->serial > values.serial && step.node->size == values.size);
  }

  bool is_costly(const Step& step) const {
    if (step.definition->as<graph::Call>()) return annotation_in(*step.definition) == nullptr;
    return step.node->size < values_.size() / values_.shape().back();
  }

  Tensor written(Substitution moved) const {
    for (const Step& step : steps_) {
      const graph::Nodes& inputs = step.definition->inputs;
      if (step.node->serial <= current_transposition().start) {
        if (held_.contains(step.node) || is_costly(step)) continue;
      } else if (step.node->dtype == bool_ && step.definition->as<graph::Call>() == nullptr) {
        // Such as the verdict on another spectrum.
        continue;
      }
      if (std::ranges::any_of(inputs, [&](auto& x) { return moved.knows(x); }))
        moved.results_of(step);
    }
    return moved.value_of(Handle::node(cotangent_));
  }

  Tensor cotangent_;
  Tensor values_;
  Tensors vectors_;
  std::vector<Step> steps_;
  /// The vectors, and what the function has computed from them.
  std::unordered_set<NodePtr> held_;
};

/// Whether a cotangent tells the values of a cluster apart, or uses one at a kink. [..., 1]
Tensor is_partial(const Tensor& cotangent, const Tensor& tied, const Tensor& is_at_kink) {
  const Tensor allowed = max(abs(cotangent), {-1, true}) * root_of_eps(cotangent);
  const Tensor excess = where(are_equal(tied), as_row(cotangent) - as_column(cotangent), 0);
  return any((max(excess, {-1}) > allowed) | (is_at_kink & (abs(cotangent) > allowed)), {-1, true});
}

/// `max` picks one of a cluster by rounding, so all get equal shares. Values that are repeated only
/// by being tiny keep their own, since a graded matrix can tell them apart.
Tensor shared(const Tensor& cotangent, const Tensor& values, const Tensor& tied) {
  const Tensor pairs = are_equal(tied);
  const Tensor is_apart = abs(values - tied) > abs(tied) * root_of_eps(values);
  const Tensor share =
      sum(where(pairs, as_row(cotangent), 0), {-1}) / sum(astype(pairs, cotangent.dtype()), {-1});
  return where(any(pairs & as_row(is_apart), {-1}), cotangent, share);
}

/// A gradient is V diag(cotangent) V^H. Where the cotangent is 0, its tangent takes no NaN from the
/// vectors, and yet depends on their choice if it tells the values of a cluster apart.
Tensor with_checked_tangent(const Tensor& cotangent, const Tensor& tied, const Tensor& is_at_kink) {
  const auto same = [](const Tensors& operands) { return first(1, operands); };
  const auto rule = [](Forward& call) -> Tangents {
    const Tangent& change = call.tangents[0];
    if (!change || is_linearizing()) return {change};
    return {spoiled(*change, is_partial(*change, call.operands[1], call.operands[2]))};
  };
  return with_rule("values", {cotangent, tied, is_at_kink}, same, rule)[0];
}

}  // namespace

Tensor spoiled(const Tensor& x, const Tensor& is_undefined) {
  return x * where(is_undefined, NAN, ones({}, {real_dtype(x.dtype()), x.device()}));
}

Spectrum::Spectrum(Kind kind, Tensor values, const Tensor& scales, Tensors vectors)
    : kind_(kind),
      values_(std::move(values)),
      vectors_(std::move(vectors)),
      tied_(tied(kind, values_, scales)) {
  const Tensor pairs = are_equal(tied_);
  is_repeated_ = any(pairs & !diagonal_mask(pairs), {-1});
}

double Spectrum::accuracy(const Tensor& values) {
  return (4 + 2 * std::sqrt(static_cast<double>(values.shape().back()))) *
         finfo(values.dtype()).eps;
}

Tensor Spectrum::inverse_gaps() const {
  return reciprocal(where(are_equal(tied_), INFINITY, as_row(values_) - as_column(values_)));
}

Tensor Spectrum::is_at_kink() const {
  if (kind_ == Kind::eigenvalues) return zeros({}, {bool_, tied_.device()});
  return kind_ == Kind::singular_values ? tied_ == 0 : (tied_ == 0) & is_repeated_;
}

Tensor Spectrum::of_values(const Tensor& tangent) const {
  LinearMap map{"values", {{tangent.shape(), tangent.dtype()}}, {}, {}};
  map.forward = [](const Tensors& /*fixed*/, const Tensors& given) { return given; };
  map.transposed = [](const Tensors& fixed, const Tangents& given) {
    const Tensor cotangent = present(given)[0];
    // A symmetric function's may differ by rounding alone, and then agrees at equal values.
    const Tensor at_ties = WhatIf(cotangent, fixed[0], after(3, fixed)).at(fixed[1]);
    return Tensors{spoiled(
        shared(with_checked_tangent(cotangent, fixed[1], fixed[2]), fixed[0], fixed[1]),
        is_partial(cotangent, fixed[1], fixed[2]) & is_partial(at_ties, fixed[1], fixed[2]))};
  };
  return apply_linear(map, joined(Tensors{values_, tied_, is_at_kink()}, vectors_), {tangent})[0];
}

Tensor Spectrum::one_sided(const Tensor& change) const {
  const Tensor plain = real(diagonal(change));
  const Tensor blocks = stop_gradient(where(are_equal(tied_) & as_row(is_repeated_), change, 0));
  // Each cluster is shifted past all that lie below it, so that one solve serves all.
  const Tensor below = sum(as_row(tied_) < as_column(tied_), {-1});
  const Tensor shifts = astype(below, plain.dtype()) * 2 * max(sum(abs(blocks), {-1}), {-1, true});
  const Tensor parted = linalg::eigvalsh(blocks + diagonal_matrix(shifts));
  const Tensor rates = (kind_ == Kind::eigenvalues ? parted : flip(parted, -1)) - shifts;
  return where(is_repeated_, plain + (rates - stop_gradient(plain)), plain);
}

Tensor Spectrum::of_vectors(const Tensor& tangent, const Tensor& is_arbitrary) const {
  LinearMap map{"vectors", {{tangent.shape(), tangent.dtype()}}, {}, {}};
  map.forward = [](const Tensors& fixed, const Tensors& given) {
    return Tensors{spoiled(given[0], fixed[1])};
  };
  map.transposed = [](const Tensors& fixed, const Tangents& given) {
    const Tensor cotangent = present(given)[0];
    // V log(W) V^H uses the vectors at the identity too, where their cotangent happens to be 0.
    const Tensor nearby = WhatIf(cotangent, fixed[0], after(2, fixed)).nudged();
    const Tensor is_used = (cotangent != 0) | (nearby != 0);
    return Tensors{spoiled(cotangent, any(is_used & fixed[1], {{-2, -1}, true}))};
  };
  return apply_linear(map, joined(Tensors{values_, as_row(is_arbitrary)}, vectors_), {tangent})[0];
}

}  // namespace tilery::ops
