#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "tilery/tensor.h"

namespace tilery::ops {

/// The elements of a mask that are set. They are counted at once, and listed when that is needed.
class SetElements {
 public:
  /// `operation` is a literal.
  SetElements(std::string_view operation, const Tensor& mask);

  std::int64_t count() const { return count_; }

  /// An int64 vector for each axis of the mask.
  std::vector<Tensor> coordinates() const;

  /// Those of `x`, which has the shape of the mask.
  Tensor of(const Tensor& x) const;

 private:
  Tensor positions() const;
  Tensor compacted(std::vector<Tensor> sources, DType dtype) const;

  std::string_view operation_;
  Shape shape_;
  Tensor flat_;
  Tensor block_starts_;
  std::int64_t count_ = 0;
};

}  // namespace tilery::ops
