// For lanes that hold neighbouring entries of one matrix.
#pragma once

#include "kernels/linalg/cpu/lanes.h"

TILERY_BEGIN_SOLVERS

template <class T>
inline constexpr int lane_count = Lanes<RealOf<T>, 1>::count;

template <class T>
HWY_INLINE void clear(T* first, int count) {
  std::memset(static_cast<void*>(first), 0, count * sizeof(T));
}

/// `x` in every lane.
template <class W, class E>
HWY_INLINE W spread(E x) {
  return element<W>(RealOf<W>(real(x)), RealOf<W>(imag(x)));
}

/// Neither this nor `store_lanes` needs alignment.
template <class W, class E>
HWY_INLINE W load_lanes(const E* place) {
  const hn::ScalableTag<RealOf<E>> tag;
  W x;
  if constexpr (is_complex<E>) {
    hn::LoadInterleaved2(tag, reinterpret_cast<const RealOf<E>*>(place), x.re.way[0], x.im.way[0]);
  } else {
    x.way[0] = hn::LoadU(tag, place);
    if constexpr (W::count > lane_count<E>) x.way[1] = hn::LoadU(tag, place + lane_count<E>);
  }
  return x;
}

template <class W, class E>
HWY_INLINE void store_lanes(const W& x, E* place) {
  const hn::ScalableTag<RealOf<E>> tag;
  if constexpr (is_complex<E>) {
    hn::StoreInterleaved2(x.re.way[0], x.im.way[0], tag, reinterpret_cast<RealOf<E>*>(place));
  } else {
    hn::StoreU(x.way[0], tag, place);
    if constexpr (W::count > lane_count<E>) hn::StoreU(x.way[1], tag, place + lane_count<E>);
  }
}

/// Entry `i` + `further` of those that lie in consecutive vectors. It is in the same one as `i`.
template <class E>
HWY_INLINE E entry(const Wide<E, 1>* vectors, std::size_t i, int further = 0) {
  constexpr std::size_t lanes = lane_count<E>;
  const auto* const re = reinterpret_cast<const RealOf<E>*>(vectors) + i + further;
  if constexpr (is_complex<E>) {
    return {re[i / lanes * lanes], re[i / lanes * lanes + lanes]};
  } else {
    return *re;
  }
}

/// `first`, `first` + 1 and so on.
template <class T>
HWY_INLINE Lanes<T, 1> count_from(int first) {
  // Highway's own goes through the stack.
  static constexpr T steps[]{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
  return load_lanes<Lanes<T, 1>>(steps) + Lanes<T, 1>(first);
}

template <class T>
HWY_INLINE T sum_of_lanes(const Lanes<T, 1>& x) {
  return hn::GetLane(hn::SumOfLanes(hn::ScalableTag<T>(), x.way[0]));
}

template <class T>
HWY_INLINE T max_of_lanes(const Lanes<T, 1>& x) {
  return hn::GetLane(hn::MaxOfLanes(hn::ScalableTag<T>(), x.way[0]));
}

/// The lanes as a team.
struct AcrossLanes : Alone {
  template <class Real>
  HWY_INLINE Real sum(Real x) const {
    return Real(sum_of_lanes(x));
  }
  template <class Real>
  HWY_INLINE Real max(Real x) const {
    return Real(max_of_lanes(x));
  }
};

template <class W>
HWY_INLINE ScalarOf<W> sum_across(W x) {
  return element<ScalarOf<W>>(sum_of_lanes(real(x)), sum_of_lanes(imag(x)));
}

#if HWY_TARGET == HWY_SCALAR
template <class W, int Count, class E>
HWY_INLINE void store_sums(const W (&x)[Count], E* sums) {
  for (int k = 0; k < Count; ++k) sums[k] = sum_across(x[k]);
}
#else
/// Adds up the 128-bit blocks of `x`.
template <class Tag, class T>
HWY_INLINE void store_sum_of_blocks(Tag tag, hn::Vec<Tag> x, T* sums) {
  if constexpr (sizeof(x) == 16) {
    hn::StoreU(x, tag, sums);
  } else {
    const hn::Half<Tag> half;
    store_sum_of_blocks(half, hn::Add(hn::LowerHalf(half, x), hn::UpperHalf(half, x)), sums);
  }
}

/// `sum_across` of each. They share their shuffles, and must fill whole blocks.
template <class W, int Count, class E>
HWY_INLINE void store_sums(const W (&x)[Count], E* sums) {
  constexpr int parts = Parts<E>::count;
  const hn::ScalableTag<RealOf<E>> tag;
  const auto part = [&](int k) {
    return (k % parts == 0 ? real(x[k / parts]) : imag(x[k / parts])).way[0];
  };
  const auto fold = [&](auto a, auto b) {
    return hn::Add(hn::InterleaveLower(tag, a, b), hn::InterleaveUpper(tag, a, b));
  };
  auto* const reals = reinterpret_cast<RealOf<E>*>(sums);
  if constexpr (sizeof(RealOf<E>) == 4) {
    store_sum_of_blocks(tag, fold(fold(part(0), part(2)), fold(part(1), part(3))), reals);
  } else {
    store_sum_of_blocks(tag, fold(part(0), part(1)), reals);
    if constexpr (Count * parts == 4) store_sum_of_blocks(tag, fold(part(2), part(3)), reals + 2);
  }
}
#endif

TILERY_END_SOLVERS
