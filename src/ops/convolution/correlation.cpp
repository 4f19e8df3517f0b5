#include <algorithm>

#include "core/dtype.h"
#include "core/fail.h"
#include "ops/build.h"
#include "ops/contraction/labelled.h"
#include "ops/convolution/long_filter.h"
#include "ops/convolution/window.h"
#include "tilery/elementwise.h"
#include "tilery/kernel/partition.h"

namespace tilery {
namespace {

using ops::Window;

/// A long filter that hangs far over the ends is cut to the taps that each band of positions needs.
constexpr std::int64_t filter_bands = 8;
constexpr std::int64_t min_banded_taps = 1024;

Tensor weighted_sums(const ops::Weighting& weighting, const Tensor& patches,
                     const Tensor& weights) {
  const int rank = patches.ndim() - weights.ndim();
  return weighting.sums({patches, ops::count_labels(patches.ndim())},
                        {weights, ops::count_labels(weights.ndim(), rank)},
                        ops::count_labels(rank));
}

bool is_mostly_overhang(const Window& window) {
  if (window.axes.size() != 1) return false;
  const ops::WindowAxis& along = window.axes[0];
  return along.taps >= min_banded_taps && along.stride == 1 && along.dilation == 1 &&
         along.positions >= filter_bands &&
         along.width.before + along.width.after >= along.positions / 4;
}

/// For padding with zeros.
Tensor sums_in_bands(const Window& window, const ops::Weighting& weighting, std::int64_t extent,
                     const Tensor& patches, const Tensor& weights) {
  const ops::WindowAxis& along = window.axes[0];
  std::vector<Tensor> bands;
  for (std::int64_t band = 0; band < filter_bands; ++band) {
    const auto [first, size] = kernel::partition(along.positions, filter_bands, band);
    const Slice taps{std::max<std::int64_t>(along.width.before - (first + size - 1), 0),
                     std::max<std::int64_t>(along.width.before + extent - first, 0)};
    std::vector<Index> key(patches.ndim(), Slice{});
    key[along.axis] = Slice{first, first + size};
    key.back() = taps;
    bands.push_back(weighted_sums(weighting, patches[key], weights[taps]));
  }
  return ops::make_concat(window.operation, bands, along.axis);
}

/// Whether the two can change places, as in a plain convolution with all its positions.
bool commutes(const Tensor& x, const Tensor& weights, const WindowOptions& options) {
  const auto* padding = std::get_if<Padding>(&options.padding);
  const auto is_one = [](std::int64_t step) { return step == 1; };
  return x.ndim() == weights.ndim() && !options.axes.list() && padding != nullptr &&
         *padding == Padding::full && std::ranges::all_of(options.stride, is_one) &&
         std::ranges::all_of(options.dilation, is_one);
}

Tensor slide(std::string_view operation, const Tensor& x, const Tensor& weights,
             const WindowOptions& options) {
  ops::check_same_device(operation, x.device(), weights.device());
  const auto& named = options.axes.list();
  if (named && std::ssize(*named) != weights.ndim()) {
    fail<ShapeError>("{}: a kernel of shape {} does not match {} axes", operation,
                     to_string(weights.shape()), named->size());
  }
  const Window window(operation, x.shape(), weights.shape(), options, Window::LargerHalf::first);
  const bool pads_zeros = options.mode == PadMode::constant && !options.value;
  if (pads_zeros && x.size() > 0 && x.size() < weights.size() && commutes(x, weights, options)) {
    return slide(operation, flip(weights), flip(x), options);
  }
  const DType dtype = result_type(x.dtype(), weights.dtype());
  const ops::Weighting weighting(window, options, dtype);
  if (dtype != bool_ && ops::is_long_filter(window, x)) {
    return ops::long_filter(window, pads_zeros ? astype(x, dtype) : weighting.padded(x),
                            astype(weights, dtype), pads_zeros ? window.axes[0].width.before : 0);
  }
  const Tensor patches = window.view_of(weighting.padded(x));
  if (pads_zeros && is_mostly_overhang(window)) {
    return sums_in_bands(window, weighting, x.shape()[window.axes[0].axis], patches, weights);
  }
  return weighted_sums(weighting, patches, weights);
}

}  // namespace

Tensor correlate(const Tensor& x, const Tensor& kernel, const WindowOptions& options) {
  const bool is_complex = kind_of(kernel.dtype()) == Kind::complex;
  return slide("correlate", x, is_complex ? conj(kernel) : kernel, options);
}

Tensor convolve(const Tensor& x, const Tensor& kernel, const WindowOptions& options) {
  return slide("convolve", x, flip(kernel), options);
}

}  // namespace tilery
