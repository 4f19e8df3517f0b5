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

Strides row_major_strides(const Shape& shape) {
  Strides strides(shape.size());
  std::int64_t stride = 1;
  for (auto axis = shape.size(); axis-- > 0;) {
    strides[axis] = stride;
    stride *= std::max<std::int64_t>(shape[axis], 1);
  }
  return strides;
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
