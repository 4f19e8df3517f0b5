#include "ops/indexing/selection.h"

#include <algorithm>

#include "core/checked.h"
#include "core/dtype.h"
#include "core/shape.h"
#include "ops/checks.h"
#include "tilery/creation.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

template <class T>
bool holds(const Index& index) {
  return std::holds_alternative<T>(index.entry());
}

/// The axes of `x` that it stands for, unless it is an ellipsis.
int axes_taken(const Index& index) {
  if (const Tensor* tensor = index.tensor()) return tensor->dtype() == bool_ ? tensor->ndim() : 1;
  return holds<std::int64_t>(index) || holds<Slice>(index) ? 1 : 0;
}

void check_room(std::string_view operation, const Selection& selection) {
  if (selection.shape.size() == max_rank) check_shape(operation, Shape(max_rank + 1, 1));
}

void add_slice(std::string_view operation, Selection& selection, const Slice& slice,
               std::int64_t extent) {
  if (slice.step == 0) fail<ValueError>("{}: a slice's step is 0", operation);
  check_room(operation, selection);
  const auto [start, step, length] = resolve(slice, extent);
  const auto var = index::Expr::variable(static_cast<index::Var>(selection.shape.size()));
  selection.map.push_back(var * (length > 1 ? step : 0) + start);
  selection.shape.push_back(length);
}

void add_new_axis(std::string_view operation, Selection& selection) {
  check_room(operation, selection);
  selection.shape.push_back(1);
}

void add_whole_axes(std::string_view operation, Selection& selection, const Shape& shape,
                    std::int64_t count) {
  while (count-- > 0) add_slice(operation, selection, {}, shape[selection.map.size()]);
}

void add_tensor(std::string_view operation, Selection& selection, const Shape& shape,
                const Tensor& tensor) {
  const auto axis = static_cast<int>(selection.map.size());
  const bool is_mask = tensor.dtype() == bool_;
  if (!is_mask && !is_integer(tensor.dtype())) {
    fail<IndexError>("{}: a tensor of indices must be of an integer dtype or bool, not {}",
                     operation, name(tensor.dtype()));
  }
  if (!is_mask && tensor.ndim() == 0) {
    if (is_traced(tensor)) {
      selection.lookups.push_back({tensor, static_cast<int>(selection.shape.size()), axis});
      return add_whole_axes(operation, selection, shape, 1);
    }
    selection.map.emplace_back(check_position(operation, integer_in(tensor), shape, axis));
    return;
  }
  const auto fits = [](std::int64_t own, std::int64_t extent) { return own == extent || own == 0; };
  const auto first = shape.begin() + axis;
  if (is_mask && !std::equal(tensor.shape().begin(), tensor.shape().end(), first, fits)) {
    fail<IndexError>("{}: a mask of shape {} does not match shape {} from axis {} on", operation,
                     to_string(tensor.shape()), to_string(shape), axis);
  }
  if (is_mask && !std::equal(tensor.shape().begin(), tensor.shape().end(), first)) {
    // An empty mask picks nothing, from axes of any extent.
    const Tensor nothing = zeros(Shape(first, first + tensor.ndim()), {bool_, tensor.device()});
    return add_tensor(operation, selection, shape, nothing);
  }
  // A mask of rank 0 keeps or drops the one element of a new axis.
  selection.lookups.push_back({tensor.ndim() == 0 ? reshape(tensor, {1}) : tensor,
                               static_cast<int>(selection.shape.size()), axis});
  if (tensor.ndim() == 0) return add_new_axis(operation, selection);
  add_whole_axes(operation, selection, shape, is_mask ? tensor.ndim() : 1);
}

/// NumPy's rule: the axes of the tensors stay in their place only if nothing but integers stands
/// between any two tensors or integers.
bool are_adjacent(const std::vector<Index>& list) {
  const auto picks = [](const Index& index) {
    return index.tensor() != nullptr || holds<std::int64_t>(index);
  };
  const auto after = std::find_if_not(std::ranges::find_if(list, picks), list.end(), picks);
  return std::none_of(after, list.end(), picks);
}

}  // namespace

Progression resolve(const Slice& slice, std::int64_t extent) {
  // A longer step also reaches one element at most, and could overflow.
  const auto step =
      std::clamp(slice.step, -std::max<std::int64_t>(extent, 1), std::max<std::int64_t>(extent, 1));
  const std::int64_t low = step > 0 ? 0 : -1;
  const std::int64_t high = low + extent;
  const auto bound = [&](std::optional<std::int64_t> given, std::int64_t otherwise) {
    return given ? std::clamp(*given < 0 ? *given + extent : *given, low, high) : otherwise;
  };
  const auto start = bound(slice.start, step > 0 ? low : high);
  const auto stop = bound(slice.stop, step > 0 ? high : low);
  const auto distance = std::max<std::int64_t>(step > 0 ? stop - start : start - stop, 0);
  return {start, step, step == 1 ? distance : ceil_div(distance, std::abs(step))};
}

bool Selection::is_all_of(const Shape& source) const {
  return shape == source && map == select("index", source, ellipsis).map;
}

Indices index_along(int axis, const Index& index) {
  std::vector<Index> list(axis, Slice{});
  list.push_back(index);
  return list;
}

Scalar integer_in(const Tensor& x) {
  return x.dtype() == uint64 ? Scalar(x.item<std::uint64_t>()) : Scalar(x.item<std::int64_t>());
}

std::int64_t check_position(std::string_view operation, const Scalar& position, const Shape& shape,
                            std::size_t axis) {
  const auto* small = std::get_if<std::int64_t>(&position.value());
  if (small != nullptr && *small >= -shape[axis] && *small < shape[axis]) {
    return *small < 0 ? *small + shape[axis] : *small;
  }
  fail<IndexError>("{}: {} is out of range for axis {} of shape {}", operation,
                   small != nullptr ? std::to_string(*small)
                                    : std::to_string(std::get<std::uint64_t>(position.value())),
                   axis, to_string(shape));
}

Selection select(std::string_view operation, const Shape& shape, const Indices& indices) {
  auto skipped = std::ssize(shape);
  for (const Index& index : indices.list()) skipped -= axes_taken(index);
  if (std::ranges::count_if(indices.list(), holds<Ellipsis>) > 1) {
    fail<IndexError>("{}: there is more than one ellipsis", operation);
  }
  if (skipped < 0) {
    fail<IndexError>("{}: {} indices are too many for shape {}", operation,
                     std::ssize(shape) - skipped, to_string(shape));
  }

  Selection selection;
  for (const Index& index : indices.list()) {
    const auto axis = selection.map.size();
    if (const auto* position = std::get_if<std::int64_t>(&index.entry())) {
      selection.map.emplace_back(check_position(operation, *position, shape, axis));
    } else if (const auto* slice = std::get_if<Slice>(&index.entry())) {
      add_slice(operation, selection, *slice, shape[axis]);
    } else if (const Tensor* tensor = index.tensor()) {
      add_tensor(operation, selection, shape, *tensor);
    } else if (holds<NewAxis>(index)) {
      add_new_axis(operation, selection);
    } else {
      add_whole_axes(operation, selection, shape, skipped);
    }
  }
  add_whole_axes(operation, selection, shape, std::ssize(shape) - std::ssize(selection.map));
  if (!selection.lookups.empty() && are_adjacent(indices.list())) {
    selection.axes_before = selection.lookups[0].axis;
  }
  return selection;
}

}  // namespace tilery::ops
