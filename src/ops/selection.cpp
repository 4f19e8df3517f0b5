#include "ops/selection.h"

#include <algorithm>

#include "core/checked.h"
#include "core/shape.h"

namespace tilery::ops {
namespace {

template <class T>
std::int64_t count_of(const Indices& indices) {
  return std::ranges::count_if(
      indices.list(), [](const Index& index) { return std::holds_alternative<T>(index.entry()); });
}

void add_slice(Selection& selection, const Slice& slice, std::int64_t extent) {
  if (slice.step == 0) fail<ValueError>("index: a slice's step is 0");
  // A longer step also reaches one element at most, and could overflow.
  const auto step =
      std::clamp(slice.step, -std::max<std::int64_t>(extent, 1), std::max<std::int64_t>(extent, 1));
  const std::int64_t low = step > 0 ? 0 : -1;
  const std::int64_t high = low + extent;
  const auto resolve = [&](std::optional<std::int64_t> given, std::int64_t otherwise) {
    return given ? std::clamp(*given < 0 ? *given + extent : *given, low, high) : otherwise;
  };
  const auto start = resolve(slice.start, step > 0 ? low : high);
  const auto stop = resolve(slice.stop, step > 0 ? high : low);
  const auto length = step > 0 ? ceil_div(stop - start, step) : ceil_div(start - stop, -step);
  const auto var = index::Expr::variable(static_cast<index::Var>(selection.shape.size()));
  selection.map.push_back(var * (length > 1 ? step : 0) + start);
  selection.shape.push_back(std::max<std::int64_t>(length, 0));
}

}  // namespace

Selection select(const Shape& shape, const Indices& indices) {
  const auto positions = count_of<std::int64_t>(indices);
  const auto skipped = std::ssize(shape) - positions - count_of<Slice>(indices);
  if (count_of<Ellipsis>(indices) > 1) fail<IndexError>("index: there is more than one ellipsis");
  if (skipped < 0) {
    fail<IndexError>("index: {} indices are too many for shape {}", std::ssize(shape) - skipped,
                     to_string(shape));
  }
  check_shape("index", Shape(shape.size() - positions + count_of<NewAxis>(indices), 1));

  Selection selection;
  const auto take_whole_axes = [&](std::int64_t count) {
    while (count-- > 0) add_slice(selection, {}, shape[selection.map.size()]);
  };
  for (const Index& index : indices.list()) {
    const auto axis = selection.map.size();
    if (const auto* position = std::get_if<std::int64_t>(&index.entry())) {
      if (*position < -shape[axis] || *position >= shape[axis]) {
        fail<IndexError>("index: {} is out of range for axis {} of shape {}", *position, axis,
                         to_string(shape));
      }
      selection.map.emplace_back(*position < 0 ? *position + shape[axis] : *position);
    } else if (const auto* slice = std::get_if<Slice>(&index.entry())) {
      add_slice(selection, *slice, shape[axis]);
    } else if (std::holds_alternative<NewAxis>(index.entry())) {
      selection.shape.push_back(1);
    } else {
      take_whole_axes(skipped);
    }
  }
  take_whole_axes(std::ssize(shape) - std::ssize(selection.map));
  return selection;
}

}  // namespace tilery::ops
