#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tilery/tensor.h"

// Every function here is an index map: it copies nothing and fuses with what is around it.
namespace tilery {

/// `shape` may hold one -1.
TILERY_API Tensor reshape(const Tensor& x, const Shape& shape);
TILERY_API Tensor expand_dims(const Tensor& x, int axis = 0);
/// By default drops every axis of extent 1.
TILERY_API Tensor squeeze(const Tensor& x, const Axes& axes = {});
TILERY_API Tensor broadcast_to(const Tensor& x, const Shape& shape);
TILERY_API std::vector<Tensor> broadcast_arrays(const std::vector<Tensor>& tensors);

/// By default reverses the order of the axes, like NumPy's `x.T`.
TILERY_API Tensor permute_dims(const Tensor& x, const Axes& axes = {});
/// Swaps the last two axes.
TILERY_API Tensor matrix_transpose(const Tensor& x);
TILERY_API Tensor moveaxis(const Tensor& x, const Axes& source, const Axes& destination);

TILERY_API Tensor flip(const Tensor& x, const Axes& axes = {});
/// Without axes, rolls the flattened tensor and restores its shape.
TILERY_API Tensor roll(const Tensor& x, std::int64_t shift, const Axes& axes = {});
TILERY_API Tensor roll(const Tensor& x, const std::vector<std::int64_t>& shifts, const Axes& axes);
/// Repeats each element. Without an axis, of the flattened tensor.
TILERY_API Tensor repeat(const Tensor& x, std::int64_t repeats, std::optional<int> axis = {});
/// One integer count for each element, or a single one for all. The counts are evaluated.
TILERY_API Tensor repeat(const Tensor& x, const Tensor& repeats, std::optional<int> axis = {});
TILERY_API Tensor repeat(const Tensor& x, const std::vector<std::int64_t>& repeats,
                         std::optional<int> axis = {});
TILERY_API Tensor tile(const Tensor& x, const std::vector<std::int64_t>& repetitions);

enum class PadMode : std::uint8_t { constant, edge, reflect, wrap };

struct PadWidth {
  std::int64_t before = 0;
  std::int64_t after = 0;
};

struct PadOptions {
  PadMode mode = PadMode::constant;
  Scalar value = 0;
};

/// One width for each axis, or a single one for all. A width may exceed the axis.
TILERY_API Tensor pad(const Tensor& x, const std::vector<PadWidth>& widths,
                      const PadOptions& options = {});

/// With `std::nullopt` for the axis, joins the flattened tensors.
TILERY_API Tensor concat(const std::vector<Tensor>& tensors, std::optional<int> axis = 0);
TILERY_API Tensor stack(const std::vector<Tensor>& tensors, int axis = 0);
TILERY_API std::vector<Tensor> unstack(const Tensor& x, int axis = 0);

struct DiagonalOptions {
  std::int64_t offset = 0;
  int axis1 = -2;
  int axis2 = -1;
};

/// Drops the two axes and appends their diagonal.
TILERY_API Tensor diagonal(const Tensor& x, DiagonalOptions options = {});

/// Every window of shape `window` along `axes`. Positions take the place of those axes and the
/// window's own axes come last, as in NumPy's `sliding_window_view`.
TILERY_API Tensor sliding_window_view(const Tensor& x, const Shape& window, const Axes& axes = {});

}  // namespace tilery
