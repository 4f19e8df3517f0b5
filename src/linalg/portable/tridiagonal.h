// Householder reduction and implicit QL. See number.h for how this file is included.

/// `Size` rows or columns that one thread works on side by side, since each alone is a chain of
/// dependent steps. Where too few are left, the first is repeated: so read all, then write all.
template <int Size>
struct Bundle {
  int at[Size];
};

template <int Size, class Team, class Visit>
TILERY_SOLVER void for_each_bundle(Team team, int begin, int end, Visit visit) {
  for (int first = begin + team.rank(); first < end; first += Size * team.size()) {
    Bundle<Size> bundle;
    TILERY_UNROLL_BUNDLE
    for (int r = 0; r < Size; ++r) {
      const int next = first + r * team.size();
      bundle.at[r] = next < end ? next : first;
    }
    visit(bundle);
  }
}

/// Finds the reflector I - tau u u^H that takes column k, below the diagonal, to a real multiple of
/// the first axis. Leaves u in row k, and gives the multiple.
template <class Team, class E>
TILERY_SOLVER RealOf<E> find_reflector(Team team, int n, int k, Matrix<E> a, E& tau) {
  using Real = RealOf<E>;
  Real rest(0);
  for (int i = k + 2 + team.rank(); i < n; i += team.size()) rest = add_dot(a(i, k), a(i, k), rest);
  const E head = a(k + 1, k);
  rest = fma(imag(head), imag(head), team.sum(rest));
  // Squares that are smaller have lost digits, and are nothing beside a scaled matrix.
  const auto reflects = Real(Traits<Real>::min_normal / Traits<Real>::eps) < rest;
  const Real length = select(reflects, sqrt(fma(real(head), real(head), rest)), Real(1));
  const Real beta = copysign(length, -real(head));
  const E distance = element<E>(select(reflects, real(head), Real(0)) - beta, imag(head));
  const E zero = element<E>(Real(0));
  const E inverse = is_complex<E>
                        ? scaled(conj(distance), Real(1) / add_dot(distance, distance, Real(0)))
                        : element<E>(Real(1) / real(distance));
  tau = pick(reflects, element<E>(real(distance) / -beta, imag(distance) / -beta), zero);
  for (int i = k + 1 + team.rank(); i < n; i += team.size()) {
    a(k, i) = i == k + 1 ? element<E>(Real(1)) : product(a(i, k), inverse);
  }
  team.sync();
  return select(reflects, beta, real(head));
}

/// Applies that reflector to both sides of what lies below and right of (k, k).
template <int Rows, class Team, class E>
TILERY_SOLVER void reflect_rest(Team team, int n, int k, Matrix<E> a, E tau, E* w) {
  using Real = RealOf<E>;
  for_each_bundle<Rows>(team, k + 1, n, [&](Bundle<Rows> rows) {
    E sums[Rows];
    TILERY_UNROLL_BUNDLE
    for (int r = 0; r < Rows; ++r) sums[r] = a(rows.at[r], k + 1);
    for (int j = k + 2; j < n; ++j) {
      TILERY_UNROLL_BUNDLE
      for (int r = 0; r < Rows; ++r) sums[r] = add_product(a(rows.at[r], j), a(k, j), sums[r]);
    }
    TILERY_UNROLL_BUNDLE
    for (int r = 0; r < Rows; ++r) w[rows.at[r]] = product(sums[r], tau);
  });
  // Each thread meets the same rows in every loop here, so it reads only its own part of w so far.
  Real overlap(0);
  for (int i = k + 1 + team.rank(); i < n; i += team.size()) {
    overlap = add_dot(w[i], product(a(k, i), tau), overlap);
  }
  overlap = team.sum(overlap) * Real(-0.5);
  for (int i = k + 1 + team.rank(); i < n; i += team.size())
    w[i] = add_scaled(a(k, i), overlap, w[i]);
  team.sync();
  for_each_bundle<Rows>(team, k + 1, n, [&](Bundle<Rows> rows) {
    E own_u[Rows];
    E own_w[Rows];
    TILERY_UNROLL_BUNDLE
    for (int r = 0; r < Rows; ++r) {
      own_u[r] = negative(a(k, rows.at[r]));
      own_w[r] = negative(w[rows.at[r]]);
    }
    for (int j = k + 1; j < n; ++j) {
      const E other_u = conj(a(k, j));
      const E other_w = conj(w[j]);
      E updated[Rows];
      TILERY_UNROLL_BUNDLE
      for (int r = 0; r < Rows; ++r) {
        updated[r] =
            add_product(own_u[r], other_w, add_product(own_w[r], other_u, a(rows.at[r], j)));
      }
      TILERY_UNROLL_BUNDLE
      for (int r = 0; r < Rows; ++r) a(rows.at[r], j) = updated[r];
    }
  });
  team.sync();
}

/// Reduces the lower triangle `a` to the real tridiagonal matrix with diagonal `d` and neighbours
/// `e`. The reflectors stay in `a` and `taus`. `w` is scratch.
template <int Rows, class Team, class E>
TILERY_SOLVER void tridiagonalize(Team team, int n, Matrix<E> a, RealOf<E>* d, RealOf<E>* e,
                                  E* taus, E* w) {
  for (int i = 1 + team.rank(); i < n; i += team.size()) {
    for (int j = 1; j < i; ++j) a(j, i) = conj(a(i, j));
  }
  team.sync();
  for (int k = 0; k < n; ++k) {
    E tau = element<E>(RealOf<E>(0));
    RealOf<E> neighbour = k + 1 < n ? real(a(k + 1, k)) : RealOf<E>(0);
    if (k + (is_complex<E> ? 1 : 2) < n) {
      neighbour = find_reflector(team, n, k, a, tau);
      reflect_rest<Rows>(team, n, k, a, tau, w);
    }
    if (team.rank() == 0) {
      d[k] = real(a(k, k)) + RealOf<E>(0);
      e[k] = neighbour;
      taus[k] = tau;
    }
  }
  team.sync();
}

/// Replaces the reflectors in `a` with their product, from the last to the first.
template <int Columns, class Team, class E>
TILERY_SOLVER void multiply_reflectors(Team team, int n, Matrix<E> a, const E* taus) {
  using Real = RealOf<E>;
  for (int k = n - 2;; --k) {
    for (int i = k + 1 + team.rank(); i < n; i += team.size()) {
      a(i, k + 1) = a(k + 1, i) = element<E>(Real(i == k + 1 ? 1 : 0));
    }
    team.sync();
    if (k < 0) return;
    if (!is_complex<E> && k == n - 2) continue;
    for_each_bundle<Columns>(team, k + 1, n, [&](Bundle<Columns> columns) {
      E dots[Columns];
      TILERY_UNROLL_BUNDLE
      for (int c = 0; c < Columns; ++c) dots[c] = a(k + 1, columns.at[c]);
      for (int i = k + 2; i < n; ++i) {
        TILERY_UNROLL_BUNDLE
        for (int c = 0; c < Columns; ++c)
          dots[c] = add_product(conj(a(k, i)), a(i, columns.at[c]), dots[c]);
      }
      TILERY_UNROLL_BUNDLE
      for (int c = 0; c < Columns; ++c) dots[c] = negative(product(dots[c], taus[k]));
      for (int i = k + 1; i < n; ++i) {
        E updated[Columns];
        TILERY_UNROLL_BUNDLE
        for (int c = 0; c < Columns; ++c)
          updated[c] = add_product(a(k, i), dots[c], a(i, columns.at[c]));
        TILERY_UNROLL_BUNDLE
        for (int c = 0; c < Columns; ++c) a(i, columns.at[c]) = updated[c];
      }
    });
    team.sync();
  }
}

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
  auto below_is_live = one < zero;
  for (int i = n - 2; i >= top; --i) {
    const Real here = d[i];
    const auto live = negligible < fabs(e[i]);
    const Real neighbour = select(live, e[i], zero);
    const Real f = s * neighbour;
    const Real b = c * neighbour;
    const Real length_squared = fma(f, f, g * g);
    const auto turns = live & (Real(Traits<Real>::min_normal / Traits<Real>::eps) < length_squared);
    const Real inverse = inverse_sqrt(length_squared);
    e[i + 1] = select(below_is_live, select(turns, length_squared * inverse, g), e[i + 1]);
    sines[i] = s = select(turns, f * inverse, zero);
    cosines[i] = c = select(turns, g * inverse, one);
    below = below - change;
    const Real r = fma(here - below, s, c * (b + b));
    change = s * r;
    d[i + 1] = below + change;
    g = select(live, fma(c, r, -b), here - shift);
    s = select(live, s, one);
    below = here;
    below_is_live = live;
  }
  d[top] = below - change;
  e[top] = select(below_is_live, g, e[top]);
}

template <int Rows, class Team, class E>
TILERY_SOLVER void rotate_columns(Team team, int n, int top, Matrix<E> v, const RealOf<E>* cosines,
                                  const RealOf<E>* sines) {
  for_each_bundle<Rows>(team, 0, n, [&](Bundle<Rows> rows) {
    E carried[Rows];
    TILERY_UNROLL_BUNDLE
    for (int r = 0; r < Rows; ++r) carried[r] = v(rows.at[r], n - 1);
    for (int i = n - 2; i >= top; --i) {
      const RealOf<E> c = cosines[i];
      const RealOf<E> s = sines[i];
      TILERY_UNROLL_BUNDLE
      for (int r = 0; r < Rows; ++r) {
        const E next = v(rows.at[r], i);
        v(rows.at[r], i + 1) = add_scaled(carried[r], c, scaled(next, s));
        carried[r] = add_scaled(carried[r], -s, scaled(next, c));
      }
    }
    TILERY_UNROLL_BUNDLE
    for (int r = 0; r < Rows; ++r) v(rows.at[r], top) = carried[r];
  });
}

/// Leaves the eigenvalues in `d`. Unless `v` is null, it is multiplied by the rotations.
/// `max_sweeps` is for each eigenvalue.
template <int Rows, class Team, class E>
TILERY_SOLVER void implicit_ql(Team team, int n, Matrix<E> v, int max_sweeps, RealOf<E>* d,
                               RealOf<E>* e, RealOf<E>* cosines, RealOf<E>* sines,
                               Progress<RealOf<E>>& progress) {
  using Real = RealOf<E>;
  Real norm(0);
  for (int i = team.rank(); i < n; i += team.size()) norm = fmax(norm, fabs(d[i]) + fabs(e[i]));
  const Real negligible = team.max(norm) * Real(Traits<Real>::eps);
  for (int top = 0, sweep = 0;; ++sweep) {
    while (top + 1 < n && !any(negligible < fabs(e[top]))) ++top;
    if (top + 1 >= n) break;
    // Each lane works on its own first block that is not done, and so never waits for another.
    Real first = d[top];
    Real second = d[top + 1];
    Real link = e[top];
    for (int i = top + 1; i + 1 < n && any(fabs(link) <= negligible); ++i) {
      const auto moves_on = fabs(link) <= negligible;
      first = select(moves_on, d[i], first);
      second = select(moves_on, d[i + 1], second);
      link = select(moves_on, e[i], link);
    }
    const auto active = negligible < fabs(link);
    const Real unfinished = select(active, Real(1), Real(0));
    if (sweep == max_sweeps * n) {
      progress.gave_up = unfinished;
      break;
    }
    progress.sweeps = progress.sweeps + unfinished;
    // Wilkinson's shift: the eigenvalue of the block's first 2 x 2 that is nearer its corner.
    const Real half_gap = (second - first) * Real(0.5);
    const Real square = select(active, link * link, Real(1));
    const Real shift =
        first - square / (half_gap + copysign(sqrt(fma(half_gap, half_gap, square)), half_gap));
    team.sync();
    if (team.rank() == 0) chase_bulge(n, top, shift, negligible, d, e, cosines, sines);
    team.sync();
    if (v.data != nullptr) rotate_columns<Rows>(team, n, top, v, cosines, sines);
  }
  team.sync();
}
