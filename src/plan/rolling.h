#pragma once

#include <optional>

#include "transform/steps.h"

namespace tilery::plan {

/// `function` with a `graph::Loop` for each run of equal steps that is better planned so, if it has
/// any. `steps` then become those of the new function. See `transform::RollOptions`.
std::optional<graph::Function> rolled(const graph::Function& function, transform::Steps& steps,
                                      bool may_look_up = true);

}  // namespace tilery::plan
