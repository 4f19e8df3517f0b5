#include <optional>

#include "core/fail.h"
#include "core/shape.h"
#include "ops/build.h"
#include "ops/linalg/matrix_batch.h"
#include "tilery/creation.h"
#include "tilery/matrices.h"
#include "tilery/operators.h"

namespace tilery::linalg {

Tensor matrix_power(const Tensor& a, std::int64_t n) {
  const auto batch = ops::MatrixBatch::square("matrix_power", a);
  if (n == 0)
    return broadcast_to(eye(batch.rows, batch.rows, {0, a.dtype(), a.device()}), a.shape());
  Tensor power = n < 0 ? inv(a) : a;
  std::optional<Tensor> result;
  for (auto rest = n;; power = matmul(power, power)) {
    if (rest % 2 != 0) result = result ? matmul(*result, power) : power;
    rest /= 2;
    if (rest == 0) return *result;
  }
}

Tensor cross(const Tensor& a, const Tensor& b, int axis) {
  ops::check_same_device("cross", a.device(), b.device());
  if (a.dtype() == bool_ && b.dtype() == bool_)
    fail<TypeError>("cross: it is not defined for bool");
  const auto components = [&](const Tensor& x) {
    const int own = normalize_axis("cross", axis, x.ndim());
    if (x.shape()[own] != 3) {
      fail<ShapeError>("cross: axis {} must have 3 elements, and the shapes are {} and {}", axis,
                       to_string(a.shape()), to_string(b.shape()));
    }
    return unstack(x, own);
  };
  const auto x = components(a);
  const auto y = components(b);
  broadcast_shapes("cross", x[0].shape(), y[0].shape());
  return stack({x[1] * y[2] - x[2] * y[1], x[2] * y[0] - x[0] * y[2], x[0] * y[1] - x[1] * y[0]},
               axis);
}

}  // namespace tilery::linalg
