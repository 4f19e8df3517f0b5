// Moves rows in memory into the lanes of vectors, and back.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "kernels/vector/vector.h"

TILERY_BEGIN_VECTORS(vectors)

template <class T, int Block>
HWY_INLINE void exchange_blocks(Vector<T>* square) {
  if constexpr (Block < lanes<T>) {
    TILERY_UNROLLED
    for (int i = 0; i < lanes<T>; ++i) {
      if ((i & Block) != 0) continue;
      const Vector<T> a = square[i];
      const Vector<T> b = square[i + Block];
      square[i] = shuffled<blocks<Block, 0>>(a, b);
      square[i + Block] = shuffled<blocks<Block, 1>>(a, b);
    }
    exchange_blocks<T, 2 * Block>(square);
  }
}

/// First within 16 bytes, where shuffles are cheapest.
template <class T>
HWY_INLINE void transpose(Vector<T>* square) {
  constexpr int block = 16 / sizeof(T);
  TILERY_UNROLLED
  for (int i = 0; i < lanes<T>; i += block) {
    TILERY_UNROLLED
    for (int round = 1; round < block; round *= 2) {
      Vector<T> next[block];
      TILERY_UNROLLED
      for (int j = 0; j < block / 2; ++j) {
        next[2 * j] = shuffled<zipped<block, 0>>(square[i + j], square[i + j + block / 2]);
        next[2 * j + 1] = shuffled<zipped<block, 1>>(square[i + j], square[i + j + block / 2]);
      }
      TILERY_UNROLLED
      for (int j = 0; j < block; ++j) square[i + j] = next[j];
    }
  }
  exchange_blocks<T, block>(square);
}

/// Up to a vector's worth of dense rows, at any alignment.
template <class T>
struct Rows {
  std::byte* first;
  /// In bytes.
  std::int64_t stride;
  int count;
  std::int64_t length;

  /// Lane i of `columns[k]` gets element k of row i, or 0. Whole squares of vectors are written.
  HWY_NOINLINE void load_into(Vector<T>* columns) const {
    if (count == 1) {
      const std::byte* const row = first;
      for (std::int64_t k = 0, end = length; k < end; ++k) {
        T x;
        std::memcpy(&x, row + k * sizeof x, sizeof x);
        columns[k] = Vector<T>{x};
      }
      return;
    }
    for_each_square([&](std::byte* row, std::int64_t k, int width, Rows rows) TILERY_INLINED {
      Vector<T> square[lanes<T>];
      TILERY_UNROLLED
      for (int i = 0; i < lanes<T>; ++i, row += rows.stride) {
        rows.prefetch_later(row);
        square[i] = i < rows.count ? load<T>(row, width) : Vector<T>{};
      }
      transpose<T>(square);
      TILERY_UNROLLED
      for (int i = 0; i < lanes<T>; ++i) columns[k + i] = square[i];
    });
  }

  /// The other way round. Whole squares are read.
  HWY_NOINLINE void store_from(const Vector<T>* columns) const {
    if (count == 1) {
      std::byte* const row = first;
      for (std::int64_t k = 0, end = length; k < end; ++k)
        std::memcpy(row + k * sizeof(T), columns + k, sizeof(T));
      return;
    }
    for_each_square([&](std::byte* row, std::int64_t k, int width, Rows rows) TILERY_INLINED {
      Vector<T> square[lanes<T>];
      TILERY_UNROLLED
      for (int i = 0; i < lanes<T>; ++i) square[i] = columns[k + i];
      transpose<T>(square);
      TILERY_UNROLLED
      for (int i = 0; i < lanes<T>; ++i, row += rows.stride) {
        rows.prefetch_later(row);
        if (i < rows.count) store<T>(square[i], row, width);
      }
    });
  }

 private:
  /// The next rows usually follow, and hardware does not foresee so many short streams.
  HWY_INLINE void prefetch_later(const std::byte* place) const {
    __builtin_prefetch(place + lanes<T> * stride, 0, 2);
  }

  template <class Move>
  HWY_INLINE void for_each_square(const Move& move) const {
    // Stores cannot alias a copy.
    const Rows rows = *this;
    const std::int64_t whole = rows.length / lanes<T> * lanes<T>;
    const auto move_whole = [&](Rows known) TILERY_INLINED {
      for (std::int64_t k = 0; k < whole; k += lanes<T>) {
        move(rows.first + k * sizeof(T), k, lanes<T>, known);
      }
    };
    // A constant count spares a test for each row.
    if (rows.count == lanes<T>) {
      move_whole({rows.first, rows.stride, lanes<T>, rows.length});
    } else {
      move_whole(rows);
    }
    const auto rest = static_cast<int>(rows.length & (lanes<T> - 1));
    if (rest > 0) move(rows.first + whole * sizeof(T), whole, rest, rows);
  }
};

TILERY_END_VECTORS
