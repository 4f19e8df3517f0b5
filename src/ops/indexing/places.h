#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "kernels/indexing/jobs.cuh"
#include "ops/indexing/selection.h"
#include "tilery/tensor.h"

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

/// The elements of `view` at `places`, in the picked shape.
Tensor gathered(std::string_view operation, const Tensor& view, const Places& places);

/// `x[indices]`.
Tensor subscript(std::string_view operation, const Tensor& x, const Indices& indices);

/// The shape of `take_along_axis`, whose checks but that of the range it makes. `axis` is in
/// [0, rank).
Shape shape_along_axis(std::string_view operation, const Tensor& x, const Tensor& indices,
                       int axis);

/// `x`, with `values` combined into its `places`, or into those of a `view` of it. It is pending.
/// `values` have the dtype and device of `x`, and broadcast to the picked shape.
Tensor scattered(std::string_view operation, const Tensor& x, const Places& places,
                 const Tensor& values, indexing::Combine combine, const Selection* view = nullptr);

}  // namespace tilery::ops
