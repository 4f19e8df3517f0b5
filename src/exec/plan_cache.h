#pragma once

#include <memory>

#include "plan/executable.h"

namespace tilery::exec {

/// A plan for `job`, with its kernels loaded. The plans that were used last are kept. The results
/// of its formulas are added to `scalars`, which stand for the job's.
std::shared_ptr<const plan::Plan> loaded_plan(const plan::Job& job, const runtime::Backend& backend,
                                              plan::Job::List<std::uint64_t>& scalars);

/// A plan to be streamed. It serves the job's own lengths alone, and its kernels are not loaded.
std::shared_ptr<const plan::Plan> plan_in_tiles(const plan::Job& job,
                                                const runtime::Backend& backend);

/// An executable with its kernels loaded. It is not kept.
plan::Executable load_executable(const plan::Job& job, const transform::Steps& steps,
                                 plan::Results results, const runtime::Backend& backend);

/// As `loaded_plan`, for a job of several stages.
std::shared_ptr<const plan::Executable> loaded_executable(const plan::Job& job,
                                                          const transform::Steps& steps,
                                                          plan::Results results,
                                                          const runtime::Backend& backend);

}  // namespace tilery::exec
