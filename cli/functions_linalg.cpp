#include <array>

#include "convert.h"
#include "functions.h"

namespace tilery::cli {
namespace {

constexpr std::string_view eigh_signature = "x * uplo? method?";
constexpr std::array<std::string_view, 2> eigh_fields{"eigenvalues", "eigenvectors"};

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

}  // namespace

FunctionTable linalg_functions() {
  return {{"eigh", {eigh_signature, eigh}}, {"eigvalsh", {eigh_signature, eigvalsh}}};
}

}  // namespace tilery::cli
