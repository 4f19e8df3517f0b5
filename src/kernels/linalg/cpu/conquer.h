// Divide and conquer for one tridiagonal matrix.
#pragma once

#include <numeric>

#include "kernels/linalg/cpu/merge.h"
#include "kernels/linalg/portable/edges.h"
#include "kernels/linalg/portable/ql.h"

TILERY_BEGIN_SOLVERS

/// Solves a tridiagonal matrix of more than one leaf, but for the product of the last merge.
template <class T>
class Conquest {
 public:
  Conquest(Arena& arena, int n, bool wants_vectors)
      : d(arena.take<T>(padded(n))),
        e(arena.take<T>(padded(n))),
        merge(arena, padded(n)),
        n_(n),
        wants_vectors_(wants_vectors),
        width_(wants_vectors ? padded(std::max(left_size(n), n - left_size(n))) : 2),
        leaves_(arena.take<T>(padded(n) * leaf)),
        levels_{arena.take<T>(padded(n) * width_), arena.take<T>(padded(n) * width_)} {}

  /// Writes the values in ascending order, and moves the columns of `merge` with them. False if
  /// that did not converge.
  bool solve(int max_sweeps, T* values) {
    const T factor = tear();
    has_converged_ = true;
    share(kernel::tile_count(n_, leaf * Leaves::count), 1 << 13,
          [&](int i) { solve_leaves(i * Leaves::count * leaf, max_sweeps); });
    merge_halves(0, n_, 0);
    T* const places = e;
    find_places(places);
    // Values that may be NaN have no order.
    if (!has_converged_) std::iota(places, places + n_, T(0));
    const T unscale = unscaler(factor);
    for (int j = 0; j < n_; ++j) values[static_cast<int>(places[j])] = d[j] * unscale;
    if (wants_vectors_) {
      merge.find_columns();
      merge.move_columns(places);
    }
    return has_converged_;
  }

  /// The diagonal and its neighbours, which `solve` uses up.
  T* d;
  T* e;
  Merge<T> merge;

 private:
  using Real = Lanes<T, 1>;
  static constexpr int lanes = Real::count;
  static constexpr int leaf = tuning::leaf_size;
  using Leaves = Lanes<T, lanes == 4 ? 2 : 1>;
  /// Merges start at multiples of this, and so only the last has lanes left over.
  static constexpr int unit = std::max(leaf, lanes);

  static int padded(int size) { return kernel::tile_count(size, unit) * unit; }
  static int left_size(int size) { return size <= unit ? leaf : padded(size) / unit / 2 * unit; }

  /// Takes the norm near 1, and gives the factor. Then tears the matrix between the leaves.
  T tear() const {
    T norm = 0;
    for (int i = 0; i < n_; ++i) norm = fmax(norm, fabs(d[i]) + fabs(e[i]));
    const T factor = normalizer(norm);
    for (int i = 0; i < padded(n_); ++i) {
      d[i] = i < n_ ? d[i] * factor : 0;
      e[i] = i < n_ && Traits<T>::eps / 2 < fabs(e[i] * factor) ? e[i] * factor : 0;
    }
    for (int i = leaf; i < n_; i += leaf) {
      d[i - 1] -= fabs(e[i - 1]);
      d[i] -= fabs(e[i - 1]);
    }
    return factor;
  }

  Part<T> part_at(int begin, int size, int depth) const {
    const int rows = wants_vectors_ ? size : 2;
    if (size <= leaf) return {begin, size, rows, leaf, leaves_ + begin * leaf};
    return {begin, size, rows, padded(size), levels_[depth % 2] + begin * width_};
  }

  /// QL, with a leaf in each lane.
  HWY_NOINLINE HWY_FLATTEN void solve_leaves(int first, int max_sweeps) {
    Leaves own_d[leaf], own_e[leaf], cosines[leaf], sines[leaf], entries[leaf * leaf];
    const Matrix<Leaves> v{entries, leaf, 1};
    const int count = std::min(kernel::tile_count(n_ - first, leaf), Leaves::count);
    for (int i = 0; i < leaf; ++i) {
      own_d[i] = own_e[i] = Leaves(0);
      for (int j = 0; j < leaf; ++j) v(i, j) = Leaves(i == j ? 1 : 0);
      for (int lane = 0; lane < count; ++lane) {
        own_d[i][lane] = d[first + lane * leaf + i];
        own_e[i][lane] = i + 1 < leaf ? e[first + lane * leaf + i] : 0;
      }
    }
    Progress<Leaves> progress{Leaves(0), Leaves(0)};
    implicit_ql<4>(leaf, leaf, v, max_sweeps, own_d, own_e, cosines, sines, progress);
    if (any(Leaves(0) < progress.gave_up)) has_converged_ = false;
    for (int lane = 0; lane < count; ++lane) {
      const int begin = first + lane * leaf;
      const Part<T> part = part_at(begin, std::min(leaf, n_ - begin), 0);
      for (int j = 0; j < leaf; ++j) d[begin + j] = own_d[j][lane];
      for (int i = 0; i < part.rows; ++i) {
        const int row = wants_vectors_ ? i : i * (part.size - 1);
        TILERY_UNROLL_BUNDLE
        for (int j = 0; j < leaf; ++j) part.vectors[i * leaf + j] = v(row, j)[lane];
      }
    }
  }

  void merge_halves(int begin, int size, int depth) {
    const int middle = begin + left_size(size);
    const Part<T> left = solve_part(begin, middle - begin, depth + 1);
    const Part<T> right = solve_part(middle, begin + size - middle, depth + 1);
    if (!merge.find_values(left, right, e[middle - 1], d + begin)) has_converged_ = false;
  }

  Part<T> solve_part(int begin, int size, int depth) {
    const Part<T> part = part_at(begin, size, depth);
    if (size <= leaf) return part;
    merge_halves(begin, size, depth);
    merge.find_columns();
    merge.for_each_strip(size * (part.rows / 2 + 10), [&](int first, int count) {
      merge.multiply(first, count, wants_vectors_,
                     {reinterpret_cast<Real*>(part.vectors) + first, part.stride / lanes, 2},
                     scratch_for<typename Merge<T>::Scratch>(size));
    });
    return part;
  }

  /// Equal values keep their order.
  HWY_NOINLINE HWY_FLATTEN void find_places(T* places) const {
    for (int first = 0; first < n_; first += lanes) {
      const Real own = load_lanes<Real>(d + first);
      const Real number = count_from<T>(first);
      const Real one(1);
      const Real zero(0);
      Real below = zero;
      for (int k = 0; k < first; ++k) below = below + select(Real(d[k]) <= own, one, zero);
      for (int k = first; k < n_; ++k) below = below + select(Real(d[k]) < own, one, zero);
      for (int k = first; k < std::min(first + lanes, n_); ++k)
        below = below + select((Real(d[k]) == own) & (Real(k) < number), one, zero);
      store_lanes(below, places + first);
    }
  }

  int n_;
  bool wants_vectors_;
  /// The room for each row of the parts below the last merge. Those at one depth share a level.
  int width_;
  T* leaves_;
  std::array<T*, 2> levels_;
  std::atomic<bool> has_converged_ = true;
};

TILERY_END_SOLVERS
