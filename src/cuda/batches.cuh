#pragma once

namespace tilery::cuda {

/// An operator for `joint_transform_reduce` that has a cheaper way with a whole batch of elements.
template <class Merge, class MergeBatch>
struct Batched {
  template <class T>
  __device__ __forceinline__ T operator()(const T& a, const T& b) const {
    return merge(a, b);
  }

  Merge merge;
  MergeBatch merge_batch;
};

template <class Merge, class MergeBatch>
__device__ __forceinline__ Batched<Merge, MergeBatch> batched(Merge merge, MergeBatch merge_batch) {
  return {merge, merge_batch};
}

}  // namespace tilery::cuda
