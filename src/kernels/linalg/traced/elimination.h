// Gaussian elimination and Cholesky. No index depends on the data, so matrices stay in registers.
#pragma once

#include <optional>

#include "kernels/linalg/traced/equilibration.h"

TILERY_BEGIN_SOLVERS

/// The products of all right sides, up to which each side has code of its own.
inline constexpr int max_unrolled_substitution = 216;

/// Gaussian elimination with partial pivoting, as steps that a right side can take again.
template <class E>
class Elimination {
 public:
  explicit Elimination(const Table<E>& a) : lu_(a), trades_(a.rows, a.rows) {
    for (int k = 0; k < a.rows; ++k) {
      raise_pivot(k);
      is_singular = is_singular | is_zero(pivot(k));
      for (int i = k + 1; i < a.rows; ++i) {
        lu_(i, k) = negative(quotient(lu_(i, k), pivot(k)));
        for (int j = k + 1; j < a.rows; ++j)
          lu_(i, j) = add_product(lu_(i, k), lu_(k, j), lu_(i, j));
      }
    }
  }

  const E& pivot(int k) const { return lu_(k, k); }

  /// Replaces a right side with its solution.
  void solve(E* x) const {
    const int n = lu_.rows;
    for (int k = 0; k < n; ++k) {
      for (int i = k + 1; i < n; ++i) trade_if(trades_(i, k), x[k], x[i]);
      for (int i = k + 1; i < n; ++i) x[i] = add_product(lu_(i, k), x[k], x[i]);
    }
    for (int i = n - 1; i >= 0; --i) {
      // The newest unknown comes last, so that the other terms need not wait for it.
      for (int j = n - 1; j > i; --j) x[i] = add_product(negative(lu_(i, j)), x[j], x[i]);
      x[i] = quotient(x[i], pivot(i));
    }
  }

  Flag is_odd{false};
  Flag is_singular{false};

 private:
  /// Row `k` trades places with each later one that has a larger element in column `k`.
  void raise_pivot(int k) {
    for (int i = k + 1; i < lu_.rows; ++i) {
      trades_(i, k) = rough_magnitude(pivot(k)) < rough_magnitude(lu_(i, k));
      for (int j = k; j < lu_.rows; ++j) trade_if(trades_(i, k), lu_(k, j), lu_(i, j));
      is_odd = is_odd ^ trades_(i, k);
    }
  }

  /// U, and below it the multiples of each pivot's row that were added.
  Table<E> lu_;
  Table<Flag> trades_;
};

template <class E>
E or_nan(const Flag& is_sound, const E& x) {
  return pick(is_sound, x, element<E>(not_a_number<RealOf<E>>(), not_a_number<RealOf<E>>()));
}

template <class E>
struct Solved {
  Table<E> result;
  /// A matrix that is not finite has not failed, though its result is NaN.
  Flag has_failed;
};

template <class E>
Solved<E> solved(Table<E> result, const Flag& is_finite, const Flag& has_failed) {
  for (E& x : result.cells) x = or_nan(is_finite & !has_failed, x);
  return {result, is_finite & has_failed};
}

/// Without `sides`, it inverts.
template <class E>
Solved<E> solve(Table<E> a, const std::optional<Table<E>>& sides) {
  const int n = a.rows;
  // It has a row for each side.
  Table<E> x = sides ? sides->transposed() : Table<E>(n, n);
  for (int i = 0; !sides && i < n; ++i) x(i, i) = element<E>(RealOf<E>(1));
  const Flag is_ordinary =
      has_ordinary_lines(a) & (sides ? has_ordinary_rows(x, true) : Flag(true));
  Equilibration scales(n);
  Table<Exponent> centres(x.rows, 1);
  rarely(!is_ordinary, [&] {
    scales.take_from(a, 0);
    if (sides) return scales.take_from_sides(x, centres);
    for (int i = 0; i < n; ++i) centres(i, 0) = -scales.rows(i, 0);
  });
  const Elimination<E> elimination(a);
  if (x.rows * n * n * Parts<E>::count > max_unrolled_substitution) {
    in_a_ring(1, [&] { elimination.solve(&x(0, 0)); }, x);
  } else {
    for (int side = 0; side < x.rows; ++side) elimination.solve(&x(side, 0));
  }
  rarely(!is_ordinary, [&] { scales.give_back(x, centres); });
  return solved(x.transposed(), scales.is_finite, elimination.is_singular);
}

template <class E>
Determinant<E> determinant(Table<E> a, bool as_logarithm) {
  using Real = RealOf<E>;
  constexpr int lift = determinant_lift(exponent_range<E>);
  PivotProduct<E, Traced<double>> product;
  Equilibration scales(a.rows);
  rarely(!has_ordinary_lines(a), [&] {
    scales.take_from(a, lift);
    for (int k = 0; k < a.rows; ++k) {
      product.exponent =
          product.exponent + scales.rows(k, 0) + scales.columns(k, 0) - Exponent(lift);
    }
  });
  const Elimination<E> elimination(a);

  // The square of a product of such numbers is a normal double.
  const double bound = std::ldexp(1.0, std::min(500 / a.rows - 1, exponent_range<E> - 2));
  Flag is_tame(true);
  Table<decltype(product.value)> pivots(a.rows, 1);
  for (int k = 0; k < a.rows; ++k) {
    const Real size = rough_magnitude(elimination.pivot(k));
    is_tame = is_tame & (Real(1 / bound) < size) & (size < Real(bound));
    pivots(k, 0) = product.widened(elimination.pivot(k));
  }
  rarely(!is_tame, [&] { in_a_ring(1, [&] { product.take_exponent(pivots(0, 0)); }, pivots); });
  for (const auto& pivot : pivots.cells) product.multiply(pivot);
  const auto result = product.finish(as_logarithm, elimination.is_odd, elimination.is_singular);
  return {or_nan(scales.is_finite, result.value), or_nan(scales.is_finite, result.logarithm)};
}

/// Reads the lower triangle. Nothing on the way exceeds the diagonal, so only its tiny elements
/// need a scale, for their row and their column.
template <class E>
Solved<E> cholesky(const Table<E>& a) {
  using Real = RealOf<E>;
  constexpr double bound = ordinary_bound<E>;
  const E zero = element<E>(Real(0));
  Table<E> l(a.rows, a.rows);
  std::vector<Real> lifts(a.rows);
  Real poison(0);
  Flag is_definite(true);
  for (int i = 0; i < a.rows; ++i) {
    Real rest = real(a(i, i));
    poison = fma(rest, Real(0), poison);
    lifts[i] = select(rest < Real(1 / (bound * bound)), Real(bound), Real(1));
    rest = rest * (lifts[i] * lifts[i]);
    for (int j = 0; j < i; ++j) {
      poison = add_dot(a(i, j), zero, poison);
      E x = scaled(a(i, j), lifts[i] * lifts[j]);
      for (int k = 0; k < j; ++k) x = add_product(negative(l(i, k)), conj(l(j, k)), x);
      l(i, j) = element<E>(real(x) / real(l(j, j)), imag(x) / real(l(j, j)));
      rest = add_dot(negative(l(i, j)), l(i, j), rest);
    }
    is_definite = is_definite & (Real(0) < rest);
    l(i, i) = element<E>(sqrt(rest));
  }
  l.for_each([&](int i, int j) {
    l(i, j) = j <= i ? scaled(l(i, j), inverse_of_exponent(lifts[i])) : zero;
  });
  return solved(l, poison == Real(0), !is_definite);
}

TILERY_END_SOLVERS
