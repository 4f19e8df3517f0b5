// Scaling the rows and columns of a small matrix by powers of two, so that its elimination
// overflows or underflows only where its result does.
#pragma once

#include "kernels/linalg/portable/determinant.h"
#include "kernels/linalg/traced/table.h"

TILERY_BEGIN_SOLVERS

/// The exponent of the first power of two that overflows.
template <class E>
inline constexpr int exponent_range =
    std::numeric_limits<typename Traits<RealOf<E>>::Scalar>::max_exponent;

/// Products of three numbers between this and its inverse are normal.
template <class E>
inline constexpr double ordinary_bound = exponent_range<E> == 128 ? 0x1p32 : 0x1p256;

/// Unlike the larger part, it is NaN if either is.
template <class E>
RealOf<E> sum_of_parts(const E& x) {
  return is_complex<E> ? fabs(real(x)) + fabs(imag(x)) : fabs(real(x));
}

/// Whether no row needs a scale. One of zeros does, unless it `may_be_zero`.
template <class E>
Flag has_ordinary_rows(const Table<E>& a, bool may_be_zero = false) {
  using Real = RealOf<E>;
  Real total(0);
  Real least(1);
  for (int i = 0; i < a.rows; ++i) {
    Real size = sum_of_parts(a(i, 0));
    for (int j = 1; j < a.columns; ++j) size = size + sum_of_parts(a(i, j));
    total = total + size;
    least = fmin(least, may_be_zero ? select(size == Real(0), Real(1), size) : size);
  }
  return (Real(1 / ordinary_bound<E>) < least) & (total < Real(ordinary_bound<E>));
}

template <class E>
Flag has_ordinary_lines(const Table<E>& a) {
  return has_ordinary_rows(a) & has_ordinary_rows(a.transposed());
}

template <class E>
Flag is_zero(const E& x) {
  return rough_magnitude(x) == RealOf<E>(0);
}

/// Exponents that are taken out, so that the largest element of each row and each column is near 1.
/// Few matrices need them, so all goes `in_a_ring`.
struct Equilibration {
  /// These two have a row for each exponent.
  Table<Exponent> rows;
  Table<Exponent> columns;
  Flag is_finite{true};

  /// All are 0.
  explicit Equilibration(int n) : rows(n, 1), columns(n, 1) {}

  /// Finds them, and leaves `a` near 2^`lift`.
  template <class E>
  void take_from(Table<E>& a, int lift) {
    find(a);
    const auto scale_row = [&] {
      for (int j = 0; j < a.columns; ++j)
        a(0, j) = times_two_to(a(0, j), Exponent(lift) - rows(0, 0) - columns(j, 0));
    };
    in_a_ring(1, scale_row, a, rows);
  }

  /// Scales each row of `sides` as `rows` say, and then to the middle of the range, by `centres`.
  template <class E>
  void take_from_sides(Table<E>& sides, Table<Exponent>& centres) const {
    const auto scale_side = [&] {
      const Exponent none(-4 * exponent_range<E>);
      Exponent top = none;
      Exponent depth = none;
      for (int i = 0; i < sides.columns; ++i) {
        const Exponent exponent = exponent_of(sides(0, i)) - rows(i, 0);
        top = higher(top, select(is_zero(sides(0, i)), none, exponent));
        depth = higher(depth, select(is_zero(sides(0, i)), none, -exponent));
      }
      const Exponent highest(exponent_range<E> - 1 - solution_headroom);
      centres(0, 0) = higher((top - depth).value >> 1, top - highest);
      for (int i = 0; i < sides.columns; ++i)
        sides(0, i) = times_two_to(sides(0, i), -rows(i, 0) - centres(0, 0));
    };
    in_a_ring(1, scale_side, sides, centres);
  }

  /// To each row of `solutions`.
  template <class E>
  void give_back(Table<E>& solutions, Table<Exponent>& centres) const {
    const auto scale_solution = [&] {
      for (int i = 0; i < solutions.columns; ++i)
        solutions(0, i) = times_two_to(solutions(0, i), centres(0, 0) - columns(i, 0));
    };
    in_a_ring(1, scale_solution, solutions, centres);
  }

 private:
  /// Where there are zeros, it matters whether rows or columns go first. The way wins that leaves
  /// the other elements larger.
  template <class E>
  void find(Table<E>& a) {
    const int n = a.rows;
    const Exponent lowest(4 * scalar::exponent_of_zero);
    Equilibration other(n);
    for (int j = 0; j < n; ++j) columns(j, 0) = other.columns(j, 0) = lowest;
    Exponent gain(0);
    Exponent visits(0);
    // The first round finds the columns of both ways, and the second what depends on them.
    const auto measure_row = [&] {
      Exponent& own = rows(0, 0);
      Exponent& others = other.rows(0, 0);
      own = others = lowest;
      for (int j = 0; j < n; ++j) {
        const Exponent exponent = exponent_of(a(0, j));
        is_finite = is_finite & (sum_of_parts(scaled(a(0, j), RealOf<E>(0))) == RealOf<E>(0));
        own = higher(own, exponent);
        others = higher(others, exponent - other.columns(j, 0));
        other.columns(j, 0) = higher(other.columns(j, 0), exponent);
      }
      for (int j = 0; j < n; ++j) {
        columns(j, 0) = higher(columns(j, 0), exponent_of(a(0, j)) - own);
        const Exponent more = own - others + columns(j, 0) - other.columns(j, 0);
        gain = gain + select(is_zero(a(0, j)), Exponent(0), more);
      }
      visits = visits + Exponent(1);
      gain = select(Exponent(n) < visits, gain, Exponent(0));
    };
    in_a_ring(2, measure_row, a, rows, other.rows);
    for (int k = 0; k < n; ++k) {
      rows(k, 0) = select(Exponent(0) < gain, other.rows(k, 0), rows(k, 0));
      columns(k, 0) = select(Exponent(0) < gain, other.columns(k, 0), columns(k, 0));
    }
  }
};

TILERY_END_SOLVERS
