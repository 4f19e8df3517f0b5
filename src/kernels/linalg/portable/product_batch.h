#pragma once

// What a GPU's products of small matrices are told. Host code and the kernel share these structs.
namespace tilery::linalg {

/// Of `c = a @ b` for (m, k) and (k, n) matrices, and of the threads and the shared memory for one.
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

/// Matrices with distances in elements, from one to the next and between their dense lines.
struct MatrixSequence {
  const void* first;
  long long step;
  long long pitch;
};

struct ProductBatch {
  MatrixSequence a;
  MatrixSequence b;
  MatrixSequence c;
  long long count;
};

}  // namespace tilery::linalg
