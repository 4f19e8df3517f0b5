// Implicit QL on a real tridiagonal matrix.
#pragma once

#include "kernels/linalg/portable/householder.h"

TILERY_BEGIN_SOLVERS

/// One QL step on rows `top` and below: chases a bulge from the bottom up and records the
/// rotations. It starts afresh above each `negligible` neighbour, so lanes whose matrices split in
/// different places stay in step, and rows that are done keep their bits.
template <class Real>
TILERY_SOLVER void chase_bulge(int n, int top, Real shift, Real negligible, Real* d, Real* e,
                               Real* cosines, Real* sines) {
  const Real zero(0);
  const Real one(1);
  Real s = one;
  Real c = one;
  Real change = zero;
  Real below = d[n - 1];
  Real g = below - shift;
  Real link_below = zero;
  Real here = d[n - 2];
  Real link = e[n - 2];
  auto below_is_live = one < zero;
  for (int i = n - 2; i >= top; --i) {
    // Asked for before this step's stores, which a compiler must assume to alias them.
    const Real above = d[i > top ? i - 1 : i];
    const Real link_above = e[i > top ? i - 1 : i];
    const auto live = negligible < fabs(link);
    const Real neighbour = select(live, link, zero);
    const Real f = s * neighbour;
    const Real b = c * neighbour;
    const Real length_squared = fma(f, f, g * g);
    const auto turns = live & (Real(Traits<Real>::min_normal / Traits<Real>::eps) < length_squared);
    const Real inverse = inverse_sqrt(length_squared);
    e[i + 1] = select(below_is_live, select(turns, length_squared * inverse, g), link_below);
    below = below - change;
    // Lanes would wait for the square root, and a division runs beside it.
    const Real twist = fma(here - below, f, g * (b + b));
    const Real ratio = twist * quick_inverse(length_squared);
    change = select(turns, f * ratio, zero);
    d[i + 1] = below + change;
    sines[i] = select(turns, f * inverse, zero);
    cosines[i] = c = select(turns, g * inverse, one);
    s = select(turns, f * inverse, select(live, zero, one));
    g = select(turns, fma(g, ratio, -b), select(live, b, here - shift));
    below = here;
    here = above;
    link_below = link;
    link = link_above;
    below_is_live = live;
  }
  d[top] = below - change;
  e[top] = select(below_is_live, g, link_below);
}

template <int Rows, class E>
TILERY_SOLVER void rotate_columns(int n, int top, int height, Matrix<E> v, const RealOf<E>* cosines,
                                  const RealOf<E>* sines) {
  for_each_bundle<Rows>(0, height, [&](Bundle<Rows> rows) {
    E carried[Rows];
    TILERY_UNROLL_BUNDLE
    for (int r = 0; r < Rows; ++r) carried[r] = v(rows.at[r], n - 1);
    for (int i = n - 2; i >= top; --i) {
      const RealOf<E> c = cosines[i];
      const RealOf<E> s = sines[i];
      E next[Rows];
      TILERY_UNROLL_BUNDLE
      for (int r = 0; r < Rows; ++r) next[r] = v(rows.at[r], i);
      TILERY_UNROLL_BUNDLE
      for (int r = 0; r < Rows; ++r) {
        v(rows.at[r], i + 1) = add_scaled(carried[r], c, scaled(next[r], s));
        carried[r] = add_scaled(negative(carried[r]), s, scaled(next[r], c));
      }
    }
    TILERY_UNROLL_BUNDLE
    for (int r = 0; r < Rows; ++r) v(rows.at[r], top) = carried[r];
  });
}

/// Wilkinson's shift for each lane's first block that is not done, so that no lane waits for
/// another. `unfinished` becomes 1 in the lanes that have such a block, else 0.
template <class Real>
TILERY_SOLVER Real next_shift(int n, int top, Real negligible, const Real* d, const Real* e,
                              Real& unfinished) {
  Real first = d[top];
  Real second = d[top + 1];
  Real link = e[top];
  for (int i = top + 1; i + 1 < n && may_hold(fabs(link) <= negligible); ++i) {
    const auto moves_on = fabs(link) <= negligible;
    first = select(moves_on, d[i], first);
    second = select(moves_on, d[i + 1], second);
    link = select(moves_on, e[i], link);
  }
  const auto active = negligible < fabs(link);
  unfinished = select(active, Real(1), Real(0));
  const Real half_gap = (second - first) * Real(0.5);
  const Real square = select(active, link * link, Real(1));
  const Real radius = quick_sqrt(fma(half_gap, half_gap, square));
  return first - quick_divide(square, half_gap + copysign(radius, half_gap));
}

/// How many of `n` eigenvalues one loop of sweeps finds. That changes no bit.
template <class Real>
TILERY_SOLVER constexpr int values_per_loop(const Real* /*values*/, int /*n*/) {
  return 1;
}

/// Leaves the eigenvalues in `d`. Unless `v` is null, its `height` rows are multiplied by the
/// rotations. `max_sweeps` is for each eigenvalue, on average.
template <int Rows, class E>
TILERY_SOLVER void implicit_ql(int n, int height, Matrix<E> v, int max_sweeps, RealOf<E>* d,
                               RealOf<E>* e, RealOf<E>* cosines, RealOf<E>* sines,
                               Progress<RealOf<E>>& progress) {
  using Real = RealOf<E>;
  Real norm(0);
  for (int i = 0; i < n; ++i) norm = fmax(norm, fabs(d[i]) + fabs(e[i]));
  const Real negligible = norm * Real(Traits<Real>::eps);
  const Real limit(max_sweeps * n);
  const int share = values_per_loop(d, n);
  for (int top = 0; top + 1 < n; top += share) {
    const auto is_open = [&] {
      Real link = fabs(e[top]);
      for (int i = 1; i < share && top + i + 1 < n; ++i) link = fmax(link, fabs(e[top + i]));
      return (negligible < link) & (progress.sweeps < limit);
    };
    repeat(Alone{}, is_open(), [&] {
      Real unfinished;
      const Real shift = next_shift(n, top, negligible, d, e, unfinished);
      progress.sweeps = progress.sweeps + unfinished;
      chase_bulge(n, top, shift, negligible, d, e, cosines, sines);
      if (v.data != nullptr) rotate_columns<Rows>(n, top, height, v, cosines, sines);
      return is_open();
    });
  }
  progress.gave_up = select(progress.sweeps < limit, Real(0), Real(1));
}

/// Calls `rotate(height)`. A team that can may fold the `n` rows of `v` into fewer meanwhile.
template <class Team, class E, class Rotate>
TILERY_SOLVER void with_folded_rows(Team /*team*/, int n, Matrix<E> /*v*/, Rotate rotate) {
  rotate(n);
}

TILERY_END_SOLVERS
