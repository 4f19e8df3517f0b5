#include <numeric>

#include "ops/complex.h"
#include "ops/linalg/derivatives.h"
#include "ops/linalg/hermitian.h"
#include "ops/linalg/matrix_batch.h"
#include "tilery/creation.h"
#include "tilery/dtype_info.h"
#include "tilery/matrices.h"
#include "tilery/operators.h"
#include "tilery/reductions.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

constexpr std::int64_t max_expanded_side = 4;

/// For each element, the determinant of the rows from `row` on, and of these columns. Both count
/// from that element, and wrap around.
Tensor minors(const Tensor& a, std::int64_t row, const std::vector<std::int64_t>& columns) {
  Tangent total;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    std::vector<std::int64_t> rest = columns;
    rest.erase(rest.begin() + static_cast<std::ptrdiff_t>(i));
    const Tensor element = roll(a, {-row, -columns[i]}, {-2, -1});
    const Tensor term = rest.empty() ? element : element * minors(a, row + 1, rest);
    accumulate(total, i % 2 == 0 ? term : -term);
  }
  return total.value_or(ones_like(a));
}

Tensor expanded_cofactors(const Tensor& a) {
  const std::int64_t n = a.shape().back();
  std::vector<std::int64_t> columns(n - 1);
  std::iota(columns.begin(), columns.end(), 1);
  const Tensor found = minors(a, 1, columns);
  const Tensor places = arange(n, {int64, a.device()});
  return n % 2 == 1 ? found : where(((as_column(places) + places) & 1) == 0, found, -found);
}

/// In the bases of its singular vectors a matrix is diagonal, and its minors need no division.
class Diagonalized {
 public:
  explicit Diagonalized(const Tensor& a) : factors_(linalg::svd(a)) {}

  Tensor cofactors() const {
    return turned_back(diagonal_matrix(products_without(diagonal_mask(factors_.u))));
  }

  Tensor tangent(const Tensor& change) const {
    const Tensor is_diagonal = diagonal_mask(change);
    const Tensor pairs = where(is_diagonal, 0, products_without(as_row(is_diagonal) | is_diagonal));
    const Tensor inner = matmul(matmul(adjoint(factors_.u), change), adjoint(factors_.vh));
    const Tensor along = sum(pairs * as_row(sum(where(is_diagonal, inner, 0), {-2})), {-1});
    return turned_back(diagonal_matrix(along) - pairs * matrix_transpose(inner));
  }

 private:
  /// Of the values that each vector of `is_left_out` does not mark. Logarithms keep their range.
  Tensor products_without(const Tensor& is_left_out) const {
    Tensor logarithms = log(astype(factors_.s, float64));
    for (int axis = 1; axis < is_left_out.ndim(); ++axis) logarithms = as_row(logarithms);
    return astype(exp(sum(where(is_left_out, 0, logarithms), {-1})), factors_.s.dtype());
  }

  Tensor turned_back(const Tensor& inner) const {
    const auto& [u, s, vh] = factors_;
    const Tensor phases = linalg::det(matmul(u, vh))[{ellipsis, newaxis, newaxis}];
    return matmul(matmul(conjugate(u), inner), conjugate(vh)) * phases;
  }

  linalg::SvdResult factors_;
};

/// From the inverse, unless that or the determinant is out of range.
Tensors factored_cofactors(const Tensors& given) {
  const Tensor& a = given[0];
  const Tensor determinants = given[1][{ellipsis, newaxis, newaxis}];
  const Tensor usual = determinants * matrix_transpose(linalg::inv(a, {.check = false}));
  const Tensor is_sound = (abs(determinants) >= finfo(a.dtype()).smallest_normal) &
                          all(isfinite(usual), {{-2, -1}, true});
  const auto mended = [](const Tensors& x) {
    return Tensors{where(x[0], x[1], Diagonalized(x[2]).cofactors())};
  };
  return cond(all(is_sound), [](const Tensors& x) { return Tensors{x[1]}; }, mended,
              {is_sound, usual, a});
}

}  // namespace

Tensor cofactors(const Tensor& a, const Tensor& determinants) {
  if (a.shape().back() <= max_expanded_side) return expanded_cofactors(a);
  return with_rule("det", {a, stop_gradient(determinants)}, factored_cofactors, [](Forward& call) {
    const Tensor& x = call.operands[0];
    return Tangents{Diagonalized(stop_gradient(x)).tangent(call.tangent(0)) * last_order("det", x)};
  })[0];
}

}  // namespace tilery::ops
