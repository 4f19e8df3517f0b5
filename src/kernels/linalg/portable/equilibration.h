// Scaling the rows and columns of a tiny matrix by powers of two, so that its elimination overflows
// or underflows only where its result does.
#pragma once

#include "kernels/linalg/portable/matrices.h"
#include "kernels/linalg/portable/number.h"

TILERY_BEGIN_SOLVERS

template <class E>
TILERY_SOLVER E element_at(const Strided& x, long long matrix, long long row, long long column) {
  return load_element(static_cast<const E*>(x.first) + matrix * x.matrix_stride +
                      row * x.row_stride + column * x.column_stride);
}

template <class Real>
inline constexpr int exponent_range = sizeof(Real) == 4 ? 128 : 1024;

/// 2^(range / 4). Products of three numbers between this and its inverse are normal.
template <class Real>
inline constexpr Real ordinary_bound = sizeof(Real) == 4 ? 0x1p32 : 0x1p256;

/// Sums of these are NaN or infinite if an element is.
template <class E>
TILERY_SOLVER RealOf<E> sum_of_parts(E x) {
  return is_complex<E> ? fabs(real(x)) + fabs(imag(x)) : fabs(real(x));
}

/// Whether a row or column of this size needs no scale.
template <class Real>
TILERY_SOLVER bool is_ordinary(Real size) {
  return (size > 1 / ordinary_bound<Real>)&(size < ordinary_bound<Real>);
}

/// Below the difference of any two other exponents.
inline constexpr int exponent_of_zero = -8192;

template <class E>
TILERY_SOLVER int exponent_of(E x) {
  int power = 0;
  frexp(rough_magnitude(x), &power);
  return rough_magnitude(x) == 0 ? exponent_of_zero : power;
}

template <class E>
TILERY_SOLVER E times_two_to(E x, int power) {
  return element<E>(ldexp(real(x), power), is_complex<E> ? ldexp(imag(x), power) : 0);
}

TILERY_SOLVER int higher(int a, int b) { return a > b ? a : b; }

/// Exponents to take out, so that the largest element of each row and each column is near 1.
template <class E, int Room>
struct Equilibration {
  int rows[Room];
  int columns[Room];

  /// Where there are zeros, it matters whether rows or columns go first. The way wins that leaves
  /// the other elements larger.
  TILERY_SOLVER void find(const Strided& a, long long matrix, int n) {
    const Strided turned{a.first, a.matrix_stride, a.column_stride, a.row_stride};
    const int rows_first = fit(a, matrix, n, rows, columns);
    if (fit(turned, matrix, n, columns, rows) <= rows_first) fit(a, matrix, n, rows, columns);
  }

  /// Scales the rows and then the columns. Gives the sum of the exponents that are left.
  TILERY_SOLVER static int fit(const Strided& a, long long matrix, int n, int* of_rows,
                               int* of_columns) {
    const auto at = [&](int i, int j) { return exponent_of(element_at<E>(a, matrix, i, j)); };
    TILERY_SOLVER_RARE_LOOP
    for (int i = 0; i < n; ++i) {
      of_rows[i] = exponent_of_zero;
      TILERY_SOLVER_RARE_LOOP
      for (int j = 0; j < n; ++j) of_rows[i] = higher(of_rows[i], at(i, j));
    }
    int left = 0;
    TILERY_SOLVER_RARE_LOOP
    for (int j = 0; j < n; ++j) {
      of_columns[j] = exponent_of_zero;
      int count = 0;
      TILERY_SOLVER_RARE_LOOP
      for (int i = 0; i < n; ++i) {
        const int exponent = at(i, j);
        if (exponent == exponent_of_zero) continue;
        of_columns[j] = higher(of_columns[j], exponent - of_rows[i]);
        left += exponent - of_rows[i];
        ++count;
      }
      left -= count * of_columns[j];
    }
    return left;
  }

  /// What to take out of a right side beside `rows`, so that it lies in the middle of the range.
  template <class Side>
  TILERY_SOLVER int centre_of(Side side, int n) const {
    constexpr int range = exponent_range<RealOf<E>>;
    int top = -4 * range;
    int depth = top;
    TILERY_SOLVER_RARE_LOOP
    for (int i = 0; i < n; ++i) {
      if (rough_magnitude(side(i)) == 0) continue;
      const int exponent = exponent_of(side(i)) - rows[i];
      top = higher(top, exponent);
      depth = higher(depth, -exponent);
    }
    return higher((top - depth) / 2, top - (range - solution_headroom));
  }
};

TILERY_END_SOLVERS
