#pragma once

#include "kernels/indexing/jobs.cuh"
#include "tilery/kernel/collectives.h"
#include "tilery/kernel/partition.h"

// A work-group takes a block of the mask, and each of its warps a stretch of 32 rows of 32 bytes.
namespace tilery::indexing {

using CompactionGroup = kernel::WorkGroupOf<gpu_threads>;

inline __device__ long long stretch_start() {
  return blockIdx.x * compaction_block + threadIdx.x / 32 * 1024;
}

/// Lane i gets the bits of row i of its warp's stretch.
inline __device__ unsigned row_bits(const Compaction& job) {
  const int lane = threadIdx.x % 32;
  unsigned own = 0;
#pragma unroll
  for (int row = 0; row < 32; ++row) {
    const long long i = stretch_start() + row * 32 + lane;
    const unsigned bits = __ballot_sync(~0U, i < job.size && job.mask[i] != 0);
    if (row == lane) own = bits;
  }
  return own;
}

inline __device__ void count_blocks(const Compaction& job) {
  const int count =
      kernel::reduce_over_group(CompactionGroup{}, __popc(row_bits(job)), kernel::Plus{});
  if (threadIdx.x == 0) job.starts[blockIdx.x + 1LL] = count;
}

/// By one work-group.
inline __device__ void sum_counts(const Compaction& job) {
  long long* const counts = job.starts + 1;
  if (threadIdx.x == 0) job.starts[0] = 0;
  kernel::joint_inclusive_scan(CompactionGroup{}, counts,
                               counts + kernel::tile_count(job.size, compaction_block), counts,
                               kernel::Plus{});
}

/// Calls `take(to, from)` for each set byte of this work-group's block.
template <class Take>
__device__ void for_each_set(const Compaction& job, Take take) {
  const int lane = threadIdx.x % 32;
  const unsigned own = row_bits(job);
  const int before =
      kernel::exclusive_scan_over_group(CompactionGroup{}, __popc(own), 0, kernel::Plus{});
  const long long start = job.starts[blockIdx.x];
  const long long end = job.starts[blockIdx.x + 1LL];
#pragma unroll 8
  for (int row = 0; row < 32; ++row) {
    const unsigned bits = __shfl_sync(~0U, own, row);
    const long long to = start + __shfl_sync(~0U, before, row) + __popc(bits & ((1U << lane) - 1));
    if ((bits >> lane & 1U) != 0 && to < end) take(to, stretch_start() + row * 32 + lane);
  }
}

inline __device__ void compact_positions(const Compaction& job) {
  for_each_set(
      job, [&](long long to, long long from) { static_cast<long long*>(job.selected)[to] = from; });
}

template <class T>
__device__ void compact_values(const Compaction& job) {
  for_each_set(job, [&](long long to, long long from) {
    static_cast<T*>(job.selected)[to] = static_cast<const T*>(job.source)[from];
  });
}

}  // namespace tilery::indexing
