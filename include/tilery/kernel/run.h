#pragma once

#include "tilery/kernel/platform.h"

// Runs of neighbouring elements, which a work-item moves in one access where it can.
namespace tilery::kernel::detail {

template <class T>
TILERY_DEVICE T by_value(const T&);
template <class T>
TILERY_DEVICE T& some();
template <class Iterator>
using ValueOf = decltype(by_value(*some<Iterator>()));

inline constexpr int access_bytes = 16;

/// How many `T` fill an access, or 1.
template <class T>
inline constexpr int run_length = access_bytes % sizeof(T) == 0 ? access_bytes / sizeof(T) : 1;

/// The largest power of two that divides the size, up to an access, or the alignment of `T`.
template <class T>
TILERY_HOST_DEVICE constexpr int run_alignment(int bytes) {
  const int widest = bytes % access_bytes == 0 ? access_bytes : bytes & -bytes;
  return widest > int{alignof(T)} ? widest : alignof(T);
}

/// Starts as zero bytes, since `T` may have no default constructor.
template <class T, int N>
struct alignas(run_alignment<T>(N * sizeof(T))) Run {
  TILERY_DEVICE Run() : bytes{} {}

  union {
    unsigned char bytes[N * sizeof(T)];
    T at[N];
  };
};

template <class T>
TILERY_DEVICE T zero_bytes() {
  return Run<T, 1>().at[0];
}

/// The merge of no values.
template <class T, class Op>
TILERY_DEVICE T identity_of() {
  constexpr bool states_one = requires { Op::template identity<T>(); };
  static_assert(states_one,
                "the operator states no identity for this type, so the merge of no values is "
                "unknown: pass an init");
  if constexpr (states_one) return Op::template identity<T>();
}

template <class Iterator>
inline constexpr bool is_plain_pointer = false;
template <class T>
inline constexpr bool is_plain_pointer<T*> = true;
template <class T>
inline constexpr bool is_plain_pointer<volatile T*> = false;

/// Whether runs from `first` on may be moved with `Whole` set. Other iterators than pointers go an
/// element at a time either way.
template <int N, class Iterator>
TILERY_DEVICE bool is_aligned([[maybe_unused]] Iterator first) {
  if constexpr (is_plain_pointer<Iterator>) {
    return reinterpret_cast<unsigned long long>(first) % alignof(Run<ValueOf<Iterator>, N>) == 0;
  } else {
    return true;
  }
}

/// Elements [offset, offset + N) as `T`. Unless it is `Whole`, only the first `count` are read.
template <class T, int N, bool Whole, class Iterator, class I>
TILERY_DEVICE Run<T, N> load_run(Iterator first, I offset, [[maybe_unused]] int count) {
  Run<T, N> run;
  if constexpr (Whole && is_plain_pointer<Iterator>) {
    const auto source = *reinterpret_cast<const Run<ValueOf<Iterator>, N>*>(first + offset);
    TILERY_UNROLL
    for (int i = 0; i < N; ++i) run.at[i] = static_cast<T>(source.at[i]);
  } else {
    TILERY_UNROLL
    for (int i = 0; i < N; ++i) {
      if (Whole || i < count) run.at[i] = static_cast<T>(first[offset + i]);
    }
  }
  return run;
}

template <bool Whole, class T, int N, class Iterator>
TILERY_DEVICE void store_run(const Run<T, N>& run, Iterator first, int offset,
                             [[maybe_unused]] int count) {
  if constexpr (Whole && is_plain_pointer<Iterator>) {
    Run<ValueOf<Iterator>, N> target;
    TILERY_UNROLL
    for (int i = 0; i < N; ++i) target.at[i] = run.at[i];
    *reinterpret_cast<decltype(target)*>(first + offset) = target;
  } else {
    TILERY_UNROLL
    for (int i = 0; i < N; ++i) {
      if (Whole || i < count) first[offset + i] = run.at[i];
    }
  }
}

}  // namespace tilery::kernel::detail
