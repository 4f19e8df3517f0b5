#pragma once

#include <string>

#include "kernels/linalg/product/gemm.h"
#include "runtime/buffer.h"

// Tilery's own kernels for products on a GPU. They only queue their work.
namespace tilery::linalg {

/// As `kernels::Library::multiply`.
void multiply_integers_on_gpu(const Gemm& gemm, int gpu_index);

/// [3, batch]: the address of each `a`, `b` and `c`.
runtime::BufferPtr list_matrices_on_gpu(const Gemm& gemm, int gpu_index);

/// A kernel that calls this function of products.cuh.
std::string product_source(const std::string& function);

}  // namespace tilery::linalg
