#include <algorithm>
#include <cmath>

#include "core/dtype.h"
#include "core/fail.h"
#include "core/shape.h"
#include "ops/build.h"
#include "ops/complex.h"
#include "ops/elementwise/elementwise_apply.h"
#include "tilery/creation.h"
#include "tilery/elementwise.h"
#include "tilery/operators.h"
#include "tilery/sorting.h"
#include "tilery/transforms.h"
#include "tilery/views.h"

namespace tilery {
namespace {

DType statistic_dtype(const Tensor& x) { return result_type(x.dtype(), Scalar(0.5)); }

/// The shape of the reduction's result, with one more axis for the elements of each, in order.
Tensor sorted_samples(std::string_view operation, const Tensor& x, const ReduceOptions& options) {
  const std::vector<int> reduced = normalize_axes(operation, options.axes, x.ndim());
  std::vector<int> axes;
  std::vector<int> last_axes;
  Shape shape;
  std::int64_t count = 1;
  for (int axis = 0; axis < x.ndim(); ++axis) {
    if (std::ranges::count(reduced, axis) == 0) {
      axes.push_back(axis);
      shape.push_back(x.shape()[axis]);
    } else {
      last_axes.push_back(axis);
      count *= x.shape()[axis];
      if (options.keepdims) shape.push_back(1);
    }
  }
  axes.insert(axes.end(), last_axes.begin(), last_axes.end());
  shape.push_back(count);
  check_shape(operation, shape);
  if (count > 0) return sort(reshape(permute_dims(x, axes), shape));
  shape.back() = 1;
  return full(shape, std::nan(""), {statistic_dtype(x), x.device()});
}

/// Halves, and integers, are interpolated more widely.
DType interpolating_dtype(const Tensor& x) { return result_type(statistic_dtype(x), float32); }

Tensor unless_nan(const Tensor& samples, const Tensor& statistic) {
  const DType dtype = statistic_dtype(samples);
  const Tensor last = astype(samples[{ellipsis, -1}], dtype);
  return where(isnan(last), last, astype(statistic, dtype));
}

Tensor checked_fractions(const Operand& q, Device device) {
  const DType dtype = q.tensor() != nullptr ? q.tensor()->dtype() : default_dtype(*q.scalar());
  if (kind_of(dtype) == Kind::complex) {
    fail<TypeError>("quantile: q must be real, not {}", name(dtype));
  }
  const Tensor fractions = ops::to_tensor("quantile", q, float64, Device::cpu());
  for (const double fraction : stop_gradient(fractions).to_vector<double>()) {
    if (std::isnan(fraction) || fraction < 0 || fraction > 1) {
      fail<ValueError>("quantile: q must be from 0 to 1, not {}", fraction);
    }
  }
  return ops::to_tensor("quantile", q, float64, device).to(device);
}

}  // namespace

Tensor median(const Tensor& x, const ReduceOptions& options) {
  const Tensor samples = sorted_samples("median", x, options);
  const std::int64_t count = samples.shape().back();
  const Tensor below = astype(samples[{ellipsis, (count - 1) / 2}], interpolating_dtype(x));
  if (count % 2 == 1) return unless_nan(samples, below);
  const Tensor above = samples[{ellipsis, count / 2}];
  const Tensor sum = below + above;
  // Halving first would lose the last bit of a subnormal number, and adding first may overflow.
  return unless_nan(samples, where(isinf(sum), below / 2 + above / 2, sum / 2));
}

Tensor quantile(const Tensor& x, const Operand& q, const ReduceOptions& options) {
  if (ops::is_complex(x)) {
    fail<TypeError>("quantile: not defined for {}", name(x.dtype()));
  }
  const Tensor samples = sorted_samples("quantile", x, options);
  const Tensor fractions = checked_fractions(q, x.device());
  Shape shape = fractions.shape();
  Shape places_shape = shape;
  std::vector<ops::Coordinate> coordinates;
  for (int axis = 0; axis < samples.ndim() - 1; ++axis) {
    coordinates.emplace_back(index::Expr::variable(fractions.ndim() + axis));
    shape.push_back(samples.shape()[axis]);
    places_shape.push_back(1);
  }
  check_shape("quantile", shape);
  const std::int64_t last = samples.shape().back() - 1;
  const Tensor places = reshape(fractions, places_shape) * last;
  const DType dtype = interpolating_dtype(x);
  const auto sample_at = [&](const Tensor& whole_places) {
    std::vector<ops::Coordinate> all = coordinates;
    all.emplace_back(astype(whole_places, int64));
    return astype(ops::make_gather("quantile", samples, shape, all), dtype);
  };
  // A place on a sample has two neighbours too, so that it has a slope.
  const Tensor lower = minimum(floor(places), std::max<std::int64_t>(last - 1, 0));
  const Tensor below = sample_at(lower);
  const Tensor above = sample_at(minimum(lower + 1, last));
  const Tensor to_below = astype(places - lower, dtype);
  const Tensor to_above = astype(lower + 1 - places, dtype);
  const Tensor gap = above - below;
  // Going from the nearer sample keeps the result between the two.
  const Tensor between = where(to_below < 0.5, below + gap * to_below, above - gap * to_above);
  const Tensor unbounded = where((below == above) | (places == lower), below,
                                 where(places == last, above, below * to_above + above * to_below));
  return unless_nan(samples, where(isfinite(gap), between, unbounded));
}

}  // namespace tilery
