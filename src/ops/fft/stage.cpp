#include "ops/fft/stage.h"

#include "core/dtype.h"
#include "ops/selection.h"
#include "tilery/elementwise.h"
#include "tilery/operators.h"
#include "tilery/views.h"

namespace tilery::fft {

DType complex_dtype(DType dtype) { return real_dtype(dtype) == float32 ? complex64 : complex128; }

ops::ResultType result_of(const Stage& stage, const Tensor& x, int axis) {
  Shape shape = x.shape();
  shape[axis] = stage.sides == Sides::from_real ? stage.n / 2 + 1 : stage.n;
  return {shape, stage.sides == Sides::to_real ? real_dtype(x.dtype()) : complex_dtype(x.dtype())};
}

Tensor part_of(const Tensor& x, int axis, std::int64_t begin, std::int64_t end) {
  return x[ops::index_along(axis, Slice{begin, end})];
}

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

}  // namespace tilery::fft
