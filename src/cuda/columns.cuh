#pragma once

#include "tilery/kernel/reduce.h"

namespace tilery::cuda {

/// `Lanes` threads of a block that share a reduction, each from another warp. The threads of one
/// warp then read neighbouring columns of one row.
template <int Lanes, int Threads>
struct Column {
  static constexpr int width = Threads / Lanes;

  __device__ int rank() const { return static_cast<int>(threadIdx.x) / width; }
  __device__ int size() const { return Lanes; }

  /// As `joint_transform_reduce`, but the whole block calls, and only rank 0 gets the result.
  template <int Batch, class I, class T, class Op, class Element>
  __device__ __forceinline__ T reduce(I count, T identity, Op op, Element element) const {
    const T share = kernel::detail::merge_share<Batch>(*this, count, identity, op, element);
    return op(identity, merge(share, op));
  }

  /// Likewise for `reduce_over_group`.
  template <class T, class Op>
  __device__ __forceinline__ T merge(T total, Op op) const {
    __shared__ T upper[Threads / 2];
#pragma unroll
    for (unsigned half = Threads / 2; half >= width; half /= 2) {
      if (threadIdx.x >= half && threadIdx.x < 2 * half) upper[threadIdx.x - half] = total;
      __syncthreads();
      if (threadIdx.x < half) total = op(total, upper[threadIdx.x]);
      __syncthreads();
    }
    return total;
  }
};

}  // namespace tilery::cuda
