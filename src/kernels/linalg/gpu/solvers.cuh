// The portable solvers, and the teams of threads that run them on a GPU.
#pragma once

#include "kernels/linalg/portable/large.h"
#include "kernels/linalg/portable/small.h"
#include "tilery/kernel/barrier.h"
#include "tilery/kernel/exchange.h"
#include "tilery/kernel/reduce.h"
#include "tilery/kernel/vote.h"

namespace tilery::linalg {

/// A whole block of more than 32 threads.
template <int Size>
struct BlockTeam : kernel::WorkGroupOf<Size> {
  TILERY_SOLVER void sync() const { kernel::group_barrier(kernel::WorkGroup{}); }
  TILERY_SOLVER bool must_wait(bool is_busy) const { return is_busy; }
  template <class Real, class Op>
  TILERY_SOLVER Real reduce(Real x, Op op) const {
    return kernel::reduce_over_group(kernel::WorkGroupOf<Size>{}, x, op);
  }
};

/// The `x` of the lane whose number differs from the caller's by the bits of `mask`.
template <class E>
TILERY_SOLVER E from_partner(E x, int mask) {
  const kernel::SubGroup<32> warp;
  return element<E>(kernel::permute_group_by_xor(warp, real(x), mask),
                    is_complex<E> ? kernel::permute_group_by_xor(warp, imag(x), mask) : 0);
}

/// Part of a warp, all of whose threads take the same path. Teams that each synchronised on a mask
/// of their own would drift apart and then run one after another.
template <int Size>
struct WarpTeam : kernel::SubGroup<Size> {
  using Warp = kernel::SubGroup<32>;

  TILERY_SOLVER void sync() const { kernel::group_barrier(Warp{}); }
  TILERY_SOLVER bool must_wait(bool is_busy) const { return kernel::any_of_group(Warp{}, is_busy); }
  template <class Real, class Op>
  TILERY_SOLVER Real reduce(Real x, Op op) const {
#pragma unroll
    for (int gap = Size / 2; gap > 0; gap /= 2) x = op(x, from_partner(x, gap));
    return x;
  }
};

template <int Size>
TILERY_SOLVER auto threads_of_team() {
  if constexpr (Size > 32) {
    return BlockTeam<Size>{};
  } else {
    return WarpTeam<Size>{};
  }
}

template <int Size>
struct Team : decltype(threads_of_team<Size>()) {
  template <class Real>
  TILERY_SOLVER Real sum(Real x) const {
    return this->reduce(x, [](Real a, Real b) { return a + b; });
  }
  template <class Real>
  TILERY_SOLVER Real max(Real x) const {
    return this->reduce(x, [](Real a, Real b) { return fmax(a, b); });
  }
};

}  // namespace tilery::linalg
