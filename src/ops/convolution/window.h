#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "ops/contraction/labelled.h"
#include "tilery/convolution.h"

namespace tilery::ops {

/// How a window slides along one axis of a tensor.
struct WindowAxis {
  int axis = 0;
  std::int64_t taps = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  PadWidth width{};
  std::int64_t positions = 0;
};

/// The options of a windowed operation, checked against a shape.
struct Window {
  enum class LargerHalf : std::uint8_t { first, last };

  Window(std::string_view operation, const Shape& shape, const Shape& taps,
         const WindowOptions& options, LargerHalf larger_half = LargerHalf::last);

  bool is_padded() const;
  /// Pads `x`. The result will be stored if windows overlap so much that testing for the border at
  /// each read would cost more.
  Tensor padded(const Tensor& x, const Scalar& value) const;
  /// Positions take the place of the axes of a padded tensor, and the taps come last.
  Tensor view_of(const Tensor& padded) const;

  std::string_view operation;
  PadMode mode;
  std::vector<WindowAxis> axes;
};

/// How windows are multiplied by weights. Padding that was given no value takes no part, even
/// beside a weight that is not finite. It holds -0 and the tensor's own zeros become +0, so that a
/// product can tell the two apart by the element that it has loaded anyway.
class Weighting {
 public:
  /// `dtype` is that of the products.
  Weighting(const Window& window, const WindowOptions& options, DType dtype);

  bool marks_padding() const { return marks_padding_; }
  Tensor padded(const Tensor& x) const;
  /// As `contract_fused`, for patches of what `padded` gave.
  Tensor sums(const Labelled& patches, const Labelled& weights, const Labels& result) const;

 private:
  Window window_;
  Scalar value_;
  DType dtype_;
  bool marks_padding_;
};

}  // namespace tilery::ops
