#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "tilery/dtype.h"
#include "tilery/shape.h"

// `operation` is the public function that an error will name.
namespace tilery {

/// The number of elements of a shape that has passed `check_shape`.
std::int64_t element_count(const Shape& shape);

/// Refuses a negative extent, a rank past `max_rank`, and more elements than 64 bits count.
void check_shape(std::string_view operation, const Shape& shape);

/// The bytes that `shape` takes when stored, or an OverflowError.
std::int64_t byte_count(const Shape& shape, DType dtype);

Shape broadcast_shapes(std::string_view operation, const Shape& a, const Shape& b);
bool broadcasts_to(const Shape& from, const Shape& to);

/// `wanted` with its one -1, if any, filled in so that it holds the elements of `from`.
Shape resolve_shape(std::string_view operation, const Shape& wanted, const Shape& from);

Strides row_major_strides(const Shape& shape);
bool is_row_major(const Shape& shape, const Strides& strides);

/// False if each stride clears all that the smaller ones span, as in every slice or permutation.
bool may_overlap_itself(const Shape& shape, const Strides& strides);

/// The memory from the lowest element of a view that is not empty to the end of its highest.
struct ByteSpan {
  std::int64_t before_first = 0;
  std::int64_t bytes = 0;
};
ByteSpan byte_span(const Shape& shape, const Strides& strides, DType dtype);

/// The axis in [0, rank).
int normalize_axis(std::string_view operation, int axis, int rank);

/// The axes in [0, rank), in the order given. Refuses one that is named twice.
std::vector<int> normalize_axes(std::string_view operation, const Axes& axes, int rank);

}  // namespace tilery
