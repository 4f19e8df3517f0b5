#include "ops/scaling.h"

#include <array>
#include <cmath>

#include "core/dtype.h"
#include "core/interned.h"
#include "core/shape.h"
#include "ops/build.h"
#include "ops/call.h"
#include "scalar/powers_of_two.h"
#include "tilery/creation.h"
#include "tilery/dtype_info.h"
#include "tilery/evaluation.h"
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

/// Below this, a copy takes a GPU less time than the wait to learn that none is needed.
constexpr std::int64_t min_bytes_to_wait_for = 32 << 20;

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

Scaling::Scaling(const Tensor& exponents) {
  if (!any(exponents != 0).item<bool>()) return;
  eval(exponents);
  exponents_ = exponents;
}

Scaled scaled_to_ordinary(std::string_view operation, const Tensor& x, const Axes& axes) {
  Shape kept = x.shape();
  for (const int axis : normalize_axes(operation, axes, x.ndim())) kept[axis] = 1;
  if (x.size() == 0) return {x, zeros(kept, {int32, x.device()})};
  const auto routine = [axes](Workspace& workspace, const std::vector<Tensor>& inputs) {
    const Tensor& given = inputs[0];
    workspace.read(given);
    const Tensor exponents = excess_exponents(given, axes);
    if (given.device().is_cuda() &&
        given.size() < min_bytes_to_wait_for / itemsize(given.dtype())) {
      return std::vector{times_two_to(given, -exponents), exponents};
    }
    workspace.read(exponents);
    return std::vector{Scaling(exponents).apply(given), exponents};
  };
  const auto results = make_call(operation, {x}, {{x.shape(), x.dtype()}, {kept, int32}}, routine);
  return {results[0], results[1]};
}

}  // namespace tilery::ops
