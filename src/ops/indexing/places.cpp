#include "ops/indexing/places.h"

#include <algorithm>

#include "core/fail.h"
#include "core/shape.h"
#include "exec/devices.h"
#include "ops/build.h"
#include "ops/checks.h"
#include "ops/indexing/compaction.h"
#include "tilery/elementwise.h"
#include "tilery/evaluation.h"
#include "tilery/operators.h"
#include "tilery/reductions.h"

namespace tilery::ops {
namespace {

/// Whether every value of an integer dtype is an index of an axis of `extent`.
bool always_fits(DType dtype, std::int64_t extent) {
  const int bits = 8 * itemsize(dtype) - (kind_of(dtype) == Kind::signed_integer ? 1 : 0);
  return bits < 63 && extent >= std::int64_t{1} << bits;
}

Shape broadcast_indices(std::string_view operation, const std::vector<Tensor>& indices) {
  Shape shape;
  for (const Tensor& each : indices) {
    try {
      shape = broadcast_shapes(operation, shape, each.shape());
    } catch (const ShapeError&) {
      fail<IndexError>("{}: indices of shapes {} and {} do not broadcast", operation,
                       to_string(shape), to_string(each.shape()));
    }
  }
  return shape;
}

}  // namespace

std::vector<int> Places::view_axes(int view_rank) const {
  std::vector<int> order;
  for (int axis = 0; axis < view_rank; ++axis) {
    if (std::ranges::count(axes, axis) == 0) order.push_back(axis);
  }
  order.insert(order.begin() + axes_before, shape.size(), -1);
  return order;
}

Shape Places::picked_shape(const Shape& view) const {
  Shape picked;
  for (const int axis : view_axes(static_cast<int>(view.size()))) {
    picked.push_back(axis >= 0 ? view[axis] : shape[picked.size() - axes_before]);
  }
  return picked;
}

Places places_of(std::string_view operation, const Tensor& x, const Selection& selection) {
  Places places{.axes_before = selection.axes_before,
                .are_distinct = selection.lone_mask() != nullptr};
  // Null for those that come from a mask, and so are in range.
  std::vector<const Lookup*> unchecked;
  for (const Lookup& lookup : selection.lookups) {
    const bool is_mask = lookup.indices.dtype() == bool_;
    int axis = lookup.axis;
    for (const Tensor& indices :
         is_mask ? SetElements(operation, beside(operation, lookup.indices, x)).coordinates()
                 : std::vector{lookup.indices}) {
      places.axes.push_back(axis++);
      places.indices.push_back(indices);
      unchecked.push_back(is_mask ? nullptr : &lookup);
    }
  }
  places.shape = broadcast_indices(operation, places.indices);
  check_shape(operation, places.picked_shape(selection.shape));
  for (std::size_t i = 0; i < unchecked.size(); ++i) {
    if (unchecked[i] == nullptr) continue;
    // Indices that broadcast to nothing are never used.
    places.indices[i] =
        element_count(places.shape) == 0
            ? make_constant({}, int64, places.shape, x.device())
            : checked_indices(operation, places.indices[i], x, unchecked[i]->source_axis);
  }
  return places;
}

Tensor beside(std::string_view operation, const Tensor& indices, const Tensor& x) {
  if (!exec::backend_of(indices.device()).has_host_memory()) {
    check_same_device(operation, x.device(), indices.device());
  }
  return indices.to(x.device());
}

void check_integers(std::string_view operation, std::string_view what, const Tensor& x) {
  if (is_integer(x.dtype())) return;
  fail<TypeError>("{}: {} must be of an integer dtype, not {}", operation, what, name(x.dtype()));
}

std::pair<Scalar, Scalar> extremes(const Tensor& integers) {
  const DType wide = integers.dtype() == uint64 ? uint64 : int64;
  const Tensor low = astype(min(integers), wide);
  const Tensor high = astype(max(integers), wide);
  eval(low, high);
  return {integer_in(low), integer_in(high)};
}

Tensor checked_indices(std::string_view operation, const Tensor& indices, const Tensor& x,
                       int axis) {
  const std::int64_t extent = x.shape()[axis];
  if (indices.size() > 0 && !always_fits(indices.dtype(), extent)) {
    const bool is_unsigned = indices.dtype() == uint64;
    const Tensor wide = astype(indices, int64);
    check((wide < (is_unsigned ? 0 : -extent)) | (wide >= extent), wide,
          [=, shape = x.shape()](std::int64_t index) {
            const Scalar given = is_unsigned ? Scalar(static_cast<std::uint64_t>(index)) : index;
            check_position(operation, given, shape, axis);
          });
    // An empty axis has no element to clamp to.
    if (extent == 0) check_position(operation, 0, x.shape(), axis);
  }
  return astype(beside(operation, indices, x), int64);
}

}  // namespace tilery::ops
