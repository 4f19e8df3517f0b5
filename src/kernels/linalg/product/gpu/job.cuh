#pragma once

// What a GPU's kernels are told of a `Gemm`. Host code shares this, so it includes nothing.
namespace tilery::linalg {

/// As a `ProductLoop`.
struct ProductSteps {
  long long extent;
  long long a;
  long long b;
  long long c;
};

struct ProductJob {
  const void* a;
  const void* b;
  void* c;
  ProductSteps rows;
  ProductSteps columns;
  ProductSteps summed;
  /// The products of the batch, whose loops have the fastest first.
  long long count;
  long long loop_count;
  /// One for each axis, and for the runs of a sum.
  ProductSteps loops[33];
  /// For `list_matrices`: [3, count], the address of each `a`, `b` and `c`.
  const void** addresses;
};

/// For integers.cuh, the threads of a block stand in a square.
inline constexpr int product_side = 16;
inline constexpr int product_threads = product_side * product_side;

/// For small_batch.cuh: a product of (m, k) and (k, n) matrices, its threads and its shared memory.
struct ProductForm {
  /// A thread computes a square of `c` with this side.
  static constexpr int side = 4;

  int m;
  int n;
  int k;
  bool is_a_transposed;
  bool is_b_transposed;
  int element_bytes;

  static constexpr int squares(int extent) { return (extent + side - 1) / side; }
  constexpr int team_size() const { return squares(m) * squares(n); }
  /// Rows stay aligned to 16 bytes, and the spare ones spread a column over the banks.
  constexpr int pitch(int extent) const { return squares(extent) * side + 16 / element_bytes; }
  /// The product takes the place of its factors.
  constexpr int elements() const {
    const int factors = k * (pitch(m) + pitch(n));
    const int product = squares(m) * side * pitch(n);
    return factors > product ? factors : product;
  }
};

}  // namespace tilery::linalg
