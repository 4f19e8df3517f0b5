// Gaussian elimination and Cholesky for one thread, on the terms of number.h. Matrices are up to
// `Room` wide. No index depends on the data, so with a constant `n` they stay in registers.
#pragma once

#include "kernels/linalg/portable/equilibration.h"

TILERY_BEGIN_SOLVERS

template <class E>
TILERY_SOLVER E quotient(E a, E b) {
  if constexpr (is_complex<E>) {
    const auto scale = normalizer(rough_magnitude(b));
    const E near_one = scaled(b, scale);
    const auto square = add_dot(near_one, near_one, RealOf<E>(0));
    const E numerator = product(scaled(a, scale), conj(near_one));
    return {numerator.re / square, numerator.im / square};
  } else {
    return a / b;
  }
}

template <class E>
TILERY_SOLVER bool is_finite_element(E x) {
  return real(x) * 0 + imag(x) * 0 == 0;
}

/// `x` if `is_sound`, else NaN.
template <class E>
TILERY_SOLVER E or_nan(bool is_sound, E x) {
  const auto nan = from_bits<RealOf<E>>(~typename Traits<RealOf<E>>::Bits(0) >> 1);
  return is_sound ? x : element<E>(nan, nan);
}

template <class T>
TILERY_SOLVER void trade(T& a, T& b) {
  const T first = a;
  a = b;
  b = first;
}

/// With partial pivoting: row i of L U is row `order[i]` of the matrix.
template <class E, int Room>
struct TinyLu {
  E a[Room][Room];
  int order[Room];
  bool is_odd = false;
  bool is_finite = true;
  bool is_singular = false;
  bool is_scaled;

  /// Scales the matrix if it needs that or `must_scale`, to 2^`lift`, and then sets `scales`.
  TILERY_SOLVER TinyLu(const Strided& input, long long matrix, int n, bool must_scale, int lift,
                       Equilibration<E, Room>& scales)
      : is_scaled(must_scale) {
    TILERY_SOLVER_LOOP
    for (int i = 0; i < n; ++i) {
      order[i] = i;
      RealOf<E> row = 0;
      RealOf<E> column = 0;
      TILERY_SOLVER_LOOP
      for (int j = 0; j < n; ++j) {
        a[i][j] = element_at<E>(input, matrix, i, j);
        row += sum_of_parts(a[i][j]);
        column += sum_of_parts(element_at<E>(input, matrix, j, i));
      }
      is_scaled |= !is_ordinary(row) || !is_ordinary(column);
    }
    if (is_scaled) {
      scales.find(input, matrix, n);
      TILERY_SOLVER_LOOP
      for (int i = 0; i < n; ++i) {
        TILERY_SOLVER_LOOP
        for (int j = 0; j < n; ++j) {
          is_finite &= is_finite_element(a[i][j]);
          a[i][j] = times_two_to(a[i][j], lift - scales.rows[i] - scales.columns[j]);
        }
      }
    }
    TILERY_SOLVER_LOOP
    for (int k = 0; k < n; ++k) {
      raise_pivot(k, n);
      is_singular |= rough_magnitude(a[k][k]) == 0;
      TILERY_SOLVER_LOOP
      for (int i = k + 1; i < n; ++i) {
        const E factor = a[i][k] = quotient(a[i][k], a[k][k]);
        TILERY_SOLVER_LOOP
        for (int j = k + 1; j < n; ++j) a[i][j] = add_product(negative(factor), a[k][j], a[i][j]);
      }
    }
  }

  TILERY_SOLVER void raise_pivot(int k, int n) {
    int pivot = k;
    auto largest = rough_magnitude(a[k][k]);
    TILERY_SOLVER_LOOP
    for (int i = k + 1; i < n; ++i) {
      const auto magnitude = rough_magnitude(a[i][k]);
      pivot = magnitude > largest ? i : pivot;
      largest = fmax(largest, magnitude);
    }
    is_odd ^= pivot != k;
    if constexpr (in_registers) {
      TILERY_SOLVER_LOOP
      for (int i = k + 1; i < n; ++i) {
        if (i == pivot) trade_rows(k, i, n);
      }
    } else {
      trade_rows(k, pivot, n);
    }
  }

  TILERY_SOLVER void trade_rows(int i, int k, int n) {
    trade(order[i], order[k]);
    TILERY_SOLVER_LOOP
    for (int j = 0; j < n; ++j) trade(a[i][j], a[k][j]);
  }
};

template <class E, int Room>
TILERY_SOLVER void solve_tiny(const Eliminations& work, long long item, int n) {
  const long long matrix = work.groups == 1 ? item : item / work.groups;
  const long long first = (item - matrix * work.groups) * work.group_size;
  const long long end =
      first + work.group_size < work.columns ? first + work.group_size : work.columns;
  const bool inverts = work.b.first == nullptr;
  bool must_scale = false;
  for (long long c = first; c < end && !inverts; ++c) {
    RealOf<E> size = 0;
    TILERY_SOLVER_LOOP
    for (int i = 0; i < n; ++i) size += sum_of_parts(element_at<E>(work.b, matrix, i, c));
    must_scale |= !is_ordinary(size) && size != 0;
  }
  Equilibration<E, Room> scales;
  const TinyLu<E, Room> lu(work.a, matrix, n, must_scale, 0, scales);
  if (first == 0) work.failed[matrix] = lu.is_finite && lu.is_singular;
  E* const solutions = static_cast<E*>(work.results) + matrix * n * work.columns;
  for (long long c = first; c < end; ++c) {
    const auto side = [&](int i) {
      return inverts ? element<E>(RealOf<E>(i == c)) : element_at<E>(work.b, matrix, i, c);
    };
    const int centre = lu.is_scaled ? scales.centre_of(side, n) : 0;
    E x[Room];
    TILERY_SOLVER_LOOP
    for (int i = 0; i < n; ++i) {
      E rest = side(lu.order[i]);
      if (lu.is_scaled) rest = times_two_to(rest, -scales.rows[lu.order[i]] - centre);
      TILERY_SOLVER_LOOP
      for (int j = 0; j < i; ++j) rest = add_product(negative(lu.a[i][j]), x[j], rest);
      x[i] = rest;
    }
    TILERY_SOLVER_LOOP
    for (int i = n - 1; i >= 0; --i) {
      E rest = x[i];
      TILERY_SOLVER_LOOP
      for (int j = i + 1; j < n; ++j) rest = add_product(negative(lu.a[i][j]), x[j], rest);
      x[i] = quotient(rest, lu.a[i][i]);
      const E solution = lu.is_scaled ? times_two_to(x[i], centre - scales.columns[i]) : x[i];
      solutions[i * work.columns + c] = or_nan(lu.is_finite && !lu.is_singular, solution);
    }
  }
}

/// Reads the lower triangle. Nothing on the way exceeds the diagonal, so only its tiny elements
/// need a scale, for their row and their column.
template <class E, int Room>
TILERY_SOLVER void cholesky_tiny(const Eliminations& work, long long matrix, int n) {
  using Real = RealOf<E>;
  constexpr Real bound = ordinary_bound<Real>;
  E l[Room][Room];
  Real lifts[Room];
  bool is_finite = true;
  bool is_definite = true;
  TILERY_SOLVER_LOOP
  for (int i = 0; i < n; ++i) {
    auto rest = real(element_at<E>(work.a, matrix, i, i));
    is_finite &= is_finite_element(rest);
    lifts[i] = rest < 1 / (bound * bound) ? bound : 1;
    rest *= lifts[i] * lifts[i];
    TILERY_SOLVER_LOOP
    for (int j = 0; j < i; ++j) {
      E x = element_at<E>(work.a, matrix, i, j);
      is_finite &= is_finite_element(x);
      x = scaled(x, lifts[i] * lifts[j]);
      TILERY_SOLVER_LOOP
      for (int k = 0; k < j; ++k) x = add_product(negative(l[i][k]), conj(l[j][k]), x);
      l[i][j] = element<E>(real(x) / real(l[j][j]), imag(x) / real(l[j][j]));
      rest = add_dot(negative(l[i][j]), l[i][j], rest);
    }
    is_definite &= rest > 0;
    l[i][i] = element<E>(sqrt(rest));
  }
  work.failed[matrix] = is_finite && !is_definite;
  E* const factor = static_cast<E*>(work.results) + matrix * n * n;
  TILERY_SOLVER_LOOP
  for (int i = 0; i < n; ++i) {
    const Real drop = inverse_of_exponent(lifts[i]);
    TILERY_SOLVER_LOOP
    for (int j = 0; j < n; ++j) {
      factor[i * n + j] =
          or_nan(is_finite && is_definite, j <= i ? scaled(l[i][j], drop) : element<E>(Real(0)));
    }
  }
}

/// The product of the pivots, with an exponent of its own so that no partial product overflows.
struct Determinant {
  Complex<double> value{1, 0};
  int exponent = 0;
  /// The pivots after a zero may be NaN.
  bool is_zero = false;

  template <class E>
  TILERY_SOLVER void multiply(E pivot) {
    is_zero |= rough_magnitude(pivot) == 0;
    if constexpr (is_complex<E>) {
      value = tamed(product(value, tamed(Complex<double>(pivot.re, pivot.im))));
    } else {
      value.re = tamed(value.re * tamed<double>(pivot));
    }
  }

  template <class Wide>
  TILERY_SOLVER Wide tamed(Wide x) {
    const double size = rough_magnitude(x);
    if (size > 0x1p-400 && size < 0x1p400) return x;
    const int power = exponent_of(x);
    exponent += power;
    return times_two_to(x, -power);
  }

  template <class E>
  TILERY_SOLVER void store(const Eliminations& work, long long matrix, bool is_odd,
                           bool is_finite) const {
    using Real = RealOf<E>;
    Complex<double> x = is_odd ? negative(value) : value;
    // Where the two logarithms could cancel, there is only one.
    int apart = work.logarithms != nullptr ? exponent : 0;
    if (apart != 0 && fabs(1.0 * (exponent_of(x) + apart)) < 400) apart = 0;
    if (apart != exponent) x = times_two_to(x, exponent);
    if (work.logarithms != nullptr) {
      const double magnitude = is_zero ? 0 : sqrt(add_dot(x, x, 0.0));
      static_cast<Real*>(work.logarithms)[matrix] =
          or_nan(is_finite, Real(log(magnitude) + apart * 0.6931471805599453));
      x = {x.re / magnitude, x.im / magnitude};
    }
    if (is_zero) x = {0, 0};
    static_cast<E*>(work.results)[matrix] = or_nan(is_finite, element<E>(Real(x.re), Real(x.im)));
  }
};

template <class E, Elimination Kind, int Room>
TILERY_SOLVER void eliminate(const Eliminations& work, long long item, int n) {
  if constexpr (Kind == Elimination::solve) {
    solve_tiny<E, Room>(work, item, n);
  } else if constexpr (Kind == Elimination::cholesky) {
    cholesky_tiny<E, Room>(work, item, n);
  } else if constexpr (Kind == Elimination::determinant) {
    constexpr int lift = determinant_lift(exponent_range<RealOf<E>>);
    Equilibration<E, Room> scales;
    const TinyLu<E, Room> lu(work.a, item, n, false, lift, scales);
    Determinant determinant;
    TILERY_SOLVER_RARE_LOOP
    for (int i = 0; i < n && lu.is_scaled; ++i) {
      determinant.exponent += scales.rows[i] + scales.columns[i] - lift;
    }
    TILERY_SOLVER_LOOP
    for (int i = 0; i < n; ++i) determinant.multiply(lu.a[i][i]);
    determinant.store<E>(work, item, lu.is_odd, lu.is_finite);
  } else {
    Determinant determinant;
    if (work.exponents != nullptr) determinant.exponent = work.exponents[item];
    bool is_odd = false;
    for (int i = 0; i < n; ++i) {
      determinant.multiply(element_at<E>(work.a, item, i, i));
      is_odd ^= work.pivots[item * n + i] != i + 1;
    }
    determinant.store<E>(work, item, is_odd, true);
  }
}

TILERY_END_SOLVERS
