#pragma once

#include <memory>
#include <vector>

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

/// What to run for every job with one key.
struct Plan {
  std::vector<Step> steps;
  /// The bytes of each temporary. Their buffer numbers follow the job's own.
  std::vector<std::int64_t> temporaries;
};

/// For a fusable function of stored tensors. It generates code but compiles none, so it needs no
/// device.
Plan make_plan(const Job& job, const runtime::Backend& backend);

/// The same without launches, which is enough to tell its cost.
Plan sketch_plan(const Job& job, const runtime::Backend& backend);

/// The text of `explain`.
std::string describe(const Plan& plan, const Job& job, bool with_code);

}  // namespace tilery::plan
