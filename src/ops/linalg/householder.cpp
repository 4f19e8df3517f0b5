// QR and the Hessenberg form. Tensors named `turned` hold transposes, so that the vendor sees the
// matrices themselves.
#include <algorithm>

#include "ops/linalg/factoring.h"
#include "ops/linalg/in_lanes.h"
#include "ops/linalg/matrix_batch.h"
#include "tilery/creation.h"
#include "tilery/decompositions.h"
#include "tilery/grids.h"
#include "tilery/operators.h"
#include "tilery/views.h"

namespace tilery::linalg {
namespace {

enum class QrParts : std::uint8_t { r_alone, reduced, complete };

/// R, and then Q if it is wanted.
std::vector<Tensor> qr_routine(ops::Workspace& workspace, const Tensor& a, QrParts parts) {
  const std::int64_t count = a.shape()[0];
  const std::int64_t m = a.shape()[1];
  const std::int64_t n = a.shape()[2];
  if (ops::suits_lanes(ops::Factorization::qr, a.device(), m, n)) {
    const auto factors = ops::qr_in_lanes(workspace, a, parts == QrParts::complete);
    if (parts == QrParts::r_alone) return {factors[1]};
    return {factors[1], factors[0]};
  }
  const std::int64_t reflectors = std::min(m, n);
  const std::int64_t inner = parts == QrParts::complete ? m : reflectors;
  ops::Factoring factoring(workspace, a);
  auto turned = factoring.screen(matrix_transpose(a));
  // Scaling a column scales that of R, and leaves Q as it is.
  const ops::Scaling scaling = factoring.scaling_along(turned, 2);
  turned = factoring.scaled(turned, scaling);
  void* const taus = factoring.allocate({count, reflectors}, a.dtype()).matrices.first;
  factoring->geqrf(turned.matrices, taus);
  factoring.blank(turned);
  const Tensor triangle = scaling.undo(tril(turned.tensor[{ellipsis, Slice{0, inner}}]));
  const Tensor r = matrix_transpose(workspace.copy(triangle).tensor);
  if (parts == QrParts::r_alone) return {r};

  if (inner < n) turned = factoring.copy(turned.tensor[{Slice{}, Slice{0, inner}}]);
  if (inner > n) {
    const Tensor rest = eye(inner - n, m, {n, a.dtype(), a.device()});
    turned = factoring.copy(concat({turned.tensor, ops::broadcast_batch(rest, {count})}, 1));
  }
  factoring->orgqr(turned.matrices, taus, static_cast<int>(reflectors));
  factoring.blank(turned);
  return {r, matrix_transpose(turned.tensor)};
}

std::vector<Tensor> qr_call(const ops::MatrixBatch& a, QrParts parts) {
  const std::int64_t inner = parts == QrParts::complete ? a.rows : std::min(a.rows, a.columns);
  if (a.tensor.size() == 0) return {a.identities(inner, a.columns), a.identities(a.rows, inner)};
  a.check_fits_vendor(a.rows, std::max(a.columns, inner));
  std::vector<ops::ResultType> types{{{a.count, inner, a.columns}, a.dtype}};
  if (parts != QrParts::r_alone) types.push_back({{a.count, a.rows, inner}, a.dtype});
  auto results = ops::make_call(a.operation, {a.flat()}, types,
                                [=](ops::Workspace& workspace, const auto& inputs) {
                                  return qr_routine(workspace, inputs[0], parts);
                                });
  for (Tensor& result : results) result = a.unflatten(result);
  return results;
}

/// H with the reflectors below it, turned, and their taus.
std::vector<Tensor> hessenberg_routine(ops::Workspace& workspace,
                                       const std::vector<Tensor>& inputs) {
  const Tensor& a = inputs[0];
  ops::Factoring factoring(workspace, a);
  const auto turned = factoring.screen(matrix_transpose(a));
  const auto taus = factoring.allocate({a.shape()[0], a.shape()[1] - 1}, a.dtype());
  factoring->gehrd(turned.matrices, taus.matrices.first);
  factoring.blank(turned);
  return {turned.tensor, taus.tensor};
}

/// Q without its first row and column, turned.
std::vector<Tensor> hessenberg_q_routine(ops::Workspace& workspace,
                                         const std::vector<Tensor>& inputs) {
  ops::Factoring factoring(workspace, inputs[0]);
  const auto turned = factoring.screen(inputs[0][{Slice{}, Slice{0, -1}, Slice{1}}]);
  factoring->orgqr(turned.matrices, workspace.read_row_major(inputs[1]), turned.matrices.rows);
  factoring.blank(turned);
  return {turned.tensor};
}

}  // namespace

QrResult qr(const Tensor& a, const QrOptions& options) {
  const auto results = qr_call({"qr", a}, options.complete ? QrParts::complete : QrParts::reduced);
  return {results[1], results[0]};
}

HessenbergResult hessenberg(const Tensor& a) {
  const auto batch = ops::MatrixBatch::square("hessenberg", a);
  const std::int64_t n = batch.rows;
  const Tensor identities = batch.identities(n, n);
  if (a.size() == 0) return {identities, identities};
  const Tensor flat = batch.flat();
  if (n == 1) {
    const Tensor q = batch.unflatten(flat * 0) + identities;
    return {batch.unflatten(flat) * q, q};
  }
  batch.check_fits_vendor(n, n);
  const auto [ordinary, exponents] = ops::scaled_to_ordinary("hessenberg", flat, {1, 2});
  const auto reduced = ops::make_call(
      "hessenberg", {ordinary}, {{flat.shape(), batch.dtype}, {{batch.count, n - 1}, batch.dtype}},
      hessenberg_routine);
  const Tensor inner = ops::make_call(
      "hessenberg", reduced, {{{batch.count, n - 1, n - 1}, batch.dtype}}, hessenberg_q_routine)[0];
  const Tensor corner = pad(ones({1, 1}, {bool_, a.device()}), {{0, n - 1}});
  const Tensor q = where(corner, 1, pad(inner, {{0, 0}, {1, 0}, {1, 0}}));
  const Tensor h = ops::times_two_to(triu(matrix_transpose(reduced[0]), -1), exponents);
  return {batch.unflatten(h), batch.unflatten(matrix_transpose(q))};
}

}  // namespace tilery::linalg

tilery::Tensor tilery::ops::triangular_factor(const MatrixBatch& a) {
  return linalg::qr_call(a, linalg::QrParts::r_alone)[0];
}
