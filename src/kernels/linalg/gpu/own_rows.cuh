// A matrix whose rows lie in the registers of a few lanes, and its Householder reduction.
//
// Registers take no index that is known only at run time. So each method works on the first
// columns, fewer and fewer of them, and every loop over columns is unrolled and skips the rest.
#pragma once

#include "kernels/linalg/gpu/packet.cuh"
#include "kernels/linalg/gpu/rows_qr.cuh"

namespace tilery::linalg {

/// A matrix's shared memory, for up to `N` columns.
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
      if constexpr (is_complex<E>) {
        turn_in_place(a_[r][j].re, a_[r][j + 1].re, c, s);
        turn_in_place(a_[r][j].im, a_[r][j + 1].im, c, s);
      } else {
        turn_in_place(a_[r][j], a_[r][j + 1], c, s);
      }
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

}  // namespace tilery::linalg
