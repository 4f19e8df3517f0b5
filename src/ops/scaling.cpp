#include "ops/scaling.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/dtype.h"
#include "core/shape.h"
#include "kernels/library.h"
#include "ops/build.h"
#include "ops/transforms/rules.h"
#include "scalar/op_table.h"
#include "scalar/powers_of_two.h"
#include "tilery/creation.h"
#include "tilery/dtype_info.h"
#include "tilery/reductions.h"

namespace tilery::ops {
namespace {

using scalar::Op;

/// x as a `Scaled`.
class ScaleToOrdinary final : public ops::Operator {
 public:
  ScaleToOrdinary(std::string_view operation, std::vector<int> axes)
      : operation(operation), axes(std::move(axes)) {}

  std::string_view name() const override { return operation; }
  void show(graph::Attributes& attributes) const override {
    attributes.add("scaled_along", std::span(axes));
  }

  Shape kept(Shape shape) const {
    for (const int axis : axes) shape[axis] = 1;
    return shape;
  }

  graph::Types result_types(std::span<const graph::Type> operands) const override {
    return {operands[0], {kept(operands[0].shape), int32}};
  }

  int batch_rank(std::span<const graph::Type> operands) const override {
    return axes.empty() ? static_cast<int>(operands[0].shape.size()) : std::ranges::min(axes);
  }

  std::vector<Tensor> lower(plan::Lowering& lowering,
                            const std::vector<Tensor>& operands) const override {
    const Tensor x = lowering.read(operands[0]).tensor;
    const Tensor exponents = excess_exponents(x, axes);
    const auto scaled = [&] { return times_two_to(x, -exponents); };
    const auto& preferences = kernels::library_of(lowering.device()).preferences;
    if (x.size() < preferences.bytes_in_a_wait / itemsize(x.dtype())) return {scaled(), exponents};
    lowering.store({exponents});
    return {lowering.choose(any(exponents != 0), scaled, [&] { return Tensor(x); }), exponents};
  }

  Tangents tangents(Forward& call) const override {
    return {times_two_to(call.tangent(0), -call.results[1])};
  }
  Tensors batched(const Batch& call) const override {
    std::vector<int> later = axes;
    for (int& axis : later) ++axis;
    return make_call(std::make_shared<ScaleToOrdinary>(operation, later), call.operands);
  }

  /// What needs the scale.
  const std::string_view operation;
  const std::vector<int> axes;
};

}  // namespace

int exponent_range(DType dtype) { return std::ilogb(finfo(dtype).max) + 1; }

Tensor exponents_of(const Tensor& x) {
  return make_elementwise("ilogb", function(Op::ilogb, x.dtype()), std::array{x});
}

Tensor times_two_to(const Tensor& x, const Tensor& exponents) {
  return make_elementwise("ldexp", function(Op::ldexp, x.dtype()), std::array{x, exponents});
}

Tensor is_ordinary(const Tensor& x) {
  return make_elementwise("is_ordinary", function(Op::is_ordinary, x.dtype()), std::array{x});
}

Tensor excess_exponents(const Tensor& x, const Axes& axes) {
  const int bound = exponent_range(x.dtype()) / 4;
  const Tensor top = max(exponents_of(x), {axes, true});
  return where(top == scalar::exponent_of_zero, 0, top - clip(top, -bound, bound));
}

Scaled scaled_to_ordinary(std::string_view operation, const Tensor& x, const Axes& axes) {
  auto op = std::make_shared<ScaleToOrdinary>(operation, normalize_axes(operation, axes, x.ndim()));
  if (x.size() == 0) return {x, zeros(op->kept(x.shape()), {int32, x.device()})};
  const auto results = make_call(std::move(op), {x});
  return {results[0], results[1]};
}

}  // namespace tilery::ops
