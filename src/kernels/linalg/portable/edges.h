// What comes before and after every method.
#pragma once

#include "kernels/linalg/portable/batch.h"
#include "kernels/linalg/portable/number.h"

TILERY_BEGIN_SOLVERS

/// Element (i, j), with i >= j, of matrix `number` of the input.
template <class E>
TILERY_SOLVER E read_input(const Batch& batch, long long number, int i, int j) {
  const long long place =
      number * batch.matrix_stride + i * batch.row_stride + j * batch.column_stride;
  const E x = load_element(static_cast<const E*>(batch.input) + place);
  return element<E>(real(x), imag(x) * static_cast<RealOf<E>>(batch.imaginary_sign));
}

/// Any element of it.
template <class E>
TILERY_SOLVER E read_hermitian(const Batch& batch, long long number, int i, int j) {
  const E x = read_input<E>(batch, number, i < j ? j : i, i < j ? i : j);
  return element<E>(real(x), i == j ? 0 : (i < j ? -imag(x) : imag(x)));
}

/// Calls `visit(i, j)` for the caller's share of the lower triangle. Up to 32 threads share a
/// column.
template <class Team, class Visit>
TILERY_SOLVER void for_each_lower(Team team, int n, Visit visit) {
  const int height = team.size() < 32 ? team.size() : 32;
  for (int j = team.rank() / height; j < n; j += team.size() / height) {
    for (int i = j + team.rank() % height; i < n; i += height) visit(i, j);
  }
}

/// Calls `put(i, j, x)` with `source(i, j)` times a power of two, for the cells that `for_each`
/// visits, and gives that factor. It takes the largest near `target`, as far as a normal number
/// can. A matrix that is not finite becomes zeros, with factor 0.
template <class E, class Team, class ForEach, class Source, class Put>
TILERY_SOLVER RealOf<E> scale_cells(Team team, RealOf<E> target, ForEach for_each, Source source,
                                    Put put) {
  using Real = RealOf<E>;
  const E zero = element<E>(Real(0));
  Real largest(0);
  Real poison(0);
  for_each([&](int i, int j) {
    const E x = source(i, j);
    largest = fmax(largest, rough_magnitude(x));
    poison = add_dot(x, zero, poison);
  });
  const auto is_finite = team.sum(poison) == Real(0);
  const Real factor =
      fmin(normalizer(team.max(largest)) * target, Real(1 / Traits<Real>::min_normal));
  for_each([&](int i, int j) { put(i, j, pick(is_finite, scaled(source(i, j), factor), zero)); });
  team.sync();
  return select(is_finite, factor, Real(0));
}

/// The highest target that leaves room for sums of `n` entries, and so keeps tiny ones in range.
template <class Real>
TILERY_SOLVER Real high_target(int n) {
  return normalizer(Real(n)) * Real(1 / Traits<Real>::min_normal / 32);
}

/// What undoes the factor of `scale_cells`.
template <class Real>
TILERY_SOLVER Real unscaler(Real factor) {
  return inverse_of_exponent(fmax(factor, Real(Traits<Real>::min_normal)));
}

/// Turns -0 into 0. Idle steps do that too, but only beside slower lanes.
template <class E>
TILERY_SOLVER E without_negative_zero(E x) {
  return element<E>(real(x) + RealOf<E>(0), imag(x) + RealOf<E>(0));
}

/// `scale_cells` for the lower triangle of a Hermitian matrix, so that what follows neither
/// overflows nor underflows. Jacobi `keeps_tiny` entries.
template <class E, class Team, class Source, class Put>
TILERY_SOLVER RealOf<E> scale_input(Team team, int n, bool keeps_tiny, Source source, Put put) {
  using Real = RealOf<E>;
  return scale_cells<E>(
      team, keeps_tiny ? high_target<Real>(n) : Real(1),
      [&](auto visit) { for_each_lower(team, n, visit); },
      [&](int i, int j) { return i == j ? element<E>(real(source(i, j))) : source(i, j); },
      [&](int i, int j, E x) { put(i, j, without_negative_zero(x)); });
}

/// The place of `value(j)` in ascending order. Equal values keep their order.
template <class Real, class Team, class Value>
TILERY_SOLVER Real ascending_place(Team team, int n, int j, Value value) {
  const Real own = value(j);
  Real below(0);
  for (int k = team.rank(); k < n; k += team.size()) {
    const Real if_lower = select(value(k) < own, Real(1), Real(0));
    below = below + select(value(k) == own, Real(k < j ? 1 : 0), if_lower);
  }
  return team.sum(below);
}

/// Calls `put(i, x)` with a vector's components at unit length and with the documented phase, each
/// plus `spoiler`, which is 0 or NaN. `for_each` visits the caller's share, from last to first.
/// If that `IsLong`, its squares are summed in runs, since equal terms all round the same way.
template <class E, bool IsLong = false, class Team, class ForEach, class Put>
TILERY_SOLVER void orient_components(Team team, int n, RealOf<E> spoiler, ForEach for_each,
                                     Put put) {
  using Real = RealOf<E>;
  const auto square = [](E x) {
    return is_complex<E> ? add_dot(x, x, Real(0)) : real(x) * real(x);
  };
  constexpr unsigned run = 32;
  unsigned terms = 0;
  Real earlier_runs(0);
  Real length(0);
  Real largest(0);
  for_each([&](int, E x) {
    length = add_dot(x, x, length);
    largest = fmax(largest, square(x));
    if (IsLong && ++terms % run == 0) {
      earlier_runs = earlier_runs + length;
      length = Real(0);
    }
  });
  if (IsLong) length = earlier_runs + length;
  // Symmetric problems have components that tie, and rounding must not choose among them.
  const Real nearly_largest = team.max(largest) * Real(0.999 * 0.999);
  Real earliness(0);
  E pivot = element<E>(Real(0));
  for_each([&](int i, E x) {
    const auto qualifies = nearly_largest <= square(x);
    earliness = select(qualifies, Real(n - i), earliness);
    pivot = pick(qualifies, x, pivot);
  });
  const Real earliest = team.max(earliness);
  pivot = sum_of_elements(team, pick(earliness == earliest, pivot, element<E>(Real(0))));

  length = team.sum(length);
  const E factor = is_complex<E> ? scaled(conj(pivot), inverse_sqrt(square(pivot) * length))
                                 : element<E>(copysign(inverse_sqrt(length), real(pivot)));
  team.sync();
  for_each([&](int i, E x) {
    x = add_product(x, factor, element<E>(spoiler, spoiler));
    put(i, element<E>(real(x), select(Real(n - i) == earliest, spoiler, imag(x))));
  });
}

/// The same for the vector with the components `column(i)`.
template <class E, bool IsLong = false, class Team, class Column, class Put>
TILERY_SOLVER void orient_vector(Team team, int n, RealOf<E> spoiler, Column column, Put put) {
  const auto for_each = [&](auto visit) {
    for (int i = n - 1 - team.rank(); i >= 0; i -= team.size()) visit(i, column(i));
  };
  orient_components<E, IsLong>(team, n, spoiler, for_each, put);
}

/// An `EighStatus`, from the factor of `scale_cells`.
template <class Real>
TILERY_SOLVER Real status_of(Real factor, Real gave_up) {
  return select(factor == Real(0), Real(1), gave_up + gave_up);
}

/// 0 for a good result and NaN for a bad one.
template <class Real>
TILERY_SOLVER Real spoiler_of(Real status) {
  return select(status == Real(0), Real(0), not_a_number<Real>());
}

template <class Scalar>
TILERY_SOLVER void write_report(const Batch& batch, long long number, Scalar status,
                                Scalar sweeps) {
  if (batch.status == nullptr) return;
  batch.status[number] = static_cast<unsigned char>(status);
  batch.sweeps[number] = static_cast<int>(sweeps);
}

TILERY_END_SOLVERS
