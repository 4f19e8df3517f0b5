#include "ops/fft/stage.h"

#include <numeric>

#include "core/dtype.h"
#include "kernels/library.h"
#include "ops/call.h"
#include "ops/selection.h"
#include "tilery/elementwise.h"
#include "tilery/operators.h"
#include "tilery/views.h"

namespace tilery::fft {
namespace {

ops::ResultType result_of(const Stage& stage, Shape shape, DType dtype) {
  shape[stage.axes.back()] = stage.sides == Sides::from_real ? stage.n / 2 + 1 : stage.n;
  return {shape, stage.sides == Sides::to_real ? real_dtype(dtype) : complex_dtype(dtype)};
}

/// The input of a stage to real, without the part that would give an imaginary result.
Tensor hermitian_part(const Stage& stage, const Tensor& x) {
  const int axis = stage.axes.back();
  const std::vector<int> others(stage.axes.begin(), stage.axes.end() - 1);
  // Frequencies 0 and n / 2 are their own mirror images along the last axis.
  const auto own_mirror = [&](std::int64_t k) {
    const Tensor plane = part_of(x, axis, k, k + 1);
    if (others.empty()) return astype(real(plane), x.dtype());
    return plane * 0.5 + conj(roll(flip(plane, others), 1, others)) * 0.5;
  };
  std::vector<Tensor> pieces{own_mirror(0), part_of(x, axis, 1, (stage.n + 1) / 2)};
  if (stage.n % 2 == 0) pieces.push_back(own_mirror(stage.n / 2));
  return concat(pieces, axis);
}

/// For a stage that the library takes as it is.
Tensor launch_stage(ops::Workspace& lowering, const Stage& stage, const Tensor& x) {
  const kernels::Library& library = kernels::library_of(lowering.device());
  const auto [shape, dtype] = result_of(stage, x.shape(), x.dtype());
  Shape lengths;
  for (const int axis : stage.axes) lengths.push_back(shape[axis]);
  lengths.back() = stage.n;
  const bool is_consumed =
      stage.sides == Sides::to_real && library.preferences.transforms.consumes_spectrum;
  const auto input = lowering.read(is_consumed ? lowering.copy(x).tensor : x);
  Job job{stage.operation, stage.is_inverse, x.dtype(),     dtype,      x.shape(),
          input.strides,   lengths,          stage.axes[0], input.first};
  const bool is_aligned =
      !library.backend.needs_alignment() ||
      reinterpret_cast<std::uintptr_t>(input.first) % itemsize(complex_dtype(dtype)) == 0;
  if (!is_aligned || !library.suits(job)) {
    job.input = lowering.copy(x).first;
    job.strides = row_major_strides(x.shape());
  }
  const auto output = lowering.allocate(shape, dtype);
  job.output = output.first;
  lowering.queue([&] { library.transform(job); });
  return output.tensor;
}

Tensor call_stage(const Stage& stage, const Tensor& x) {
  return ops::make_call(stage.operation, {x}, {result_of(stage, x.shape(), x.dtype())},
                        [stage](ops::Workspace& workspace, const std::vector<Tensor>& inputs) {
                          return std::vector{launch_stage(workspace, stage, inputs[0])};
                        })[0];
}

}  // namespace

Tensor transformed(Stage stage, const Tensor& input) {
  Tensor x = input;
  const auto& takes = kernels::library_of(x.device()).preferences.transforms;
  if (stage.sides != Sides::complex && stage.n % 2 != 0 && !takes.takes_odd_real_lengths) {
    const int axis = stage.axes.back();
    const std::int64_t kept = stage.n / 2 + 1;
    if (std::exchange(stage.sides, Sides::complex) == Sides::from_real) {
      return part_of(transformed(stage, astype(x, complex_dtype(x.dtype()))), axis, 0, kept);
    }
    const Tensor mirrored = conj(flip(part_of(x, axis, 1, kept), axis));
    return real(transformed(stage, concat({hermitian_part(stage, x), mirrored}, axis)));
  }
  if (stage.sides == Sides::to_real && takes.consumes_spectrum) x = hermitian_part(stage, x);
  std::vector<int> last(stage.axes.size());
  std::iota(last.begin(), last.end(), x.ndim() - static_cast<int>(last.size()));
  if (stage.axes == last || (stage.sides == Sides::complex && takes.takes_inner_axes)) {
    return call_stage(stage, x);
  }
  const std::vector<int> axes = std::exchange(stage.axes, last);
  return moveaxis(call_stage(stage, moveaxis(x, axes, last)), last, axes);
}

DType complex_dtype(DType dtype) { return real_dtype(dtype) == float32 ? complex64 : complex128; }

Tensor part_of(const Tensor& x, int axis, std::int64_t begin, std::int64_t end) {
  return x[ops::index_along(axis, Slice{begin, end})];
}

}  // namespace tilery::fft
