#pragma once

#include "ops/checks.h"
#include "ops/transforms/substitution.h"

namespace tilery::ops {

/// A function, recorded on parameters that stand for known values, so that it can be
/// differentiated. While it runs, it may read whatever has no derivative, such as a comparison.
struct Trace {
  Trace(const TensorFunction& function, const Tensors& values);

  /// Makes the checks that the function has made. `results` are evaluated with them.
  void check(const Tensors& results);

  Tensors parameters;
  /// It knows what has been read.
  Substitution primal;
  Tensors results;
  std::vector<Check> checks;
};

}  // namespace tilery::ops
