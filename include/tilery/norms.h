#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <variant>

#include "tilery/tensor.h"

// Norms are real, and float64 for integers. No sum of powers overflows or underflows on the way to
// a result that the dtype can hold.
namespace tilery::linalg {

struct VectorNormOptions {
  Axes axes{};
  bool keepdims = false;
  /// sum(|x|^ord)^(1/ord). Infinity gives the largest magnitude, its negative the smallest, and 0
  /// the count of elements that are not 0.
  double ord = 2;
};

TILERY_API Tensor vector_norm(const Tensor& x, const VectorNormOptions& options = {});

enum class NamedNorm : std::uint8_t { frobenius, nuclear };

/// "fro" or "nuc".
TILERY_API std::optional<NamedNorm> norm_from_name(std::string_view name);

/// A name, or a number. For a matrix, 1, 2 and infinity mean the largest column sum, singular value
/// and row sum, and their negatives the smallest.
struct NormOrder {
  NormOrder(NamedNorm name) : value(name) {}
  NormOrder(double number) : value(number) {}

  std::variant<NamedNorm, double> value;
};

struct MatrixNormOptions {
  bool keepdims = false;
  NormOrder ord = NamedNorm::frobenius;
};

/// Of each matrix in the last two axes.
TILERY_API Tensor matrix_norm(const Tensor& x, const MatrixNormOptions& options = {});

struct NormOptions {
  Axes axes{};
  bool keepdims = false;
  /// By default the root of the sum of squares, over any number of axes.
  std::optional<NormOrder> ord{};
};

/// NumPy's: a vector norm over one axis, and a matrix norm over two.
TILERY_API Tensor norm(const Tensor& x, const NormOptions& options = {});

/// The norm of each matrix times that of its inverse; infinite if it is singular. Only the orders 2
/// and -2 take matrices that are not square.
TILERY_API Tensor cond(const Tensor& a, const NormOrder& ord = 2);

}  // namespace tilery::linalg
