#pragma once

#include <memory>

#include "plan/executable.h"

namespace tilery::exec {

/// The plan for `job`, with its kernels loaded. The plans that were used last are kept.
std::shared_ptr<const plan::Plan> loaded_plan(const plan::Job& job,
                                              const runtime::Backend& backend);

/// Likewise for a job of several stages.
std::shared_ptr<const plan::Executable> loaded_executable(const plan::Job& job,
                                                          const transform::Steps& steps,
                                                          plan::Results results,
                                                          const runtime::Backend& backend);

}  // namespace tilery::exec
