#pragma once

// What the kernels of the factorizations are told. Host code and GPU kernels share these structs,
// so they include nothing.
namespace tilery::linalg {

/// Column-major matrices without gaps, as vendors want them. Each has fewer than 2^31 elements.
struct Matrices {
  void* first;
  long long count;
  int rows;
  int columns;

  constexpr long long size() const { return static_cast<long long>(rows) * columns; }
  void* at(long long number, int element_bytes) const {
    return static_cast<char*>(first) + number * size() * element_bytes;
  }
};

/// A scaled right side stays so many powers of two below overflow, for the sums of a substitution.
inline constexpr int solution_headroom = 16;

/// The exponent at which a determinant's scaled rows are put: high, to keep their tiny elements,
/// and yet their squares do not pass 2^`range`.
constexpr int determinant_lift(int range) { return range / 8 * 3; }

/// LAPACK's `getrf` has left `lu` and `pivots`, whose determinants are wanted.
struct Pivots {
  Matrices lu;
  const int* pivots;
  /// Unless null: the power of two that was taken out of each determinant.
  const int* exponents;
  /// Determinants, or their signs if `logarithms` is not null.
  void* results;
  void* logarithms;
};

/// One step of a Householder reduction of `a`. The reflector is I - tau v v^H, where v is column
/// `step` from row `first_row` on, with 1 in place of its first element.
struct Reflection {
  Matrices a;
  void* taus;
  int taus_each;
  int step;
  int first_row;
  /// Not 0 to apply the conjugate transpose to the columns.
  int is_adjoint;
};

/// Sets all elements, and both parts, of the chosen matrices.
struct Filling {
  Matrices a;
  const bool* chosen;
  double value;
  /// GPU warps for each matrix.
  long long warps;
};

/// cuBLAS takes a batch as a list of addresses.
struct Listing {
  Matrices a;
  void** addresses;
};

}  // namespace tilery::linalg
