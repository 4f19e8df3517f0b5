#include "core/fail.h"
#include "core/shape.h"
#include "ops/build.h"
#include "ops/indexing/compaction.h"
#include "ops/indexing/places.h"
#include "tilery/indexing.h"
#include "tilery/views.h"

namespace tilery {

Tensor ops::gathered(std::string_view operation, const Tensor& view, const ops::Places& places) {
  const Shape shape = places.picked_shape(view.shape());
  const std::vector<int> view_axes = places.view_axes(view.ndim());
  std::vector<ops::Coordinate> coordinates(view.ndim());
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (view_axes[axis] < 0) continue;
    coordinates[view_axes[axis]] = index::Expr::variable(static_cast<index::Var>(axis));
  }
  const auto axes_after = shape.size() - places.shape.size() - places.axes_before;
  for (std::size_t i = 0; i < places.axes.size(); ++i) {
    Shape aligned = places.indices[i].shape();
    aligned.insert(aligned.end(), axes_after, 1);
    coordinates[places.axes[i]] = reshape(places.indices[i], aligned);
  }
  return ops::make_gather(operation, view, shape, coordinates);
}

Tensor ops::subscript(std::string_view operation, const Tensor& x, const Indices& indices) {
  Selection selection = select(operation, x.shape(), indices);
  if (selection.lookups.empty()) {
    return make_view(x, std::move(selection.shape), std::move(selection.map));
  }
  // The tensor itself keeps its values once they are computed, where a view of it would not.
  const Tensor view =
      selection.is_all_of(x.shape()) ? x : make_view(x, selection.shape, selection.map);
  const Lookup* mask = selection.lone_mask();
  if (mask != nullptr && mask->indices.ndim() == view.ndim()) {
    return SetElements(operation, beside(operation, mask->indices, x)).of(view);
  }
  return gathered(operation, view, places_of(operation, x, selection));
}

Shape ops::shape_along_axis(std::string_view operation, const Tensor& x, const Tensor& indices,
                            int axis) {
  check_integers(operation, "indices", indices);
  Shape shape = indices.shape();
  bool fits = indices.ndim() == x.ndim();
  for (int other = 0; fits && other < x.ndim(); ++other) {
    if (other == axis || x.shape()[other] == 1) continue;
    fits = shape[other] == 1 || shape[other] == x.shape()[other];
    shape[other] = x.shape()[other];
  }
  if (!fits) {
    fail<ShapeError>("{}: indices of shape {} do not match shape {} apart from axis {}", operation,
                     to_string(indices.shape()), to_string(x.shape()), axis);
  }
  return shape;
}

Tensor take(const Tensor& x, const Tensor& indices, std::optional<int> axis) {
  if (!axis) return take(reshape(x, {x.size()}), indices, 0);
  ops::check_integers("take", "indices", indices);
  const int along = normalize_axis("take", *axis, x.ndim());
  return ops::subscript("take", x, ops::index_along(along, indices));
}

Tensor take_along_axis(const Tensor& x, const Tensor& indices, int axis) {
  constexpr std::string_view operation = "take_along_axis";
  const int along = normalize_axis(operation, axis, x.ndim());
  const Shape shape = ops::shape_along_axis(operation, x, indices, along);
  if (element_count(shape) == 0) return ops::make_constant({}, x.dtype(), shape, x.device());
  std::vector<ops::Coordinate> coordinates;
  for (int other = 0; other < x.ndim(); ++other) {
    coordinates.emplace_back(x.shape()[other] == 1 ? index::Expr() : index::Expr::variable(other));
  }
  coordinates[along] = ops::checked_indices(operation, indices, x, along);
  return ops::make_gather(operation, x, shape, coordinates);
}

}  // namespace tilery
