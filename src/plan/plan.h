#pragma once

#include <memory>
#include <vector>

#include "core/recording.h"
#include "plan/job.h"
#include "runtime/backend.h"

namespace tilery::plan {

struct Step {
  schedule::Schedule schedule;
  std::vector<std::unique_ptr<runtime::Launch>> launches;
  /// Temporaries that are first written here, and those that are last read here.
  std::vector<int> allocated{};
  std::vector<int> released{};
};

/// What to run for a job.
struct Plan {
  std::vector<Step> steps;
  /// The bytes of each temporary. Their buffer numbers follow the job's own.
  std::vector<Integer> temporaries;
  /// If it has any, it serves all lengths that they accept, and their results follow the scalars.
  tracking::Formulas formulas;
};

/// A tile of a streamed kernel has places of its own alone, and so can make no report.
enum class Sweep : std::uint8_t { whole, in_tiles };

/// For a fusable function of stored tensors. It generates code but compiles none, so it needs no
/// device.
Plan make_plan(const Job& job, const runtime::Backend& backend, Sweep sweep = Sweep::whole);

/// The same without launches, which is enough to tell its cost.
Plan sketch_plan(const Job& job, const runtime::Backend& backend, Sweep sweep = Sweep::whole);

/// A whole plan, with formulas over the `lengths` that `job.key` gave.
Plan make_plan(const Job& job, const runtime::Backend& backend, const Lengths& lengths);

/// What the launches of `plan`, which serves `job`, take as scalars.
std::vector<std::uint64_t> scalars_of(const Plan& plan, const Job& job);

}  // namespace tilery::plan
