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
    __shared__ T upper[Threads / 2];
    T total = kernel::detail::merge_share<Batch>(*this, count, identity, op, element);
#pragma unroll
    for (unsigned half = Threads / 2; half >= width; half /= 2) {
      if (threadIdx.x >= half && threadIdx.x < 2 * half) upper[threadIdx.x - half] = total;
      __syncthreads();
      if (threadIdx.x < half) total = op(total, upper[threadIdx.x]);
      __syncthreads();
    }
    return op(identity, total);
  }
};

}  // namespace tilery::cuda
