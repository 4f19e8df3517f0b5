#include "eigen.h"

#include <Eigen/Eigenvalues>

namespace tilery::bench {
namespace {

// Not computeDirect: its closed form loses half the digits of close eigenvalues.
template <class T, int size>
void solve(const Matrices& matrices, void* values, void* vectors) {
  using Matrix = Eigen::Matrix<T, size, size>;
  using Real = typename Matrix::RealScalar;
  const Eigen::Index n = matrices.n;
  Eigen::SelfAdjointEigenSolver<Matrix> solver(n);
  for (std::int64_t i = 0; i < matrices.count; ++i) {
    solver.compute(
        Eigen::Map<const Matrix>(static_cast<const T*>(matrices.data) + i * n * n, n, n));
    Eigen::Map<Eigen::Matrix<Real, size, 1>>(static_cast<Real*>(values) + i * n, n) =
        solver.eigenvalues();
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

std::string eigen_version() {
  return std::to_string(EIGEN_WORLD_VERSION) + "." + std::to_string(EIGEN_MAJOR_VERSION);
}

}  // namespace tilery::bench
