// The kernels for matrices that are too large for one thread's registers, and fit those of a few.
#pragma once

#include "kernels/linalg/gpu/own_rows.cuh"

namespace tilery::linalg {

/// The teams of a block of one warp, whose memories are `Pitch` reals apart.
template <class E, int N, int Lanes, int Pitch>
struct RowTeams {
  static constexpr int count = 32 / Lanes;

  TILERY_SOLVER static RowsMemory<E, N> memory(int team) {
    return {reinterpret_cast<E*>(shared_memory<RealOf<E>>() + team * Pitch)};
  }

  TILERY_SOLVER static int own() { return threadIdx.x / Lanes; }

  /// Copies a matrix into each team's square, from number `first` on. Spare teams repeat the last,
  /// since their warp cannot go on without them.
  TILERY_SOLVER static void read(const Batch& batch, int n, long long first) {
    // A short row and a long one make a line of N + 1 cells.
    constexpr int rounds = kernel::tile_count((N + 1) / 2 * (N + 1), 32);
    // A lane asks for up to 160 bytes before it waits for any.
    constexpr int run =
        kernel::tile_count(rounds, kernel::tile_count<int>(rounds * count * sizeof(E), 160));
    const auto for_each_cell = [&](int round, auto visit) {
#pragma unroll
      for (int r = 0; r < run; ++r) {
        const unsigned cell = (round + r) * 32 + threadIdx.x;
        const int line = cell / (N + 1);
        const int place = cell % (N + 1);
        const bool is_long = place > line;
        const int i = is_long ? n - 1 - line : line;
        const int j = is_long ? place - line - 1 : place;
        if (j > i || 2 * line + (is_long ? 1 : 0) >= n) continue;
#pragma unroll
        for (int t = 0; t < count; ++t) visit(r, t, i, j);
      }
    };
#pragma unroll 1
    for (int round = 0; round < rounds; round += run) {
      E cells[run][count];
      for_each_cell(round, [&](int r, int t, int i, int j) {
        cells[r][t] = read_input<E>(batch, min(first + t, batch.count - 1), i, j);
      });
      for_each_cell(round, [&](int r, int t, int i, int j) {
        memory(t).square()(j, i) = conj(cells[r][t]);
        memory(t).square()(i, j) = i == j ? element<E>(real(cells[r][t])) : cells[r][t];
      });
    }
    Team<32>{}.sync();
  }
};

/// Writes the values in ascending order, and tells `note(place, j)` where each went. Gives the
/// spoiler.
template <class Team, class Real, class Note>
TILERY_SOLVER Real write_values(Team team, const Batch& batch, long long number, int n,
                                const Link<Real>* links, Real factor, Progress<Real> progress,
                                Note note) {
  const Real status = status_of(factor, progress.gave_up);
  if (team.rank() == 0) write_report(batch, number, status, progress.sweeps);
  const auto value = [&](int k) { return links[k].diagonal; };
#pragma unroll 1
  for (int j = team.rank(); j < n; j += team.size()) {
    const int place =
        status != 0 ? j : static_cast<int>(ascending_place<Real>(Alone{}, n, j, value));
    static_cast<Real*>(batch.values)[number * n + place] =
        fma(value(j), unscaler(factor), spoiler_of(status));
    note(place, j);
  }
  return spoiler_of(status);
}

/// The size is `N` if it `IsExact`, and otherwise at most that.
template <class E, int N, bool IsExact, int Lanes, int Pitch>
TILERY_SOLVER void solve_by_rows(const Batch& batch) {
  using Real = RealOf<E>;
  using Teams = RowTeams<E, N, Lanes, Pitch>;
  const Team<Lanes> team;
  const int n = IsExact ? N : batch.n;
  const long long first = static_cast<long long>(blockIdx.x) * Teams::count;
  const auto memory = Teams::memory(Teams::own());
  Teams::read(batch, n, first);
  OwnRows<E, N, Lanes> own(memory, n);
  const Real factor = own.load();
  own.tridiagonalize(memory.links());
  own.multiply_reflectors();
  const auto progress =
      tridiagonal_qr<N>(n, memory.links(), memory.next_links(), batch.max_sweeps, team.rank() == 0,
                        [&](int j, Real c, Real s) { own.rotate(j, c, s); });
  team.sync();
  own.store();

  const long long number = first + Teams::own();
  Real spoiler(0);
  if (number < batch.count) {
    spoiler = write_values(team, batch, number, n, memory.links(), factor, progress,
                           [&](int place, int j) { memory.order()[place] = j; });
  }
  team.sync();
#pragma unroll 1
  for (int place = team.rank(); place < n && number < batch.count; place += Lanes) {
    E* const column = static_cast<E*>(batch.vectors) + number * n * n + place;
    const int j = memory.order()[place];
    orient_vector<E>(
        Alone{}, n, spoiler, [&](int i) { return memory.square()(i, j); },
        [&](int i, E x) { column[i * n] = x; });
  }
}

/// With no rows to turn, one lane is enough for QR. So the teams reduce a block's matrices, up to
/// 32, in turn, and leave their links behind the teams' memories.
template <class E, int N, bool IsExact, int Lanes, int Pitch>
TILERY_SOLVER void values_by_rows(const Batch& batch) {
  using Real = RealOf<E>;
  using Teams = RowTeams<E, N, Lanes, Pitch>;
  const Team<Lanes> team;
  const int n = IsExact ? N : batch.n;
  const auto share = kernel::partition<long long>(batch.count, gridDim.x, blockIdx.x);
  const int count = static_cast<int>(share.size);
  const auto links_of = [](int slot) {
    return reinterpret_cast<Link<Real>*>(Teams::memory(Teams::count).first) + slot * row_stride(N);
  };
  const int lane = threadIdx.x;
  Real factor(0);
#pragma unroll 1
  for (int done = 0; done < count; done += Teams::count) {
    Teams::read(batch, n, share.offset + done);
    OwnRows<E, N, Lanes> own(Teams::memory(Teams::own()), n);
    const Real taken =
        kernel::select_from_group(kernel::SubGroup<32>{}, own.load(), lane % Teams::count * Lanes);
    if (lane >= done) factor = taken;
    own.tridiagonalize(links_of(done + Teams::own()));
  }
  Link<Real>* const links = links_of(lane);
  const auto progress = tridiagonal_qr<N>(lane < count ? n : 0, links, links, batch.max_sweeps,
                                          true, [](int, Real, Real) {});
  if (lane < count)
    write_values(Alone{}, batch, share.offset + lane, n, links, factor, progress, [](int, int) {});
}

}  // namespace tilery::linalg
