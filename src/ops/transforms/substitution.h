#pragma once

#include <unordered_map>

#include "graph/control.h"
#include "ops/transforms/rules.h"

namespace tilery::ops {

/// A node as it was when a walk met it.
struct Step {
  graph::NodePtr node;
  graph::DefinitionPtr definition;
};

/// The results of `step` for other operands.
TensorFunction operation_of(const Step& step);

/// The operations below `roots` that have no values and came after `serial`, as they were written.
/// The walk passes over those that are `known`.
std::vector<Step> traced_since(std::uint64_t serial, const Tensors& roots,
                               const std::function<bool(const graph::NodePtr&)>& is_known = {});

/// The last of `steps` to read each node. `roots` are read after all.
class LastUses {
 public:
  LastUses(const std::vector<Step>& steps, const Tensors& roots);

  /// The inputs that are not read after it.
  std::vector<graph::NodePtr> at(const Step& step) const;

 private:
  std::unordered_map<const graph::Node*, const Step*> readers_;
};

/// New parameters of the same types. One without elements is a constant, as any such tensor is.
Tensors parameters_like(const Tensors& values);

/// Writes operations again, with values in place of some parameters. Annotations stay only if a
/// function was being differentiated when it was made.
class Substitution {
 public:
  /// For what comes after `serial`.
  Substitution(std::uint64_t serial, const Tensors& parameters, const Tensors& values);

  std::uint64_t start() const { return start_; }
  bool knows(const graph::NodePtr& node) const { return values_.contains(node); }

  /// The node itself, if it is not known.
  Tensor value_of(const graph::NodePtr& node) const;
  Tensors operands_of(const Step& step) const;
  /// Those of a call, or the one value of another step. Its operands have been written.
  Tensors& results_of(const Step& step);
  void set(const Step& step, Tensors results) { values_[step.node] = std::move(results); }
  /// Unless it is a parameter. What is held is stored, and cannot be overwritten in place.
  void forget(const graph::NodePtr& node);

  /// Writes all that these need.
  Tensors operator()(const Tensors& roots);

 private:
  Tensors called(const graph::OperatorPtr& op, const Tensors& operands) const;

  std::uint64_t start_;
  bool keeps_annotations_;
  std::unordered_map<graph::NodePtr, Tensors> values_;
};

/// What a loop's or a branch's body gives.
Tensors call_body(const graph::Body& body, const Tensors& arguments);

}  // namespace tilery::ops
