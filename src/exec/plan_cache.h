#pragma once

#include <memory>

#include "plan/plan.h"

namespace tilery::exec {

/// The plan for `job`, with its kernels loaded. The plans that were used last are kept.
std::shared_ptr<const plan::Plan> loaded_plan(const plan::Job& job,
                                              const runtime::Backend& backend);

}  // namespace tilery::exec
