// Small matrices on the CPU, one in each lane.
#pragma once

#include "kernels/linalg/cpu/lanes.h"
#include "kernels/linalg/cpu/tuning.h"
#include "kernels/linalg/portable/small.h"
#include "tilery/evaluation.h"

TILERY_BEGIN_SOLVERS

/// Lanes that hold the same `count` matrices again and again.
struct Repeating : Alone {
  int count;
};

/// Each repetition of a matrix takes a share of its rows.
template <class W, class Rotate>
HWY_INLINE void with_folded_rows(Repeating team, int n, Matrix<W> v, Rotate rotate) {
  using Real = RealOf<W>;
  using E = ScalarOf<W>;
  const int shares = v.data != nullptr ? Real::count / team.count : 1;
  const auto move = [&](int to_row, int to_lane, int from_row, int from_lane) {
    for (int k = 0; k < team.count; ++k) {
      for (int j = 0; j < n; ++j)
        set_lane(v(to_row, j), to_lane + k, get_lane<E>(v(from_row, j), from_lane + k));
    }
  };
  for (int i = 1; shares > 1 && i < n; ++i) move(i / shares, i % shares * team.count, i, 0);
  rotate(kernel::tile_count(n, shares));
  for (int i = n - 1; shares > 1 && i > 0; --i) move(i, 0, i / shares, i % shares * team.count);
}

/// Solves `count` matrices from `first` on.
template <class E, int Ways>
HWY_NOINLINE HWY_FLATTEN void solve_in_lanes(const Batch& given, SmallForm form, std::int64_t first,
                                             int count) {
  using W = Wide<E, Ways>;
  using Real = RealOf<W>;
  // A copy, which no store below can be feared to change.
  const Batch batch = given;
  const int n = batch.n;
  const auto bytes = real_count(n, Parts<E>::count, form) * std::int64_t{sizeof(Real)};
  const Workspace<W> work(reinterpret_cast<Real*>(runtime::thread_scratch(bytes)), n, form);
  // Spare lanes repeat the matrices, and so never take longer than the others.
  for (int lane = 0, own = 0; lane < Real::count; ++lane, own = own + 1 < count ? own + 1 : 0) {
    const std::int64_t number = first + own;
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j <= i; ++j) set_lane(work.a(i, j), lane, read_input<E>(batch, number, i, j));
    }
  }
  constexpr int rows = std::max(4 / (Ways * Parts<E>::count), 1);
  if constexpr (Ways == 1) {
    solve_small<rows>(Repeating{{}, count}, n, work, form, batch.tolerance, batch.max_sweeps);
  } else {
    solve_small<rows>(Alone{}, n, work, form, batch.tolerance, batch.max_sweeps);
  }
  for (int lane = 0; lane < count; ++lane) {
    const std::int64_t number = first + lane;
    write_report(batch, number, work.report[0][lane], work.report[1][lane]);
    for (int j = 0; j < n; ++j) {
      const auto place = static_cast<int>(work.places[j][lane]);
      static_cast<RealOf<E>*>(batch.values)[number * n + place] = work.values[j][lane];
      if (!form.wants_vectors) continue;
      E* const column = static_cast<E*>(batch.vectors) + number * n * n + place;
      for (int i = 0; i < n; ++i) column[i * n] = get_lane<E>(work.v(i, j), lane);
    }
  }
}

template <class E, int Ways>
void solve_all_in_lanes(const Batch& batch, SmallForm form) {
  const std::int64_t side = batch.n + 1;
  for_each_run(
      batch.count, Lanes<RealOf<E>, Ways>::count, side * side * side,
      [&](std::int64_t first, int count) { solve_in_lanes<E, Ways>(batch, form, first, count); });
}

template <class E>
void solve_small_batch(const Batch& batch, SmallForm form) {
  if constexpr (HWY_TARGET != HWY_SCALAR && HWY_TARGET != HWY_EMU128) {
    // Two ways would only leave threads idle in a small batch.
    const bool is_plenty = batch.count > std::int64_t{thread_count()} * Lanes<RealOf<E>, 1>::count;
    if (is_plenty && batch.n <= tuning::max_two_way(is_complex<E>, form))
      return solve_all_in_lanes<E, 2>(batch, form);
  }
  solve_all_in_lanes<E, 1>(batch, form);
}

TILERY_END_SOLVERS
