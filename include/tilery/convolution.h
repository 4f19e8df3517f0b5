#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>
#include <vector>

#include "tilery/tensor.h"
#include "tilery/views.h"

// Operations on a window that slides over a tensor. Sums have the dtypes of `contraction.h`.
namespace tilery {

enum class Padding : std::uint8_t {
  valid,  ///< none: the window stays inside
  same,   ///< enough for ceil(extent / stride) positions
  full,   ///< the window's span less one on each side
};

/// "valid", "same" or "full". Other text gives nothing.
TILERY_API std::optional<Padding> padding_from_name(std::string_view name);

/// How a window slides. Each list has an entry for each axis of the window, or one for all.
struct WindowOptions {
  /// The step between positions. By default 1, but for pooling the window's own extent.
  std::vector<std::int64_t> stride{};
  /// The step between the elements of a window.
  std::vector<std::int64_t> dilation{1};
  /// Where `same` takes an odd width, `correlate` and `convolve` put the larger half first, as
  /// NumPy and SciPy do, and the others put it last, as Eigen and PyTorch do.
  std::variant<Padding, std::vector<PadWidth>> padding = Padding::valid;
  PadMode mode = PadMode::constant;
  /// The constant. By default it is 0, but pooling leaves constant padding out.
  std::optional<Scalar> value{};
  /// The axes that it slides along; by default the last ones.
  Axes axes{};
};

/// The sum of each window of `x` times `conj(kernel)`. Positions take the place of the axes.
TILERY_API Tensor correlate(const Tensor& x, const Tensor& kernel,
                            const WindowOptions& options = {});
/// The sum of each window of `x` times the flipped `kernel`.
TILERY_API Tensor convolve(const Tensor& x, const Tensor& kernel,
                           const WindowOptions& options = {});

/// A layer of a neural network, as PyTorch's `conv2d` in any number of dimensions. `x` is (batch,
/// in, *space), `weights` is (out, in / groups, *window) and the result (batch, out, *positions).
/// The weights are neither flipped nor conjugated. It takes no `axes`.
TILERY_API Tensor conv(const Tensor& x, const Tensor& weights, const WindowOptions& options = {},
                       std::int64_t groups = 1);

// Here a `window` of one extent serves for all of `options.axes`.

/// A view of every window. Positions take the place of the axes, and the window's own come last.
TILERY_API Tensor extract_patches(const Tensor& x, const Shape& window,
                                  const WindowOptions& options = {});

// These reduce each window as `max`, `min`, `sum` and `mean` do.
TILERY_API Tensor max_pool(const Tensor& x, const Shape& window, const WindowOptions& options = {});
TILERY_API Tensor min_pool(const Tensor& x, const Shape& window, const WindowOptions& options = {});
TILERY_API Tensor sum_pool(const Tensor& x, const Shape& window, const WindowOptions& options = {});
TILERY_API Tensor avg_pool(const Tensor& x, const Shape& window, const WindowOptions& options = {});

/// Puts `stride - 1` zeros between neighbours. One stride for each axis, or one for all.
TILERY_API Tensor inflate(const Tensor& x, const std::vector<std::int64_t>& strides);

}  // namespace tilery
