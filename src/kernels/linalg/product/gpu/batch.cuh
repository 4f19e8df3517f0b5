// Finding the matrices of one product in a batch of any number of axes.
#pragma once

#include "kernels/linalg/product/gpu/job.cuh"

namespace tilery::linalg {

template <class T>
struct Operands {
  const T* a;
  const T* b;
  T* c;
};

template <class T>
__device__ Operands<T> operands_of(const ProductJob& job, long long number) {
  Operands<T> at{static_cast<const T*>(job.a), static_cast<const T*>(job.b),
                 static_cast<T*>(job.c)};
  for (int i = 0; i < job.loop_count; ++i) {
    const ProductSteps& loop = job.loops[i];
    const long long slower = i + 1 < job.loop_count ? number / loop.extent : 0;
    const long long step = number - slower * loop.extent;
    at = {at.a + step * loop.a, at.b + step * loop.b, at.c + step * loop.c};
    number = slower;
  }
  return at;
}

/// A thread for each product, of elements of so many bytes.
template <int Bytes>
__device__ void list_matrices(const ProductJob& job) {
  const long long number = static_cast<long long>(blockIdx.x) * product_threads + threadIdx.x;
  if (number >= job.count) return;
  const auto at = operands_of<char[Bytes]>(job, number);
  job.addresses[number] = at.a;
  job.addresses[job.count + number] = at.b;
  job.addresses[2 * job.count + number] = at.c;
}

}  // namespace tilery::linalg
