#include "linalg/matrices.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <span>
#include <stdexcept>

namespace tilery::test {
namespace {

using Matrix = std::vector<Number>;

Number random_number(DType dtype, std::mt19937& random) {
  std::normal_distribution<double> normal;
  const double real = normal(random);
  return {real, is_complex(dtype) ? normal(random) : 0};
}

/// The sum of conj(a[k]) b[k]. Blocks keep its error far below that of a double-precision solver.
std::complex<long double> dot(const Number* a, const Number* b, int n) {
  constexpr int block = 4;
  long double real = 0;
  long double imag = 0;
  for (int first = 0; first < n; first += block) {
    double re = 0;
    double im = 0;
    for (int k = first; k < std::min(first + block, n); ++k) {
      re += a[k].real() * b[k].real() + a[k].imag() * b[k].imag();
      im += a[k].real() * b[k].imag() - a[k].imag() * b[k].real();
    }
    real += re;
    imag += im;
  }
  return {real, imag};
}

bool follows_phase_rule(std::span<const Number> vector) {
  double largest = 0;
  for (const Number x : vector) largest = std::max(largest, std::abs(x));
  // Within rounding of the threshold, either component may be the one.
  for (const Number x : vector) {
    if (std::abs(x) >= 0.99899 * largest && x.real() > 0 && x.imag() == 0) return true;
    if (std::abs(x) >= 0.99901 * largest) return false;
  }
  return false;
}

}  // namespace

double eps_of(DType dtype) { return dtype == float32 || dtype == complex64 ? 0x1p-23 : 0x1p-52; }
bool is_complex(DType dtype) { return dtype == complex64 || dtype == complex128; }

void Matrices::add(std::string kind, const Matrix& matrix) {
  kinds.push_back(std::move(kind));
  entries.insert(entries.end(), matrix.begin(), matrix.end());
}

Tensor Matrices::tensor(DType dtype, Device device) const {
  const Tensor exact = asarray(entries, {std::ssize(kinds), n, n});
  const Tensor rounded = astype(is_complex(dtype) ? exact : real(exact), dtype);
  eval(rounded);
  return rounded.to(device);
}

Matrix from_function(int n, const std::function<Number(int, int)>& lower) {
  Matrix a(static_cast<std::size_t>(n) * n);
  for (int i = 0; i < n; ++i) {
    for (int j = 0; j <= i; ++j) {
      const Number x = lower(i, j);
      a[i * n + j] = i == j ? x.real() : x;
      a[j * n + i] = std::conj(a[i * n + j]);
    }
  }
  return a;
}

Matrix random_hermitian(int n, DType dtype, std::mt19937& random) {
  return from_function(n, [&](int, int) { return random_number(dtype, random); });
}

Matrix with_spectrum(const std::vector<double>& values, DType dtype, std::mt19937& random) {
  const auto n = static_cast<int>(values.size());
  Matrix a = from_function(n, [&](int i, int j) { return i == j ? values[i] : 0; });
  for (int reflection = 0; reflection < std::min(n, 12); ++reflection) {
    Matrix u(n);
    for (Number& x : u) x = random_number(dtype, random);
    const auto length = static_cast<double>(std::sqrt(dot(u.data(), u.data(), n).real()));
    for (Number& x : u) x /= length;
    Matrix w(n);
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j < n; ++j) w[i] += a[i * n + j] * u[j];
    }
    const auto overlap = static_cast<double>(dot(u.data(), w.data(), n).real());
    for (int i = 0; i < n; ++i) w[i] = 2.0 * (w[i] - overlap * u[i]);
    a = from_function(n, [&](int i, int j) {
      return a[i * n + j] - u[i] * std::conj(w[j]) - w[i] * std::conj(u[j]);
    });
  }
  return a;
}

Matrix of_kind(std::string_view kind, int n, DType dtype, std::mt19937& random) {
  const double eps = eps_of(dtype);
  const double huge = eps > 1e-10 ? 1e35 : 1e304;
  const auto spectrum = [&](const std::function<double(int)>& value) {
    std::vector<double> values(n);
    for (int i = 0; i < n; ++i) values[i] = value(i);
    return with_spectrum(values, dtype, random);
  };
  // Wilkinson's matrices of one size, each joined to the next by `glue`.
  const auto wilkinson = [&](int size, double glue) {
    return from_function(n, [&](int i, int j) {
      if (i == j) return std::abs(i % size - (size - 1) / 2.0);
      return i != j + 1 ? 0 : i % size == 0 ? glue : 1;
    });
  };
  if (kind == "random") return random_hermitian(n, dtype, random);
  if (kind == "clustered") return spectrum([&](int i) { return 1 + i % 2 + 3 * eps * i; });
  if (kind == "repeated") return spectrum([](int i) { return i % 3 - 1.5; });
  if (kind == "rank-deficient") return spectrum([](int i) { return i % 4 == 0 ? i + 1 : 0; });
  if (kind == "graded") return spectrum([&](int i) { return std::pow(eps, 1.5 * i / n); });
  if (kind == "huge") return spectrum([&](int i) { return (i - n / 3.0 + 0.1) / n * huge; });
  if (kind == "tiny") return spectrum([&](int i) { return (i + 1.0) / huge; });
  if (kind == "ones") return from_function(n, [](int, int) { return 1; });
  if (kind == "graded rows") {
    return from_function(n, [&](int i, int j) {
      return random_number(dtype, random) * std::pow(eps, 1.0 * (2 * n - i - j) / n);
    });
  }
  if (kind == "Wilkinson") return wilkinson(n, 0);
  if (kind == "glued") return wilkinson(std::min(n / 3 | 1, 21), std::sqrt(eps));
  if (kind != "blocks") throw std::invalid_argument("no such kind of matrix");
  return from_function(
      n, [&](int i, int j) { return i / 3 == j / 3 && i != j ? random_number(dtype, random) : 0; });
}

Matrices hard_matrices(int n, DType dtype) {
  std::mt19937 random(n);
  Matrices all{n};
  for (const char* kind : {"random", "clustered", "repeated", "rank-deficient", "graded", "huge",
                           "tiny", "ones", "graded rows", "Wilkinson", "glued", "blocks"}) {
    all.add(kind, of_kind(kind, n, dtype, random));
  }
  return all;
}

Errors measure(const Tensor& a, const linalg::EighResult& result,
               const std::vector<std::string>& kinds) {
  const auto n = static_cast<int>(a.shape().back());
  auto entries = a.to_vector<Number>();
  auto values = result.eigenvalues.to_vector<double>();
  const auto vectors = matrix_transpose(result.eigenvectors).to_vector<Number>();
  const double unit = n * eps_of(result.eigenvectors.dtype());
  Errors worst;
  std::array<std::string, 2> worst_kinds;
  const auto note = [&](double& so_far, long double error, std::string& which,
                        const std::string& kind) {
    if (error / unit <= so_far) return;
    so_far = std::isnan(error) ? INFINITY : static_cast<double>(error / unit);
    which = kind;
  };
  for (std::size_t m = 0; m * n < values.size(); ++m) {
    const std::string kind = kinds.empty() ? std::to_string(m) : kinds[m];
    const std::span matrix(&entries[m * n * n], static_cast<std::size_t>(n) * n);
    const std::span w(&values[m * n], n);
    if (!std::ranges::is_sorted(w)) worst.broken_rule = kind + ": the values do not ascend";
    long double norm = 0;
    for (const Number x : matrix) norm += std::norm(std::complex<long double>(x));
    norm = std::sqrt(norm);
    const int exponent = norm > 0 ? -std::ilogb(norm) : 0;
    for (Number& x : matrix) x = {std::ldexp(x.real(), exponent), -std::ldexp(x.imag(), exponent)};

    long double residual = 0;
    long double skew = 0;
    for (int j = 0; j < n; ++j) {
      const Number* vector = &vectors[(m * n + j) * n];
      if (!follows_phase_rule({vector, vector + n}))
        worst.broken_rule = kind + ": a vector's phase";
      const long double value = std::ldexp(w[j], exponent);
      for (int i = 0; i < n; ++i) {
        residual += std::norm(dot(&matrix[i * n], vector, n) -
                              value * std::complex<long double>(vector[i]));
        if (i > j) continue;
        const long double same = i == j ? 1 : 0;
        skew += (2 - same) * std::norm(dot(&vectors[(m * n + i) * n], vector, n) - same);
      }
    }
    note(worst.residual, std::sqrt(residual) / (norm > 0 ? std::ldexp(norm, exponent) : 1),
         worst_kinds[0], kind);
    note(worst.orthogonality, std::sqrt(skew), worst_kinds[1], kind);
  }
  worst.worst_kinds = worst_kinds[0] + " and " + worst_kinds[1];
  return worst;
}

}  // namespace tilery::test
