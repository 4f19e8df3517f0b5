// Two-sided Jacobi in parallel order.
#pragma once

#include "kernels/linalg/portable/number.h"

TILERY_BEGIN_SOLVERS

struct Pair {
  int p;
  int q;
};

/// A round-robin tournament: over the rounds, every two of `n` players meet once. In a round, `n /
/// 2` pairs play. If n is odd, the player whose number is the round's sits out.
TILERY_SOLVER constexpr int round_count(int n) { return n - 1 + n % 2; }

TILERY_SOLVER constexpr Pair pair_in_round(int n, int round, int number) {
  const int circle = round_count(n);
  const int distance = number + n % 2;
  if (distance == 0) return {round, n - 1};
  const int ahead = round + distance;
  const int behind = round - distance;
  return {ahead < circle ? ahead : ahead - circle, behind >= 0 ? behind : behind + circle};
}

/// Calls `visit(row, column)` for the caller's share of the first `count` cells of a table.
template <class Team, class Visit>
TILERY_SOLVER void for_each_cell(Team team, int count, int columns, Visit visit) {
  if (count == 0) return;
  const auto share = kernel::partition(count, team.size(), team.rank());
  int row = share.offset / columns;
  int column = share.offset % columns;
  for (int done = 0; done < share.size; ++done) {
    visit(row, column);
    if (++column == columns) {
      column = 0;
      ++row;
    }
  }
}

/// (x, y) becomes (c x - s y, conj(s) x + c y).
template <class E>
TILERY_SOLVER void rotate(RealOf<E> c, E s, E& x, E& y) {
  const E before = x;
  x = add_scaled(x, c, negative(product(s, y)));
  y = add_scaled(y, c, product(conj(s), before));
}

/// Judging an entry by its own two diagonal entries, and not by the norm, is what keeps the tiniest
/// eigenvalues accurate.
template <class E>
TILERY_SOLVER auto needs_rotation(E off, RealOf<E> first, RealOf<E> second, RealOf<E> tolerance) {
  using Real = RealOf<E>;
  return fma(tolerance, rough_geometric_mean(fabs(first), fabs(second)),
             Real(Traits<Real>::min_normal)) < rough_magnitude(off);
}

/// Diagonalises one 2 x 2 block by the smaller of the two angles, and gives the rotation.
template <class E>
TILERY_SOLVER void annihilate(Matrix<E> a, Pair pair, RealOf<E> tolerance, RealOf<E>& c, E& s) {
  using Real = RealOf<E>;
  const Real first = real(a(pair.p, pair.p));
  const Real second = real(a(pair.q, pair.q));
  const E off = a.get(pair.q, pair.p);
  const auto turns = needs_rotation(off, first, second, tolerance);

  const Real half_gap = (second - first) * Real(0.5);
  const Real unit = normalizer(fmax(fabs(half_gap), rough_magnitude(off)));
  const Real gap = select(turns, fabs(half_gap) * unit, Real(1));
  const E b = scaled(off, select(turns, copysign(unit, half_gap), Real(0)));
  const Real radius = quick_sqrt(add_dot(b, b, gap * gap));
  const Real adjacent = gap + radius;
  const Real inverse = inverse_sqrt((radius + radius) * adjacent);
  const Real shift = add_dot(b, off, Real(0)) * (inverse * inverse * (radius + radius));
  c = adjacent * inverse;
  s = scaled(b, inverse);
  // One Newton step on c^2 + |s|^2 = 1, or the vectors' errors would add up over the sweeps.
  const Real excess = add_dot(s, s, fma(c, c, Real(-1))) * Real(-0.5);
  c = select(turns, fma(c, excess, c), Real(1));
  s = add_scaled(s, excess, s);

  a(pair.p, pair.p) = element<E>(first - shift);
  a(pair.q, pair.q) = element<E>(second + shift);
  a.set(pair.q, pair.p, pick(turns, element<E>(Real(0)), off));
}

template <class Team, class E>
TILERY_SOLVER void jacobi_round(Team team, int n, int round, Matrix<E> a, Matrix<E> v,
                                RealOf<E> tolerance, RealOf<E>* cosines, E* sines) {
  const int pairs = n / 2;
  for_each_cell(team, pairs, pairs, [&](int, int k) {
    const Pair pair = pair_in_round(n, round, k);
    annihilate(a, pair, tolerance, cosines[k], sines[k]);
    if (n % 2 == 0) return;
    E x = a.get(round, pair.p);
    E y = a.get(round, pair.q);
    rotate(cosines[k], sines[k], x, y);
    a.set(round, pair.p, x);
    a.set(round, pair.q, y);
  });
  team.sync();
  // Each 2 x 2 block where two pairs cross, once: pair k with those up to half a circle further.
  for_each_cell(team, pairs * (pairs - 1) / 2, pairs, [&](int distance, int k) {
    const int further = k + distance + 1;
    const int l = further < pairs ? further : further - pairs;
    const Pair rows = pair_in_round(n, round, k);
    const Pair columns = pair_in_round(n, round, l);
    E pp = a.get(rows.p, columns.p);
    E pq = a.get(rows.p, columns.q);
    E qp = a.get(rows.q, columns.p);
    E qq = a.get(rows.q, columns.q);
    rotate(cosines[l], sines[l], pp, pq);
    rotate(cosines[l], sines[l], qp, qq);
    rotate(cosines[k], conj(sines[k]), pp, qp);
    rotate(cosines[k], conj(sines[k]), pq, qq);
    a.set(rows.p, columns.p, pp);
    a.set(rows.p, columns.q, pq);
    a.set(rows.q, columns.p, qp);
    a.set(rows.q, columns.q, qq);
  });
  for_each_cell(team, v.data != nullptr ? pairs * n : 0, n, [&](int k, int i) {
    const Pair pair = pair_in_round(n, round, k);
    rotate(cosines[k], sines[k], v(i, pair.p), v(i, pair.q));
  });
  team.sync();
}

/// 1 if any entry needs a rotation, else 0.
template <class Team, class E>
TILERY_SOLVER RealOf<E> has_work(Team team, int n, Matrix<E> a, RealOf<E> tolerance) {
  using Real = RealOf<E>;
  Real found(0);
  for (int i = team.rank(); i < n; i += team.size()) {
    for (int j = 0; j < i; ++j) {
      found =
          select(needs_rotation(a(i, j), real(a(i, i)), real(a(j, j)), tolerance), Real(1), found);
    }
  }
  found = team.max(found);
  team.sync();
  return found;
}

/// Diagonalises the lower triangle `a`. Unless `v` is null, it gets the product of the rotations.
/// `cosines` and `sines` have room for n / 2. A matrix that is done is changed by no further sweep.
template <class Team, class E>
TILERY_SOLVER void jacobi(Team team, int n, Matrix<E> a, Matrix<E> v, RealOf<E> tolerance,
                          int max_sweeps, RealOf<E>* cosines, E* sines,
                          Progress<RealOf<E>>& progress) {
  using Real = RealOf<E>;
  for_each_cell(team, v.data != nullptr ? n * n : 0, n,
                [&](int i, int j) { v(i, j) = element<E>(Real(i == j ? 1 : 0)); });
  const auto goes_on = [&] {
    progress.gave_up = has_work(team, n, a, tolerance);
    return (Real(0) < progress.gave_up) & (progress.sweeps < Real(max_sweeps));
  };
  repeat(team, goes_on(), [&] {
    progress.sweeps = progress.sweeps + progress.gave_up;
    for (int round = 0; round < round_count(n); ++round) {
      jacobi_round(team, n, round, a, v, tolerance, cosines, sines);
    }
    return goes_on();
  });
}

TILERY_END_SOLVERS
