#include "casters.h"
#include "module.h"
#include "tilery/decompositions.h"
#include "tilery/matrices.h"
#include "tilery/norms.h"

// tilery/_matrices.py gives these their public names and signatures.
namespace tilery::python {
namespace {

double to_vector_order(nb::handle ord, const std::string& operation) {
  if (PyNumber_Check(ord.ptr()) == 0) {
    throw TypeError(operation + ": " + nb::repr(ord).c_str() + " is not the order of such a norm");
  }
  return static_cast<double>(nb::float_(ord));
}

linalg::NormOrder to_norm_order(nb::handle ord, const std::string& operation) {
  if (!nb::isinstance<nb::str>(ord)) return to_vector_order(ord, operation);
  return to_choice(linalg::norm_from_name, nb::str(ord).c_str(), operation + ": ord",
                   "a number, fro or nuc");
}

linalg::RankOptions to_rank_options(nb::handle rtol) {
  if (rtol.is_none()) return {};
  return {to_operand(rtol, nb::none())};
}

void bind_decompositions(nb::module_& module) {
  module.def("_cholesky", [](const Tensor& a, bool upper, bool check) {
    return linalg::cholesky(a, {upper, check});
  });
  module.def("_qr", [](const Tensor& a, const std::string& mode) -> Tensors {
    if (mode != "reduced" && mode != "complete") {
      throw ValueError("qr: mode must be reduced or complete, not '" + mode + "'");
    }
    auto [q, r] = linalg::qr(a, {mode == "complete"});
    return {q, r};
  });
  module.def("_svd", [](const Tensor& a, bool full_matrices) -> Tensors {
    auto [u, s, vh] = linalg::svd(a, {full_matrices});
    return {u, s, vh};
  });
  module.def("_svdvals", linalg::svdvals);
  module.def("_hessenberg", [](const Tensor& a) -> Tensors {
    auto [h, q] = linalg::hessenberg(a);
    return {h, q};
  });
}

void bind_linear_systems(nb::module_& module) {
  module.def("_solve", [](const Tensor& a, const Tensor& b, bool check) {
    return linalg::solve(a, b, {check});
  });
  module.def("_inv", [](const Tensor& a, bool check) { return linalg::inv(a, {check}); });
  module.def("_det", linalg::det);
  module.def("_slogdet", [](const Tensor& a) -> Tensors {
    auto [sign, logabsdet] = linalg::slogdet(a);
    return {sign, logabsdet};
  });
  module.def("_matrix_power",
             [](const Tensor& a, nb::handle n) { return linalg::matrix_power(a, to_integer(n)); });
  module.def(
      "_matrix_rank",
      [](const Tensor& a, nb::handle rtol) {
        return linalg::matrix_rank(a, to_rank_options(rtol));
      },
      "a"_a, "rtol"_a.none());
  module.def(
      "_pinv",
      [](const Tensor& a, nb::handle rtol) { return linalg::pinv(a, to_rank_options(rtol)); },
      "a"_a, "rtol"_a.none());
  module.def(
      "_lstsq",
      [](const Tensor& a, const Tensor& b, nb::handle rtol) -> Tensors {
        auto [x, residuals, rank, s] = linalg::lstsq(a, b, to_rank_options(rtol));
        return {x, residuals, rank, s};
      },
      "a"_a, "b"_a, "rtol"_a.none());
  module.def("_cross",
             [](const Tensor& a, const Tensor& b, Axis axis) { return linalg::cross(a, b, axis); });
}

void bind_norms(nb::module_& module) {
  module.def(
      "_vector_norm",
      [](const Tensor& x, const Axes& axes, bool keepdims, nb::handle ord) {
        return linalg::vector_norm(x, {axes, keepdims, to_vector_order(ord, "vector_norm")});
      },
      "x"_a, "axis"_a.none(), "keepdims"_a, "ord"_a.none());
  module.def(
      "_matrix_norm",
      [](const Tensor& x, bool keepdims, nb::handle ord) {
        return linalg::matrix_norm(x, {keepdims, to_norm_order(ord, "matrix_norm")});
      },
      "x"_a, "keepdims"_a, "ord"_a.none());
  module.def(
      "_norm",
      [](const Tensor& x, const Axes& axes, bool keepdims, nb::handle ord) {
        linalg::NormOptions options{axes, keepdims};
        if (!ord.is_none()) options.ord = to_norm_order(ord, "norm");
        return linalg::norm(x, options);
      },
      "x"_a, "axis"_a.none(), "keepdims"_a, "ord"_a.none());
  module.def("_cond", [](const Tensor& a, nb::handle ord) {
    return linalg::cond(a, to_norm_order(ord, "cond"));
  });
}

}  // namespace

void bind_matrices(nb::module_& module) {
  bind_decompositions(module);
  bind_linear_systems(module);
  bind_norms(module);
}

}  // namespace tilery::python
