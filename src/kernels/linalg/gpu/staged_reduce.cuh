// Stage 1: Householder reduction to a tridiagonal matrix, from the last row to the first, so that
// what is left is always the first squares in memory.
//
// A step multiplies what is left by its reflector u, reading each square once for both triangles,
// and would then subtract u w^H + w u^H. That waits until `Delay` such pairs have gathered, and
// meanwhile corrects the products; so most steps only read, and from the cache.
#pragma once

#include "kernels/linalg/gpu/staged.cuh"

namespace tilery::linalg {

/// Sums each of `x` over `Count` lanes that are `Gap` apart. The i-th of them gets sum i.
template <int Gap, class E, int Count>
TILERY_SOLVER E sum_and_deal(E (&x)[Count]) {
#pragma unroll
  for (int half = Count / 2; half > 0; half /= 2) {
    const bool is_upper = (threadIdx.x & half * Gap) != 0;
#pragma unroll
    for (int i = 0; i < half; ++i) {
      const E sent = pick(is_upper, x[i], x[i + half]);
      x[i] = added(pick(is_upper, x[i + half], x[i]), from_partner(sent, half * Gap));
    }
  }
  return x[0];
}

/// A lane's part of the square that its warp works on.
template <class E>
class Patch {
 public:
  static constexpr int height = 8;
  static constexpr int width = 4;

  /// The square's first row and column are `top` and `left`.
  TILERY_SOLVER Patch(E* square, int top, int left)
      : first_(square + own_row() * square_side + own_column()),
        row_(top + own_row()),
        column_(left + own_column()),
        is_on_diagonal_(top == left) {
#pragma unroll
    for (int r = 0; r < height; ++r) load_packets(a_[r], first_ + r * square_side, gap);
  }

  /// Subtracts x y^H.
  TILERY_SOLVER void subtract(E* x, E* y) {
    E rows[height];
    E columns[width];
    load_packets(rows, x + row_);
    load_packets(columns, y + column_, gap);
#pragma unroll
    for (int r = 0; r < height; ++r) {
#pragma unroll
      for (int c = 0; c < width; ++c)
        a_[r][c] = add_product(negative(rows[r]), conj(columns[c]), a_[r][c]);
    }
  }

  /// Rows from `end` on are done with, and another block may still be reading one.
  TILERY_SOLVER void store(int end) const {
#pragma unroll
    for (int r = 0; r < height; ++r) {
      if (row_ + r < end) store_packets(a_[r], first_ + r * square_side, gap);
    }
  }

  /// Adds to the warp's `sums` what this square and its mirror image give to A u.
  TILERY_SOLVER void multiply(E* u, E* sums) const {
    E rows[height];
    E columns[width];
    load_packets(columns, u + column_, gap);
#pragma unroll
    for (int r = 0; r < height; ++r) {
      rows[r] = product(a_[r][0], columns[0]);
#pragma unroll
      for (int c = 1; c < width; ++c) rows[r] = add_product(a_[r][c], columns[c], rows[r]);
    }
    E& row_sum = sums[row_ + threadIdx.x % across];
    row_sum = added(row_sum, sum_and_deal<1>(rows));
    if (is_on_diagonal_) return;
    load_packets(rows, u + row_);
#pragma unroll
    for (int c = 0; c < width; ++c) {
      columns[c] = product(conj(a_[0][c]), rows[0]);
#pragma unroll
      for (int r = 1; r < height; ++r)
        columns[c] = add_product(conj(a_[r][c]), rows[r], columns[c]);
    }
    const unsigned c = threadIdx.x % 32 / across;
    E& column_sum = sums[column_ + c / Packet<E>::size * gap + c % Packet<E>::size];
    column_sum = added(column_sum, sum_and_deal<across>(columns));
  }

 private:
  /// The lanes along a row take its packets in turn.
  static constexpr int across = square_side / width;
  static constexpr int gap = across * Packet<E>::size;

  TILERY_SOLVER static int own_row() { return threadIdx.x % 32 / across * height; }
  TILERY_SOLVER static int own_column() { return threadIdx.x % across * Packet<E>::size; }

  E a_[height][width];
  E* first_;
  int row_;
  int column_;
  bool is_on_diagonal_;
};

/// Calls `visit(number, top, left)` for every `step`-th square of the first `rows` rows.
template <class Visit>
TILERY_SOLVER void for_each_square(int rows, int first, int step, Visit visit) {
  int top = 0;
  int left = first * square_side;
  for (int number = first;; number += step, left += step * square_side) {
    for (; left > top; left -= top) top += square_side;
    if (top >= rows) return;
    visit(number, top, left);
  }
}

/// For up to `Side` rows, by one of the `Blocks` blocks of a cluster. They share out the squares,
/// and each does all the rest.
template <class E, int Side, int Warps, int Blocks, int Delay>
class Reduction {
 public:
  using Real = RealOf<E>;

  TILERY_SOLVER explicit Reduction(const Staged& work)
      : batch_(work.batch), memory_(work, matrix()) {}

  TILERY_SOLVER void run() {
    for_each_row(Side, [&](int i) { take_sums(i); });
    copy_input();
    for (int k = batch_.n - 1; k > 0; --k) {
      const E tau = find_reflector(k);
      multiply(k);
      find_update(k, tau);
    }
    if (is_scribe() && team_.rank() == 0) memory_.diagonal()[0] = real(current(0, 0)) + 0;
  }

 private:
  static constexpr int threads = Warps * 32;

  TILERY_SOLVER static E zero() { return element<E>(Real(0)); }
  TILERY_SOLVER static int warp() { return Warps == 1 ? 0 : threadIdx.x / 32; }
  TILERY_SOLVER static unsigned matrix() { return blockIdx.x / Blocks; }
  TILERY_SOLVER static int block() { return blockIdx.x % Blocks; }
  TILERY_SOLVER static bool is_scribe() { return block() == 0; }

  // Shared memory holds these, then the `overlaps`, and a real for each warp.
  TILERY_SOLVER E* row(int number) const { return shared_memory<E>() + number * Side; }
  TILERY_SOLVER E* u() const { return row(0); }
  TILERY_SOLVER E* spare() const { return row(1); }
  TILERY_SOLVER E* sums(int warp) const { return row(2 + warp); }
  /// The u and the w of each delayed update, in turn.
  TILERY_SOLVER E* delayed(int number) const { return row(2 + Warps + number); }
  TILERY_SOLVER E* overlaps() const { return delayed(2 * Delay); }

  template <class Visit>
  TILERY_SOLVER void for_each_row(int end, Visit visit) const {
#pragma unroll
    for (int first = 0; first < Side; first += threads) {
      if (const int i = first + team_.rank(); i < end) visit(i);
    }
  }

  template <class Visit>
  TILERY_SOLVER void for_each_delayed(Visit visit) const {
#pragma unroll
    for (int p = 0; p < 2 * Delay; p += 2) {
      if (p >= delayed_) break;
      visit(p, p + 1);
      visit(p + 1, p);
    }
  }

  /// Also a barrier, of which there must be another before the next call.
  TILERY_SOLVER Real sum_over_block(Real x) const {
    x = Team<32>{}.sum(x);
    Real* const of_warps = reinterpret_cast<Real*>(overlaps() + 2 * Delay);
    if (Warps > 1 && threadIdx.x % 32 == 0) of_warps[warp()] = x;
    team_.sync();
#pragma unroll
    for (int w = 0; Warps > 1 && w < Warps; ++w) x = w == 0 ? of_warps[0] : x + of_warps[w];
    return x;
  }

  TILERY_SOLVER void copy_input() const {
    // A lane asks for this many cells of its column before it uses any.
    constexpr int run = 32 / sizeof(E);
    const int n = batch_.n;
    E cells[run];
    E* to = nullptr;
    const auto for_each = [&](auto visit) {
      for_each_square(n, warp(), Warps, [&](int number, int top, int left) {
        const int j = left + threadIdx.x % 32;
#pragma unroll 1
        for (int i = top; i < top + square_side; i += run) {
#pragma unroll
          for (int r = 0; r < run; ++r) {
            cells[r] = zero();
            if (i + r < n && j < n) cells[r] = read_hermitian<E>(batch_, matrix(), i + r, j);
          }
          to = &memory_.cell(i, j);
#pragma unroll
          for (int r = 0; r < run; ++r) visit(r, number);
        }
      });
    };
    const Real factor = scale_cells<E>(
        team_, Real(1), for_each, [&](int r, int) { return cells[r]; },
        [&](int r, unsigned number, E x) {
          if (number % Blocks == block()) to[r * square_side] = x;
        });
    if (is_scribe() && team_.rank() == 0) memory_.factor() = factor;
    sync_cluster<Blocks>();
  }

  /// Element (i, k), for i <= k, with the delayed updates.
  TILERY_SOLVER E current(int i, int k) const {
    E x = conj(memory_.cell(k, i));
    for_each_delayed([&](int p, int other) {
      x = add_product(negative(delayed(p)[i]), conj(delayed(other)[k]), x);
    });
    return x;
  }

  /// Of column k above the diagonal. Leaves it in `u`, with zeros to the end of a square.
  TILERY_SOLVER E find_reflector(int k) const {
    E* const column = spare();
    Real rest(0);
    for_each_row(k + 1, [&](int i) {
      const E x = column[i] = current(i, k);
      if (i < k - 1) rest = add_dot(x, x, rest);
    });
    rest = sum_over_block(rest);
    const auto reflector = reflector_of_scaled(column[k - 1], rest);
    for_each_row(squares_along(k) * square_side, [&](int i) {
      u()[i] = i < k - 1 ? product(column[i], reflector.inverse) : element<E>(Real(i < k ? 1 : 0));
      if (is_scribe() && batch_.vectors != nullptr) memory_.reflector(k - 1)[i] = u()[i];
    });
    if (is_scribe() && team_.rank() == 0) {
      memory_.diagonal()[k] = real(column[k]) + 0;
      memory_.neighbours()[k - 1] = reflector.beta;
      memory_.taus()[k - 1] = reflector.tau;
    }
    team_.sync();
    return reflector.tau;
  }

  /// Leaves the parts of A u in `sums`, and what corrects them in `overlaps`.
  TILERY_SOLVER void multiply(int k) {
    const bool updates = delayed_ == 2 * Delay;
    for_each_square(k, warp() * Blocks + block(), Warps * Blocks,
                    [&](int number, int top, int left) {
                      Patch<E> patch(memory_.square(number), top, left);
                      if (updates) {
#pragma unroll 2
                        for (int p = 0; p < 2 * Delay; ++p)
                          patch.subtract(delayed(p), delayed(p ^ 1));
                        patch.store(k);
                      }
                      patch.multiply(u(), sums(warp()));
                      Team<32>{}.sync();
                    });
    if (updates) delayed_ = 0;
    // The last warps have the fewest squares.
    for (int p = Warps - 1 - warp(); Delay > 1 && p < delayed_; p += Warps) {
      E overlap = zero();
#pragma unroll 2
      for (int i = threadIdx.x % 32; i < k; i += 32)
        overlap = add_product(conj(delayed(p)[i]), u()[i], overlap);
      overlap = sum_of_elements(Team<32>{}, overlap);
      if (threadIdx.x % 32 == 0) overlaps()[p] = overlap;
    }
    team_.sync();
  }

  TILERY_SOLVER E take_sums(int i) const {
    E sum = zero();
#pragma unroll
    for (int w = 0; w < Warps; ++w) {
      sum = added(sum, sums(w)[i]);
      sums(w)[i] = zero();
    }
    return sum;
  }

  /// Finds w, and delays the update with it.
  TILERY_SOLVER void find_update(int k, E tau) {
    // Rounds alternate, so a block that is ahead overwrites nothing that another still needs.
    const auto share = [&](int of_block) { return memory_.share(k % 2 * Blocks + of_block); };
    if constexpr (Blocks > 1) {
      for_each_row(k, [&](int i) { share(block())[i] = take_sums(i); });
      sync_cluster<Blocks>();
    }
    E* const w = spare();
    Real overlap(0);
    for_each_row(k, [&](int i) {
      E sum = Blocks == 1 ? take_sums(i) : share(0)[i];
#pragma unroll
      for (int b = 1; b < Blocks; ++b) sum = added(sum, share(b)[i]);
      if constexpr (Delay > 1) {
        for_each_delayed([&](int p, int other) {
          sum = add_product(negative(delayed(p)[i]), overlaps()[other], sum);
        });
      }
      w[i] = product(sum, tau);
      overlap = add_dot(w[i], product(u()[i], tau), overlap);
    });
    overlap = sum_over_block(overlap) * Real(-0.5);
    for_each_row(squares_along(k) * square_side, [&](int i) {
      delayed(delayed_)[i] = u()[i];
      delayed(delayed_ + 1)[i] = i < k ? add_scaled(u()[i], overlap, w[i]) : zero();
    });
    delayed_ += 2;
    team_.sync();
  }

  const Batch& batch_;
  const StagedMemory<E> memory_;
  const Team<threads> team_{};
  /// The rows of `delayed` in use.
  int delayed_ = 0;
};

template <class E, int Side, int Warps, int Blocks, int Delay>
TILERY_SOLVER void reduce(const Staged& work) {
  Reduction<E, Side, Warps, Blocks, Delay>(work).run();
}

}  // namespace tilery::linalg
