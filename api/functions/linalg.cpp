#include <algorithm>
#include <climits>

#include "api/table.h"
#include "tilery/decompositions.h"
#include "tilery/evaluation.h"
#include "tilery/matrices.h"
#include "tilery/matrix_functions.h"
#include "tilery/names.h"
#include "tilery/norms.h"
#include "tilery/streaming.h"

namespace tilery::api {
namespace {

struct Report : Array {};

struct Path {
  std::string text;
};

linalg::Triangle read_triangle(const Argument& argument) {
  return read_choice(argument, linalg::triangle_from_name, "L or U");
}

linalg::EighMethod read_eigh_method(const Argument& argument) {
  return read_choice(argument, linalg::method_from_name, "auto or jacobi");
}

linalg::QrOptions read_qr_mode(const Argument& argument) {
  const std::string mode = argument.text();
  if (mode != "reduced" && mode != "complete") refuse_choice(argument, "reduced or complete");
  return {.complete = mode == "complete"};
}

linalg::PolarOptions read_polar_side(const Argument& argument) {
  const std::string side = argument.text();
  if (side != "right" && side != "left") refuse_choice(argument, "right or left");
  return {side == "right" ? linalg::PolarSide::right : linalg::PolarSide::left};
}

/// The second argument of an eigensolver: SciPy's b, or NumPy's triangle.
struct Second {
  std::optional<Tensor> b{};
  std::optional<linalg::Triangle> uplo{};
};

Second read_second(const Argument& argument) {
  if (argument.form() == Argument::Form::text) return {.uplo = read_triangle(argument)};
  return {.b = read_optional<Tensor>(argument)};
}

linalg::NormOrder read_norm_order(const Argument& argument) {
  if (argument.form() != Argument::Form::text) return argument.real();
  return read_choice(argument, linalg::norm_from_name, "a number, fro or nuc");
}

}  // namespace

// clang-format off
template <> inline constexpr auto kind<Report> = Kind{"EighReport", unconverted};
template <> inline constexpr auto kind<Path> = Kind{"Path", &Argument::path};
template <> inline constexpr auto kind<linalg::Triangle> = Kind{"str", read_triangle};
template <> inline constexpr auto kind<linalg::EighMethod> = Kind{"str", read_eigh_method};
template <> inline constexpr auto kind<linalg::QrOptions> = Kind{"str", read_qr_mode};
template <> inline constexpr auto kind<linalg::NormOrder> = Kind{"float | str", read_norm_order};
template <> inline constexpr auto kind<linalg::PolarOptions> = Kind{"str", read_polar_side};
template <> inline constexpr auto kind<Second> = Kind{"ArrayLike | str", read_second, true};
template <> inline constexpr auto kind<linalg::ElementFunction> =
    Kind{"Callable[[Tensor], Any]", &Argument::function};
// clang-format on

namespace {

/// The arguments that the eigensolvers share.
struct EighCall {
  /// `solve` takes the matrices and the options, and gives its results.
  template <class Solve>
  Tensors run(Solve solve) const {
    linalg::EighReport outcome;
    linalg::EighOptions options{uplo, method, tolerance, {}, report ? &outcome : nullptr};
    if (max_sweeps) options.max_sweeps = std::clamp<std::int64_t>(*max_sweeps, INT_MIN, INT_MAX);
    const std::optional<Tensor> borrowed = x->borrow();
    const Tensors results = solve(borrowed ? *borrowed : as<Tensor>(*x), options);
    if (borrowed) {
      Tensors readers = results;
      if (report) readers.insert(readers.end(), {outcome.status, outcome.sweeps});
      eval(readers);
    }
    if (report) {
      (*report)->naming_faults([&] {
        (*report)->set_attribute("status", outcome.status);
        (*report)->set_attribute("sweeps", outcome.sweeps);
      });
    }
    return results;
  }

  Array x;
  linalg::Triangle uplo;
  linalg::EighMethod method;
  std::optional<double> tolerance;
  std::optional<std::int64_t> max_sweeps;
  std::optional<Report> report;
};

void add_eigensolvers(Family& f) {
  using linalg::EighMethod, linalg::Triangle, std::optional;
  f.add(
      "eigh(x, b=None, method='auto', *, uplo='L', tolerance=None, max_sweeps=None, report=None) "
      "-> EighResult(eigenvalues, eigenvectors)",
      "Decomposes each symmetric or Hermitian matrix, reading only triangle `uplo`: 'L' or 'U'.\n\n"
      "The values ascend, and each column holds a unit vector. `method='jacobi'` gets even the "
      "small eigenvalues of a graded matrix right. `tolerance` and `max_sweeps` belong to Jacobi, "
      "so giving either selects it.\n\n"
      "With a positive definite `b`, it solves `x @ v = w * b @ v`, and the vectors are "
      "orthonormal "
      "under `b`. As in NumPy, the second argument may be `uplo` instead.",
      [](Array x, Second second, EighMethod method, Triangle uplo, optional<double> tolerance,
         optional<std::int64_t> max_sweeps, optional<Report> report) {
        return EighCall{x, second.uplo.value_or(uplo), method, tolerance, max_sweeps, report}.run(
            [&b = second.b](const Tensor& a, const linalg::EighOptions& options) {
              const auto [values, vectors] =
                  b ? linalg::eigh(a, *b, options) : linalg::eigh(a, options);
              return Tensors{values, vectors};
            });
      });
  f.add(
      "eigvalsh(x, b=None, method='auto', *, uplo='L', tolerance=None, max_sweeps=None, "
      "report=None)",
      "The eigenvalues of `eigh`, without the work for the vectors.",
      [](Array x, Second second, EighMethod method, Triangle uplo, optional<double> tolerance,
         optional<std::int64_t> max_sweeps, optional<Report> report) {
        return EighCall{x, second.uplo.value_or(uplo), method, tolerance, max_sweeps, report}.run(
            [&b = second.b](const Tensor& a, const linalg::EighOptions& options) {
              return Tensors{b ? linalg::eigvalsh(a, *b, options) : linalg::eigvalsh(a, options)};
            })[0];
      });
}

void add_save_eigh(Family& f) {
  using linalg::EighMethod, linalg::Triangle, std::optional;
  f.is_python_only = true;
  f.add(
      "save_eigh(x, values_path=None, vectors_path=None, *, uplo='L', method='auto', "
      "tolerance=None, max_sweeps=None, report=None) -> None",
      "Writes the results of `eigh` to .npy files, of which one may be left out.\n\n"
      "Inside `streaming`, tiles go straight to the files.",
      [](Array x, optional<Path> values, optional<Path> vectors, Triangle uplo, EighMethod method,
         optional<double> tolerance, optional<std::int64_t> max_sweeps, optional<Report> report) {
        const auto text = [](const optional<Path>& path) {
          return path ? optional(path->text) : std::nullopt;
        };
        EighCall{x, uplo, method, tolerance, max_sweeps, report}.run(
            [&](const Tensor& a, const linalg::EighOptions& options) {
              linalg::save_eigh(a, text(values), text(vectors), options);
              return Tensors();
            });
        return Value();
      });
}

void add_decompositions(Family& f) {
  f.add("cholesky(x, *, upper=False, check=True)",
        "L with `x = L @ L.conj().mT`, from the lower triangle; with `upper`, its like from the "
        "upper.\n\n"
        "A matrix that is not positive definite is a ValueError, or NaN without `check`.",
        [](Tensor x, bool upper, bool check) { return linalg::cholesky(x, {upper, check}); });
  f.add(
      "qr(x, *, mode='reduced') -> QRResult(Q, R)",
      "Factors each matrix as `Q @ R`: orthonormal columns, and an upper triangle. Q is square if "
      "`mode` is 'complete'.",
      [](Tensor x, linalg::QrOptions mode) {
        const auto [q, r] = linalg::qr(x, mode);
        return Tensors{q, r};
      });
  f.add(
      "svd(x, *, full_matrices=True) -> SVDResult(U, S, Vh)",
      "Factors each matrix as `U @ diag(S) @ Vh`, where `S` descends. With `full_matrices`, U and "
      "Vh are square.",
      [](Tensor x, bool full_matrices) {
        const auto [u, s, vh] = linalg::svd(x, {full_matrices});
        return Tensors{u, s, vh};
      });
  f.add("svdvals(x)", "The singular values, descending, without the work for the vectors.",
        linalg::svdvals);
  f.add("hessenberg(a, calc_q=False) -> Any",
        "H, zero below its subdiagonal; with `calc_q`, also Q of `a = Q @ H @ Q.conj().mT`.",
        [](Tensor a, bool calc_q) {
          const auto [h, q] = linalg::hessenberg(a);
          return calc_q ? Value(Tensors{h, q}) : h;
        });
}

void add_matrix_functions(Family& f) {
  f.add(
      "matrix_function(a, f)",
      "`V @ diag(f(w)) @ V.conj().mT`, from `eigh` of each lower triangle.\n\n"
      "`f` is elementwise. It may capture a value for each matrix, of shape `(..., 1)`. First and "
      "second derivatives are right at repeated eigenvalues too.",
      linalg::matrix_function);
  f.add("polar(a, side='right') -> PolarResult(u, p)",
        "Factors each matrix as `u @ p`, or as `p @ u` if `side` is 'left': orthonormal columns or "
        "rows, and a positive semidefinite matrix.",
        [](Tensor a, linalg::PolarOptions side) {
          const auto [u, p] = linalg::polar(a, side);
          return Tensors{u, p};
        });
}

void add_linear_systems(Family& f) {
  f.guests = {"diagonal", "matmul", "matrix_transpose", "outer", "tensordot", "trace", "vecdot"};
  f.add("solve(x1, x2, *, check=True)",
        "The x of `x1 @ x = x2`, where `x2` is one vector or else matrices.\n\n"
        "A singular matrix is a ValueError, or NaN without `check`.",
        [](Tensor a, Tensor b, bool check) { return linalg::solve(a, b, {check}); });
  f.add("inv(x, *, check=True)",
        "The inverse of each matrix. A singular one is a ValueError, or NaN without `check`.",
        [](Tensor x, bool check) { return linalg::inv(x, {check}); });
  f.add("det(x)", "The determinant of each matrix.", linalg::det);
  f.add("slogdet(x) -> SlogdetResult(sign, logabsdet)",
        "The sign of each determinant, and the logarithm of its magnitude.", [](Tensor x) {
          const auto [sign, logabsdet] = linalg::slogdet(x);
          return Tensors{sign, logabsdet};
        });
  f.add("matrix_power(x, n)", "Each matrix to the power `n`, which may be negative.",
        linalg::matrix_power);
  f.add("matrix_rank(x, *, rtol=None)",
        "The count of singular values above `rtol`, by default max(m, n) eps, times the largest.",
        [](Tensor x, std::optional<Operand> rtol) { return linalg::matrix_rank(x, {rtol}); });
  f.add("pinv(x, *, rtol=None)",
        "The pseudoinverse of each matrix. `rtol` is that of `matrix_rank`.",
        [](Tensor x, std::optional<Operand> rtol) { return linalg::pinv(x, {rtol}); });
  f.add(
      "lstsq(a, b, rcond=None) -> LstsqResult(solution, residuals, rank, singular_values)",
      "The shortest x that minimises the norm of `a @ x - b`. `residuals` holds the square of that "
      "norm for each column, and `rcond` is `matrix_rank`'s `rtol`.",
      [](Tensor a, Tensor b, std::optional<Operand> rcond) {
        const auto [x, residuals, rank, s] = linalg::lstsq(a, b, {rcond});
        return Tensors{x, residuals, rank, s};
      });
  f.add("cross(x1, x2, *, axis=-1)",
        "The cross product of vectors of 3 elements along `axis`. The other axes broadcast.",
        linalg::cross);
}

void add_norms(Family& f) {
  using linalg::NormOrder;
  f.add("vector_norm(x, *, axis=None, keepdims=False, ord=2)",
        "`sum(abs(x) ** ord) ** (1 / ord)`, with no overflow or underflow on the way.",
        [](Tensor x, Axes axes, bool keepdims, double ord) {
          return linalg::vector_norm(x, {axes, keepdims, ord});
        });
  f.add("matrix_norm(x, *, keepdims=False, ord='fro')",
        "The norm of each matrix. `ord` is 'fro', 'nuc', or 1, 2 or inf with either sign.",
        [](Tensor x, bool keepdims, NormOrder ord) {
          return linalg::matrix_norm(x, {keepdims, ord});
        });
  f.add("norm(x, ord=None, axis=None, keepdims=False)",
        "As NumPy's: a vector norm over one axis, and a matrix norm over two.",
        [](Tensor x, std::optional<NormOrder> ord, Axes axes, bool keepdims) {
          return linalg::norm(x, {axes, keepdims, ord});
        });
  f.add("cond(x, p=None)", "The condition number of each matrix in the norm `p`, by default 2.",
        [](Tensor x, std::optional<NormOrder> p) { return linalg::cond(x, p.value_or(2)); });
}

}  // namespace

void add_linalg(Table& table) {
  add_eigensolvers(table.emplace_back("[Eigenproblems](eigh.md)", "linalg.h", "linalg"));
  add_save_eigh(table.emplace_back("[Streaming](streaming.md)", "streaming.h", "linalg"));
  add_decompositions(
      table.emplace_back("[Factorisations](linalg.md)", "decompositions.h", "linalg"));
  add_matrix_functions(table.emplace_back("[Matrix functions](linalg.md#matrix-functions)",
                                          "matrix_functions.h", "linalg"));
  add_linear_systems(table.emplace_back("[Linear systems](linalg.md)", "matrices.h", "linalg"));
  add_norms(table.emplace_back("[Norms](linalg.md)", "norms.h", "linalg"));
}

}  // namespace tilery::api
