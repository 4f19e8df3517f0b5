#pragma once

#include <complex>
#include <functional>
#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "tilery/tilery.h"

// Test matrices and the checks on their decompositions, in plain loops.
namespace tilery::test {

using Number = std::complex<double>;

/// Row-major n x n matrices, one after another.
struct Matrices {
  int n = 0;
  std::vector<Number> entries{};
  /// What each is, for a failure's message.
  std::vector<std::string> kinds{};

  void add(std::string kind, const std::vector<Number>& matrix);
  Tensor tensor(DType dtype, Device device) const;
};

double eps_of(DType dtype);
bool is_complex(DType dtype);

/// The Hermitian matrix with this lower triangle.
std::vector<Number> from_function(int n, const std::function<Number(int, int)>& lower);

/// Hermitian, with entries from a normal distribution.
std::vector<Number> random_hermitian(int n, DType dtype, std::mt19937& random);

/// Q diag(values) Q^H for a random unitary Q.
std::vector<Number> with_spectrum(const std::vector<double>& values, DType dtype,
                                  std::mt19937& random);

/// "random", "clustered", "repeated", "rank-deficient", "graded", "glued" and more.
std::vector<Number> of_kind(std::string_view kind, int n, DType dtype, std::mt19937& random);

/// One of each kind.
Matrices hard_matrices(int n, DType dtype);

/// The worst over a batch, in units of n eps.
struct Errors {
  /// |A V - V W| / |A| and |V^H V - I|, in the Frobenius norm.
  double residual = 0;
  double orthogonality = 0;
  /// Empty unless values fail to ascend or a vector breaks the phase rule.
  std::string broken_rule;
  std::string worst_kinds;
};

Errors measure(const Tensor& a, const linalg::EighResult& result,
               const std::vector<std::string>& kinds = {});

}  // namespace tilery::test
