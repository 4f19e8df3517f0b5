// Views that move or repeat elements along their axes.
#include <algorithm>

#include "core/checked.h"
#include "core/shape.h"
#include "ops/build.h"
#include "tilery/names.h"
#include "tilery/views.h"

namespace tilery {
namespace {

using index::Expr;

std::int64_t checked_extent(std::string_view operation, std::int64_t extent, std::int64_t times) {
  std::int64_t product = 0;
  if (__builtin_mul_overflow(extent, times, &product)) {
    fail<OverflowError>("{}: the extent {} * {} overflows 64 bits", operation, extent, times);
  }
  return product;
}

/// `position` may lie outside an axis of `extent`; the result lies in it.
Expr folded(const Expr& position, std::int64_t extent, PadWidth width, PadMode mode) {
  const auto last = extent - 1;
  if (mode == PadMode::wrap) return mod(position, extent);
  if (mode == PadMode::edge || last == 0) return clamp(position, last);
  const bool bounces_again = std::max(width.before, width.after) > last;
  const Expr near = bounces_again ? mod(position, checked_mul(2, last)) : position;
  // Within one length of the axis, the nearer end is halfway to the mirror image.
  return clamp(near, last) * 2 - near;
}

Tensor pad_with_constant(Tensor x, const std::vector<PadWidth>& widths, const Scalar& value) {
  const ElementBits bits = to_bits("pad", value, x.dtype());
  for (int axis = x.ndim(); axis-- > 0;) {
    const auto border = [&](std::int64_t width) {
      Shape shape = x.shape();
      shape[axis] = width;
      return ops::make_constant(bits, x.dtype(), std::move(shape), x.device());
    };
    x = ops::make_concat(
        "pad", std::array{border(widths[axis].before), x, border(widths[axis].after)}, axis);
  }
  return x;
}

}  // namespace

Tensor flip(const Tensor& x, const Axes& axes) {
  index::Map map = index::identity_map(x.ndim());
  for (const int axis : normalize_axes("flip", axes, x.ndim())) {
    map[axis] = x.shape()[axis] - 1 - map[axis];
  }
  return ops::make_view(x, x.shape(), std::move(map));
}

Tensor roll(const Tensor& x, std::int64_t shift, const Axes& axes) {
  const auto& list = axes.list();
  return roll(x, std::vector(list ? list->size() : 1, shift), axes);
}

Tensor roll(const Tensor& x, const std::vector<std::int64_t>& shifts, const Axes& axes) {
  const auto& list = axes.list();
  if (!list) return reshape(roll(reshape(x, {-1}), shifts, 0), x.shape());
  if (shifts.size() != list->size()) {
    fail<ValueError>("roll: {} shifts do not match {} axes", shifts.size(), list->size());
  }
  index::Map map = index::identity_map(x.ndim());
  for (std::size_t i = 0; i < shifts.size(); ++i) {
    const int axis = normalize_axis("roll", (*list)[i], x.ndim());
    const auto extent = x.shape()[axis];
    if (extent > 1 && shifts[i] % extent != 0)
      map[axis] = mod(map[axis] - shifts[i] % extent, extent);
  }
  return ops::make_view(x, x.shape(), std::move(map));
}

Tensor repeat(const Tensor& x, std::int64_t repeats, std::optional<int> axis) {
  if (!axis) return repeat(reshape(x, {-1}), repeats, 0);
  if (repeats < 0) fail<ValueError>("repeat: the count {} is negative", repeats);
  const int along = normalize_axis("repeat", *axis, x.ndim());
  Shape shape = x.shape();
  shape[along] = checked_extent("repeat", shape[along], repeats);
  check_shape("repeat", shape);
  index::Map map = index::identity_map(x.ndim());
  if (repeats > 0) map[along] = floor_div(map[along], repeats);
  return ops::make_view(x, std::move(shape), std::move(map));
}

Tensor tile(const Tensor& x, const std::vector<std::int64_t>& repetitions) {
  Shape from = x.shape();
  if (repetitions.size() > from.size())
    from.insert(from.begin(), repetitions.size() - from.size(), 1);
  check_shape("tile", from);
  Shape shape = from;
  index::Map map = index::identity_map(from.size());
  auto axis = from.size() - repetitions.size();
  for (const auto count : repetitions) {
    if (count < 0)
      fail<ValueError>("tile: the repetitions {} have a negative one", to_string(repetitions));
    shape[axis] = checked_extent("tile", from[axis], count);
    if (shape[axis] > from[axis]) map[axis] = mod(map[axis], from[axis]);
    ++axis;
  }
  check_shape("tile", shape);
  return ops::make_view(reshape(x, from), std::move(shape), std::move(map));
}

std::optional<PadMode> pad_mode_from_name(std::string_view name) {
  if (name == "constant") return PadMode::constant;
  if (name == "edge") return PadMode::edge;
  if (name == "reflect") return PadMode::reflect;
  if (name == "wrap") return PadMode::wrap;
  return std::nullopt;
}

Tensor pad(const Tensor& x, const std::vector<PadWidth>& widths, const PadOptions& options) {
  if (widths.size() != 1 && std::ssize(widths) != x.ndim()) {
    fail<ShapeError>("pad: {} widths do not match shape {}", widths.size(), to_string(x.shape()));
  }
  const auto all = widths.size() == 1 ? std::vector(x.ndim(), widths[0]) : widths;
  Shape shape = x.shape();
  index::Map map = index::identity_map(x.ndim());
  for (int axis = 0; axis < x.ndim(); ++axis) {
    const auto [before, after] = all[axis];
    const auto extent = shape[axis];
    if (before < 0 || after < 0) {
      fail<ValueError>("pad: the widths ({}, {}) of axis {} have a negative one", before, after,
                       axis);
    }
    if (__builtin_add_overflow(extent, before, &shape[axis]) ||
        __builtin_add_overflow(shape[axis], after, &shape[axis])) {
      fail<OverflowError>("pad: the extent {} + {} + {} overflows 64 bits", before, extent, after);
    }
    if (shape[axis] == extent || options.mode == PadMode::constant) continue;
    if (extent == 0) {
      fail<ShapeError>("pad: axis {} of shape {} is empty, so only a constant can extend it", axis,
                       to_string(x.shape()));
    }
    map[axis] = folded(map[axis] - before, extent, all[axis], options.mode);
  }
  check_shape("pad", shape);
  if (options.mode == PadMode::constant) return pad_with_constant(x, all, options.value);
  return ops::make_view(x, std::move(shape), std::move(map));
}

}  // namespace tilery
