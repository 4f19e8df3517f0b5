// A vendor's SVD takes many times as long as `eigh`. So a large matrix gets V from A^H A. Unless
// it is ill-conditioned, the columns of A V are nearly orthogonal, and one step mends the rest.
#include "ops/linalg/polar_factor.h"

#include "core/dtype.h"
#include "ops/linalg/factoring.h"
#include "ops/linalg/hermitian.h"
#include "ops/transforms/batching.h"
#include "ops/transforms/lists.h"
#include "tilery/contraction.h"
#include "tilery/decompositions.h"
#include "tilery/dtype_info.h"
#include "tilery/reductions.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

Tensors polar_by_svd(const Tensor& a) {
  const auto [u, s, vh] = linalg::svd(a, {.full_matrices = false});
  return {matmul(u, vh), astype(diagonal_matrix(s), a.dtype()), adjoint(vh)};
}

/// The same, computed in `dtype`, and then whether each is sound.
Tensors polar_by_eigh(plan::Lowering& lowering, const Tensor& a, DType dtype) {
  const auto stored = [&](const Tensor& x) { return lowering.read(x).tensor; };
  const Tensor x = stored(astype(a, dtype));
  const Tensor v = stored(linalg::eigh(matmul(adjoint(x), x)).eigenvectors);
  const Tensor columns = stored(matmul(x, v));
  const Tensor gram = stored(matmul(adjoint(columns), columns));
  const Tensor lengths = stored(sqrt(real(diagonal(gram))));
  const Tensor inverses = stored(reciprocal(lengths));
  const Tensor scales = as_row(inverses) * as_column(inverses);
  // The root of `gram` and its inverse, but for terms in the squares of the columns' cosines.
  const Tensor is_diagonal = diagonal_mask(gram);
  const Tensor root =
      where(is_diagonal, as_row(lengths), gram / (as_row(lengths) + as_column(lengths)));
  const Tensor inverse = where(is_diagonal, root, -root) * scales;
  const Tensor cosines = abs(where(is_diagonal, 0, gram * scales));
  const Tensor is_sound = (sum(square(cosines), {{1, 2}}) <= finfo(a.dtype()).eps) &
                          all(is_ordinary(lengths) & (lengths > 0), {1});
  Tensors found{matmul(columns, matmul(inverse, adjoint(v))), root, v};
  for (Tensor& each : found) each = astype(each, a.dtype());
  return joined(found, Tensors{is_sound});
}

/// Q, S and V. Each matrix keeps those of the first way that is sound for it.
class LargePolar final : public MatrixOperator {
 public:
  LargePolar() : MatrixOperator("polar", false) {}

  Tensors batched(const Batch& call) const override { return (*this)(call.operands); }

 private:
  graph::Types item_types(const graph::Types& items) const override {
    const auto& [shape, dtype] = items[0];
    const graph::Type square{{shape[1], shape[1]}, dtype};
    return {items[0], square, square};
  }

  std::int64_t item_bytes(const graph::Types& /*items*/, Device /*device*/) const override {
    return 0;
  }

  Tensors lower_flat(plan::Lowering& lowering, const Tensors& operands) const override {
    const Tensor a = lowering.read(operands[0]).tensor;
    const DType wide = result_type(a.dtype(), float64);
    std::vector<plan::Array> known;
    for (const Tensor& x : polar_by_eigh(lowering, a, a.dtype())) known.push_back(lowering.copy(x));
    const auto mend = [&](const std::function<Tensors()>& way) {
      const Tensor& is_sound = known.back().tensor;
      lowering.branch(!all(is_sound), [&] {
        const Tensors found = way();
        lowering.store(found);
        for (std::size_t i = 0; i < found.size(); ++i) {
          const Tensor keeps = with_item_rank(is_sound, found[i].ndim() - 1);
          lowering.write(known[i], where(keeps, known[i].tensor, found[i]));
        }
      });
    };
    if (a.dtype() != wide) mend([&] { return polar_by_eigh(lowering, a, wide); });
    mend([&] { return polar_by_svd(a); });
    return {known[0].tensor, known[1].tensor, known[2].tensor};
  }
};

}  // namespace

PolarFactor polar_factor(const MatrixBatch& a) {
  const bool is_large =
      a.tensor.size() > 0 && route_of_factoring(a, a.columns, true) == Factorization::Route::vendor;
  if (is_large) a.check_fits_vendor(a.rows, a.columns);
  const Tensors found =
      is_large ? make_call(std::make_shared<LargePolar>(), {a.factored()}) : polar_by_svd(a.tensor);
  return {found[0], found[1], found[2], !is_large};
}

}  // namespace tilery::ops
