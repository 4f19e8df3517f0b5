#pragma once

#include <string_view>
#include <vector>

#include "ops/contraction/labelled.h"

namespace tilery::ops {

/// An `einsum` whose text has been read, and checked against the shapes.
struct Equation {
  /// Labels may repeat in one.
  std::vector<Labelled> operands;
  Labels result;
};

Equation read_subscripts(std::string_view subscripts, const std::vector<Tensor>& operands);

}  // namespace tilery::ops
