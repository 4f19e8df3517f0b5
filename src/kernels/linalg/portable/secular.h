// One merge of divide and conquer: the eigenproblem of D + z z^T. A `Real` holds the rows, or the
// columns, that the caller works on; arrays hold scalars.
//
// A tridiagonal matrix with a norm near 1 is torn at each neighbour e, by taking |e| from the two
// diagonal entries beside it. Two solved parts then merge with their values as D, and as z the last
// row of the one's vectors and the first of the other's, times sqrt|e| and with the sign of e.
//
// Nothing is sorted or moved. A row with a negligible z keeps its value. The other values are
// rounded to a fine grid, so that they are equal or well apart. Of equal ones, the first gets the
// root of the secular equation that lies above them, and the rest keep their value. Every entry of
// the vectors then has a closed form, and so they are never stored.
#pragma once

#include "kernels/linalg/portable/number.h"

TILERY_BEGIN_SOLVERS

/// Where the poles of rows with a negligible z lie.
inline constexpr float far_away = 0x1p20F;
inline constexpr int max_secular_steps = 40;

template <class Real>
struct alignas(2 * sizeof(Real)) Pole {
  Real place;
  /// First z, and in the end `exact_weight`.
  Real weight;
};

/// A new value as a pole and the way from it, since its distance to that pole needs every digit.
template <class Real>
struct alignas(2 * sizeof(Real)) Root {
  Real origin;
  Real offset;
};

/// `link` is |e|.
template <class Real>
TILERY_SOLVER Pole<Real> pole_of(Real value, Real z, Real link) {
  constexpr auto eps = Traits<Real>::eps;
  const Real rounder(0.125);
  const Real rounded = copysign(fabs(value) + rounder - rounder, value);
  const auto counts = Real(eps * eps / 2) < z * z * link;
  return {select(counts, select(fabs(value) < rounder, rounded, value), Real(far_away)),
          select(counts, z, Real(0))};
}

/// What a row needs to know of the others. Weights are squared here.
template <class Real>
struct Survey {
  /// Of the equal poles before the row, and of all of them.
  Real weight_before = Real(0);
  Real weight = Real(0);
  Real next_place = Real(far_away);

  template <class Scalar>
  TILERY_SOLVER Survey(const Pole<Scalar>* poles, int begin, int end, Real row, Real place) {
    Real i(begin);
    TILERY_UNROLL_TERMS
    for (int k = begin; k < end; ++k, i = i + Real(1)) {
      const Pole<Scalar> pole = poles[k];
      const Real other(pole.place);
      weight = select(other == place, fma(Real(pole.weight), Real(pole.weight), weight), weight);
      weight_before = select(i < row, weight, weight_before);
      next_place = select(place < other, fmin(other, next_place), next_place);
    }
  }

  TILERY_SOLVER auto has_root() const { return (weight_before == Real(0)) & (Real(0) < weight); }
};

/// The root of 1 + sum(z^2 / (pole - x)) above `place`, or `place` itself for a row that has none.
/// Each step solves a model with two poles that matches two derivatives (Gragg), which converges
/// cubically from anywhere between them. `gave_up` becomes 1 if it does not.
template <class Real, class Scalar>
TILERY_SOLVER Root<Real> find_root(const Pole<Scalar>* poles, int begin, int end, Real place,
                                   const Survey<Real>& survey, Real link, Real& gave_up) {
  constexpr auto eps = Traits<Real>::eps;
  constexpr Scalar cube_root_of_eps = sizeof(Scalar) == 4 ? 0x1p-8 : 0x1p-18;
  const Real zero(0);
  const Real one(1);
  const int roundings = 4 + (end - begin) / 16;
  const Real noise(eps * static_cast<Scalar>(roundings));
  Real origin = place;
  // The last root is at most |z|^2 = 2 `link` above its pole.
  Real gap = select(survey.next_place < Real(far_away), survey.next_place - place, link * Real(8));
  Real least_weight = survey.weight;
  Real share(0.5);
  Real is_open = select(survey.has_root(), one, zero);
  for (int step = 0; step < max_secular_steps && any(zero < is_open); ++step) {
    const Real offset = share * gap;
    Real sum = one;
    Real magnitude = one;
    Real slope = zero;
    Real bend = zero;
    TILERY_UNROLL_TERMS
    for (int k = begin; k < end; ++k) {
      const Pole<Scalar> pole = poles[k];
      const Real z(pole.weight);
      const Real way = Real(pole.place) - origin;
      const Real inverse = quick_inverse(way - offset);
      const Real ratio = z * inverse;
      const Real square = ratio * ratio;
      sum = fma(z, ratio, sum);
      magnitude = fma(fabs(z), fabs(ratio), magnitude);
      slope = slope + square;
      bend = fma(square, way * inverse, bend);
    }
    const Real rest = one - share;
    const Real far_slope = fmax(rest * bend, zero);
    Real near = fmax((slope - far_slope) * offset * offset, least_weight);
    Real far = far_slope * (rest * gap) * (rest * gap);
    if (step == 0) {
      // The nearer pole becomes the origin.
      const auto turns = (sum < zero) & (zero < is_open);
      const Real was_near = near;
      least_weight = select(turns, Real(eps * eps / 8), least_weight);
      near = select(turns, fmax(far, least_weight), near);
      far = select(turns, was_near, far);
      origin = select(turns, survey.next_place, origin);
      gap = select(turns, -gap, gap);
    }
    // The model's root solves (b - far) share^2 - (b + near) share + near = 0.
    const Real b = fma(gap, sum, near * quick_inverse(share) - far * share * quick_inverse(rest));
    const Real radical =
        quick_sqrt(fma(b - near, b - near, Real(4) * near * far) + Real(Traits<Real>::min_normal));
    const auto adds = zero < b + near;
    const Real next = select(adds, near + near, b + near - radical) *
                      quick_inverse(select(adds, b + near + radical, (b - far) * Real(2)));
    const auto goes_on =
        (next * Real(cube_root_of_eps) < fabs(next - share)) & (noise * magnitude < fabs(sum));
    share = select(zero < is_open, fmin(next, Real(0.75)), share);
    is_open = select(goes_on, is_open, zero);
  }
  gave_up = fmax(gave_up, is_open);
  return {origin, select(survey.has_root(), share * gap, zero)};
}

/// The z for which the roots that were found are exact (Gu and Eisenstat), so that the vectors are
/// orthogonal however close the roots lie. Only the places of `poles` are read.
template <class Real, class Scalar>
TILERY_SOLVER Real exact_weight(const Pole<Scalar>* poles, const Root<Scalar>* roots, int begin,
                                int end, Pole<Real> own, const Survey<Real>& survey) {
  Real ratio(1);
  Real own_rise(0);
  TILERY_UNROLL_TERMS
  for (int k = begin; k < end; ++k) {
    const Scalar place = poles[k].place;
    const Root<Scalar> root = roots[k];
    const Real rise(root.origin - place + root.offset);
    const auto is_own = Real(place) == own.place;
    const Real inverse = quick_inverse(Real(place) - own.place);
    const Real excess = select(is_own, Real(0), rise * inverse);
    const Real whole = (Real(root.origin) - own.place + Real(root.offset)) * inverse;
    // Most factors are near 1, and round less as 1 plus something.
    ratio = select(excess < Real(-0.5), ratio * whole, fma(ratio, excess, ratio));
    own_rise = select(is_own, own_rise + rise, own_rise);
  }
  const Real weight = select(Real(0) < survey.weight, survey.weight, Real(1));
  return own.weight * sqrt(ratio * (own_rise / weight));
}

/// A vector of the merge, in the basis of the old ones.
template <class Real>
struct alignas(4 * sizeof(Real)) MergedVector {
  Real origin;
  /// The root's offset, or for a row that has none the entry in that row.
  Real offset;
  /// That row; -1 for a root.
  Real row;
  /// What takes the entries to unit length.
  Real scale;

  /// `own` has the row's z as its weight, and `weight` is the exact one.
  TILERY_SOLVER static MergedVector of(Real row, Pole<Real> own, Real weight, Root<Real> root,
                                       const Survey<Real>& survey) {
    const auto repeats = Real(0) < survey.weight_before;
    const Real z = select(repeats, own.weight, Real(1));
    const Real own_entry = select(repeats, -survey.weight_before * (weight / z) / z, Real(1));
    return {root.origin, select(survey.has_root(), root.offset, own_entry),
            select(survey.has_root(), Real(-1), row), Real(1)};
  }

  /// Before `scale`. A value that repeats gets the vector among its equals so far that is
  /// orthogonal to z and to those before it.
  template <class Scalar>
  TILERY_SOLVER Real entry(Real i, Pole<Scalar> pole) const {
    const Real way = Real(pole.place) - origin;
    const Real weight(pole.weight);
    const Real kept =
        select(i == row, offset, select((way == Real(0)) & (i < row), weight, Real(0)));
    return select(row < Real(0), weight * quick_inverse(way - offset), kept);
  }
};

TILERY_END_SOLVERS
