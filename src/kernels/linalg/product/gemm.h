#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "tilery/dtype.h"

// Products of matrices in memory.
namespace tilery::linalg {

/// One loop of `c += a * b`, and the elements that a step of it moves in each of the three.
struct ProductLoop {
  std::int64_t extent = 1;
  std::int64_t a = 0;
  std::int64_t b = 0;
  std::int64_t c = 0;
};

/// How BLAS reads a matrix: as row-major with this distance between rows, or the transpose of that.
struct BlasLayout {
  bool is_transposed = false;
  int pitch = 0;
};

/// `c = a @ b` for every step of `batches`. Extents are positive, and those of a matrix fit an int.
struct Gemm {
  DType dtype = float64;
  const std::byte* a = nullptr;
  const std::byte* b = nullptr;
  std::byte* c = nullptr;
  ProductLoop rows{};
  ProductLoop columns{};
  ProductLoop summed{};
  std::vector<ProductLoop> batches{};
  /// The products in the batch that these are a part of. Choices that change bits look at this.
  std::int64_t whole_count = 1;
  /// Whether `c` starts an allocated buffer.
  bool starts_buffer = true;

  // Nothing where BLAS cannot follow the strides.
  std::optional<BlasLayout> a_layout() const;
  std::optional<BlasLayout> b_layout() const;
  std::optional<BlasLayout> c_layout() const;

  std::int64_t batch_count() const;
  /// The multiplications in one product, saturating.
  std::int64_t cost() const;

  /// The same result as `c.T = b.T @ a.T`.
  Gemm transposed() const;
  /// Product `number`, by itself.
  Gemm single(std::int64_t number) const;
  /// Moves the pointers on by so many steps of `loop`.
  void advance(const ProductLoop& loop, std::int64_t steps);
  /// Takes the longest loop out of `batches`. Without any, gives a loop of one step.
  ProductLoop take_longest_batch();
};

// For these, all three layouts exist and that of `c` is not transposed.

/// Not for halves.
void multiply_with_openblas(Gemm gemm);

/// Whether cuBLAS takes its batches in launches that are few, or long enough.
bool suits_cublas(const Gemm& gemm);
/// Queues the work.
void multiply_with_cublas(const Gemm& gemm, int gpu_index);

/// Whether it is a batch of real matrices so small that calls of OpenBLAS would cost more than
/// their sums. Smaller ones still are item programs, and never come here.
bool is_small_batch(const Gemm& gemm);
/// On the CPU, with a kernel that is compiled for the size and holds `b` in registers.
void multiply_small_batch(Gemm gemm);

}  // namespace tilery::linalg
