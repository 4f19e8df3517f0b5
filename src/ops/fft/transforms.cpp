#include <algorithm>
#include <cmath>
#include <span>
#include <utility>

#include "core/checked.h"
#include "core/dtype.h"
#include "core/fail.h"
#include "core/shape.h"
#include "kernels/library.h"
#include "ops/complex.h"
#include "ops/fft/stage.h"
#include "ops/scaling.h"
#include "tilery/elementwise.h"
#include "tilery/fft.h"
#include "tilery/operators.h"
#include "tilery/views.h"

namespace tilery::fft {
namespace {

struct Transform {
  std::string_view operation;
  Sides sides;
  bool is_inverse;
  /// hfft and ihfft: the complex side is conjugated, which turns the direction round.
  bool is_conjugate = false;
};

Tensor with_working_dtype(const Transform& transform, const Tensor& x) {
  const DType dtype = complex_dtype(accumulating_dtype(x.dtype()));
  if (transform.sides != Sides::from_real) return astype(x, dtype);
  if (ops::is_complex(x)) {
    fail<TypeError>("{}: the input must be real, not {}", transform.operation, name(x.dtype()));
  }
  return astype(x, real_dtype(dtype));
}

/// Cut, or padded with zeros.
Tensor with_extent(const Tensor& x, int axis, std::int64_t extent) {
  const std::int64_t given = x.shape()[axis];
  if (extent == given) return x;
  if (extent < given) return part_of(x, axis, 0, extent);
  std::vector<PadWidth> widths(x.ndim());
  widths[axis].after = extent - given;
  return pad(x, widths);
}

/// Each stage but the last divides by a power of two, which is exact, and enough that no part of
/// its result is larger than the input's largest.
void share_factor(std::vector<Stage>& stages, double factor) {
  double size = 1;
  double divisor = 1;
  for (Stage& stage : std::span(stages).first(stages.size() - 1)) {
    size *= static_cast<double>(stage.n);
    const double before = std::exchange(divisor, std::exp2(std::ceil(std::log2(size)) + 1));
    stage.factor = before / divisor;
  }
  stages.back().factor = factor * divisor;
}

/// Over all of `axes`, in stages that the device takes. Only one of them is real: the first from
/// real, or the last to real. A `factor` other than 1 needs a library that `divides`.
Tensor in_stages(const Transform& transform, Tensor x, std::vector<int> axes, std::int64_t last_n,
                 double factor) {
  Sides sides = transform.sides;
  // A transform of length 1 changes nothing.
  const bool drops_real = sides != Sides::complex && last_n == 1;
  if (drops_real) {
    sides = Sides::complex;
    x = astype(x, complex_dtype(x.dtype()));
  }
  std::erase_if(axes, [&, last = axes.back()](int axis) {
    return (axis == last ? last_n : x.shape()[axis]) == 1;
  });
  std::sort(axes.begin(), axes.end() - (sides == Sides::complex ? 0 : 1));

  const int max_axes = kernels::library_of(x.device()).preferences.transforms.max_rank;
  std::vector<Stage> stages;
  for (auto end = axes.end(); end != axes.begin();) {
    const auto begin = end - std::min<std::int64_t>(max_axes, end - axes.begin());
    const std::int64_t n = sides == Sides::complex ? x.shape()[end[-1]] : last_n;
    stages.push_back({transform.operation, sides, transform.is_inverse, {begin, end}, n});
    sides = Sides::complex;
    end = begin;
  }
  if (transform.sides == Sides::to_real) std::ranges::reverse(stages);
  if (factor != 1) share_factor(stages, factor);
  for (const Stage& stage : stages) x = transformed(stage, x);
  return drops_real && transform.sides == Sides::to_real ? real(x) : x;
}

/// Without `lengths`, the input decides.
Tensor apply(const Transform& transform, const Tensor& input, const std::vector<int>& axes,
             const std::optional<Shape>& lengths, Norm norm) {
  Tensor x = with_working_dtype(transform, input);
  if (axes.empty()) {
    if (transform.sides == Sides::complex) return x;
    fail<ShapeError>("{}: a real transform needs an axis, and has none of shape {}",
                     transform.operation, to_string(x.shape()));
  }
  double size = 1;
  std::int64_t n = 0;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const bool is_halved = transform.sides == Sides::to_real && i + 1 == axes.size();
    const std::int64_t extent = x.shape()[axes[i]];
    n = lengths ? (*lengths)[i] : is_halved ? checked_mul(2, extent - 1) : extent;
    if (n < 1) {
      fail<ShapeError>("{}: the length along axis {} of shape {} must be at least 1, not {}",
                       transform.operation, axes[i], to_string(input.shape()), n);
    }
    Shape shape = x.shape();
    shape[axes[i]] = n;
    check_shape(transform.operation, shape);
    x = with_extent(x, axes[i], is_halved ? n / 2 + 1 : n);
    size *= static_cast<double>(n);
  }

  const auto sums_of = [&](const Tensor& terms, double factor = 1) {
    if (!transform.is_conjugate) return in_stages(transform, terms, axes, n, factor);
    return transform.sides == Sides::to_real ? in_stages(transform, conj(terms), axes, n, factor)
                                             : conj(in_stages(transform, terms, axes, n, factor));
  };
  const bool is_backward = transform.is_inverse != transform.is_conjugate;
  if (size == 1 || norm == (is_backward ? Norm::forward : Norm::backward)) return sums_of(x);
  const double factor = 1 / (norm == Norm::ortho ? std::sqrt(size) : size);
  // Stages that divided by their whole lengths would take digits from a tiny orthonormal result.
  if (kernels::library_of(x.device()).preferences.transforms.divides &&
      (axes.size() == 1 || norm != Norm::ortho)) {
    return sums_of(x, factor);
  }
  // The sums may overflow before they are divided, and the terms underflow if they are first.
  const auto [terms, exponents] = ops::scaled_to_ordinary(transform.operation, x, axes);
  return ops::times_two_to(sums_of(terms) * factor, exponents);
}

Tensor along_one(const Transform& transform, const Tensor& x, const Options& options) {
  const int axis = normalize_axis(transform.operation, options.axis, x.ndim());
  const auto lengths = options.n ? std::optional(Shape{*options.n}) : std::nullopt;
  return apply(transform, x, {axis}, lengths, options.norm);
}

Tensor along_many(const Transform& transform, const Tensor& x, const NdOptions& options) {
  std::vector<int> axes = normalize_axes(transform.operation, options.axes, x.ndim());
  std::optional<Shape> lengths = options.s;
  if (lengths) {
    if (!options.axes.list() && lengths->size() < axes.size()) {
      axes.erase(axes.begin(), axes.end() - std::ssize(*lengths));
    }
    if (lengths->size() != axes.size()) {
      fail<ShapeError>("{}: s = {} must have one length for each of the {} axes",
                       transform.operation, to_string(*lengths), axes.size());
    }
    for (std::size_t i = 0; i < axes.size(); ++i) {
      if ((*lengths)[i] == -1) (*lengths)[i] = x.shape()[axes[i]];
    }
  }
  return apply(transform, x, axes, lengths, options.norm);
}

Tensor along_two(const Transform& transform, const Tensor& x, NdOptions options) {
  if (!options.axes.list()) options.axes = {-2, -1};
  return along_many(transform, x, options);
}

}  // namespace

std::optional<Norm> norm_from_name(std::string_view name) {
  if (name == "backward") return Norm::backward;
  if (name == "ortho") return Norm::ortho;
  if (name == "forward") return Norm::forward;
  return std::nullopt;
}

Tensor fft(const Tensor& x, const Options& options) {
  return along_one({"fft", Sides::complex, false}, x, options);
}
Tensor ifft(const Tensor& x, const Options& options) {
  return along_one({"ifft", Sides::complex, true}, x, options);
}
Tensor rfft(const Tensor& x, const Options& options) {
  return along_one({"rfft", Sides::from_real, false}, x, options);
}
Tensor irfft(const Tensor& x, const Options& options) {
  return along_one({"irfft", Sides::to_real, true}, x, options);
}
Tensor hfft(const Tensor& x, const Options& options) {
  return along_one({"hfft", Sides::to_real, true, true}, x, options);
}
Tensor ihfft(const Tensor& x, const Options& options) {
  return along_one({"ihfft", Sides::from_real, false, true}, x, options);
}

Tensor fftn(const Tensor& x, const NdOptions& options) {
  return along_many({"fftn", Sides::complex, false}, x, options);
}
Tensor ifftn(const Tensor& x, const NdOptions& options) {
  return along_many({"ifftn", Sides::complex, true}, x, options);
}
Tensor rfftn(const Tensor& x, const NdOptions& options) {
  return along_many({"rfftn", Sides::from_real, false}, x, options);
}
Tensor irfftn(const Tensor& x, const NdOptions& options) {
  return along_many({"irfftn", Sides::to_real, true}, x, options);
}

Tensor fft2(const Tensor& x, const NdOptions& options) {
  return along_two({"fft2", Sides::complex, false}, x, options);
}
Tensor ifft2(const Tensor& x, const NdOptions& options) {
  return along_two({"ifft2", Sides::complex, true}, x, options);
}
Tensor rfft2(const Tensor& x, const NdOptions& options) {
  return along_two({"rfft2", Sides::from_real, false}, x, options);
}
Tensor irfft2(const Tensor& x, const NdOptions& options) {
  return along_two({"irfft2", Sides::to_real, true}, x, options);
}

}  // namespace tilery::fft
