#pragma once

#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include "ops/selection.h"
#include "tilery/scalar.h"

// `operation` is a literal: the function that an error will name.
namespace tilery::ops {

/// The elements of a view that its lookups pick.
struct Places {
  /// Axes of the view in ascending order, and for each its int64 indices, checked and on the
  /// device.
  std::vector<int> axes{};
  std::vector<Tensor> indices{};
  /// What the indices broadcast to.
  Shape shape{};
  /// As in `Selection`.
  int axes_before = 0;
  bool are_distinct = false;

  /// For each axis of the picked elements, that of the view; -1 for the axes of `shape`.
  std::vector<int> view_axes(int view_rank) const;
  Shape picked_shape(const Shape& view) const;
};

Places places_of(std::string_view operation, const Tensor& x, const Selection& selection);

/// Indices on the CPU go with a tensor on any device.
Tensor beside(std::string_view operation, const Tensor& indices, const Tensor& x);

/// A TypeError unless `x`, the argument `what`, is of an integer dtype.
void check_integers(std::string_view operation, std::string_view what, const Tensor& x);

/// The least and the greatest of integers, of which there is at least one, found in one pass.
std::pair<Scalar, Scalar> extremes(const Tensor& integers);

/// As int64 on the device of `x`, or an IndexError if one is out of range for that axis of it.
Tensor checked_indices(std::string_view operation, const Tensor& indices, const Tensor& x,
                       int axis);

}  // namespace tilery::ops
