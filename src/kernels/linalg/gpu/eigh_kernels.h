#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kernels/linalg/portable/batch.h"
#include "tilery/dtype.h"

namespace tilery::linalg {

/// A kernel for matrices of one size, and the shape of its launches.
struct EighKernel {
  std::string source;
  int threads = 0;
  int shared_bytes = 0;
  /// So many `matrices` take so many `blocks`.
  int matrices = 1;
  int blocks = 1;

  std::int64_t blocks_for(std::int64_t count) const;
};

/// Whether a matrix is too large for registers, so that it takes several kernels and working
/// memory.
bool is_staged(DType dtype, int n, SmallForm form);

/// The one kernel for a matrix that is not. It takes a `Batch`.
EighKernel whole_kernel(DType dtype, int n, SmallForm form, std::int64_t count);

/// The largest n whose stages have room in blocks with so much shared memory.
int max_staged(DType dtype, int shared_bytes);

/// Each takes a `Staged`.
std::vector<EighKernel> stage_kernels(DType dtype, int n, bool wants_vectors, bool has_clusters);

/// A kernel that calls this function of large.cuh.
std::string dense_source(DType dtype, std::string_view function, int threads);

}  // namespace tilery::linalg
