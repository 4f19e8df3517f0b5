#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "kernels/filter/job.cuh"
#include "tilery/dtype.h"

// Filters along one axis, in a dtype whose elements or parts have 4 or 8 bytes.
namespace tilery::filter {

struct Kernel {
  /// For `Job::run`. It shapes the sums, so it rests on the job's sizes alone.
  std::int64_t run;
  std::function<void(const Job&)> launch;
};

/// As in `kernels::Library`.
Kernel kernel_for_gpu(int index, const Job& sizes, DType dtype);

std::string gpu_source(DType dtype);

}  // namespace tilery::filter
