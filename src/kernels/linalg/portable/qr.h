// Householder QR, with LAPACK's signs.
#pragma once

#include "kernels/linalg/portable/householder.h"

TILERY_BEGIN_SOLVERS

/// Finds the reflector for column k from the diagonal down, and leaves `beta` and u there.
template <class Team, class E>
TILERY_SOLVER E reduce_column(Team team, int rows, int k, Matrix<E> a) {
  using Real = RealOf<E>;
  const E head = a(k, k);
  Real largest = is_complex<E> ? fabs(imag(head)) : Real(0);
  for (int i = k + 1 + team.rank(); i < rows; i += team.size()) {
    largest = fmax(largest, rough_magnitude(a(i, k)));
  }
  largest = team.max(largest);
  // What is left of a column may be far smaller than the matrix, so it has a scale of its own.
  const Real unit = normalizer(fmax(largest, fabs(real(head))));
  const E top = scaled(head, unit);
  Real rest(0);
  for (int i = k + 1 + team.rank(); i < rows; i += team.size()) {
    const E x = scaled(a(i, k), unit);
    rest = add_dot(x, x, rest);
  }
  const Reflector<E> reflector(top, fma(imag(top), imag(top), team.sum(rest)), Real(0) < largest);
  for (int i = k + 1 + team.rank(); i < rows; i += team.size()) {
    a(i, k) = product(scaled(a(i, k), unit), reflector.inverse);
  }
  team.sync();
  if (team.rank() == 0) a(k, k) = element<E>(reflector.beta * inverse_of_exponent(unit));
  return reflector.tau;
}

/// Applies I - tau u u^H, with the u below (k, k), to the columns after k.
template <class Team, class E>
TILERY_SOLVER void reflect_columns(Team team, int rows, int columns, int k, Matrix<E> a, E tau) {
  for (int j = k + 1 + team.rank(); j < columns; j += team.size()) {
    E dot = a(k, j);
    for (int i = k + 1; i < rows; ++i) dot = add_product(conj(a(i, k)), a(i, j), dot);
    dot = negative(product(dot, tau));
    a(k, j) = add_scaled(dot, RealOf<E>(1), a(k, j));
    for (int i = k + 1; i < rows; ++i) a(i, j) = add_product(a(i, k), dot, a(i, j));
  }
  team.sync();
}

/// Leaves R on and above the diagonal, and the reflectors below it and in `taus`.
template <class Team, class E>
TILERY_SOLVER void triangularize(Team team, int rows, int columns, Matrix<E> a, E* taus) {
  for (int k = 0; k < (rows < columns ? rows : columns); ++k) {
    const E tau = reduce_column(team, rows, k, a);
    if (team.rank() == 0) taus[k] = tau;
    reflect_columns(team, rows, columns, k, a, conj(tau));
  }
}

/// Replaces `count` reflectors with the first `columns` of their product. That is all NaN if
/// `spoiler` is, and not 0.
template <class Team, class E>
TILERY_SOLVER void expand_reflectors(Team team, int rows, int columns, int count, Matrix<E> a,
                                     const E* taus, RealOf<E> spoiler) {
  using Real = RealOf<E>;
  const E zero = element<E>(Real(0));
  for (int k = columns - 1; k >= 0; --k) {
    E tau = zero;
    if (k < count) {
      tau = element<E>(real(taus[k]) + spoiler, imag(taus[k]) + spoiler);
      reflect_columns(team, rows, columns, k, a, tau);
    }
    for (int i = team.rank(); i < rows; i += team.size()) {
      if (i == k) {
        a(i, k) = element<E>(Real(1) - real(tau), Real(0) - imag(tau));
      } else {
        a(i, k) = i > k && k < count ? add_product(a(i, k), negative(tau), zero) : zero;
      }
    }
    team.sync();
  }
}

TILERY_END_SOLVERS
