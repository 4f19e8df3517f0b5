#pragma once

#include "ops/contraction/labelled.h"
#include "ops/convolution/window.h"

namespace tilery::ops {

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
