#include <algorithm>
#include <array>

#include "core/dtype.h"
#include "ops/build.h"
#include "ops/convolution/window.h"
#include "scalar/op_table.h"
#include "tilery/elementwise.h"

namespace tilery::ops {
namespace {

Tensor is_padding(const Tensor& x) {
  return make_elementwise("is_padding", function(scalar::Op::is_padding, x.dtype()), std::array{x});
}

}  // namespace

Weighting::Weighting(const Window& window, const WindowOptions& options, DType dtype)
    : window_(window),
      value_(options.value.value_or(0)),
      dtype_(dtype),
      marks_padding_(options.mode == PadMode::constant && !options.value && window.is_padded() &&
                     kind_of(dtype) >= Kind::real) {}

Tensor Weighting::padded(const Tensor& x) const {
  const Tensor promoted = astype(x, dtype_);
  return marks_padding_ ? window_.padded(add(promoted, 0), -0.0) : window_.padded(promoted, value_);
}

Tensor Weighting::sums(const Labelled& patches, const Labelled& weights,
                       const Labels& result) const {
  if (!marks_padding_) return contract_fused(window_.operation, patches, weights, result);
  Labels all;
  for (const Label label : joined(result, patches.labels)) {
    const bool is_used = patches.has(label) || weights.has(label);
    if (is_used && std::ranges::count(all, label) == 0) all.push_back(label);
  }
  const Tensor elements = patches.arranged(all).tensor;
  const Tensor inside =
      where(is_padding(elements), 0, astype(weights.arranged(all).tensor, dtype_));
  return contract_fused(window_.operation, {elements, all}, {inside, all}, result);
}

}  // namespace tilery::ops
