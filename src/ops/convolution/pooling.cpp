#include <limits>

#include "core/dtype.h"
#include "ops/build.h"
#include "ops/contraction/labelled.h"
#include "ops/convolution/window.h"
#include "ops/reductions/over.h"
#include "tilery/creation.h"
#include "tilery/dtype_info.h"
#include "tilery/elementwise.h"
#include "tilery/reductions.h"

namespace tilery {
namespace {

using ops::Window;

Window pooling_window(std::string_view operation, const Tensor& x, const Shape& window,
                      WindowOptions options) {
  if (options.stride.empty()) options.stride = window;
  return {operation, x.shape(), window, options};
}

Axes tap_axes(const Tensor& x, const Window& window) {
  return ops::count_labels(static_cast<int>(window.axes.size()), x.ndim());
}

Tensor summands(const Tensor& x, const Window& window, const WindowOptions& options) {
  return window.view_of(window.padded(x, options.value.value_or(0)));
}

Tensor window_sums(const Tensor& x, const Window& window, const WindowOptions& options) {
  return sum(summands(x, window, options), {tap_axes(x, window)});
}

Tensor pool_extremes(std::string_view operation, bool is_max, const Tensor& x, const Shape& taps,
                     const WindowOptions& options) {
  ops::check_has_order(operation, x.dtype());
  constexpr double infinity = std::numeric_limits<double>::infinity();
  Scalar loser = !is_max;
  if (kind_of(x.dtype()) == Kind::real) loser = is_max ? -infinity : infinity;
  if (is_integer(x.dtype())) {
    loser = is_max ? Scalar(iinfo(x.dtype()).min) : Scalar(iinfo(x.dtype()).max);
  }
  const Window window = pooling_window(operation, x, taps, options);
  const Tensor patches = window.view_of(window.padded(x, options.value.value_or(loser)));
  return is_max ? max(patches, {tap_axes(x, window)}) : min(patches, {tap_axes(x, window)});
}

/// How many taps lie inside `x` at each position along one axis.
Tensor taps_inside(const Tensor& x, Window window, const ops::WindowAxis& along) {
  window.axes = {along};
  Shape shape(x.ndim(), 1);
  shape[along.axis] = x.shape()[along.axis];
  const Tensor inside = ones(shape, {real_dtype(x.dtype()), x.device()});
  return ops::materialize(window_sums(inside, window, {}));
}

}  // namespace

Tensor max_pool(const Tensor& x, const Shape& window, const WindowOptions& options) {
  return pool_extremes("max_pool", true, x, window, options);
}

Tensor min_pool(const Tensor& x, const Shape& window, const WindowOptions& options) {
  return pool_extremes("min_pool", false, x, window, options);
}

Tensor sum_pool(const Tensor& x, const Shape& window, const WindowOptions& options) {
  return window_sums(x, pooling_window("sum_pool", x, window, options), options);
}

Tensor avg_pool(const Tensor& x, const Shape& window, const WindowOptions& options) {
  const Window sliding = pooling_window("avg_pool", x, window, options);
  const DType dtype = ops::floating_dtype(x);
  const Tensor wide = astype(x, accumulating_dtype(dtype));
  const bool counts_padding = options.mode != PadMode::constant || options.value;
  Tensor count = ones({}, {real_dtype(wide.dtype()), x.device()});
  for (const ops::WindowAxis& along : sliding.axes) {
    const bool is_whole = counts_padding || along.width.before + along.width.after == 0;
    count =
        is_whole ? multiply(count, along.taps) : multiply(count, taps_inside(wide, sliding, along));
  }
  const Tensor patches = summands(wide, sliding, options);
  const ops::Over taps("avg_pool", patches, ReduceOptions{tap_axes(x, sliding)});
  return astype(taps.mean(patches, x.dtype(), count), dtype);
}

}  // namespace tilery
