#pragma once

// What a solver is told. Host code and GPU kernels share these structs, so they include nothing.
namespace tilery::linalg {

/// Matrices to decompose, and where the results go. Results are row-major.
struct Batch {
  long long count;
  int n;
  int max_sweeps;
  double tolerance;

  /// Only what the strides, in elements, show as the lower triangle is read. It may be `vectors`.
  const void* input;
  long long matrix_stride;
  long long row_stride;
  long long column_stride;
  /// -1 conjugates the input.
  double imaginary_sign;

  void* values;
  // These three may be null.
  void* vectors;
  unsigned char* status;
  int* sweeps;
};

/// How a matrix that fits fast memory is solved.
struct SmallForm {
  bool by_jacobi;
  bool wants_vectors;
};

/// Odd, so that the rows of a matrix fall in different banks of a GPU and sets of a CPU's cache.
constexpr int row_stride(int n) { return n | 1; }

/// The reals in a `Workspace` for elements of so many parts.
constexpr int real_count(int n, int parts, SmallForm form) {
  const int matrices = form.by_jacobi && form.wants_vectors ? 2 : 1;
  return (matrices * n * row_stride(n) + 2 * n) * parts + 2 * n + 2;
}

/// The side of the matrices that blocked Jacobi hands to plain Jacobi: two blocks.
inline constexpr int pair_size = 32;

/// The working memory for a batch of large matrices. They are column-major here, as vendors want.
struct Dense {
  Batch batch;
  void* a;
  /// Null if vectors are not wanted. A vendor leaves them in `a`.
  void* v;
  /// What each matrix was multiplied by; 0 if it was not finite.
  double* scales;
  /// Unless null, only the matrices for which this is not 0 are solved and written.
  int* wanted;
  /// For each matrix and pair, the last sweep, counting from 1, that found work; or a vendor's
  /// info.
  int* unsettled;
  /// A vendor's eigenvalues; null for Jacobi.
  void* vendor_values;

  /// For each matrix and pair of blocks, the rotation of this round, and whether it is any.
  void* turns;
  int* is_turned;
  /// 1 for a vendor.
  int pairs;
  int round;
  int sweep;
  /// Not 0 if the values ascend already.
  int is_sorted;
};

/// For one matrix; see `Crossing::other`.
constexpr int crossings_in_round(const Dense& work) {
  return work.pairs * (work.pairs - 1) / 2 + (work.v != nullptr ? work.pairs * work.pairs : 0);
}

}  // namespace tilery::linalg
