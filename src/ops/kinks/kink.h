#pragma once

#include "ops/transforms/annotations.h"

namespace tilery::ops {

/// What is recorded meanwhile is a part of the mending, and is not mended in its turn.
using Mending = Mode<struct MendingName>;

/// An operation that is `share` times the root of `square` of its operands.
struct Kink {
  TensorFunction square;
  /// A maximum or a minimum is the mean of its operands, plus or minus half their distance.
  double share = 1;
  bool is_sqrt = false;

  bool is_tie() const { return share != 1; }
};

/// Nothing if an operand is marked.
std::optional<Kink> kink_of(const graph::Definition& definition);
/// An operand of a kink that has been dealt with, so that an outer derivative leaves it.
Tensor marked_as_mended(const Tensor& operand);

/// The first of `terms`, with the sum of their tangents. The others have none below `order`.
Tensor with_all_tangents(std::string_view name, const Tensors& terms, int order = 1);

/// `product`, which is `x * x`. If `x` is a root, it has the derivatives of what lies under that,
/// which spares them the root and a division.
Tensor as_square_of(const Tensor& x, const Tensor& product);

}  // namespace tilery::ops
