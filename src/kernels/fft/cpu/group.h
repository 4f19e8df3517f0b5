#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "kernels/fft/cpu/batch.h"
#include "kernels/fft/cpu/bundle.h"
#include "kernels/vector/rows.h"

TILERY_BEGIN_VECTORS(fft)

/// Neighbouring complex columns, one in each lane, whose rows lie `step` bytes apart.
template <class T>
struct Columns {
  std::byte* first;
  std::int64_t step;
  std::int64_t length;
  int count;

  HWY_NOINLINE void load_into(Bundle<T>* to) const {
    for_each_row([to](std::byte* row, std::int64_t k, int width)
                     TILERY_INLINED { to[k] = load_bundle<T>(row, width); });
  }

  HWY_NOINLINE void store_from(const Bundle<T>* from) const {
    for_each_row([from](std::byte* row, std::int64_t k, int width)
                     TILERY_INLINED { store_bundle(from[k], row, width); });
  }

 private:
  /// Hardware does not follow longer strides, so rows are fetched ahead. A matrix with shorter
  /// ones is over too soon for it, and the next usually follows.
  static constexpr std::int64_t max_followed_step = 1024;
  static constexpr std::int64_t prefetch_distance = 12;

  template <class Move>
  HWY_INLINE void for_each_row(const Move& move) const {
    // Stores cannot alias a copy.
    const Columns own = *this;
    const auto loop = [&](int width) TILERY_INLINED {
      std::byte* row = own.first;
      for (std::int64_t k = 0; k < own.length; ++k, row += own.step) {
        if (own.step > max_followed_step) {
          prefetch(row + prefetch_distance * own.step);
        } else {
          TILERY_UNROLLED
          for (int i = 0; i < 2 * vector_bytes; i += 64)
            __builtin_prefetch(row + own.length * own.step + i, 0, 2);
        }
        move(row, k, width);
      }
    };
    if (own.count == lanes<T>) return loop(lanes<T>);
    loop(own.count & (lanes<T> - 1));
  }

  HWY_INLINE static void prefetch(const std::byte* bundle) {
    TILERY_UNROLLED
    for (int i = 0; i < 2 * vector_bytes; i += 64) __builtin_prefetch(bundle + i);
    __builtin_prefetch(bundle + 2 * vector_bytes - 1);
  }
};

/// `count` lines that start `apart` bytes apart, to move into lanes and back.
template <class T>
struct Group {
  Line line;
  std::int64_t apart;
  int count;

  void load_into(Bundle<T>* to) const {
    if (line.step == element_bytes()) return rows().load_into(&to->re);
    if (apart == element_bytes() && line.parts == 2) return columns().load_into(to);
    gather(&to->re);
  }

  /// The lines are dense or complex.
  void store_from(const Bundle<T>* from) const {
    if (line.step == element_bytes()) return rows().store_from(&from->re);
    if (apart == element_bytes()) return columns().store_from(from);
    scatter(from);
  }

 private:
  std::int64_t element_bytes() const { return line.parts * std::int64_t{sizeof(T)}; }
  Rows<T> rows() const { return {line.first, apart, count, line.length * line.parts}; }
  Columns<T> columns() const { return {line.first, line.step, line.length, count}; }

  HWY_NOINLINE void gather(Vector<T>* to) const {
    const auto [first, step, length, parts] = line;
    const std::int64_t distance = apart;
    const int width = count;
    for (std::int64_t k = 0; k < length; ++k) {
      for (int part = 0; part < parts; ++part) {
        const std::byte* const from = first + k * step + part * sizeof(T);
        if (distance == sizeof(T)) {
          *to++ = load<T>(from, width);
          continue;
        }
        Vector<T> x{};
        TILERY_UNROLLED
        for (int i = 0; i < lanes<T>; ++i) {
          // Spare lanes repeat the last line.
          T number;
          std::memcpy(&number, from + std::min(i, width - 1) * distance, sizeof number);
          x[i] = number;
        }
        *to++ = x;
      }
    }
  }

  HWY_NOINLINE void scatter(const Bundle<T>* from) const {
    const auto [first, step, length, parts] = line;
    const std::int64_t distance = apart;
    const int width = count;
    for (std::int64_t k = 0; k < length; ++k) {
      T pairs[lanes<T>][2];
      store_bundle(from[k], pairs);
      for (int i = 0; i < width; ++i)
        std::memcpy(first + k * step + i * distance, pairs[i], sizeof pairs[i]);
    }
  }
};

TILERY_END_VECTORS
