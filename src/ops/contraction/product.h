#pragma once

#include <array>

#include "ops/contraction/labelled.h"
#include "ops/transforms/rules.h"

namespace tilery::ops {

/// An operator that computes a `contract` of two operands. Its rules are contractions too.
class Product : public Operator {
 public:
  Tangents tangents(Forward& call) const final { return product_rule(call); }
  Tangents cotangents(const Backward& call) const final;
  Tensors batched(const Batch& call) const final;

 protected:
  /// Of the two operands and of the result, for a first operand of `rank`.
  virtual std::array<Labels, 3> labels(int rank) const = 0;
};

}  // namespace tilery::ops
