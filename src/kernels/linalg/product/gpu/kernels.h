#pragma once

#include <cstdint>

#include "kernels/linalg/product/gemm.h"
#include "runtime/buffer.h"

// Tilery's own kernels for products on a GPU, where cuBLAS has none or a slow one. They only queue
// their work.
namespace tilery::linalg {

/// Fewer products would not repay the compiling of a kernel for their size.
inline constexpr std::int64_t min_small_batch_for_gpu = 256;

/// Whether it is of integers, or a batch of matrices that would leave the tiles of cuBLAS mostly
/// empty.
bool has_own_gpu_kernel(const Gemm& gemm);
/// As `kernels::Library::multiply`.
void multiply_with_own_gpu_kernel(const Gemm& gemm, int gpu_index);

/// For cuBLAS, as [3, batch]: the address of each `a`, `b` and `c`.
runtime::BufferPtr list_matrices_on_gpu(const Gemm& gemm, int gpu_index);

}  // namespace tilery::linalg
