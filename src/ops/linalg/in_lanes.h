#pragma once

#include <cstdint>
#include <vector>

#include "ops/call.h"

// QR and SVD of small matrices by kernels that take many of them side by side.
namespace tilery::ops {

enum class Factorization { qr, svd };
enum class SingularVectors { none, reduced, full };

/// The choice does not rest on the batch, so that a matrix's result does not either.
bool suits_lanes(Factorization which, Device device, std::int64_t rows, std::int64_t columns);

// `a` is [batch, m, n], not empty, and suits lanes. A matrix that is not finite gives NaN.

/// Q and R.
std::vector<Tensor> qr_in_lanes(Workspace& workspace, const Tensor& a, bool complete);
/// U, S and Vh, or S alone.
std::vector<Tensor> svd_in_lanes(Workspace& workspace, const Tensor& a, SingularVectors vectors);

}  // namespace tilery::ops
