// Views that rearrange axes.
#include <algorithm>

#include "core/checked.h"
#include "core/shape.h"
#include "graph/node.h"
#include "ops/build.h"
#include "tilery/views.h"

namespace tilery {
namespace {

using index::Expr;

/// The axes of the result are those of `x` in this order.
Tensor permuted(const Tensor& x, const std::vector<int>& order) {
  Shape shape;
  index::Map map(order.size());
  for (const int axis : order) {
    map[axis] = Expr::variable(static_cast<index::Var>(shape.size()));
    shape.push_back(x.shape()[axis]);
  }
  return ops::make_view(x, std::move(shape), std::move(map));
}

/// Cuts both shapes where their leading axes hold equally many elements. Between cuts the result's
/// axes are joined to a position, which is split into those of `from`. So an axis that is merely
/// kept or split needs no division.
index::Map reshape_map(const Shape& from, const Shape& to) {
  index::Map map(from.size());
  std::size_t in = 0;
  std::size_t out = 0;
  while (in < from.size()) {
    const std::size_t first = in;
    std::int64_t size = from[in++];
    std::int64_t covered = 1;
    Expr position;
    while (covered != size) {
      if (covered > size) {
        size *= from[in++];
      } else {
        covered *= to[out];
        if (to[out] > 1)
          position = position * to[out] + Expr::variable(static_cast<index::Var>(out));
        ++out;
      }
    }
    for (auto axis = first; axis < in; ++axis) {
      size /= from[axis];
      map[axis] =
          axis == first ? floor_div(position, size) : mod(floor_div(position, size), from[axis]);
    }
  }
  return map;
}

}  // namespace

Tensor reshape(const Tensor& x, const Shape& shape) {
  Shape resolved = resolve_shape("reshape", shape, x.shape());
  if (resolved == x.shape()) return x;
  if (x.size() == 0) return ops::make_view(x, std::move(resolved), {});
  const graph::DefinitionPtr definition = graph::Handle::node(x)->definition();
  const auto* stored = definition->as<graph::Stored>();
  if (stored != nullptr && is_row_major(x.shape(), stored->strides)) {
    graph::Stored place{stored->buffer, stored->byte_offset, row_major_strides(resolved)};
    return ops::make_alias(x, std::move(resolved), std::move(place));
  }
  auto map = reshape_map(x.shape(), resolved);
  return ops::make_view(x, std::move(resolved), std::move(map));
}

Tensor expand_dims(const Tensor& x, int axis) {
  Shape shape = x.shape();
  shape.insert(shape.begin() + normalize_axis("expand_dims", axis, x.ndim() + 1), 1);
  check_shape("expand_dims", shape);
  return reshape(x, shape);
}

Tensor squeeze(const Tensor& x, const Axes& axes) {
  constexpr std::int64_t dropped = -1;
  Shape shape = x.shape();
  for (const int axis : normalize_axes("squeeze", axes, x.ndim())) {
    if (shape[axis] == 1) {
      shape[axis] = dropped;
    } else if (axes.list()) {
      fail<ShapeError>("squeeze: axis {} of shape {} is not of extent 1", axis,
                       to_string(x.shape()));
    }
  }
  std::erase(shape, dropped);
  return reshape(x, shape);
}

Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  if (shape == x.shape()) return x;
  check_shape("broadcast_to", shape);
  if (!broadcasts_to(x.shape(), shape)) {
    fail<ShapeError>("broadcast_to: shape {} does not broadcast to {}", to_string(x.shape()),
                     to_string(shape));
  }
  index::Map map;
  auto var = static_cast<index::Var>(shape.size()) - x.ndim();
  for (const auto extent : x.shape()) map.push_back(Expr::variable(var++) * (extent == 1 ? 0 : 1));
  return ops::make_view(x, shape, std::move(map));
}

std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& tensors) {
  Shape shape;
  for (const Tensor& x : tensors) shape = broadcast_shapes("broadcast_arrays", shape, x.shape());
  std::vector<Tensor> results;
  results.reserve(tensors.size());
  for (const Tensor& x : tensors) results.push_back(broadcast_to(x, shape));
  return results;
}

Tensor permute_dims(const Tensor& x, const Axes& axes) {
  auto order = normalize_axes("permute_dims", axes, x.ndim());
  if (!axes.list()) std::ranges::reverse(order);
  if (std::ssize(order) != x.ndim()) {
    fail<ValueError>("permute_dims: {} axes are named, and shape {} has {}", order.size(),
                     to_string(x.shape()), x.ndim());
  }
  return permuted(x, order);
}

Tensor matrix_transpose(const Tensor& x) {
  if (x.ndim() < 2) {
    fail<ShapeError>("matrix_transpose: shape {} has fewer than two axes", to_string(x.shape()));
  }
  return moveaxis(x, -1, -2);
}

Tensor moveaxis(const Tensor& x, const Axes& source, const Axes& destination) {
  const auto from = normalize_axes("moveaxis", source, x.ndim());
  const auto to = normalize_axes("moveaxis", destination, x.ndim());
  if (from.size() != to.size()) {
    fail<ValueError>("moveaxis: {} axes cannot go to {} places", from.size(), to.size());
  }
  constexpr int vacant = -1;
  std::vector<int> order(x.ndim(), vacant);
  for (std::size_t i = 0; i < from.size(); ++i) order[to[i]] = from[i];
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (std::ranges::count(from, axis) == 0) *std::ranges::find(order, vacant) = axis;
  }
  return permuted(x, order);
}

Tensor diagonal(const Tensor& x, DiagonalOptions options) {
  const auto axes = normalize_axes("diagonal", {options.axis1, options.axis2}, x.ndim());
  const auto rows = x.shape()[axes[0]];
  const auto columns = x.shape()[axes[1]];
  const auto offset = std::clamp(options.offset, -rows, columns);
  const auto first_row = std::max<std::int64_t>(-offset, 0);
  const auto first_column = std::max<std::int64_t>(offset, 0);
  Shape shape;
  index::Map map(x.ndim());
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (axis == axes[0] || axis == axes[1]) continue;
    map[axis] = Expr::variable(static_cast<index::Var>(shape.size()));
    shape.push_back(x.shape()[axis]);
  }
  map[axes[0]] = Expr::variable(x.ndim() - 2) + first_row;
  map[axes[1]] = Expr::variable(x.ndim() - 2) + first_column;
  shape.push_back(std::min(rows - first_row, columns - first_column));
  return ops::make_view(x, std::move(shape), std::move(map));
}

Tensor sliding_window_view(const Tensor& x, const Shape& window, const Axes& axes) {
  const auto along = normalize_axes("sliding_window_view", axes, x.ndim());
  if (along.size() != window.size()) {
    fail<ShapeError>("sliding_window_view: window {} does not match {} axes of shape {}",
                     to_string(window), along.size(), to_string(x.shape()));
  }
  Shape shape = x.shape();
  index::Map map = index::identity_map(shape.size());
  for (std::size_t i = 0; i < along.size(); ++i) {
    if (window[i] < 0 || window[i] > shape[along[i]]) {
      fail<ShapeError>("sliding_window_view: window {} does not fit shape {}", to_string(window),
                       to_string(x.shape()));
    }
    shape[along[i]] = checked_add(shape[along[i]] - window[i], 1);
    map[along[i]] += Expr::variable(static_cast<index::Var>(shape.size()));
    shape.push_back(window[i]);
  }
  check_shape("sliding_window_view", shape);
  return ops::make_view(x, std::move(shape), std::move(map));
}

}  // namespace tilery
