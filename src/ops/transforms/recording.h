#pragma once

#include "ops/checks.h"
#include "ops/transforms/substitution.h"
#include "tilery/tape.h"

namespace tilery {

struct Recording::State {
  /// Any tensors without values, and not only parameters, may stand for the operands.
  ops::Tensors operands;
  ops::Tensors results;
  std::vector<ops::Check> checks;

  /// It keeps annotations if the thread is differentiating.
  ops::Tensors operator()(const ops::Tensors& values) const;
};

}  // namespace tilery
