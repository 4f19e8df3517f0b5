#include "core/shape.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/checked.h"

namespace tilery {

std::string to_string(const Shape& shape) {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

std::int64_t element_count(const Shape& shape) {
  std::int64_t count = 1;
  for (const auto extent : shape) count *= extent;
  return count;
}

void check_shape(std::string_view operation, const Shape& shape) {
  if (shape.size() > max_rank) {
    fail<ShapeError>("{}: rank {} is past the limit of {}", operation, shape.size(), max_rank);
  }
  // Zeros are skipped, so that the strides of an empty shape cannot overflow either.
  std::int64_t count = 1;
  for (const auto extent : shape) {
    if (extent < 0) {
      fail<ShapeError>("{}: shape {} has a negative extent", operation, to_string(shape));
    }
    if (extent > 0 && __builtin_mul_overflow(count, extent, &count)) {
      fail<OverflowError>("{}: the size of shape {} overflows 64 bits", operation,
                          to_string(shape));
    }
  }
}

std::int64_t byte_count(const Shape& shape, DType dtype) {
  std::int64_t bytes = 0;
  if (__builtin_mul_overflow(element_count(shape), itemsize(dtype), &bytes)) {
    fail<OverflowError>("the bytes of a {} tensor of shape {} overflow 64 bits", name(dtype),
                        to_string(shape));
  }
  return bytes;
}

Shape broadcast_shapes(std::string_view operation, const Shape& a, const Shape& b) {
  const Shape& shorter = a.size() < b.size() ? a : b;
  Shape result = a.size() < b.size() ? b : a;
  auto extent = result.rbegin();
  for (auto other = shorter.rbegin(); other != shorter.rend(); ++other, ++extent) {
    if (*extent == 1) {
      *extent = *other;
    } else if (*other != 1 && *other != *extent) {
      fail<ShapeError>("{}: shapes {} and {} do not broadcast", operation, to_string(a),
                       to_string(b));
    }
  }
  check_shape(operation, result);
  return result;
}

Shape broadcast_shapes(const Shape& a, const Shape& b) {
  return broadcast_shapes("broadcast_shapes", a, b);
}

bool broadcasts_to(const Shape& from, const Shape& to) {
  return from.size() <= to.size() &&
         std::equal(from.rbegin(), from.rend(), to.rbegin(),
                    [](std::int64_t have, std::int64_t want) { return have == 1 || have == want; });
}

Shape resolve_shape(std::string_view operation, const Shape& wanted, const Shape& from) {
  Shape shape = wanted;
  const auto unknown = std::ranges::find(shape, -1);
  if (unknown != shape.end()) *unknown = 1;
  const bool has_negative = std::ranges::any_of(shape, [](std::int64_t n) { return n < 0; });
  check_shape(operation, has_negative ? wanted : shape);
  const auto size = element_count(from);
  const auto known = element_count(shape);
  if (unknown != shape.end() ? known == 0 || size < 0 || size % known != 0 : known != size) {
    fail<ShapeError>("{}: shape {} cannot become {}", operation, to_string(from),
                     to_string(wanted));
  }
  if (unknown != shape.end()) *unknown = size / known;
  return shape;
}

Strides row_major_strides(const Shape& shape) {
  Strides strides(shape.size());
  std::int64_t stride = 1;
  for (auto axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
}

bool is_row_major(const Shape& shape, const Strides& strides) {
  std::int64_t expected = 1;
  for (auto axis = shape.size(); axis-- > 0; expected *= shape[axis]) {
    if (shape[axis] > 1 && strides[axis] != expected) return false;
  }
  return true;
}

bool may_overlap_itself(const Shape& shape, const Strides& strides) {
  std::vector<std::pair<std::int64_t, std::int64_t>> axes;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) axes.emplace_back(std::abs(strides[axis]), shape[axis]);
  }
  std::ranges::sort(axes);
  std::int64_t span = 0;
  for (const auto& [stride, extent] : axes) {
    if (stride <= span) return true;
    span += stride * (extent - 1);
  }
  return false;
}

ByteSpan byte_span(const Shape& shape, const Strides& strides, DType dtype) {
  ByteSpan span{0, itemsize(dtype)};
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    const auto step = std::abs(std::max(strides[axis], -INT64_MAX));
    const auto reach = saturating_mul(saturating_mul(shape[axis] - 1, step), itemsize(dtype));
    span.bytes = saturating_add(span.bytes, reach);
    if (span.bytes == INT64_MAX) {
      fail<OverflowError>("the bytes of shape {} with strides {} overflow 64 bits",
                          to_string(shape), to_string(strides));
    }
    if (strides[axis] < 0) span.before_first += reach;
  }
  return span;
}

int normalize_axis(std::string_view operation, int axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail<IndexError>("{}: axis {} is out of range for rank {}", operation, axis, rank);
  }
  return axis < 0 ? axis + rank : axis;
}

std::vector<int> normalize_axes(std::string_view operation, const Axes& axes, int rank) {
  std::vector<int> result;
  const auto& list = axes.list();
  if (!list) {
    result.resize(rank);
    std::iota(result.begin(), result.end(), 0);
    return result;
  }
  for (const int given : *list) {
    const int axis = normalize_axis(operation, given, rank);
    if (std::ranges::count(result, axis) > 0) {
      fail<ValueError>("{}: axis {} is named twice", operation, axis);
    }
    result.push_back(axis);
  }
  return result;
}

}  // namespace tilery
