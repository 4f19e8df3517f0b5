// One-sided Jacobi, which turns pairs of columns until all are orthogonal.
#pragma once

#include "kernels/linalg/portable/jacobi.h"

TILERY_BEGIN_SOLVERS

/// A sweep has a round for each sum of p and q modulo n. That is the order by rows, with the pairs
/// that can go side by side taken together. Unlike a tournament, it is also a sorting network.
TILERY_SOLVER constexpr int pairs_with_sum(int n, int sum) { return (n - 1 + sum % 2) / 2; }

/// p is below q. `sum` is from 1 to n.
TILERY_SOLVER constexpr Pair pair_with_sum(int n, int sum, int number) {
  const int ahead = sum / 2 + 1 + number;
  const int behind = sum - ahead;
  if (ahead >= n) return {ahead - n, behind};
  return behind < 0 ? Pair{ahead, behind + n} : Pair{behind, ahead};
}

/// Where the largest entry is put: as high as leaves room for the sum of all the squares.
template <class Real>
inline constexpr auto svd_target = static_cast<typename Traits<Real>::Scalar>(
    sizeof(typename Traits<Real>::Scalar) == 4 ? 0x1p52 : 0x1p500);

/// Columns x and y become c x - s y and conj(s) x + conj(c) y.
template <class E>
TILERY_SOLVER void mix_columns(int rows, Matrix<E> a, Pair pair, E c, E s) {
  for (int i = 0; i < rows; ++i) {
    E& x = a(i, pair.p);
    E& y = a(i, pair.q);
    const E mixed = add_product(x, c, product(y, negative(s)));
    y = add_product(y, conj(c), product(x, conj(s)));
    x = mixed;
  }
}

/// Makes two columns orthogonal, with the longer first, and does the same to `v`. Gives 1 if they
/// were not yet, else 0.
template <class E>
TILERY_SOLVER RealOf<E> turn_columns(int rows, Matrix<E> a, int v_rows, Matrix<E> v, Pair pair,
                                     RealOf<E> tolerance) {
  using Real = RealOf<E>;
  const E zero = element<E>(Real(0));
  Real first(0);
  Real second(0);
  E off = zero;
  for (int i = 0; i < rows; ++i) {
    const E& x = a(i, pair.p);
    const E& y = a(i, pair.q);
    first = add_dot(x, x, first);
    second = add_dot(y, y, second);
    off = add_product(x, conj(y), off);
  }
  // Rounding errors that have no room to be orthogonal in would go on shrinking for many sweeps.
  constexpr auto negligible = svd_target<Real> * Traits<Real>::eps * Traits<Real>::eps;
  off = pick(Real(negligible * negligible) < fmin(first, second), off, zero);
  const Real is_busy = select(needs_rotation(off, first, second, tolerance), Real(1),
                              select(first < second, Real(1), Real(0)));
  if_any(Real(0) < is_busy, [&] {
    E gram[4] = {element<E>(first), zero, off, element<E>(second)};
    Real cosine;
    E sine;
    annihilate(Matrix<E>{gram, 2, 1}, Pair{0, 1}, tolerance, cosine, sine);
    const auto swaps = real(gram[0]) < real(gram[3]);
    const E c = pick(swaps, conj(sine), element<E>(cosine));
    const E s = pick(swaps, element<E>(-cosine), sine);
    mix_columns(rows, a, pair, c, s);
    mix_columns(v_rows, v, pair, c, s);
  });
  return is_busy;
}

/// Multiplies `a`, and `v` with it, by a unitary matrix that makes its columns orthogonal and their
/// lengths descend. Gives 1 if that did not end, else 0. Further sweeps change only zeros' signs.
template <class Team, class E>
TILERY_SOLVER RealOf<E> orthogonalize(Team team, int rows, int columns, Matrix<E> a, int v_rows,
                                      Matrix<E> v) {
  using Real = RealOf<E>;
  constexpr int max_sweeps = 60;
  // Above the rounding error of a dot product, or there would always be work.
  const Real tolerance = (sqrt(Real(rows)) + Real(1)) * Real(Traits<Real>::eps);
  Real sweeps(0);
  Real is_busy(1);
  const auto goes_on = [&] { return (Real(0) < is_busy) & (sweeps < Real(max_sweeps)); };
  repeat(team, goes_on(), [&] {
    sweeps = sweeps + Real(1);
    is_busy = Real(0);
    for (int sum = 1; sum <= columns; ++sum) {
      for (int k = team.rank(); k < pairs_with_sum(columns, sum); k += team.size()) {
        const Pair pair = pair_with_sum(columns, sum, k);
        is_busy = fmax(is_busy, turn_columns(rows, a, v_rows, v, pair, tolerance));
      }
      team.sync();
    }
    return goes_on();
  });
  return team.max(is_busy);
}

TILERY_END_SOLVERS
