#include "core/dtype.h"
#include "core/shape.h"
#include "kernels/fft/cpu/transform.h"
#include "ops/fft/stage.h"
#include "tilery/elementwise.h"
#include "tilery/views.h"

namespace tilery::fft {
namespace {

/// Real elements are taken in pairs.
template <class T>
Lines<T> lines_along(int axis, const Tensor& x, const std::byte* first, const Strides& strides) {
  const std::int64_t size = itemsize(x.dtype());
  const std::int64_t step = strides[axis] * size;
  Lines<T> lines{{const_cast<std::byte*>(first), step, sizeof(T)}, {}, {}};
  if (size == sizeof(T)) lines.front = {lines.front.first, 2 * step, step};
  for (int other = 0; other < x.ndim(); ++other) {
    if (other == axis || x.shape()[other] == 1) continue;
    lines.batch.push_back(x.shape()[other]);
    lines.strides.push_back(strides[other] * size);
  }
  return lines;
}

template <class T>
Tensor transform_lines(ops::Workspace& workspace, const Stage& stage, const Tensor& x, int axis) {
  const auto [shape, dtype] = result_of(stage, x, axis);
  const auto input = workspace.read(x);
  const auto output = workspace.allocate(shape, dtype);
  const auto in = lines_along<T>(axis, x, input.first, input.strides);
  const auto out = lines_along<T>(axis, output.tensor, output.first, row_major_strides(shape));
  if (stage.sides == Sides::from_real) {
    forward_from_real(in, out, stage.n);
  } else if (stage.sides == Sides::to_real) {
    inverse_to_real(in, out, stage.n);
  } else if (stage.is_inverse) {
    forward(in.exchanged(), out.exchanged(), stage.n);
  } else {
    forward(in, out, stage.n);
  }
  return output.tensor;
}

Tensor call_along(const Stage& stage, const Tensor& x, int axis) {
  const auto transform =
      real_dtype(x.dtype()) == float32 ? transform_lines<float> : transform_lines<double>;
  return ops::make_call(stage.operation, {x}, {result_of(stage, x, axis)},
                        [=](ops::Workspace& workspace, const std::vector<Tensor>& inputs) {
                          return std::vector{transform(workspace, stage, inputs[0], axis)};
                        })[0];
}

}  // namespace

Tensor run_on_cpu(const Stage& stage, const Tensor& x) {
  const int axis = stage.axes[0];
  if (stage.sides == Sides::complex) return call_along(stage, x, axis);
  if (stage.n % 2 == 0) {
    // The halves are mixed a line at a time, which wants rows.
    return moveaxis(call_along(stage, moveaxis(x, axis, -1), x.ndim() - 1), -1, axis);
  }
  Stage whole = stage;
  whole.sides = Sides::complex;
  const std::int64_t kept = stage.n / 2 + 1;
  if (stage.sides == Sides::from_real) {
    return part_of(call_along(whole, astype(x, complex_dtype(x.dtype())), axis), axis, 0, kept);
  }
  const Tensor mirrored = conj(flip(part_of(x, axis, 1, kept), axis));
  return real(call_along(whole, concat({hermitian_part(stage, x), mirrored}, axis), axis));
}

}  // namespace tilery::fft
