// QR and the Hessenberg form. Tensors named `turned` hold transposes, so that the vendor sees the
// matrices themselves.
#include <algorithm>

#include "kernels/linalg/traced/programs.h"
#include "ops/linalg/derivatives.h"
#include "ops/linalg/factoring.h"
#include "ops/linalg/small.h"
#include "ops/transforms/lists.h"
#include "tilery/creation.h"
#include "tilery/decompositions.h"
#include "tilery/grids.h"
#include "tilery/operators.h"
#include "tilery/views.h"

namespace tilery::linalg {
namespace {

/// R, and then Q if it is wanted.
class Qr final : public ops::Factorization {
 public:
  Qr(const ops::MatrixBatch& a, std::int64_t inner, bool wants_q)
      : Factorization("qr", a, ops::route_of_factoring(a, inner, false)),
        inner(inner),
        wants_q(wants_q) {}

  void show(graph::Attributes& attributes) const override {
    Factorization::show(attributes);
    attributes.add("inner", inner);
    attributes.add("q", wants_q);
  }

  ops::Tangents tangents(ops::Forward& call) const override {
    const QrResult factors =
        wants_q ? QrResult{call.results[1], call.results[0]} : qr(call.operands[0]);
    call.results[0] = factors.r;
    return ops::as_tangents(ops::qr_tangents(factors, call.tangent(0)));
  }

  scalar::Program item_program(std::span<const graph::Type> items) const override {
    const auto& [shape, dtype] = items[0];
    return qr_program(dtype, static_cast<int>(shape[0]), static_cast<int>(shape[1]),
                      static_cast<int>(inner), wants_q);
  }

  /// The columns of Q, and the rows of R.
  const std::int64_t inner;
  const bool wants_q;

 private:
  graph::OperatorPtr of(const ops::MatrixBatch& a) const override {
    return std::make_shared<Qr>(a, inner, wants_q);
  }

  graph::Types item_types(const graph::Types& items) const override {
    const auto& [shape, dtype] = items[0];
    graph::Types types{{{inner, shape[1]}, dtype}};
    if (wants_q) types.push_back({{shape[0], inner}, dtype});
    return types;
  }

  std::vector<Tensor> factor(ops::Factoring& factoring,
                             const std::vector<Tensor>& operands) const override {
    const Tensor& a = operands[0];
    const std::int64_t count = a.shape()[0];
    const int m = static_cast<int>(a.shape()[1]);
    const int n = static_cast<int>(a.shape()[2]);
    // A batch may be streamed through another device than its own.
    if (ops::is_small_factoring(factoring.lowering().device(), a.dtype(), m, n, inner, false))
      return ops::make_call(std::make_shared<Qr>(ops::MatrixBatch(name(), a), inner, wants_q),
                            operands);
    if (factoring.factorizer().suits_lanes(m, n, false)) {
      const auto factors = factoring.in_lanes(a, {m, n, static_cast<int>(inner), false});
      if (wants_q) return {factors[1], factors[0]};
      return {factors[1]};
    }

    plan::Lowering& lowering = factoring.lowering();
    const int reflectors = std::min(m, n);
    const auto turned = factoring.copy(matrix_transpose(a));
    const auto taus = factoring.allocate({count, reflectors}, a.dtype());
    const auto r = lowering.allocate({count, n, inner}, a.dtype());
    const auto q =
        wants_q && inner != n ? factoring.allocate({count, inner, m}, a.dtype()) : turned;
    factoring.screened({turned}, [&] {
      // Scaling a column scales that of R, and leaves Q as it is.
      const auto exponents = factoring.scale_down(turned, 2);
      factoring.launch("geqrf", &Factorizer::geqrf, turned, taus);
      factoring.blank(turned);
      const Tensor triangle = tril(turned.tensor[{ellipsis, Slice{0, inner}}]);
      lowering.write(r, exponents ? ops::times_two_to(triangle, *exponents) : triangle);
      if (!wants_q) return;

      if (inner < n) lowering.write(q, turned.tensor[{Slice{}, Slice{0, inner}}]);
      if (inner > n) {
        const Tensor rest = eye(inner - n, m, {n, a.dtype(), a.device()});
        lowering.write(q, concat({turned.tensor, ops::broadcast_batch(rest, {count})}, 1));
      }
      factoring.launch("orgqr", &Factorizer::orgqr, q, taus, reflectors);
      factoring.blank(q);
    });
    if (wants_q) return {matrix_transpose(r.tensor), matrix_transpose(q.tensor)};
    return {matrix_transpose(r.tensor)};
  }
};

/// H with the reflectors below it, and their taus. Matrices have two rows or more.
class Hessenberg final : public ops::Factorization {
 public:
  explicit Hessenberg(const ops::MatrixBatch& a) : Factorization("hessenberg", a, Route::vendor) {}

 private:
  graph::OperatorPtr of(const ops::MatrixBatch& a) const override {
    return std::make_shared<Hessenberg>(a);
  }

  graph::Types item_types(const graph::Types& items) const override {
    return {items[0], {{items[0].shape[0] - 1}, items[0].dtype}};
  }

  std::vector<Tensor> factor(ops::Factoring& factoring,
                             const std::vector<Tensor>& operands) const override {
    const Tensor& a = operands[0];
    const auto turned = factoring.copy(matrix_transpose(a));
    const auto taus = factoring.allocate({a.shape()[0], a.shape()[1] - 1}, a.dtype());
    factoring.screened({turned}, [&] {
      const auto exponents = factoring.scale_down(turned, {1, 2});
      factoring.launch("gehrd", &Factorizer::gehrd, turned, taus);
      // The reflectors have no scale.
      if (exponents) factoring.scale(turned, tril(broadcast_to(*exponents, a.shape()), 1));
      factoring.blank(turned);
    });
    return {matrix_transpose(turned.tensor), taus.tensor};
  }
};

/// From square matrices with reflectors below their diagonals, and the taus, their product.
class ReflectorProduct final : public ops::Factorization {
 public:
  explicit ReflectorProduct(const ops::MatrixBatch& a)
      : Factorization("reflector_product", a, Route::vendor) {}

 private:
  graph::OperatorPtr of(const ops::MatrixBatch& a) const override {
    return std::make_shared<ReflectorProduct>(a);
  }

  graph::Types item_types(const graph::Types& items) const override { return {items[0]}; }

  std::vector<Tensor> factor(ops::Factoring& factoring,
                             const std::vector<Tensor>& operands) const override {
    const auto turned = factoring.copy(matrix_transpose(operands[0]));
    const auto taus = factoring.lowering().read_row_major(operands[1]);
    factoring.screened({turned}, [&] {
      const int reflectors = static_cast<int>(taus.tensor.shape()[1]);
      factoring.launch("orgqr", &Factorizer::orgqr, turned, taus, reflectors);
      factoring.blank(turned);
    });
    return {matrix_transpose(turned.tensor)};
  }
};

std::vector<Tensor> qr_factors(const ops::MatrixBatch& a, bool is_complete, bool wants_q) {
  const std::int64_t inner = is_complete ? a.rows : std::min(a.rows, a.columns);
  if (a.tensor.size() == 0) return {a.identities(inner, a.columns), a.identities(a.rows, inner)};
  a.check_fits_vendor(a.rows, std::max(a.columns, inner));
  return ops::make_call(std::make_shared<Qr>(a, inner, wants_q), {a.factored()});
}

ops::Tensors hessenberg_factors(const ops::Tensors& operands) {
  const Tensor& a = operands[0];
  const ops::MatrixBatch batch("hessenberg", a);
  const std::int64_t n = batch.rows;
  const auto reduced = ops::make_call(std::make_shared<Hessenberg>(batch), {a});
  const Tensor reflectors = reduced[0][{ellipsis, Slice{1}, Slice{0, -1}}];
  const Tensor inner =
      ops::make_call(std::make_shared<ReflectorProduct>(batch), {reflectors, reduced[1]})[0];
  const Tensor corner = pad(ones({1, 1}, {bool_, a.device()}), {{0, n - 1}});
  std::vector<PadWidth> border(a.ndim());
  border[a.ndim() - 2] = border.back() = {1, 0};
  return {triu(reduced[0], -1), where(corner, 1, pad(inner, border))};
}

}  // namespace

QrResult qr(const Tensor& a, const QrOptions& options) {
  const auto results = qr_factors({"qr", a}, options.complete, true);
  return {results[1], results[0]};
}

HessenbergResult hessenberg(const Tensor& a) {
  const auto batch = ops::MatrixBatch::square("hessenberg", a);
  const std::int64_t n = batch.rows;
  const Tensor identities = batch.identities(n, n);
  if (a.size() == 0) return {identities, identities};
  const Tensor matrices = batch.factored();
  if (n == 1) {
    const Tensor q = matrices * 0 + identities;
    return {matrices * q, q};
  }
  batch.check_fits_vendor(n, n);
  const auto results =
      ops::with_rule("hessenberg", {matrices}, hessenberg_factors, [](ops::Forward& call) {
        const HessenbergResult factors{call.results[0], call.results[1]};
        return ops::as_tangents(ops::hessenberg_tangents(factors, call.tangent(0)));
      });
  return {results[0], results[1]};
}

}  // namespace tilery::linalg

tilery::Tensor tilery::ops::triangular_factor(const MatrixBatch& a) {
  return linalg::qr_factors(a, false, false)[0];
}
