// QR on a tridiagonal matrix, for vectors whose columns are registers: see own_rows.cuh.
#pragma once

#include "kernels/linalg/gpu/solvers.cuh"

namespace tilery::linalg {

/// A diagonal entry of a tridiagonal matrix, and the neighbour that links it to the one before.
template <class Real>
struct alignas(2 * sizeof(Real)) Link {
  Real diagonal;
  Real neighbour;
};

/// One QR step with Wilkinson's shift on rows 0 to `last`. The shift is explicit, so the step goes
/// through neighbours that are zero with no test. `rotate(j, c, s)` turns columns j and j + 1.
template <int N, class Real, class Rotate>
TILERY_SOLVER void qr_step(int last, const Link<Real>* from, Link<Real>* to, bool writes,
                           Rotate rotate) {
  constexpr Real tiny = sizeof(Real) == 4 ? 0x1p-50 : 0x1p-480;
  const Real half_gap = (from[last - 1].diagonal - from[last].diagonal) * Real(0.5);
  const Real square = from[last].neighbour * from[last].neighbour;
  const Real radius = quick_sqrt(fma(half_gap, half_gap, square));
  const Real shift =
      from[last].diagonal - square * quick_inverse(half_gap + copysign(radius, half_gap));
  Real pivot = from[0].diagonal - shift;
  Real shifted = pivot;
  Real c(1);
  Real s(0);
  Link<Real> link;
  Link<Real> next = from[1];
  Real length_squared;
  Real inverse;
  // Each step does this for the next, so that it turns its columns while the root takes its time.
  const auto prepare = [&](int j) {
    link = next;
    if (j + 2 < N) next = from[j + 2];
    pivot = fabs(pivot) < tiny ? tiny : pivot;
    length_squared = fma(pivot, pivot, link.neighbour * link.neighbour);
    inverse = inverse_sqrt(length_squared);
  };
  prepare(0);
  // One early exit from all columns would make the compiler copy registers at each.
  constexpr int run = 8;
#pragma unroll
  for (int first = 0; first + 1 < N; first += run) {
    if (first >= last) continue;
#pragma unroll
    for (int j = first; j < first + run && j + 1 < N; ++j) {
      if (j >= last) break;
      const Real neighbour = s * length_squared * inverse;
      const Real turned = c * link.neighbour;
      s = link.neighbour * inverse;
      c = pivot * inverse;
      pivot = fma(c, link.diagonal - shift, -s * turned);
      const Real diagonal = shifted + fma(-c, pivot, link.diagonal);
      shifted = c * pivot;
      if (writes) to[j] = {diagonal, neighbour};
      prepare(j + 1);
      rotate(j, c, s);
    }
  }
  if (writes) to[last] = {shifted + shift, s * pivot};
}

/// Leaves the values, unsorted, on the diagonal of `links`. The whole warp calls it, with an `n` of
/// 0 for no matrix. The lanes of a matrix all compute the same, and one of them `writes`; a lane
/// that is alone may give `links` as `spare`.
template <int N, class Real, class Rotate>
TILERY_SOLVER Progress<Real> tridiagonal_qr(int n, Link<Real>* links, Link<Real>* spare,
                                            int max_sweeps, bool writes, Rotate rotate) {
  Link<Real>* from = links;
  Link<Real>* to = spare;
  Real norm(0);
  for (int i = 0; i < n; ++i) norm = fmax(norm, fabs(from[i].diagonal) + fabs(from[i].neighbour));
  const Real negligible = norm * Traits<Real>::eps;
  int last = n - 1;
  int sweeps = 0;
  while (true) {
    for (; last >= 0 && (last == 0 || fabs(from[last].neighbour) <= negligible); --last) {
      if (writes) links[last].diagonal = from[last].diagonal;
    }
    const bool goes_on = last > 0 && sweeps < max_sweeps * n;
    if (!Team<32>{}.must_wait(goes_on)) return {Real(sweeps), Real(last > 0 ? 1 : 0)};
    if (goes_on) {
      qr_step<N>(last, from, to, writes, rotate);
      Link<Real>* const spent = from;
      from = to;
      to = spent;
      ++sweeps;
    }
    Team<32>{}.sync();
  }
}

}  // namespace tilery::linalg
