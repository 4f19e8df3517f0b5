// The steps on a `Dense` batch that both devices share.
#pragma once

#include "kernels/linalg/portable/edges.h"
#include "kernels/linalg/portable/jacobi.h"

TILERY_BEGIN_SOLVERS

template <class E>
TILERY_SOLVER Matrix<E, long long> dense_matrix(void* all, int n, long long number) {
  return {static_cast<E*>(all) + number * n * n, 1, n};
}

TILERY_SOLVER bool is_wanted(const Dense& work, long long number) {
  return work.wanted == nullptr || work.wanted[number] != 0;
}

template <class E, class Team>
TILERY_SOLVER void prepare_dense(Team team, const Dense& work, long long number) {
  const int n = work.batch.n;
  const bool by_jacobi = work.vendor_values == nullptr;
  const RealOf<E> factor = scale_input<E>(
      team, n, by_jacobi,
      [&](int i, int j) {
        return is_wanted(work, number) ? read_input<E>(work.batch, number, i, j)
                                       : element<E>(RealOf<E>(0));
      },
      [&](int i, int j, E x) { dense_matrix<E>(work.a, n, number)(i, j) = x; });
  if (team.rank() == 0) work.scales[number] = factor;
  for (int k = team.rank(); k < work.pairs; k += team.size())
    work.unsettled[number * work.pairs + k] = 0;
  if (!by_jacobi || work.v == nullptr) return;
  for (int j = 0; j < n; ++j) {
    for (int i = team.rank(); i < n; i += team.size()) {
      dense_matrix<E>(work.v, n, number)(i, j) = element<E>(RealOf<E>(i == j ? 1 : 0));
    }
  }
}

/// Writes eigenvalue j and its vector to their sorted place. The vectors are column-major.
template <class E, class Team>
TILERY_SOLVER void finish_dense(Team team, const Dense& work, long long number, int j) {
  using Real = RealOf<E>;
  if (!is_wanted(work, number)) return;
  const Batch& batch = work.batch;
  const int n = batch.n;
  const bool by_jacobi = work.vendor_values == nullptr;
  int unsettled = work.unsettled[number * work.pairs];
  for (int k = 1; k < work.pairs; ++k) {
    const int other = work.unsettled[number * work.pairs + k];
    unsettled = other > unsettled ? other : unsettled;
  }
  const bool gave_up = by_jacobi ? unsettled > batch.max_sweeps : unsettled != 0;
  const auto factor = static_cast<Real>(work.scales[number]);
  const Real status = status_of(factor, Real(gave_up ? 1 : 0));
  const Real spoiler = spoiler_of(status);
  const auto value = [&](int k) {
    return by_jacobi ? real(dense_matrix<E>(work.a, n, number)(k, k))
                     : static_cast<const Real*>(work.vendor_values)[number * n + k];
  };
  // Values that may be NaN have no order.
  const bool stays = gave_up || work.is_sorted != 0;
  const int place = stays ? j : static_cast<int>(ascending_place<Real>(team, n, j, value));
  if (team.rank() == 0) {
    static_cast<Real*>(batch.values)[number * n + place] = value(j) / (factor + spoiler);
    const int sweeps = gave_up ? batch.max_sweeps : unsettled;
    if (j == 0) write_report(batch, number, status, Real(by_jacobi ? sweeps : 0));
  }
  if (work.v == nullptr) return;
  orient_vector<E, true>(
      team, n, spoiler, [&](int i) { return dense_matrix<E>(work.v, n, number)(i, j); },
      [&](int i, E x) { dense_matrix<E>(batch.vectors, n, number)(i, place) = x; });
}

/// The rows, and so the columns, of the two blocks that form a pair in this round. Blocks come from
/// `partition`, so any n splits evenly; their slots that are left over hold zeros.
struct BlockPair {
  kernel::Piece<int> blocks[2];

  TILERY_SOLVER BlockPair(const Dense& work, int number) {
    const Pair pair = pair_in_round(2 * work.pairs, work.round, number);
    blocks[0] = kernel::partition(work.batch.n, 2 * work.pairs, pair.p);
    blocks[1] = kernel::partition(work.batch.n, 2 * work.pairs, pair.q);
  }

  /// Negative for a slot that is left over.
  TILERY_SOLVER int row(int slot) const {
    const auto block = slot < pair_size / 2 ? blocks[0] : blocks[1];
    return slot % (pair_size / 2) < block.size ? block.offset + slot % (pair_size / 2) : -1;
  }
};

/// A `pair_size` square of one matrix that a round changes. Crossings of `a` lie where two pairs
/// cross, and turn on both sides. Crossings of `v` lie where some rows cross a pair, and turn on
/// the right.
template <class E>
class Crossing {
 public:
  /// Where a pair, counted over the whole batch, crosses itself.
  TILERY_SOLVER static Crossing own(const Dense& work, long long pair) {
    const auto number = static_cast<int>(pair % work.pairs);
    return {work, pair / work.pairs, number, number, false};
  }

  /// Any of the others, by a number below `crossings_in_round`.
  TILERY_SOLVER static Crossing other(const Dense& work, long long matrix, int number) {
    const int pairs = work.pairs;
    const int crossings = pairs * (pairs - 1) / 2;
    const bool is_of_vectors = number >= crossings;
    const int cell = is_of_vectors ? number - crossings : number;
    const int rows = is_of_vectors ? cell / pairs : (cell + cell / pairs + 1) % pairs;
    Crossing crossing(work, matrix, rows, cell % pairs, is_of_vectors);
    if (!is_of_vectors) crossing.left_turn = turn_if_any(work, matrix * pairs + rows);
    crossing.right_turn = turn_if_any(work, matrix * pairs + cell % pairs);
    return crossing;
  }

  /// Row-major; null for a pair that this round leaves as it is.
  const E* left_turn = nullptr;
  const E* right_turn = nullptr;

  TILERY_SOLVER E get(int i, int j) const {
    const int row = rows_.row(i);
    const int column = columns_.row(j);
    if (row < 0 || column < 0) return element<E>(RealOf<E>(0));
    return is_of_vectors_ ? matrix_(row, column) : matrix_.get(row, column);
  }

  TILERY_SOLVER void set(int i, int j, E x) const {
    const int row = rows_.row(i);
    const int column = columns_.row(j);
    if (row < 0 || column < 0) return;
    if (is_of_vectors_) {
      matrix_(row, column) = x;
    } else {
      matrix_.set(row, column, x);
    }
  }

 private:
  TILERY_SOLVER Crossing(const Dense& work, long long matrix, int rows, int columns,
                         bool is_of_vectors)
      : matrix_(dense_matrix<E>(is_of_vectors ? work.v : work.a, work.batch.n, matrix)),
        rows_(work, rows),
        columns_(work, columns),
        is_of_vectors_(is_of_vectors) {}

  TILERY_SOLVER static const E* turn_if_any(const Dense& work, long long pair) {
    return work.is_turned[pair] != 0 ? static_cast<E*>(work.turns) + pair * pair_size * pair_size
                                     : nullptr;
  }

  Matrix<E, long long> matrix_;
  BlockPair rows_;
  BlockPair columns_;
  bool is_of_vectors_;
};

/// One sweep on each pair in each round, and none in the last outer sweep, which only checks.
TILERY_SOLVER int sweeps_on_pair(const Dense& work) {
  return work.sweep < work.batch.max_sweeps ? 1 : 0;
}

template <class Scalar>
TILERY_SOLVER void note_progress(const Dense& work, long long pair, Progress<Scalar> progress) {
  work.is_turned[pair] = progress.sweeps > 0 ? 1 : 0;
  if (progress.sweeps + progress.gave_up > 0) work.unsettled[pair] = work.sweep + 1;
}

TILERY_END_SOLVERS
