// Products of integers, which cuBLAS lacks. A block takes one tile of a result.
#pragma once

#include "kernels/linalg/product/gpu/batch.cuh"
#include "tilery/kernel/partition.h"

namespace tilery::linalg {

/// The rows of `a` or the columns of `b` that a block needs, on their way through registers to
/// shared memory, `product_side` terms at a time. Each thread moves `Count` elements.
template <class T, class Sum, int Count>
class Strip {
 public:
  /// The padding keeps the threads that go along the terms in different banks.
  using Staged = Sum[product_side][product_side * Count + 2];

  /// Of the `lines` that are left from `first` on.
  __device__ Strip(const T* first, long long lines, long long line_step, long long term_step)
      : line_step_(line_step * product_side), term_step_(term_step * product_side) {
    const int fast = static_cast<int>(threadIdx.x) % product_side;
    const int slow = static_cast<int>(threadIdx.x) / product_side;
    term_ = term_step == 1 ? fast : slow;
    line_ = term_step == 1 ? slow : fast;
    next_ = first + line_ * line_step + term_ * term_step;
    lines_left_ = static_cast<int>(lines) - line_;
  }

  __device__ void fetch(int terms_left) {
#pragma unroll
    for (int i = 0; i < Count; ++i) {
      held_[i] = term_ < terms_left && i * product_side < lines_left_ ? next_[i * line_step_] : 0;
    }
    next_ += term_step_;
  }

  __device__ void stage(Staged& staged) const {
#pragma unroll
    for (int i = 0; i < Count; ++i) staged[term_][line_ + i * product_side] = held_[i];
  }

 private:
  const T* next_;
  long long line_step_;
  long long term_step_;
  int term_;
  int line_;
  int lines_left_;
  Sum held_[Count];
};

/// `T` is unsigned, and `Sum` is that or wider. A thread has `Rows` by `Columns` results in
/// registers, so that it multiplies each element that it reads many times.
template <class T, class Sum, int Rows, int Columns>
__device__ void multiply_integers(const ProductJob& job) {
  using Left = Strip<T, Sum, Rows>;
  using Right = Strip<T, Sum, Columns>;
  __shared__ typename Left::Staged of_a;
  __shared__ typename Right::Staged of_b;
  const auto across =
      static_cast<unsigned>(kernel::tile_count(job.columns.extent, Columns * product_side));
  const auto down = static_cast<unsigned>(kernel::tile_count(job.rows.extent, Rows * product_side));
  const long long top = 1LL * (blockIdx.x / across % down) * Rows * product_side;
  const long long left = 1LL * (blockIdx.x % across) * Columns * product_side;
  const Operands<T> at = operands_of<T>(job, blockIdx.x / across / down);
  Left a(at.a + top * job.rows.a, job.rows.extent - top, job.rows.a, job.summed.a);
  Right b(at.b + left * job.columns.b, job.columns.extent - left, job.columns.b, job.summed.b);
  const int row = static_cast<int>(threadIdx.x) / product_side;
  const int column = static_cast<int>(threadIdx.x) % product_side;

  Sum sums[Rows][Columns] = {};
  int terms = static_cast<int>(job.summed.extent);
  a.fetch(terms);
  b.fetch(terms);
  while (terms > 0) {
    a.stage(of_a);
    b.stage(of_b);
    __syncthreads();
    terms -= product_side;
    a.fetch(terms);
    b.fetch(terms);
#pragma unroll 4
    for (int term = 0; term < product_side; ++term) {
#pragma unroll
      for (int i = 0; i < Rows; ++i) {
#pragma unroll
        for (int j = 0; j < Columns; ++j) {
          sums[i][j] += of_a[term][row + i * product_side] * of_b[term][column + j * product_side];
        }
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < Rows; ++i) {
#pragma unroll
    for (int j = 0; j < Columns; ++j) {
      const long long y = top + row + i * product_side;
      const long long x = left + column + j * product_side;
      if (y < job.rows.extent && x < job.columns.extent) {
        at.c[y * job.rows.c + x] = static_cast<T>(sums[i][j]);
      }
    }
  }
}

}  // namespace tilery::linalg
