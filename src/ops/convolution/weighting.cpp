#include "ops/convolution/weighting.h"

#include <algorithm>
#include <array>

#include "core/dtype.h"
#include "core/interned.h"
#include "ops/build.h"
#include "scalar/lowering.h"
#include "scalar/value_ops.h"
#include "tilery/elementwise.h"

namespace tilery::ops {
namespace {

/// Whether the real part is -0, by one comparison of its bits.
Tensor is_padding(const Tensor& x) {
  using scalar::Values;
  static std::array<Interned<scalar::Function>, dtype_count> functions;
  const auto has_only_sign = +[](DType dtype, const Values& parts) {
    const scalar::Value bits =
        is_half(dtype) ? bitcast(parts[0], scalar::Type::i16) : bits_of(parts[0]);
    return Values{bits == lowest(bits.type())};
  };
  const auto& function = functions[static_cast<std::size_t>(x.dtype())].get(
      [&] { return scalar::lower("is_padding", has_only_sign, {x.dtype()}); });
  return make_elementwise("is_padding", function, std::array{x});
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
  for (const Label label : join_labels(result, patches.labels)) {
    const bool is_used = patches.has(label) || weights.has(label);
    if (is_used && std::ranges::count(all, label) == 0) all.push_back(label);
  }
  const Tensor elements = patches.arranged(all).tensor;
  const Tensor inside =
      where(is_padding(elements), 0, astype(weights.arranged(all).tensor, dtype_));
  return contract_fused(window_.operation, {elements, all}, {inside, all}, result);
}

}  // namespace tilery::ops
