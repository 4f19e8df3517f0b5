// Large matrices on the CPU.
#pragma once

#include "kernels/linalg/cpu/lanes.h"
#include "kernels/linalg/portable/large.h"
#include "kernels/linalg/portable/small.h"

TILERY_BEGIN_SOLVERS

template <class E>
void prepare_all(const Dense& work) {
  runtime::parallel_for(work.batch.count,
                        [&](std::int64_t number) { prepare_dense<E>(Alone{}, work, number); });
}

template <class E>
void finish_all(const Dense& work) {
  const int n = work.batch.n;
  for_each_run(work.batch.count * n, 1, n, [&](std::int64_t column, int) {
    finish_dense<E>(Alone{}, work, column / n, static_cast<int>(column % n));
  });
}

/// Each pair of blocks is a small matrix, and takes a lane.
template <class E>
HWY_NOINLINE HWY_FLATTEN void turn_pairs(const Dense& work, std::int64_t first, int count) {
  using W = Wide<E, 1>;
  using Real = RealOf<W>;
  constexpr SmallForm form{true, true};
  constexpr auto bytes = real_count(pair_size, Parts<E>::count, form) * std::int64_t{sizeof(Real)};
  const Workspace<W> small(reinterpret_cast<Real*>(runtime::thread_scratch(bytes)), pair_size,
                           form);
  for (int lane = 0; lane < Real::count; ++lane) {
    const auto crossing = Crossing<E>::own(work, first + std::min(lane, count - 1));
    for (int j = 0; j < pair_size; ++j) {
      for (int i = j; i < pair_size; ++i) set_lane(small.a(i, j), lane, crossing.get(i, j));
    }
  }
  Progress<Real> progress{Real(0), Real(0)};
  jacobi(Alone{}, pair_size, small.a, small.v, Real(work.batch.tolerance), sweeps_on_pair(work),
         small.places, small.spare[0], progress);
  for (int lane = 0; lane < count; ++lane) {
    const std::int64_t pair = first + lane;
    note_progress<RealOf<E>>(work, pair, {progress.sweeps[lane], progress.gave_up[lane]});
    if (work.is_turned[pair] == 0) continue;
    const auto crossing = Crossing<E>::own(work, pair);
    E* const turn = static_cast<E*>(work.turns) + pair * pair_size * pair_size;
    for (int j = 0; j < pair_size; ++j) {
      for (int i = j; i < pair_size; ++i) crossing.set(i, j, get_lane<E>(small.a(i, j), lane));
      for (int i = 0; i < pair_size; ++i)
        turn[i * pair_size + j] = get_lane<E>(small.v(i, j), lane);
    }
  }
}

/// A crossing whose columns lie along the lanes.
template <class E>
class Square {
 public:
  HWY_INLINE E get(int i, int j) const { return get_lane<E>(columns_[j][i / lanes], i % lanes); }
  HWY_INLINE void set(int i, int j, E x) { set_lane(columns_[j][i / lanes], i % lanes, x); }

  /// This times the row-major `turn`.
  void times(const E* turn, Square& result) const {
    constexpr int breadth = std::max(8 / (depth * Parts<E>::count), 1);
    for (int j = 0; j < pair_size; j += breadth) {
      for (int first = 0; first < pair_size / lanes; first += depth) {
        W sums[breadth * depth];
        TILERY_UNROLL_BUNDLE
        for (W& sum : sums) sum = element<W>(RealOf<W>(0));
        for (int k = 0; k < pair_size; ++k) {
          TILERY_UNROLL_BUNDLE
          for (int s = 0; s < breadth * depth; ++s) {
            const E weight = turn[k * pair_size + j + s / depth];
            sums[s] =
                add_product(columns_[k][first + s % depth],
                            element<W>(RealOf<W>(real(weight)), RealOf<W>(imag(weight))), sums[s]);
          }
        }
        TILERY_UNROLL_BUNDLE
        for (int s = 0; s < breadth * depth; ++s)
          result.columns_[j + s / depth][first + s % depth] = sums[s];
      }
    }
  }

 private:
  using W = Wide<E, 1>;
  static constexpr int lanes = RealOf<W>::count;
  /// The vectors of a column that are summed at a time.
  static constexpr int depth = 2;

  W columns_[pair_size][pair_size / lanes];
};

/// left^H crossing right = ((crossing^H left)^H) right, so both sides are products on the right.
template <class E>
HWY_NOINLINE HWY_FLATTEN void turn_crossing(const Crossing<E>& crossing) {
  if (crossing.left_turn == nullptr && crossing.right_turn == nullptr) return;
  Square<E> before;
  Square<E> after;
  const auto for_each_cell = [](const auto& visit) {
    for (int j = 0; j < pair_size; ++j) {
      for (int i = 0; i < pair_size; ++i) visit(i, j);
    }
  };
  if (crossing.left_turn == nullptr) {
    for_each_cell([&](int i, int j) { before.set(i, j, crossing.get(i, j)); });
  } else {
    for_each_cell([&](int i, int j) { before.set(j, i, conj(crossing.get(i, j))); });
    before.times(crossing.left_turn, after);
    for_each_cell([&](int i, int j) { before.set(i, j, conj(after.get(j, i))); });
  }
  if (crossing.right_turn != nullptr) before.times(crossing.right_turn, after);
  const Square<E>& result = crossing.right_turn != nullptr ? after : before;
  for_each_cell([&](int i, int j) { crossing.set(i, j, result.get(i, j)); });
}

template <class E>
void blocked_round(const Dense& work) {
  constexpr int cost = pair_size * pair_size * pair_size;
  for_each_run(work.batch.count * work.pairs, Lanes<RealOf<E>, 1>::count, cost,
               [&](std::int64_t first, int count) { turn_pairs<E>(work, first, count); });
  const int crossings = crossings_in_round(work);
  for_each_run(work.batch.count * crossings, 1, cost / 8, [&](std::int64_t number, int) {
    turn_crossing(
        Crossing<E>::other(work, number / crossings, static_cast<int>(number % crossings)));
  });
}

TILERY_END_SOLVERS
