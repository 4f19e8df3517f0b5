// Householder reduction to a real tridiagonal matrix. See number.h for how this file is included.

/// `Size` rows or columns that one thread works on side by side, since each alone is a chain of
/// dependent steps. Where too few are left, the first is repeated: so read all, then write all.
template <int Size>
struct Bundle {
  int at[Size];
};

template <int Size, class Team, class Visit>
TILERY_SOLVER void for_each_bundle(Team team, int begin, int end, Visit visit) {
  TILERY_SOLVER_LOOP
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
template <class Team, class E>
TILERY_SOLVER RealOf<E> find_reflector(Team team, int n, int k, Matrix<E> a, E& tau) {
  using Real = RealOf<E>;
  Real rest(0);
  TILERY_SOLVER_LOOP
  for (int i = k + 2 + team.rank(); i < n; i += team.size()) rest = add_dot(a(i, k), a(i, k), rest);
  const auto reflector = reflector_of_scaled(a(k + 1, k), team.sum(rest));
  tau = reflector.tau;
  TILERY_SOLVER_LOOP
  for (int i = k + 1 + team.rank(); i < n; i += team.size()) {
    a(k, i) = i == k + 1 ? element<E>(Real(1)) : product(a(i, k), reflector.inverse);
  }
  team.sync();
  return reflector.beta;
}

/// Applies that reflector to both sides of what lies below and right of (k, k).
template <int Rows, class Team, class E>
TILERY_SOLVER void reflect_rest(Team team, int n, int k, Matrix<E> a, E tau, E* w) {
  using Real = RealOf<E>;
  for_each_bundle<Rows>(team, k + 1, n, [&](Bundle<Rows> rows) {
    E sums[Rows];
    TILERY_UNROLL_BUNDLE
    for (int r = 0; r < Rows; ++r) sums[r] = a(rows.at[r], k + 1);
    TILERY_SOLVER_LOOP
    for (int j = k + 2; j < n; ++j) {
      TILERY_UNROLL_BUNDLE
      for (int r = 0; r < Rows; ++r) sums[r] = add_product(a(rows.at[r], j), a(k, j), sums[r]);
    }
    TILERY_UNROLL_BUNDLE
    for (int r = 0; r < Rows; ++r) w[rows.at[r]] = product(sums[r], tau);
  });
  // Each thread meets the same rows in every loop here, so it reads only its own part of w so far.
  Real overlap(0);
  TILERY_SOLVER_LOOP
  for (int i = k + 1 + team.rank(); i < n; i += team.size()) {
    overlap = add_dot(w[i], product(a(k, i), tau), overlap);
  }
  overlap = team.sum(overlap) * Real(-0.5);
  TILERY_SOLVER_LOOP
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
    TILERY_SOLVER_LOOP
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
  TILERY_SOLVER_LOOP
  for (int i = 1 + team.rank(); i < n; i += team.size()) {
    TILERY_SOLVER_LOOP
    for (int j = 1; j < i; ++j) a(j, i) = conj(a(i, j));
  }
  team.sync();
  TILERY_SOLVER_LOOP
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
  TILERY_SOLVER_LOOP
  for (int k = n - 2; k >= -1; --k) {
    TILERY_SOLVER_LOOP
    for (int i = k + 1 + team.rank(); i < n; i += team.size()) {
      a(i, k + 1) = a(k + 1, i) = element<E>(Real(i == k + 1 ? 1 : 0));
    }
    team.sync();
    if (k < 0 || (!is_complex<E> && k == n - 2)) continue;
    for_each_bundle<Columns>(team, k + 1, n, [&](Bundle<Columns> columns) {
      E dots[Columns];
      TILERY_UNROLL_BUNDLE
      for (int c = 0; c < Columns; ++c) dots[c] = a(k + 1, columns.at[c]);
      TILERY_SOLVER_LOOP
      for (int i = k + 2; i < n; ++i) {
        TILERY_UNROLL_BUNDLE
        for (int c = 0; c < Columns; ++c)
          dots[c] = add_product(conj(a(k, i)), a(i, columns.at[c]), dots[c]);
      }
      TILERY_UNROLL_BUNDLE
      for (int c = 0; c < Columns; ++c) dots[c] = negative(product(dots[c], taus[k]));
      TILERY_SOLVER_LOOP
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
