// The whole QR or SVD of a matrix that fits fast memory.
#pragma once

#include "kernels/linalg/portable/edges.h"
#include "kernels/linalg/portable/factor_batch.h"
#include "kernels/linalg/portable/qr.h"
#include "kernels/linalg/portable/svd.h"

TILERY_BEGIN_SOLVERS

/// Where all that one matrix needs lies in an array of `form.elements()`.
template <class E>
struct FactorSpace {
  /// At first the input.
  Matrix<E> left;
  Matrix<E> right;
  E* taus;
  /// In their real parts.
  E* values;

  TILERY_SOLVER FactorSpace(E* memory, FactorForm form)
      : left{memory, row_stride(form.left_width()), 1},
        right{memory + form.rows * left.row_stride, row_stride(form.columns), 1},
        taus(right.data + form.right_rows() * right.row_stride),
        values(taus + form.columns) {}
};

template <class E>
TILERY_SOLVER E read_input(const FactorBatch& batch, long long number, int i, int j) {
  return load_element(static_cast<const E*>(batch.input) + number * batch.matrix_stride +
                      i * batch.row_stride + j * batch.column_stride);
}

/// Calls `visit(i, j)` for the caller's share of the columns.
template <class Team, class Visit>
TILERY_SOLVER void for_each_entry(Team team, int rows, int columns, Visit visit) {
  for (int i = 0; i < rows; ++i) {
    for (int j = team.rank(); j < columns; j += team.size()) visit(i, j);
  }
}

/// Leaves U S in `left`, the transpose of V in `right`, and the values. Gives the spoiler.
template <class Team, class E>
TILERY_SOLVER RealOf<E> find_singular_values(Team team, FactorForm form, const FactorSpace<E>& work,
                                             RealOf<E> factor) {
  using Real = RealOf<E>;
  for_each_entry(team, form.right_rows(), form.columns,
                 [&](int i, int j) { work.right(i, j) = element<E>(Real(i == j ? 1 : 0)); });
  team.sync();
  const Matrix<E> v{work.right.data, 1, work.right.row_stride};
  const Real gave_up =
      orthogonalize(team, form.rows, form.columns, work.left, form.right_rows(), v);
  const Real spoiler = spoiler_of(status_of(factor, gave_up));
  for (int j = team.rank(); j < form.columns; j += team.size()) {
    // The sum that the columns were sorted by.
    Real square(0);
    for (int i = 0; i < form.rows; ++i) {
      const E x = work.left(i, j) = without_negative_zero(work.left(i, j));
      square = add_dot(x, x, square);
    }
    const Real length = sqrt(square) * Real(1 / svd_target<Real>);
    work.values[j] = element<E>(fma(length, unscaler(factor), spoiler));
  }
  team.sync();
  return spoiler;
}

/// U is the Q of U S, whose R is diagonal. So it is orthonormal at any rank, and can be square.
template <class Team, class E>
TILERY_SOLVER void factor_small(Team team, FactorForm form, const FactorSpace<E>& work) {
  using Real = RealOf<E>;
  const Matrix<E> a = work.left;
  // In two steps, since a tiny matrix would not get to the SVD's target in one.
  const Real lift(form.is_svd ? svd_target<Real> : 1);
  const Real factor = scale_cells<E>(
      team, form.is_svd ? Real(1) : high_target<Real>(form.rows),
      [&](auto visit) { for_each_entry(team, form.rows, form.columns, visit); },
      [&](int i, int j) { return a(i, j); }, [&](int i, int j, E x) { a(i, j) = scaled(x, lift); });
  const Real spoiler = form.is_svd ? find_singular_values(team, form, work, factor)
                                   : spoiler_of(status_of(factor, Real(0)));
  if (form.left_columns == 0) return;

  triangularize(team, form.rows, form.columns, a, work.taus);
  const E blank = element<E>(spoiler, spoiler);
  const Real unscale = unscaler(factor);
  for_each_entry(team, form.right_rows(), form.columns, [&](int i, int j) {
    if (form.is_svd) {
      const Real sign = copysign(Real(1), real(a(i, i)));
      work.right(i, j) = add_scaled(conj(work.right(i, j)), sign, blank);
    } else {
      work.right(i, j) = i <= j ? add_scaled(a(i, j), unscale, blank) : element<E>(Real(0));
    }
  });
  team.sync();
  const int reflectors = form.rows < form.columns ? form.rows : form.columns;
  expand_reflectors(team, form.rows, form.left_columns, reflectors, a, work.taus, spoiler);
}

TILERY_END_SOLVERS
