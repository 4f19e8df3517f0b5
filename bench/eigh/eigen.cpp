#include "peers.h"

#include <Eigen/Eigenvalues>

namespace tilery::bench {
namespace {

template <class T, int size, bool is_direct = false>
void solve(const Matrices& matrices, void* values, void* vectors) {
  using Matrix = Eigen::Matrix<T, size, size>;
  using Real = typename Matrix::RealScalar;
  const Eigen::Index n = matrices.n;
  Eigen::SelfAdjointEigenSolver<Matrix> solver(n);
  const int job = matrices.wants_vectors ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly;
  for (std::int64_t i = 0; i < matrices.count; ++i) {
    const Eigen::Map<const Matrix> a(static_cast<const T*>(matrices.data) + i * n * n, n, n);
    if constexpr (is_direct) {
      solver.computeDirect(a, job);
    } else {
      solver.compute(a, job);
    }
    Eigen::Map<Eigen::Matrix<Real, size, 1>>(static_cast<Real*>(values) + i * n, n) =
        solver.eigenvalues();
    if (!matrices.wants_vectors) continue;
    Eigen::Map<Matrix>(static_cast<T*>(vectors) + i * n * n, n, n) = solver.eigenvectors();
  }
}

template <class T>
auto solver_of_size(int n) {
  return n == 2 ? solve<T, 2> : n == 3 ? solve<T, 3> : solve<T, Eigen::Dynamic>;
}

}  // namespace

void solve_with_eigen(const Matrices& matrices, void* values, void* vectors) {
  const auto chosen = matrices.dtype == float32   ? solver_of_size<float>(matrices.n)
                      : matrices.dtype == float64 ? solver_of_size<double>(matrices.n)
                      : matrices.dtype == complex64
                          ? solver_of_size<std::complex<float>>(matrices.n)
                          : solver_of_size<std::complex<double>>(matrices.n);
  chosen(matrices, values, vectors);
}

void solve_by_closed_form(const Matrices& matrices, void* values, void* vectors) {
  const auto chosen = matrices.is_single()
                          ? (matrices.n == 2 ? solve<float, 2, true> : solve<float, 3, true>)
                          : (matrices.n == 2 ? solve<double, 2, true> : solve<double, 3, true>);
  chosen(matrices, values, vectors);
}

bool has_closed_form(const Matrices& matrices) {
  return !matrices.is_complex() && (matrices.n == 2 || matrices.n == 3);
}

std::string eigen_version() {
#ifdef EIGEN_VERSION_STRING
  return EIGEN_VERSION_STRING;
#else
  return std::to_string(EIGEN_WORLD_VERSION) + "." + std::to_string(EIGEN_MAJOR_VERSION);
#endif
}

}  // namespace tilery::bench
