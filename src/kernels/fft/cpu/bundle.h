#pragma once

#include <algorithm>
#include <complex>
#include <cstdint>

#include "kernels/fft/cpu/plan.h"
#include "kernels/vector/vector.h"

TILERY_BEGIN_VECTORS(fft)

/// A complex number in each lane.
template <class T>
struct Bundle {
  // GCC 12 keeps a const struct in memory unless a member is mutable, and copies it in pieces
  // unless the copy is written out.
  mutable Vector<T> re;
  Vector<T> im;

  Bundle() = default;
  ~Bundle() = default;
  HWY_INLINE Bundle(Vector<T> re, Vector<T> im) : re(re), im(im) {}
  HWY_INLINE explicit Bundle(const std::complex<T>& z) : re(splat(z.real())), im(splat(z.imag())) {}
  HWY_INLINE Bundle(const Bundle& other) : re(other.re), im(other.im) {}
  HWY_INLINE Bundle& operator=(const Bundle& other) {
    re = other.re;
    im = other.im;
    return *this;
  }

  HWY_INLINE Bundle operator+(const Bundle& b) const { return {re + b.re, im + b.im}; }
  HWY_INLINE Bundle operator-(const Bundle& b) const { return {re - b.re, im - b.im}; }
  HWY_INLINE Bundle operator*(T b) const { return {re * b, im * b}; }
  HWY_INLINE Bundle operator*(const Bundle& b) const {
    return {multiply_add(re, b.re, -(im * b.im)), multiply_add(re, b.im, im * b.re)};
  }
  HWY_INLINE Bundle plus_multiple(const Bundle& b, T by) const {
    return {multiply_add(b.re, splat(by), re), multiply_add(b.im, splat(by), im)};
  }
  HWY_INLINE Bundle plus_i_times(const Bundle& b) const { return {re - b.im, im + b.re}; }
  HWY_INLINE Bundle minus_i_times(const Bundle& b) const { return {re + b.im, im - b.re}; }
  HWY_INLINE Bundle conjugate() const { return {re, -im}; }
  /// With the parts exchanged on both sides, a forward transform is an inverse one.
  HWY_INLINE Bundle exchanged() const { return {im, re}; }
  HWY_INLINE Bundle mirrored(int count) const {
    return {reversed<T>(re, count), reversed<T>(im, count)};
  }
};

/// The positions of a line that one bundle holds.
struct Run {
  std::int64_t first;
  int count = 1;

  /// It may be empty.
  HWY_INLINE Run below(std::int64_t end) const {
    return {first, static_cast<int>(std::min<std::int64_t>(count, end - first))};
  }
};

/// `count` complex numbers in a row.
template <class T>
HWY_INLINE Bundle<T> load_bundle(const void* from, int count = lanes<T>) {
  const void* const second = static_cast<const std::byte*>(from) + vector_bytes;
  const bool is_whole = count == lanes<T>;
  const auto a = is_whole ? load<T>(from) : load<T>(from, std::min(2 * count, lanes<T>));
  const auto b = is_whole ? load<T>(second) : load<T>(second, std::max(2 * count - lanes<T>, 0));
  return {shuffled<every_other<0>>(a, b), shuffled<every_other<1>>(a, b)};
}

template <class T>
HWY_INLINE void store_bundle(const Bundle<T>& z, void* to, int count = lanes<T>) {
  void* const second = static_cast<std::byte*>(to) + vector_bytes;
  const auto a = shuffled<zipped<lanes<T>, 0>>(z.re, z.im);
  const auto b = shuffled<zipped<lanes<T>, 1>>(z.re, z.im);
  if (count == lanes<T>) {
    store<T>(a, to);
    store<T>(b, second);
  } else {
    store<T>(a, to, std::min(2 * count, lanes<T>));
    store<T>(b, second, std::max(2 * count - lanes<T>, 0));
  }
}

/// The twiddle at `row` and `column`: in every lane, or with those of the next columns.
template <bool HasNextColumns, class T>
HWY_INLINE Bundle<T> twiddle_at(const Twiddles<T>& table, std::int64_t row, std::uint64_t column) {
  const bool is_whole = table.firsts.empty();
  const std::int64_t index = static_cast<std::int64_t>(column / max_lanes) * table.rows + row;
  const T* const re =
      table.parts.data() + (is_whole ? index : row) * 2 * max_lanes + column % max_lanes;
  const Bundle<T> held = HasNextColumns ? Bundle<T>(load<T>(re), load<T>(re + max_lanes))
                                        : Bundle<T>(splat(re[0]), splat(re[max_lanes]));
  if (is_whole) return held;
  const Bundle<T> first(table.firsts[index]);
  return first + first * held;
}

/// Multiplies `count` numbers by `factor`, and says whether all are finite.
template <class T>
bool scale(void* numbers, std::int64_t count, T factor) {
  // x - x has no bit set unless x is not finite.
  Vector<std::int64_t> bits{};
  const auto take = [&](std::int64_t k, int width) TILERY_INLINED {
    void* const place = static_cast<std::byte*>(numbers) + k * sizeof(T);
    Vector<T> x = load<T>(place, width);
    if (factor != 1) store<T>(x *= factor, place, width);
    bits |= reinterpret_cast<Vector<std::int64_t>>(x - x);  // NOLINT(misc-redundant-expression)
  };
  std::int64_t k = 0;
#pragma GCC unroll 4
  for (; k + lanes<T> <= count; k += lanes<T>) take(k, lanes<T>);
  if (k < count) take(k, static_cast<int>(count - k));
  std::int64_t any = 0;
  for (int i = 0; i < lanes<std::int64_t>; ++i) any |= bits[i];
  return any == 0;
}

TILERY_END_VECTORS
