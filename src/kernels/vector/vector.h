// Vectors for the sources that are compiled for each instruction set. They are the compiler's own,
// which shuffle at any width and have lanes even where Highway has a scalar target.
#pragma once

#include <hwy/highway.h>

#include <cstddef>
#include <cstring>
#include <utility>

#ifndef TILERY_INSTRUCTION_SET
#define TILERY_INSTRUCTION_SET plain
#endif
// The pragmas come last, since GCC 14 loses what follows one in a macro.
#define TILERY_BEGIN_VECTORS(space)                        \
  namespace tilery::space::TILERY_INSTRUCTION_SET {        \
  using namespace tilery::vectors::TILERY_INSTRUCTION_SET; \
  HWY_BEFORE_NAMESPACE();
#define TILERY_END_VECTORS \
  }                        \
  HWY_AFTER_NAMESPACE();
/// For a lambda.
#define TILERY_INLINED __attribute__((always_inline))
/// For a loop over registers.
#define TILERY_UNROLLED _Pragma("GCC unroll 32")

HWY_BEFORE_NAMESPACE();
namespace tilery::vectors::TILERY_INSTRUCTION_SET {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr int vector_bytes = HWY_TARGET == HWY_AVX3 ? 64 : HWY_TARGET == HWY_AVX2 ? 32 : 16;
inline constexpr int register_count = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 != 0 ? 32 : 16;

template <class T>
struct VectorOf {
  using Type [[gnu::vector_size(vector_bytes)]] = T;
};
template <class T>
using Vector = typename VectorOf<T>::Type;

template <class T>
inline constexpr int lanes = vector_bytes / sizeof(T);

template <class T>
HWY_INLINE Vector<T> splat(T x) {
  return x - Vector<T>{};
}

/// a * b + c, rounded once where the processor can.
template <class V>
HWY_INLINE V multiply_add(V a, V b, V c) {
  using Native = hn::Vec<hn::ScalableTag<decltype(+a[0])>>;
  if constexpr (HWY_NATIVE_FMA != 0 && sizeof(Native) == sizeof(V)) {
    return hn::MulAdd(Native{a}, Native{b}, Native{c}).raw;
  } else {
    return a * b + c;
  }
}

/// The first `count` lanes, at any alignment. The others are zero.
template <class T>
HWY_INLINE Vector<T> load(const void* from, int count = lanes<T>) {
  Vector<T> x{};
  if (count == lanes<T>) {
    std::memcpy(&x, from, sizeof x);
  } else if constexpr (vector_bytes > 16) {
    const hn::ScalableTag<T> tag;
    x = hn::MaskedLoad(hn::FirstN(tag, count), tag, static_cast<const T*>(from)).raw;
  } else {
    TILERY_UNROLLED
    for (int i = 0; i < lanes<T> - 1; ++i) {
      T number = 0;
      if (i < count)
        std::memcpy(&number, static_cast<const char*>(from) + i * sizeof(T), sizeof(T));
      x[i] = number;
    }
  }
  return x;
}

template <class T>
HWY_INLINE void store(Vector<T> x, void* to, int count = lanes<T>) {
  if (count == lanes<T>) {
    std::memcpy(to, &x, sizeof x);
  } else if constexpr (vector_bytes > 16) {
    const hn::ScalableTag<T> tag;
    hn::BlendedStore(hn::Vec<decltype(tag)>{x}, hn::FirstN(tag, count), tag, static_cast<T*>(to));
  } else {
    TILERY_UNROLLED
    for (int i = 0; i < lanes<T> - 1; ++i) {
      const T number = x[i];
      if (i < count) std::memcpy(static_cast<char*>(to) + i * sizeof(T), &number, sizeof(T));
    }
  }
}

template <auto Source, class V, int... Lane>
HWY_INLINE V shuffled(V a, V b, std::integer_sequence<int, Lane...> /*lanes*/) {
  return __builtin_shufflevector(a, b, Source(Lane, int{sizeof...(Lane)})...);
}

/// Lane i is lane `Source(i, lanes)` of `a` followed by `b`.
template <auto Source, class V>
HWY_INLINE V shuffled(V a, V b) {
  return shuffled<Source>(a, b, std::make_integer_sequence<int, sizeof a / sizeof a[0]>());
}

// Some sources. Each `Half` is 0 or 1.

constexpr int backwards(int lane, int count) { return count - 1 - lane; }

template <int Half>
constexpr int every_other(int lane, int /*count*/) {
  return 2 * lane + Half;
}

/// Within blocks of so many lanes, one half of both vectors in turn.
template <int Block, int Half>
constexpr int zipped(int lane, int count) {
  return lane / Block * Block + Half * Block / 2 + lane % Block / 2 + lane % 2 * count;
}

/// The even or the odd blocks of both vectors in turn.
template <int Block, int Half>
constexpr int blocks(int lane, int count) {
  return lane / Block % 2 == 0 ? lane + Half * Block : lane + count + (Half - 1) * Block;
}

/// The first `count` lanes, backwards. The others hold any of the lanes.
template <class T>
HWY_INLINE Vector<T> reversed(Vector<T> x, int count) {
  if (count == lanes<T>) return shuffled<backwards>(x, x);
  if constexpr (vector_bytes > 16) {
    const hn::ScalableTag<T> tag;
    const hn::RebindToSigned<decltype(tag)> whole;
    const auto sources = hn::And(hn::Sub(hn::Set(whole, count - 1), hn::Iota(whole, 0)),
                                 hn::Set(whole, lanes<T> - 1));
    return hn::TableLookupLanes(hn::Vec<decltype(tag)>{x}, hn::IndicesFromVec(tag, sources)).raw;
  } else {
    Vector<T> turned{};
    TILERY_UNROLLED
    for (int i = 0; i < lanes<T> - 1; ++i) turned[i] = x[(count - 1 - i) & (lanes<T> - 1)];
    return turned;
  }
}

}  // namespace tilery::vectors::TILERY_INSTRUCTION_SET
HWY_AFTER_NAMESPACE();
