// Householder reduction to a real tridiagonal matrix.
#pragma once

#include "kernels/linalg/portable/number.h"

TILERY_BEGIN_SOLVERS

/// `Size` rows or columns that one thread works on side by side, since each alone is a chain of
/// dependent steps. Where too few are left, the first is repeated: so read all, then write all.
template <int Size>
struct Bundle {
  int at[Size];
};

template <int Size, class Visit>
TILERY_SOLVER void for_each_bundle(int begin, int end, Visit visit) {
  for (int first = begin; first < end; first += Size) {
    Bundle<Size> bundle;
    TILERY_UNROLL_BUNDLE
    for (int r = 0; r < Size; ++r) bundle.at[r] = first + r < end ? first + r : first;
    visit(bundle);
  }
}

/// LAPACK's H = I - tau u u^H, whose conjugate takes a vector x to `beta` times the first axis. u
/// starts with 1 and goes on with x times `inverse`.
template <class E>
struct Reflector {
  using Real = RealOf<E>;

  E tau;
  E inverse;
  Real beta;

  /// `rest` is the sum of the squares of all of x but the real part of its `head`. Unless it
  /// `reflects`, H is I.
  template <class Mask>
  TILERY_SOLVER Reflector(E head, Real rest, Mask reflects) {
    const Real length = select(reflects, sqrt(fma(real(head), real(head), rest)), Real(1));
    const Real away = copysign(length, real(head));
    const E distance = element<E>(select(reflects, real(head), Real(0)) + away, imag(head));
    inverse = is_complex<E> ? scaled(conj(distance), Real(1) / add_dot(distance, distance, Real(0)))
                            : element<E>(Real(1) / real(distance));
    tau = pick(reflects, element<E>(real(distance) / away, imag(distance) / away),
               element<E>(Real(0)));
    beta = select(reflects, -away, real(head));
  }
};

/// For a column of a scaled matrix. `rest` is the sum of the squares of all of it but its `head`.
template <class E>
TILERY_SOLVER Reflector<E> reflector_of_scaled(E head, RealOf<E> rest) {
  using Real = RealOf<E>;
  if constexpr (is_complex<E>) rest = fma(head.im, head.im, rest);
  // Squares that are smaller have lost digits, and are nothing beside the matrix.
  return {head, rest, Real(Traits<Real>::min_normal / Traits<Real>::eps) < rest};
}

/// Finds the reflector I - tau u u^H that takes column k, below the diagonal, to a real multiple of
/// the first axis. Leaves u in row k, and gives the multiple.
template <class E>
TILERY_SOLVER RealOf<E> find_reflector(int n, int k, Matrix<E> a, E& tau) {
  using Real = RealOf<E>;
  Real rest(0);
  for (int i = k + 2; i < n; ++i) rest = add_dot(a(i, k), a(i, k), rest);
  const auto reflector = reflector_of_scaled(a(k + 1, k), rest);
  tau = reflector.tau;
  a(k, k + 1) = element<E>(Real(1));
  for (int i = k + 2; i < n; ++i) a(k, i) = product(a(i, k), reflector.inverse);
  return reflector.beta;
}

/// Makes w the product of u and the Hermitian matrix from (first, first) on, of which the lower
/// triangle is kept. Here and below, rows go in twos, since they share their loads. The one that
/// may be left over is the first, which has one entry.
template <class E>
TILERY_SOLVER void multiply_hermitian(int n, int first, Matrix<E> a, const E* u, E* w) {
  w[first] = scaled(u[first], real(a(first, first)));
  for (int i = first + (n - first) % 2; i < n; i += 2) {
    const E upper_u = u[i];
    const E lower_u = u[i + 1];
    E upper = add_product(conj(a(i + 1, i)), lower_u, scaled(upper_u, real(a(i, i))));
    E lower = add_product(a(i + 1, i), upper_u, scaled(lower_u, real(a(i + 1, i + 1))));
    for (int j = first; j < i; ++j) {
      const E& x = a(i, j);
      const E& y = a(i + 1, j);
      upper = add_product(x, u[j], upper);
      lower = add_product(y, u[j], lower);
      w[j] = add_conjugate_product(lower_u, y, add_conjugate_product(upper_u, x, w[j]));
    }
    w[i] = upper;
    w[i + 1] = lower;
  }
}

/// An entry of a + u w^H + w u^H, from those of u and w in its row and in its column.
template <class E>
TILERY_SOLVER E updated(E a, E row_u, E row_w, E column_u, E column_w) {
  return add_conjugate_product(row_u, column_w, add_conjugate_product(row_w, column_u, a));
}

template <class E>
TILERY_SOLVER void update_hermitian(int n, int first, Matrix<E> a, const E* u, const E* w) {
  const auto update_diagonal = [&](int i) { a(i, i) = updated(a(i, i), u[i], w[i], u[i], w[i]); };
  if ((n - first) % 2 != 0) update_diagonal(first);
  for (int i = first + (n - first) % 2; i < n; i += 2) {
    const E upper_u = u[i], upper_w = w[i], lower_u = u[i + 1], lower_w = w[i + 1];
    for (int j = first; j <= i; ++j) {
      const E column_u = u[j], column_w = w[j];
      a(i, j) = updated(a(i, j), upper_u, upper_w, column_u, column_w);
      a(i + 1, j) = updated(a(i + 1, j), lower_u, lower_w, column_u, column_w);
    }
    update_diagonal(i + 1);
  }
}

/// Applies the reflector in row k to both sides of what lies below and right of (k, k).
template <class E>
TILERY_SOLVER void reflect_rest(int n, int k, Matrix<E> a, E tau, E* w) {
  using Real = RealOf<E>;
  const E* const u = &a(k, 0);
  multiply_hermitian(n, k + 1, a, u, w);
  Real overlap(0);
  for (int i = k + 1; i < n; ++i) {
    w[i] = product(w[i], negative(tau));
    overlap = add_dot(w[i], product(u[i], tau), overlap);
  }
  overlap = overlap * Real(-0.5);
  for (int i = k + 1; i < n; ++i) w[i] = add_scaled(u[i], overlap, w[i]);
  update_hermitian(n, k + 1, a, u, w);
}

/// Reduces the lower triangle of the row-major `a` to the real tridiagonal matrix with diagonal `d`
/// and neighbours `e`. The reflectors stay in `a` and `taus`. `w` is scratch.
template <class E>
TILERY_SOLVER void tridiagonalize(int n, Matrix<E> a, RealOf<E>* d, RealOf<E>* e, E* taus, E* w) {
  for (int k = 0; k < n; ++k) {
    E tau = element<E>(RealOf<E>(0));
    RealOf<E> neighbour = k + 1 < n ? real(a(k + 1, k)) : RealOf<E>(0);
    if (k + (is_complex<E> ? 1 : 2) < n) {
      neighbour = find_reflector(n, k, a, tau);
      reflect_rest(n, k, a, tau, w);
    }
    d[k] = real(a(k, k)) + RealOf<E>(0);
    e[k] = neighbour;
    taus[k] = tau;
  }
}

/// Replaces the reflectors in `a` with their product, from the last to the first. Each adds a row
/// and a column, which were those of the identity.
template <int Columns, class E>
TILERY_SOLVER void multiply_reflectors(int n, Matrix<E> a, const E* taus) {
  using Real = RealOf<E>;
  for (int k = n - 2; k >= 0; --k) {
    const E weight = negative(taus[k]);
    for_each_bundle<Columns>(k + 2, n, [&](Bundle<Columns> columns) {
      E dots[Columns];
      TILERY_UNROLL_BUNDLE
      for (int c = 0; c < Columns; ++c) dots[c] = element<E>(Real(0));
      for (int i = k + 2; i < n; ++i) {
        TILERY_UNROLL_BUNDLE
        for (int c = 0; c < Columns; ++c)
          dots[c] = add_conjugate_product(a(i, columns.at[c]), a(k, i), dots[c]);
      }
      TILERY_UNROLL_BUNDLE
      for (int c = 0; c < Columns; ++c)
        a(k + 1, columns.at[c]) = dots[c] = product(dots[c], weight);
      for (int i = k + 2; i < n; ++i) {
        E results[Columns];
        TILERY_UNROLL_BUNDLE
        for (int c = 0; c < Columns; ++c)
          results[c] = add_product(a(k, i), dots[c], a(i, columns.at[c]));
        TILERY_UNROLL_BUNDLE
        for (int c = 0; c < Columns; ++c) a(i, columns.at[c]) = results[c];
      }
    });
    a(k + 1, k + 1) = added(weight, element<E>(Real(1)));
    for (int i = k + 2; i < n; ++i) a(i, k + 1) = product(a(k, i), weight);
  }
  for (int i = 0; i < n; ++i) a(i, 0) = a(0, i) = element<E>(Real(i == 0 ? 1 : 0));
}

TILERY_END_SOLVERS
