#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "kernels/fft/cpu/plan.h"

namespace tilery::fft {

/// About how many numbers a thread takes at a time.
inline constexpr std::int64_t task_numbers = 1 << 14;

/// A line of the input or the output, at any alignment. All distances are in bytes.
struct Line {
  std::byte* first;
  std::int64_t step;
  std::int64_t length;
  /// Of an element: 1 if it is real, and 2 if it is complex.
  int parts;
};

struct BatchAxis {
  std::int64_t extent;
  std::int64_t in;
  std::int64_t out;
};

/// Lines to transform. The two sides do not overlap, and the input is only read.
struct Batch {
  Line in;
  Line out;
  /// At least one.
  std::vector<BatchAxis> axes;
  /// The axis whose lines share vectors. If it is negative, each line fills vectors by itself, and
  /// must be dense on both sides.
  int across = -1;
  /// Multiplies the results.
  double factor = 1;
  /// Each step along `across` is so many lines, which adjoin on both sides.
  int lines_in_lane = 1;

  std::int64_t count() const {
    std::int64_t lines = 1;
    for (const BatchAxis& axis : axes) lines *= axis.extent;
    return lines;
  }

  /// The input and the output of one.
  std::pair<Line, Line> operator[](std::int64_t index) const {
    std::pair lines(in, out);
    for (std::size_t i = axes.size(); i-- > 0;) {
      const std::int64_t at = i == 0 ? index : index % axes[i].extent;
      if (i > 0) index /= axes[i].extent;
      lines.first.first += at * axes[i].in;
      lines.second.first += at * axes[i].out;
    }
    return lines;
  }
};

}  // namespace tilery::fft
