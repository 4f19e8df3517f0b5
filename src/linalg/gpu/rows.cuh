// Householder reduction and QR for a matrix whose rows lie in the registers of a few lanes.
//
// Registers take no index that is known only at run time. So each method works on the first
// columns, fewer and fewer of them, and every loop over columns is unrolled and left early.
#pragma once

#include "linalg/gpu/packet.cuh"

namespace tilery::linalg {

/// A diagonal entry of a tridiagonal matrix, and the neighbour that links it to the one before.
template <class Real>
struct alignas(2 * sizeof(Real)) Link {
  Real diagonal;
  Real neighbour;
};

/// A matrix's shared memory, for up to `N` columns: `rows_pitch` reals.
template <class E, int N>
struct RowsMemory {
  using Real = RealOf<E>;
  static constexpr int width = kernel::tile_count(N, Packet<E>::size) * Packet<E>::size;

  E* first;

  TILERY_SOLVER E* w() const { return first; }
  TILERY_SOLVER E* taus() const { return first + width; }
  TILERY_SOLVER Link<Real>* links() const { return reinterpret_cast<Link<Real>*>(taus() + width); }
  /// The input, and in the end the vectors.
  TILERY_SOLVER Matrix<E> square() const { return {first + 4 * width, row_stride(N), 1}; }

  // These use the same memory at other times.
  TILERY_SOLVER E* reflector(int k) const { return square().data + (k - 1) * width; }
  TILERY_SOLVER Link<Real>* next_links() const {
    return reinterpret_cast<Link<Real>*>(square().data);
  }
  TILERY_SOLVER int* order() const { return reinterpret_cast<int*>(taus()); }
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
  Link<Real> next = from[1];
  // One early exit from all columns would make the compiler copy registers at each.
  constexpr int run = 8;
#pragma unroll
  for (int first = 0; first + 1 < N; first += run) {
    if (first >= last) continue;
#pragma unroll
    for (int j = first; j < first + run && j + 1 < N; ++j) {
      if (j >= last) break;
      const Link<Real> link = next;
      if (j + 2 < N) next = from[j + 2];
      pivot = fabs(pivot) < tiny ? tiny : pivot;
      const Real length_squared = fma(pivot, pivot, link.neighbour * link.neighbour);
      const Real inverse = inverse_sqrt(length_squared);
      const Real neighbour = s * length_squared * inverse;
      const Real turned = c * link.neighbour;
      s = link.neighbour * inverse;
      c = pivot * inverse;
      pivot = fma(c, link.diagonal - shift, -s * turned);
      const Real diagonal = shifted + fma(-c, pivot, link.diagonal);
      shifted = c * pivot;
      if (writes) to[j] = {diagonal, neighbour};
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

/// One lane's rows: every `Lanes`-th.
template <class E, int N, int Lanes>
class OwnRows {
 public:
  using Real = RealOf<E>;
  using Memory = RowsMemory<E, N>;

  TILERY_SOLVER OwnRows(Memory memory, int n) : memory_(memory), n_(n) {}

  /// Scales the input in the square and takes it. Gives the factor of `scale_cells`.
  TILERY_SOLVER Real load() {
    const Matrix<E> square = memory_.square();
    const auto for_each = [&](auto visit) {
#pragma unroll 2
      for (int j = 0; j < n_; ++j) {
        for_each_row([&](int r) {
          if (row(r) < n_) visit(row(r), j);
        });
      }
    };
    const Real factor = scale_cells<E>(team_, Real(1), for_each, square,
                                       [&](int i, int j, E x) { square(i, j) = x; });
    // What lies beyond the matrix meets only zeros, so any finite numbers will do.
    for_each_row([&](int r) {
      const int i = min(row(r), n_ - 1);
#pragma unroll
      for (int j = 0; j < width; ++j) a_[r][j] = j < n_ ? square(i, j) : zero();
      column_[r] = square(i, n_ - 1);
    });
    team_.sync();
    return factor;
  }

  TILERY_SOLVER void store() const {
    for_each_row([&](int r) {
      if (row(r) >= N) return;
#pragma unroll
      for (int j = 0; j < N; ++j) memory_.square()(row(r), j) = a_[r][j];
    });
  }

  /// Leaves the reflectors and their taus in the shared memory.
  TILERY_SOLVER void tridiagonalize(Link<Real>* links) {
#pragma unroll 1
    for (int k = n_ - 1; k > 0; --k) {
      E* const w = memory_.w();
      E* const u = memory_.reflector(k);
      Real rest(0);
      for_each_row(
          [&](int r) { rest = row(r) < k - 1 ? add_dot(column_[r], column_[r], rest) : rest; });
      publish(column_, w);
      const auto reflector = reflector_of_scaled(w[k - 1], team_.sum(rest));
      const E tau = reflector.tau;
      if (team_.rank() == 0) {
        links[k] = {real(w[k]) + 0, reflector.beta};
        memory_.taus()[k] = tau;
      }
      E own_u[rows];
      for_each_row([&](int r) {
        own_u[r] = row(r) < k - 1 ? product(column_[r], reflector.inverse)
                                  : element<E>(Real(row(r) < k ? 1 : 0));
      });
      publish(own_u, u);

      E own_w[rows];
      multiply(k, u, tau, own_w);
      Real overlap(0);
      for_each_row([&](int r) { overlap = add_dot(own_w[r], product(own_u[r], tau), overlap); });
      overlap = team_.sum(overlap) * Real(-0.5);
      for_each_row(
          [&](int r) { own_w[r] = row(r) < k ? add_scaled(own_u[r], overlap, own_w[r]) : zero(); });
      publish(own_w, w);
      for_each_packet(
          k,
          [&](int first) {
            subtract(first, own_u, w);
            subtract(first, own_w, u);
          },
          [&](int first) { take_column(first, k - 1); });
      team_.sync();
    }
    if (team_.rank() == 0) links[0] = {real(column_[0]) + 0, 0};
    team_.sync();
  }

  /// The rows become those of the product of the reflectors.
  TILERY_SOLVER void multiply_reflectors() {
    for_each_row([&](int r) {
#pragma unroll
      for (int j = 0; j < width; ++j) a_[r][j] = element<E>(Real(row(r) == j ? 1 : 0));
    });
#pragma unroll 1
    for (int k = n_ - 1; k > 0; --k) {
      E* const u = memory_.reflector(k);
      E dots[rows];
      multiply(k, u, memory_.taus()[k], dots);
      for_each_packet(k, [&](int first) { subtract(first, dots, u); }, [](int) {});
    }
    team_.sync();
  }

  TILERY_SOLVER void rotate(int j, Real c, Real s) {
    for_each_row([&](int r) {
      const E before = a_[r][j];
      a_[r][j] = add_scaled(before, c, scaled(a_[r][j + 1], s));
      a_[r][j + 1] = add_scaled(a_[r][j + 1], c, scaled(before, -s));
    });
  }

 private:
  static constexpr int rows = kernel::tile_count(N, Lanes);
  static constexpr int width = Memory::width;
  static constexpr int size = Packet<E>::size;

  TILERY_SOLVER static E zero() { return element<E>(Real(0)); }
  TILERY_SOLVER int row(int r) const { return team_.rank() + r * Lanes; }

  template <class Visit>
  TILERY_SOLVER static void for_each_row(Visit visit) {
#pragma unroll
    for (int r = 0; r < rows; ++r) visit(r);
  }

  /// Calls `visit` with the first column of each packet of the first `count` columns, and then
  /// `finish` with that of the last.
  template <class Visit, class Finish>
  TILERY_SOLVER static void for_each_packet(int count, Visit visit, Finish finish) {
#pragma unroll
    for (int first = 0; first < width; first += size) {
      if (first >= count) continue;
      visit(first);
      if (first + size >= count) finish(first);
    }
  }

  /// Column k, which is in the packet at `first`.
  TILERY_SOLVER void take_column(int first, int k) {
    for_each_row([&](int r) {
      column_[r] = a_[r][first];
#pragma unroll
      for (int i = 1; i < size; ++i)
        column_[r] = pick(first + i == k, a_[r][first + i], column_[r]);
    });
  }

  /// Shows the team a vector of which each lane has its rows.
  TILERY_SOLVER void publish(const E (&own)[rows], E* vector) const {
    for_each_row([&](int r) {
      if (row(r) < width) vector[row(r)] = own[r];
    });
    if (rows * Lanes < width && team_.rank() < width - rows * Lanes)
      vector[rows * Lanes + team_.rank()] = zero();
    team_.sync();
  }

  /// `factor` A u, for a u of `count` elements.
  TILERY_SOLVER void multiply(int count, E* u, E factor, E (&result)[rows]) const {
    for_each_row([&](int r) { result[r] = zero(); });
    for_each_packet(
        count,
        [&](int first) {
          const Packet<E> packet = packet_at(u + first);
#pragma unroll
          for (int i = 0; i < size; ++i) {
            for_each_row([&](int r) {
              result[r] = add_product(a_[r][first + i], packet.get(i), result[r]);
            });
          }
        },
        [](int) {});
    for_each_row([&](int r) { result[r] = product(result[r], factor); });
  }

  /// Subtracts x y^H in the packet at `first`.
  TILERY_SOLVER void subtract(int first, const E (&x)[rows], E* y) {
    const Packet<E> packet = packet_at(y + first);
#pragma unroll
    for (int i = 0; i < size; ++i) {
      for_each_row([&](int r) {
        a_[r][first + i] = add_product(negative(x[r]), conj(packet.get(i)), a_[r][first + i]);
      });
    }
  }

  E a_[rows][width];
  /// The last column of what is left to reduce.
  E column_[rows];
  Memory memory_;
  int n_;
  Team<Lanes> team_{};
};

/// The teams of a block of one warp, whose memories are `Pitch` reals apart.
template <class E, int N, int Lanes, int Pitch>
struct RowTeams {
  static constexpr int count = 32 / Lanes;

  TILERY_SOLVER static RowsMemory<E, N> memory(int team) {
    return {reinterpret_cast<E*>(shared_memory<RealOf<E>>() + team * Pitch)};
  }

  /// Copies a matrix into each team's square, from number `first` on. Spare teams repeat the last,
  /// since their warp cannot go on without them.
  TILERY_SOLVER static void read(const Batch& batch, int n, long long first) {
#pragma unroll 1
    for (unsigned cell = threadIdx.x; cell < (n + 1) / 2 * (N + 1); cell += 32) {
      // A short row and a long one make a line of N + 1 cells.
      int i = cell / (N + 1);
      int j = cell % (N + 1);
      if (j > i) {
        j -= i + 1;
        i = n - 1 - i;
        if (j > i || 2 * i + 1 == n) continue;
      }
      E cells[count];
#pragma unroll
      for (int t = 0; t < count; ++t)
        cells[t] = read_hermitian<E>(batch, min(first + t, batch.count - 1), i, j);
#pragma unroll
      for (int t = 0; t < count; ++t) {
        memory(t).square()(j, i) = conj(cells[t]);
        memory(t).square()(i, j) = cells[t];
      }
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
  const auto memory = Teams::memory(team.number());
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

  const long long number = first + team.number();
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

/// With no rows to turn, one lane is enough for QR. So the teams reduce matrices for some `Rounds`,
/// and leave their links behind the teams' memories.
template <class E, int N, bool IsExact, int Lanes, int Pitch, int Rounds>
TILERY_SOLVER void values_by_rows(const Batch& batch) {
  using Real = RealOf<E>;
  using Teams = RowTeams<E, N, Lanes, Pitch>;
  const Team<Lanes> team;
  const int n = IsExact ? N : batch.n;
  const auto share = kernel::tile_at<long long>(batch.count, Rounds * Teams::count, blockIdx.x);
  const int count = static_cast<int>(share.size);
  const auto links_of = [](int slot) {
    return reinterpret_cast<Link<Real>*>(Teams::memory(Teams::count).first) + slot * row_stride(N);
  };
  const int lane = threadIdx.x;
  Real factor(0);
#pragma unroll 1
  for (int done = 0; done < count; done += Teams::count) {
    Teams::read(batch, n, share.offset + done);
    OwnRows<E, N, Lanes> own(Teams::memory(team.number()), n);
    const Real taken =
        kernel::select_from_group(kernel::SubGroup<32>{}, own.load(), lane % Teams::count * Lanes);
    if (lane >= done) factor = taken;
    own.tridiagonalize(links_of(done + team.number()));
  }
  Link<Real>* const links = links_of(lane);
  const auto progress = tridiagonal_qr<N>(lane < count ? n : 0, links, links, batch.max_sweeps,
                                          true, [](int, Real, Real) {});
  if (lane < count)
    write_values(Alone{}, batch, share.offset + lane, n, links, factor, progress, [](int, int) {});
}

}  // namespace tilery::linalg
