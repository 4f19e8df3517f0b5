#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "core/checked.h"
#include "kernels/fft/cpu/roots.h"
#include "runtime/threads.h"
#include "tilery/kernel/partition.h"
#include "tilery/shape.h"

namespace tilery::fft {

/// One sequence of complex numbers with parts of type `T`, at any alignment.
template <class T>
struct Line {
  std::byte* first;
  std::int64_t step;
  std::int64_t to_imaginary;

  Number get(std::int64_t k) const {
    T re;
    T im;
    std::memcpy(&re, first + k * step, sizeof(T));
    std::memcpy(&im, first + k * step + to_imaginary, sizeof(T));
    return {re, im};
  }

  void set(std::int64_t k, Number z) const {
    const auto re = static_cast<T>(z.re);
    const auto im = static_cast<T>(z.im);
    std::memcpy(first + k * step, &re, sizeof(T));
    std::memcpy(first + k * step + to_imaginary, &im, sizeof(T));
  }
};

/// A batch of them. All distances are in bytes.
template <class T>
struct Lines {
  Line<T> front;
  Shape batch;
  Strides strides;

  Line<T> operator[](std::int64_t index) const {
    Line<T> line = front;
    for (std::size_t axis = batch.size(); axis-- > 1;) {
      line.first += index % batch[axis] * strides[axis];
      index /= batch[axis];
    }
    if (!batch.empty()) line.first += index * strides[0];
    return line;
  }

  /// With the parts exchanged on both sides, a forward transform is an inverse one.
  Lines exchanged() const {
    return {{front.first + front.to_imaginary, front.step, -front.to_imaginary}, batch, strides};
  }
};

/// Dense rows of `length` numbers.
template <class T>
Lines<T> rows_at(std::byte* first, const Shape& batch, std::int64_t length) {
  constexpr std::int64_t part = sizeof(T);
  Strides strides(batch.size());
  std::int64_t stride = 2 * part * length;
  for (std::size_t axis = batch.size(); axis-- > 0; stride *= batch[axis]) strides[axis] = stride;
  return {{first, 2 * part, part}, batch, strides};
}

/// About how many numbers a thread takes at a time.
inline constexpr std::int64_t task_numbers = 1 << 14;

/// Calls `work(line, begin, end)`, in parallel, for pieces that cover `count` lines of `length`.
template <class Work>
void for_each_piece(std::int64_t count, std::int64_t length, const Work& work) {
  const std::int64_t total = count * length;
  runtime::parallel_for(ceil_div(total, task_numbers), [&](std::int64_t task) {
    const auto [offset, size] = kernel::tile_at(total, task_numbers, task);
    for (std::int64_t line = offset / length; line * length < offset + size; ++line) {
      const std::int64_t start = offset - line * length;
      work(line, std::max<std::int64_t>(start, 0), std::min(start + size, length));
    }
  });
}

}  // namespace tilery::fft
