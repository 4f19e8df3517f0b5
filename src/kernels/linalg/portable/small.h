// The whole decomposition of a matrix that fits fast memory.
#pragma once

#include "kernels/linalg/portable/edges.h"
#include "kernels/linalg/portable/jacobi.h"
#include "kernels/linalg/portable/ql.h"

TILERY_BEGIN_SOLVERS

/// Where all that one matrix needs lies in an array of `real_count(n, ...)` reals.
template <class E>
struct Workspace {
  using Real = RealOf<E>;

  /// The input's lower triangle.
  Matrix<E> a;
  /// In the end the vectors, unsorted. QL builds them in `a`. Null if they are not wanted.
  Matrix<E> v;
  E* spare[2];
  Real* values;
  /// In the end each value's and vector's place in ascending order.
  Real* places;
  /// In the end the status and the sweeps.
  Real* report;

  TILERY_SOLVER Workspace(Real* memory, int n, SmallForm form) {
    E* const first = reinterpret_cast<E*>(memory);
    const int stride = row_stride(n);
    a = v = {first, stride, 1};
    if (form.by_jacobi && form.wants_vectors) v.data += n * stride;
    spare[0] = v.data + n * stride;
    spare[1] = spare[0] + n;
    values = reinterpret_cast<Real*>(spare[1] + n);
    places = values + n;
    report = places + n;
    if (!form.wants_vectors) v.data = nullptr;
  }
};

template <class Team, class E>
TILERY_SOLVER void put_in_order(Team team, int n, const Workspace<E>& work) {
  const auto value = [&](int k) { return work.values[k]; };
  for (int j = team.rank(); j < n; j += team.size())
    work.places[j] = ascending_place<RealOf<E>>(Alone{}, n, j, value);
}

/// Only Jacobi takes a team of more than one.
template <int Rows, class Team, class E>
TILERY_SOLVER void solve_small(Team team, int n, const Workspace<E>& work, SmallForm form,
                               double tolerance, int max_sweeps) {
  using Real = RealOf<E>;
  const Real factor = scale_input<E>(
      team, n, form.by_jacobi, [&](int i, int j) { return work.a(i, j); },
      [&](int i, int j, E x) { work.a(i, j) = x; });
  Progress<Real> progress{Real(0), Real(0)};
  if (form.by_jacobi) {
    jacobi(team, n, work.a, work.v, Real(tolerance), max_sweeps, work.places, work.spare[0],
           progress);
    for (int j = team.rank(); j < n; j += team.size()) work.values[j] = real(work.a(j, j));
    team.sync();
  } else {
    Real* const neighbours = work.places;
    [[maybe_unused]] const QuickUnderflow<Real> underflow;
    tridiagonalize(n, work.a, work.values, neighbours, work.spare[0], work.spare[1]);
    if (form.wants_vectors) multiply_reflectors<Rows>(n, work.a, work.spare[0]);
    with_folded_rows(team, n, work.v, [&](int height) {
      implicit_ql<Rows>(n, height, work.v, max_sweeps, work.values, neighbours,
                        reinterpret_cast<Real*>(work.spare[0]),
                        reinterpret_cast<Real*>(work.spare[1]), progress);
    });
  }

  const Real status = status_of(factor, progress.gave_up);
  const Real spoiler = spoiler_of(status);
  put_in_order(team, n, work);
  for (int j = team.rank(); j < n && form.wants_vectors; j += team.size()) {
    orient_vector<E>(
        Alone{}, n, spoiler, [&](int i) { return work.v(i, j); },
        [&](int i, E x) { work.v(i, j) = x; });
  }
  team.sync();
  const Real unscale = unscaler(factor);
  for (int j = team.rank(); j < n; j += team.size())
    work.values[j] = fma(work.values[j], unscale, spoiler);
  if (team.rank() == 0) {
    work.report[0] = status;
    work.report[1] = progress.sweeps;
  }
}

TILERY_END_SOLVERS
