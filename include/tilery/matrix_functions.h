#pragma once

#include <cstdint>
#include <functional>

#include "tilery/tensor.h"

// Functions of each matrix in the last two axes, whose derivatives stay right where eigenvalues or
// singular values repeat. Halves are computed as float32, and integers as float64.
namespace tilery::linalg {

using ElementFunction = std::function<Tensor(const Tensor&)>;

/// V f(W) V^H, from `eigh` of the lower triangles. `f` is called once, on a stand-in for the
/// eigenvalues, and must be elementwise. It may capture a value for each matrix, of shape [..., 1].
TILERY_API Tensor matrix_function(const Tensor& a, const ElementFunction& f);

enum class PolarSide : std::uint8_t { right, left };

struct PolarOptions {
  /// Where P stands: a = U P, or a = P U.
  PolarSide side = PolarSide::right;
};

struct PolarResult {
  /// The nearest matrix with orthonormal columns, or rows if it is wide.
  Tensor u;
  /// Hermitian and positive semidefinite.
  Tensor p;
};

TILERY_API PolarResult polar(const Tensor& a, const PolarOptions& options = {});

}  // namespace tilery::linalg
