#include "ops/scaling.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/dtype.h"
#include "core/interned.h"
#include "core/shape.h"
#include "kernels/library.h"
#include "ops/build.h"
#include "ops/operator.h"
#include "scalar/powers_of_two.h"
#include "tilery/creation.h"
#include "tilery/dtype_info.h"
#include "tilery/reductions.h"

namespace tilery::ops {
namespace {
namespace traced_exponents {

using scalar::Type;
using scalar::Value;
using scalar::Values;

Values ordinary(const Values& parts, scalar::Tracer& /*tracer*/) {
  // Unlike the larger part, the sum is NaN if either is.
  const Value size = parts.size() == 1 ? abs(parts[0]) : abs(parts[0]) + abs(parts[1]);
  const double bound = std::ldexp(1.0, (scalar::exponent_range(size) + 2) / 4);
  return {(size < bound) & ((size >= 2 / bound) | (size == 0))};
}

Values exponent(const Values& parts, scalar::Tracer& /*tracer*/) {
  const Value size = parts.size() == 1 ? abs(parts[0]) : larger(abs(parts[0]), abs(parts[1]));
  return {select(size == 0, exponent_of_zero, scalar::exponent_of(size))};
}

Values times_power(const Values& parts, scalar::Tracer& tracer) {
  const Value power = tracer.input(Type::i32);
  Values results;
  for (const Value& part : parts) results.push_back(scalar::any_times_power_of_two(part, power));
  return results;
}

/// `Body` gets the parts of an element of `dtype`, and may ask for more inputs.
template <auto Body>
const scalar::Function& function(std::string_view name, DType dtype, DType result) {
  static std::array<Interned<scalar::Function>, dtype_count> functions;
  return functions[static_cast<std::size_t>(dtype)].get([&] {
    scalar::Tracer tracer;
    const scalar::Program program = tracer.finish(Body(tracer.input(dtype), tracer));
    return scalar::Function{std::string(name), result, program, cost(program)};
  });
}

}  // namespace traced_exponents

/// x as a `Scaled`.
class ScaleToOrdinary final : public graph::Operator {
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

  /// What needs the scale.
  const std::string_view operation;
  const std::vector<int> axes;
};

}  // namespace

int exponent_range(DType dtype) { return std::ilogb(finfo(dtype).max) + 1; }

Tensor exponents_of(const Tensor& x) {
  using namespace traced_exponents;
  return make_elementwise("ilogb", function<exponent>("ilogb", x.dtype(), int32), std::array{x});
}

Tensor times_two_to(const Tensor& x, const Tensor& exponents) {
  using namespace traced_exponents;
  return make_elementwise("ldexp", function<times_power>("ldexp", x.dtype(), x.dtype()),
                          std::array{x, exponents});
}

Tensor is_ordinary(const Tensor& x) {
  using namespace traced_exponents;
  return make_elementwise("is_ordinary", function<ordinary>("is_ordinary", x.dtype(), bool_),
                          std::array{x});
}

Tensor excess_exponents(const Tensor& x, const Axes& axes) {
  const int bound = exponent_range(x.dtype()) / 4;
  const Tensor top = max(exponents_of(x), {axes, true});
  return where(top == exponent_of_zero, 0, top - clip(top, -bound, bound));
}

Scaled scaled_to_ordinary(std::string_view operation, const Tensor& x, const Axes& axes) {
  auto op = std::make_shared<ScaleToOrdinary>(operation, normalize_axes(operation, axes, x.ndim()));
  if (x.size() == 0) return {x, zeros(op->kept(x.shape()), {int32, x.device()})};
  const auto results = make_call(std::move(op), {x});
  return {results[0], results[1]};
}

}  // namespace tilery::ops
