// Of eigh and svd. Each takes the change into the basis of the vectors, where it parts into a
// change of the values and a turn of that basis.
#include <cmath>

#include "ops/build.h"
#include "ops/complex.h"
#include "ops/linalg/derivatives.h"
#include "ops/linalg/hermitian.h"
#include "ops/linalg/matrix_batch.h"
#include "ops/linalg/spectrum.h"
#include "ops/transforms/forward.h"
#include "ops/transforms/lists.h"
#include "tilery/contraction.h"
#include "tilery/creation.h"
#include "tilery/operators.h"
#include "tilery/reductions.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

/// The diagonal of x^H y.
Tensor column_products(const Tensor& x, const Tensor& y) { return sum(conjugate(x) * y, {-2}); }

/// The real part of the diagonal of `whole`, which is x^H y. If that is computed anyway, so is
/// this.
Tensor along_own_vectors(const Tensor& x, const Tensor& y, const Tensor& whole, bool is_computed) {
  return real(is_computed ? sum(where(diagonal_mask(whole), whole, 0), {-2})
                          : column_products(x, y));
}

/// Each pair of complex singular vectors has an arbitrary phase. A cotangent must not use it.
Tensors up_to_phases(const Tensors& vectors, const Tensors& tangents) {
  LinearMap map{"svd", graph::types_of(nodes_of(tangents)), {}, {}};
  map.forward = [](const Tensors& /*fixed*/, const Tensors& given) { return given; };
  map.transposed = [](const Tensors& fixed, const Tangents& given) {
    const std::int64_t width = fixed[0].shape().back();
    Tensor turns = zeros({}, {real_dtype(fixed[0].dtype()), fixed[0].device()});
    Tensor sizes = turns;
    for (std::size_t i = 0; i < fixed.size(); ++i) {
      const Tangent& cotangent = given[i];
      if (!cotangent) continue;
      std::vector<PadWidth> rest(fixed[i].ndim() - 1);
      rest.back().after = width - fixed[i].shape().back();
      turns = turns + pad(imag(column_products(fixed[i], *cotangent)), rest);
      sizes = sizes + max(abs(*cotangent), {{-2, -1}});
    }
    const Tensor uses_phase = max(abs(turns), {-1}) > sizes * 1e-3;
    Tensors cotangents = fitted_or_zeros(given, fixed);
    for (Tensor& x : cotangents) x = spoiled(x, uses_phase[{ellipsis, newaxis, newaxis}]);
    return cotangents;
  };
  return apply_linear(std::move(map), vectors, tangents);
}

/// How fast the values at the kink rise. `moved` is the change times V.
Tensor rates_from_zero(const Tensor& u, const Tensor& moved, const Tensor& is_zero) {
  const Tensor others = where(as_row(is_zero), 0, u);
  const Tensor own = where(as_row(is_zero), moved, 0);
  const Tensor rest = own - matmul(others, matmul(adjoint(others), own));
  // The other columns get larger values, so that these come last.
  return linalg::svdvals(stop_gradient(rest + others * 2 * sum(abs(rest), {{-2, -1}, true})));
}

/// Of U, S and V, for matrices that are not wide.
Tensors tall_svd_tangents(const Spectrum& spectrum, const Tensor& all_u, const Tensor& s,
                          const Tensor& v, const Tensor& change, bool wants_vectors) {
  const std::int64_t n = s.shape().back();
  const Tensor u = all_u[{ellipsis, Slice{0, n}}];
  const Tensor moved = matmul(change, v);
  const Tensor inner = matmul(adjoint(u), moved);
  const Tensor is_zero = spectrum.is_at_kink();
  const Tensor ds = is_linearizing()
                        ? spectrum.of_values(along_own_vectors(u, moved, inner, wants_vectors))
                        : where(is_zero, rates_from_zero(u, moved, is_zero),
                                spectrum.one_sided(hermitian_part(inner)));
  if (!wants_vectors) return {ds};

  const Tensor is_diagonal = diagonal_mask(inner);
  const Tensor inverses = as_row(reciprocal(where(is_zero | (s == 0), INFINITY, s)));
  const Tensor sums = where(is_diagonal | (as_row(is_zero) & as_column(is_zero)), INFINITY,
                            as_row(s) + as_column(s));
  const Tensor alike = hermitian_part(inner) * spectrum.inverse_gaps();
  const Tensor opposed = (inner - adjoint(inner)) * (0.5 / sums);
  Tensor turn = alike + opposed;
  if (is_complex(u)) turn = where(is_diagonal, imaginary_part(inner) * inverses, turn);
  const bool is_square = u.shape()[u.ndim() - 2] == n;
  Tensor du = is_square ? matmul(u, turn) : matmul(u, turn - inner * inverses) + moved * inverses;
  Tensor is_arbitrary = spectrum.is_repeated() | is_zero;
  if (const std::int64_t extra = all_u.shape().back() - n; extra > 0) {
    const Tensor rest = all_u[{ellipsis, Slice{n}}];
    du = concat({du, -matmul(u * inverses, matmul(adjoint(moved), rest))}, -1);
    const Tensor are_many = any(is_zero, {-1, true}) | (extra > 1);
    const Shape shape = joined(first(s.ndim() - 1, s.shape()), Shape{extra});
    is_arbitrary = concat({is_arbitrary, broadcast_to(are_many, shape)}, -1);
  }
  Tensors vectors{spectrum.of_vectors(du, is_arbitrary),
                  spectrum.of_vectors(matmul(v, alike - opposed), spectrum.is_repeated())};
  if (is_complex(u)) vectors = up_to_phases({all_u, v}, vectors);
  return {vectors[0], ds, vectors[1]};
}

}  // namespace

Tensors eigh_tangents(const Tensor& a, const linalg::EighResult& factors, const Tensor& change,
                      bool by_jacobi, bool wants_vectors) {
  const auto& [w, v] = factors;
  const Tensor scales =
      by_jacobi ? column_products(abs(v), matmul(abs(a), abs(v))) : max(abs(w), {-1, true});
  const Spectrum spectrum(Spectrum::Kind::eigenvalues, w, scales, {v});
  const Tensor moved = matmul(change, v);
  const Tensor inner = matmul(adjoint(v), moved);
  const Tensor dw = is_linearizing()
                        ? spectrum.of_values(along_own_vectors(v, moved, inner, wants_vectors))
                        : spectrum.one_sided(inner);
  if (!wants_vectors) return {dw};
  Tensor dv = matmul(v, inner * spectrum.inverse_gaps());
  if (is_complex(v))
    dv = dv - v * (imaginary_part(at_phase_pivots(v, dv)) / real(at_phase_pivots(v, v)));
  return {dw, spectrum.of_vectors(dv, spectrum.is_repeated())};
}

Tensors svd_tangents(const linalg::SvdResult& factors, const Tensor& change, bool wants_vectors) {
  const auto& [u, s, vh] = factors;
  const MatrixBatch a("svd", change);
  const bool is_signed = wants_vectors && a.rows == a.columns && !is_complex(u);
  const Spectrum spectrum(
      is_signed ? Spectrum::Kind::signed_singular_values : Spectrum::Kind::singular_values, s,
      s[{ellipsis, Slice{0, 1}}], {u, vh});
  const bool is_wide = a.rows < a.columns;
  const Tensors found =
      is_wide ? tall_svd_tangents(spectrum, adjoint(vh), s, u, adjoint(change), wants_vectors)
              : tall_svd_tangents(spectrum, u, s, adjoint(vh), change, wants_vectors);
  if (!wants_vectors) return found;
  return {found[is_wide ? 2 : 0], found[1], adjoint(found[is_wide ? 0 : 2])};
}

}  // namespace tilery::ops
