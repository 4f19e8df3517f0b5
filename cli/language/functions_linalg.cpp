#include <array>

#include "convert.h"
#include "functions.h"
#include "tilery/decompositions.h"
#include "tilery/matrices.h"
#include "tilery/norms.h"

namespace tilery::cli {
namespace {

constexpr std::string_view eigh_signature = "x * uplo? method?";
constexpr std::array<std::string_view, 2> eigh_fields{"eigenvalues", "eigenvectors"};
constexpr std::array<std::string_view, 2> qr_fields{"Q", "R"};
constexpr std::array<std::string_view, 3> svd_fields{"U", "S", "Vh"};
constexpr std::array<std::string_view, 2> slogdet_fields{"sign", "logabsdet"};
constexpr std::array<std::string_view, 4> lstsq_fields{"solution", "residuals", "rank",
                                                       "singular_values"};

linalg::EighOptions eigh_options(const Arguments& a) {
  const auto uplo = linalg::triangle_from_name(a.text("uplo", "L"));
  if (!uplo) a.reject("uplo", "expected 'L' or 'U'");
  const auto method = linalg::method_from_name(a.text("method", "auto"));
  if (!method) a.reject("method", "expected 'auto' or 'jacobi'");
  return {.uplo = *uplo, .method = *method};
}

Value eigh(const Arguments& a) {
  const auto [values, vectors] = linalg::eigh(a.tensor("x"), eigh_options(a));
  return Sequence(Sequence::Kind::tuple, {values, vectors}, eigh_fields);
}

Value eigvalsh(const Arguments& a) { return linalg::eigvalsh(a.tensor("x"), eigh_options(a)); }

Value call_qr(const Arguments& a) {
  const std::string mode = a.text("mode", "reduced");
  if (mode != "reduced" && mode != "complete") a.reject("mode", "expected 'reduced' or 'complete'");
  const auto [q, r] = linalg::qr(a.tensor("x"), {mode == "complete"});
  return Sequence(Sequence::Kind::tuple, {q, r}, qr_fields);
}

Value call_svd(const Arguments& a) {
  const auto [u, s, vh] = linalg::svd(a.tensor("x"), {a.flag("full_matrices", true)});
  return Sequence(Sequence::Kind::tuple, {u, s, vh}, svd_fields);
}

Value call_hessenberg(const Arguments& a) {
  const auto [h, q] = linalg::hessenberg(a.tensor("a"));
  return a.flag("calc_q", false) ? tuple_of(std::vector{h, q}) : h;
}

Value call_cholesky(const Arguments& a) {
  return linalg::cholesky(a.tensor("x"), {a.flag("upper", false), a.flag("check", true)});
}

Value call_solve(const Arguments& a) {
  return linalg::solve(a.tensor("x1"), a.tensor("x2"), {a.flag("check", true)});
}

Value call_slogdet(const Arguments& a) {
  const auto [sign, logabsdet] = linalg::slogdet(a.tensor("x"));
  return Sequence(Sequence::Kind::tuple, {sign, logabsdet}, slogdet_fields);
}

linalg::RankOptions rank_options(const Arguments& a, std::string_view name) {
  if (!a.has(name)) return {};
  return {a.operand(name)};
}

Value call_lstsq(const Arguments& a) {
  const auto [x, residuals, rank, s] =
      linalg::lstsq(a.tensor("a"), a.tensor("b"), rank_options(a, "rcond"));
  return Sequence(Sequence::Kind::tuple, {x, residuals, rank, s}, lstsq_fields);
}

Function with_rtol(Tensor (*function)(const Tensor&, const linalg::RankOptions&)) {
  return {"x * rtol?", [function](const Arguments& a) {
            return function(a.tensor("x"), rank_options(a, "rtol"));
          }};
}

std::optional<linalg::NormOrder> norm_order(const Arguments& a, std::string_view name) {
  if (!a.has(name)) return std::nullopt;
  if (!std::holds_alternative<std::string>(a.value(name))) return a.real(name, 0);
  if (const auto named = linalg::norm_from_name(a.text(name, ""))) return *named;
  a.reject(name, "expected a number, 'fro' or 'nuc'");
}

Value call_vector_norm(const Arguments& a) {
  return linalg::vector_norm(a.tensor("x"),
                             {a.axes("axis"), a.flag("keepdims", false), a.real("ord", 2)});
}

Value call_matrix_norm(const Arguments& a) {
  const auto ord = norm_order(a, "ord").value_or(linalg::NamedNorm::frobenius);
  return linalg::matrix_norm(a.tensor("x"), {a.flag("keepdims", false), ord});
}

Value call_norm(const Arguments& a) {
  return linalg::norm(a.tensor("x"),
                      {a.axes("axis"), a.flag("keepdims", false), norm_order(a, "ord")});
}

}  // namespace

FunctionTable linalg_functions() {
  using A = const Arguments&;
  FunctionTable table{
      {"eigh", {eigh_signature, eigh}},
      {"eigvalsh", {eigh_signature, eigvalsh}},
      {"cholesky", {"x * upper? check?", call_cholesky}},
      {"qr", {"x * mode?", call_qr}},
      {"svd", {"x * full_matrices?", call_svd}},
      {"svdvals", {"x", [](A a) { return linalg::svdvals(a.tensor("x")); }}},
      {"hessenberg", {"a calc_q?", call_hessenberg}},
      {"solve", {"x1 x2 * check?", call_solve}},
      {"inv",
       {"x * check?", [](A a) { return linalg::inv(a.tensor("x"), {a.flag("check", true)}); }}},
      {"det", {"x", [](A a) { return linalg::det(a.tensor("x")); }}},
      {"slogdet", {"x", call_slogdet}},
      {"matrix_power",
       {"x n", [](A a) { return linalg::matrix_power(a.tensor("x"), a.integer("n")); }}},
      {"matrix_rank", with_rtol(linalg::matrix_rank)},
      {"pinv", with_rtol(linalg::pinv)},
      {"lstsq", {"a b rcond?", call_lstsq}},
      {"cross",
       {"x1 x2 * axis?",
        [](A a) { return linalg::cross(a.tensor("x1"), a.tensor("x2"), a.axis("axis", -1)); }}},
      {"vector_norm", {"x * axis? keepdims? ord?", call_vector_norm}},
      {"matrix_norm", {"x * keepdims? ord?", call_matrix_norm}},
      {"norm", {"x ord? axis? keepdims?", call_norm}},
      {"cond",
       {"x p?", [](A a) { return linalg::cond(a.tensor("x"), norm_order(a, "p").value_or(2)); }}},
  };
  // The array API has these in both places.
  FunctionTable shared = contraction_functions();
  shared.merge(view_functions());
  for (const auto* name :
       {"diagonal", "matmul", "matrix_transpose", "outer", "tensordot", "trace", "vecdot"}) {
    table.insert(shared.extract(name));
  }
  return table;
}

}  // namespace tilery::cli
