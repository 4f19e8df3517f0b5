// Householder reduction of one matrix, with its columns along the lanes.
#pragma once

#include "kernels/linalg/cpu/across.h"
#include "kernels/linalg/cpu/arena.h"
#include "kernels/linalg/cpu/tuning.h"
#include "kernels/linalg/portable/edges.h"
#include "kernels/linalg/portable/householder.h"

TILERY_BEGIN_SOLVERS

/// A Hermitian matrix is Q T Q^H, with T real and tridiagonal. Q is H[n - 1] ... H[1], and H[m],
/// which clears column m, acts on the first m rows.
///
/// Of each column, the vectors down to the one on the diagonal are kept, so the squares of lanes
/// on the diagonal are whole. Zeros pad the last square.
template <class E>
class Reduction {
 public:
  using T = RealOf<E>;

  /// If it `has_all_threads`, they share the passes over a large matrix.
  Reduction(Arena& arena, int n, bool has_all_threads)
      : n_(n),
        has_all_threads_(has_all_threads),
        squares_(kernel::tile_count(n, lanes)),
        a_(arena.take<W>(start_of(squares_ * lanes))),
        x_(arena.take<W>(squares_)),
        y_(arena.take<W>(squares_ * bands_in_pass(n))),
        u_(arena.take<W>(squares_)),
        w_(arena.take<W>(squares_)),
        mirrored_(arena.take<E>(squares_ * lanes)),
        taus_(arena.take<E>(squares_ * lanes)),
        overlaps_(arena.take<E>(squares_ * lanes * block)) {}

  /// Gives the factor of `scale_cells`.
  HWY_NOINLINE HWY_FLATTEN T read(const Batch& batch, std::int64_t number) const {
    for (int j = 0; j < n_; ++j) read_column(batch, number, j);
    const int size = start_of(squares_ * lanes);
    return scale_cells<W>(
        AcrossLanes{}, Real(1),
        [&](auto visit) {
          for (int i = 0; i < size; ++i) visit(i, 0);
        },
        [&](int i, int) { return a_[i]; },
        [&](int i, int, W x) { a_[i] = without_negative_zero(x); })[0];
  }

  /// Leaves the reflectors in place of the columns. e[i] lies between d[i] and d[i + 1].
  /// Calls `meanwhile(m)` once for each column.
  template <class Meanwhile>
  HWY_NOINLINE HWY_FLATTEN void reduce(T* d, T* e, Meanwhile meanwhile) const {
    clear(taus_, squares_ * lanes);
    clear(u_, squares_);
    clear(w_, squares_);
    e[n_ - 1] = 0;
    // A step's update, by u w^H + w u^H, waits for the next step's pass over the matrix.
    for (int m = n_ - 1; m >= 0; --m) {
      meanwhile(m);
      const int last = m / lanes;
      W* const own = column(m);
      const W own_u = spread<W>(entry<E>(u_, m));
      const W own_w = spread<W>(entry<E>(w_, m));
      Real rest(0);
      for (int i = 0; i <= last; ++i) {
        own[i] = updated(own[i], u_[i], w_[i], own_u, own_w);
        const W x = x_[i] = pick(rows(i) < Real(m - 1), own[i], zero());
        rest = add_dot(x, x, rest);
        y_[i] = zero();
      }
      d[m] = real(entry<E>(own, m));
      if (m == 0) break;
      // The pass takes the column as it is, and so need not wait for its length.
      const auto reflector = reflector_of_scaled(entry<E>(own, m - 1), sum_of_lanes(rest));
      pass(m);
      find_update(m, reflector);
      e[m - 1] = reflector.beta;
      taus_[m] = reflector.tau;
    }
    a_[0] = zero();
  }

  /// Must come between `reduce` and `multiply`.
  HWY_NOINLINE HWY_FLATTEN void find_overlaps() const {
    for (int first = 0; first < n_; first += block) {
      const int height = first / lanes + 1;
      const W* const u = column(first);
      for (int k = 1; k < block; ++k) {
        for (int l = 0; l < k; ++l) {
          W sum = zero();
          for (int i = 0; i < height; ++i)
            sum = add_conjugate_product(u[l * height + i], u[k * height + i], sum);
          overlaps_[(first + k) * block + l] = sum_across(sum);
        }
      }
    }
  }

  /// Multiplies panels that lie `stride` apart by Q. Each has n rows, and a column in each lane.
  template <class Panel>
  HWY_NOINLINE HWY_FLATTEN void multiply(Panel* panels, int count, int stride) const {
    for (int first = 0; first < n_; first += block) {
      for (int p = 0; p < count; ++p) reflect(first, panels + p * stride);
    }
  }

 private:
  using W = Wide<E, 1>;
  using Real = RealOf<W>;
  static constexpr int lanes = Real::count;
  // Columns that are taken together lie in one square, and so have one height.
  static constexpr int group = std::min(4 / Parts<E>::count, lanes);
  static constexpr int block = std::min(tuning::reflectors_in_block, lanes);

  HWY_INLINE static W zero() { return element<W>(Real(0)); }
  HWY_INLINE static Real rows(int vector) { return count_from<T>(vector * lanes); }
  HWY_INLINE static int start_of(unsigned j) {
    const unsigned square = j / lanes;
    return static_cast<int>((square + 1) * (square * lanes + 2 * (j % lanes)) / 2);
  }
  HWY_INLINE W* column(int j) const { return a_ + start_of(j); }

  HWY_INLINE void read_column(const Batch& batch, std::int64_t number, int j) const {
    const int last = j / lanes;
    const int corner = last * lanes;
    W* const own = column(j);
    if (j == corner) clear(own, lanes * (last + 1));
    int i = 0;
    const E* const row =
        static_cast<const E*>(batch.input) + number * batch.matrix_stride + j * batch.row_stride;
    for (; batch.column_stride == 1 && i < corner; i += lanes) {
      const W x = load_lanes<W>(row + i);
      own[i / lanes] = element<W>(real(x), imag(x) * Real(-batch.imaginary_sign));
    }
    for (; i < corner; ++i)
      set_lane(own[i / lanes], i % lanes, conj(read_input<E>(batch, number, j, i)));
    W* const square = column(corner) + last;
    for (; i < j; ++i) {
      const E x = read_input<E>(batch, number, j, i);
      set_lane(own[last], i - corner, conj(x));
      set_lane(square[(i - corner) * (last + 1)], j - corner, x);
    }
    set_lane(own[last], j - corner, element<E>(real(read_input<E>(batch, number, j, j))));
  }

  /// The bands are the same on any number of threads, and so are the sums.
  HWY_INLINE static int bands_in_pass(int m) {
    const int cost = 2 * m * m / lanes * Parts<E>::count * Parts<E>::count;
    return std::clamp(cost / tuning::cost_of_a_band, 1, tuning::max_bands);
  }

  /// Updates the first m columns, and multiplies them by x. What is kept of them adds to y, and
  /// what is not gives `mirrored_`.
  HWY_INLINE void pass(int m) const {
    const int bands = bands_in_pass(m);
    const int groups = kernel::tile_count(m, group);
    // To and fro, so as to start with what the last pass left in the cache.
    const bool ascends = m % 2 == 0;
    if (bands == 1) return pass_over(0, groups, ascends, y_);
    const int height = kernel::tile_count(m, lanes);
    const auto take = [&](int band) {
      const auto edge = [&](int k) { return static_cast<int>(groups * sqrt(1.0 * k / bands)); };
      clear(y_ + band * squares_, height);
      pass_over(edge(band), edge(band + 1), ascends, y_ + band * squares_);
    };
    if (has_all_threads_) {
      flushing_parallel_for(bands, take);
    } else {
      for (int k = 0; k < bands; ++k) take(ascends ? k : bands - 1 - k);
    }
    for (int band = 1; band < bands; ++band) {
      for (int i = 0; i < height; ++i) y_[i] = added(y_[i], y_[band * squares_ + i]);
    }
  }

  /// The same for some groups of columns. Those that follow in the last group are not harmed: u, w
  /// and x are 0 there, or for column m, x alone.
  HWY_NOINLINE HWY_FLATTEN void pass_over(int begin, int end, bool ascends, W* y) const {
    const W* const u = u_;
    const W* const w = w_;
    const W* const x = x_;
    unsigned first = (ascends ? begin : end - 1) * group;
    for (int left = end - begin; left > 0; --left, first += ascends ? group : -group) {
      const std::size_t last = first / lanes;
      W* const a = column(first);
      W dots[group], own_u[group], own_w[group], own_x[group];
      TILERY_UNROLL_BUNDLE
      for (int c = 0; c < group; ++c) {
        dots[c] = zero();
        own_u[c] = spread<W>(entry<E>(u, first, c));
        own_w[c] = spread<W>(entry<E>(w, first, c));
        own_x[c] = spread<W>(entry<E>(x, first, c));
      }
      const auto visit = [&](std::size_t i, bool is_mirrored) {
        const W other_u = u[i], other_w = w[i], other_x = x[i];
        W sum;
        TILERY_UNROLL_BUNDLE
        for (int c = 0; c < group; ++c) {
          W& place = a[c * (last + 1) + i];
          const W value = updated(place, other_u, other_w, own_u[c], own_w[c]);
          place = value;
          sum = c == 0 ? product(value, own_x[c]) : add_product(value, own_x[c], sum);
          if (is_mirrored) dots[c] = add_conjugate_product(other_x, value, dots[c]);
        }
        y[i] = added(y[i], sum);
      };
      for (std::size_t i = 0; i < last; ++i) visit(i, true);
      store_sums(dots, mirrored_ + first);
      visit(last, false);
    }
  }

  /// Finds the u and w of H[m], and keeps u in column m. It is x times `inverse`, and then a 1.
  HWY_INLINE void find_update(int m, const Reflector<E>& reflector) const {
    W* const own = column(m);
    const W* const before = column(m - 1);
    const W inverse = spread<W>(reflector.inverse);
    const int height = kernel::tile_count(m, lanes);
    own[m / lanes] = zero();
    Real overlap(0);
    for (int i = 0; i < height; ++i) {
      const W one = element<W>(select(rows(i) == Real(m - 1), Real(1), Real(0)));
      const W u = u_[i] = own[i] = add_product(x_[i], inverse, one);
      const W sum = added(y_[i], load_lanes<W>(mirrored_ + i * lanes));
      const W y = y_[i] = pick(rows(i) < Real(m), add_product(sum, inverse, before[i]), zero());
      overlap = add_dot(u, y, overlap);
    }
    const Real along(sum_of_lanes(overlap) * (add_dot(reflector.tau, reflector.tau, T(0)) / 2));
    const W weight = spread<W>(negative(reflector.tau));
    for (int i = 0; i < height; ++i) w_[i] = add_scaled(u_[i], along, product(y_[i], weight));
  }

  /// Applies a block of reflectors, with a weight for each that stays in registers.
  template <class Panel>
  HWY_INLINE void reflect(int first, Panel* z) const {
    const int height = first / lanes + 1;
    const int length = std::min(first + block, n_) - 1;
    const W* const u = column(first);
    const auto component = [&](int k, int i) { return spread<Panel>(entry<E>(u + k * height, i)); };
    Panel weights[block];
    TILERY_UNROLL_BUNDLE
    for (Panel& weight : weights) weight = element<Panel>(RealOf<Panel>(0));
    for (int i = 0; i < length; ++i) {
      TILERY_UNROLL_BUNDLE
      for (int k = 0; k < block; ++k)
        weights[k] = add_conjugate_product(z[i], component(k, i), weights[k]);
    }
    TILERY_UNROLL_BUNDLE
    for (int k = 0; k < block; ++k) {
      TILERY_UNROLL_BUNDLE
      for (int l = 0; l < k; ++l) {
        const Panel overlap = spread<Panel>(overlaps_[(first + k) * block + l]);
        weights[k] = add_product(weights[l], overlap, weights[k]);
      }
      weights[k] = product(weights[k], spread<Panel>(negative(taus_[first + k])));
    }
    for (int i = 0; i < length; ++i) {
      Panel row = z[i];
      TILERY_UNROLL_BUNDLE
      for (int k = 0; k < block; ++k) row = add_product(weights[k], component(k, i), row);
      z[i] = row;
    }
  }

  int n_;
  bool has_all_threads_;
  int squares_;
  W* a_;
  W* x_;
  /// One for each band.
  W* y_;
  W* u_;
  W* w_;
  E* mirrored_;
  E* taus_;
  /// For each reflector, its products with the earlier ones of its block.
  E* overlaps_;
};

TILERY_END_SOLVERS
