#pragma once

#include "ops/transforms/rules.h"

namespace tilery::ops {

/// Whether the steps from `parameters` show `results` to be linear in them.
bool is_linear_in(const Tensors& parameters, const Tensors& results);

}  // namespace tilery::ops
