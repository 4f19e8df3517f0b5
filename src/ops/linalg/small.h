#pragma once

#include <cstdint>

#include "tilery/device.h"
#include "tilery/dtype.h"

// Which matrices are factored by scalar programs. That never rests on the batch or on what they are
// fused with, so neither changes a bit.
namespace tilery::ops {

/// For LU, Cholesky and QR, on any device.
inline constexpr std::int64_t max_small_side = 8;

bool is_small_eigh(Device device, DType dtype, std::int64_t n, bool by_jacobi);

/// A QR or an SVD whose left factor has `left_columns`. That of a wide SVD is the transpose's.
bool is_small_factoring(Device device, DType dtype, std::int64_t rows, std::int64_t columns,
                        std::int64_t left_columns, bool is_svd);

}  // namespace tilery::ops
