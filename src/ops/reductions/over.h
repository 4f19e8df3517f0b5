#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/shape.h"
#include "scalar/reducers.h"
#include "tilery/elementwise.h"
#include "tilery/reductions.h"

namespace tilery::ops {

/// The axes of a shape that a reduction removes, checked.
class Over {
 public:
  template <class Options>
  Over(std::string_view operation, const Tensor& x, const Options& options)
      : operation_(operation),
        axes_(normalize_axes(operation, options.axes, x.ndim())),
        keepdims_(options.keepdims) {
    for (const int axis : axes_) count_ *= x.shape()[axis];
  }

  /// For a reduction that chooses an element, so needs one, and an order.
  static Over choosing(std::string_view operation, const Tensor& x, const ReduceOptions& options);

  const std::vector<int>& axes() const { return axes_; }
  /// The elements that go into each result.
  std::int64_t count() const { return count_; }

  Tensor reduce(scalar::Reduction reduction, const Tensor& x) const;
  /// Passes over NaN. `x` has a floating dtype.
  Tensor reduce_numbers(scalar::Reduction reduction, const Tensor& x) const;

  /// Of `values`, which are floats but no halves and came as `source`, over `count` of them.
  Tensor mean(const Tensor& values, DType source, const Operand& count) const;

  enum class Spread : std::uint8_t { variance, deviation };
  /// Of `x`, which has a floating dtype, in the real form of that.
  Tensor spread(Spread wanted, const Tensor& x, const Operand& freedom, bool skips_nan) const;

 private:
  std::string_view operation_;
  std::vector<int> axes_;
  bool keepdims_;
  std::int64_t count_ = 1;
};

/// The dtype of a mean.
DType floating_dtype(const Tensor& x);

// Scans follow these two as well.

/// The dtype of a sum or a product.
DType total_dtype(std::string_view operation, DType input, std::optional<DType> wanted);

void check_has_order(std::string_view operation, DType dtype);

}  // namespace tilery::ops
