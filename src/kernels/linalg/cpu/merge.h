// One merge of divide and conquer, with a root or a column in each lane.
#pragma once

#include <array>

#include "kernels/linalg/cpu/across.h"
#include "kernels/linalg/cpu/arena.h"
#include "kernels/linalg/cpu/tuning.h"
#include "kernels/linalg/portable/secular.h"

TILERY_BEGIN_SOLVERS

/// Calls `work(i)` for each i below `count`, on several threads if they are idle and it pays.
template <class Work>
HWY_INLINE void share(int count, std::int64_t cost_of_each, const Work& work) {
  const auto in_task = static_cast<int>(kernel::tile_count(tuning::cost_of_a_share, cost_of_each));
  const auto task = [&](int number) {
    const auto [first, size] = kernel::tile_at(count, in_task, number);
    for (int i = first; i < first + size; ++i) work(i);
  };
  if (count <= in_task) return task(0);
  flushing_parallel_for(kernel::tile_count(count, in_task), task);
}

/// A solved part of the diagonal. Its vectors are row-major; for the values alone, only their first
/// and last rows are kept.
template <class T>
struct Part {
  int begin;
  int size;
  int rows;
  int stride;
  T* vectors;

  const T* row(int i) const { return vectors + i * stride; }
};

/// The merge of two parts. Its poles are those with a weight, which are `live`, and then the rest.
template <class T>
class Merge {
 public:
  using Real = Lanes<T, 1>;
  static constexpr int lanes = Real::count;

  Merge(Arena& arena, int room)
      : poles_(arena.take<Pole<T>>(room)),
        roots_(arena.take<Root<T>>(room)),
        sources_(arena.take<int>(room)),
        groups_(arena.take<Group>(room / lanes)),
        columns_(arena.take<MergedVector<Real>>(room / lanes)),
        spare_columns_(arena.take<MergedVector<Real>>(room / lanes)) {}

  /// Replaces the `values` of two parts that `link` joins. False if a root was not found.
  bool find_values(const Part<T>& left, const Part<T>& right, T link, T* values) {
    parts_ = {left, right};
    size_ = left.size + right.size;
    find_poles(link, values);
    share(vectors_for(size_), 64 * (live_ + 1), [&](int v) { find_roots(v, fabs(link), values); });
    for (int v = 0; v < vectors_for(size_); ++v) {
      if (any(Real(0) < groups_[v].gave_up)) return false;
    }
    return true;
  }

  void find_columns() const {
    share(vectors_for(size_), 16 * (live_ + 1), [&](int v) { find_weights(v); });
  }

  /// Moves each column j to `places[j]`.
  void move_columns(const T* places) const {
    memcpy(static_cast<void*>(spare_columns_), columns_, vectors_for(size_) * sizeof(*columns_));
    for (int j = 0; j < size_; ++j) {
      const MergedVector<Real>& from = spare_columns_[j / lanes];
      const auto place = static_cast<int>(places[j]);
      MergedVector<Real>& to = columns_[place / lanes];
      to.origin[place % lanes] = from.origin[j % lanes];
      to.offset[place % lanes] = from.offset[j % lanes];
      to.row[place % lanes] = from.row[j % lanes];
    }
  }

  /// Calls `work(first, count)` for strips of so many vectors of columns.
  template <class Work>
  void for_each_strip(std::int64_t cost_of_a_vector, const Work& work) const {
    const int breadth = tuning::vectors_in_strip(size_);
    share(kernel::tile_count(vectors_for(size_), breadth), cost_of_a_vector * breadth, [&](int i) {
      const auto [first, count] = kernel::tile_at(vectors_for(size_), breadth, i);
      work(first, count);
    });
  }

  /// The memory of one thread for `multiply`.
  struct Scratch {
    Real* entries;
    Real* scales;
    int* poles;
    int* sources;

    Scratch(Arena& arena, int size)
        : entries(arena.take<Real>(size * tuning::vectors_in_strip(size))),
          scales(arena.take<Real>(tuning::vectors_in_strip(size))),
          poles(arena.take<int>(size)),
          sources(arena.take<int>(size)) {}
  };

  /// Where a strip goes: `row_stride` and `pair_stride` are the steps to the next row, and to the
  /// next two vectors of columns.
  struct Strip {
    Real* first;
    int row_stride;
    int pair_stride;
  };

  /// The merged vectors are the parts' times the merge's own. This finds `count` vectors of their
  /// columns, from `first` on. It may write rows up to the end of the last tile.
  HWY_NOINLINE HWY_FLATTEN void multiply(int first, int count, bool wants_all_rows, Strip strip,
                                         const Scratch& scratch) const {
    const int left_terms = list_terms(0, first, count, scratch, 0);
    const int terms = list_terms(1, first, count, scratch, left_terms);
    for (int v = 0; v < count; ++v) {
      const auto& [origin, offset, row, scale] = columns_[first + v];
      const MergedVector<Real> column{origin, offset, row, scale};
      Real length(0);
      for (int t = 0; t < terms; ++t) {
        const int k = scratch.poles[t];
        const Real x = scratch.entries[v * terms + t] = column.entry(Real(k), poles_[k]);
        length = fma(x, x, length);
      }
      scratch.scales[v] = inverse_sqrt(length);
    }
    for (int side = 0; side < 2; ++side) {
      const Part<T>& part = parts_[side];
      const auto tiles = [&]<int Rows>(int from_row, int to_row) {
        const Product product{part.row(from_row), part.stride, side == 0 ? 0 : left_terms,
                              side == 0 ? left_terms : terms, terms};
        for (int v = 0; v < count; v += 2) {
          Real* const out = strip.first + to_row * strip.row_stride + v / 2 * strip.pair_stride;
          if (v + 1 < count) {
            product.template tile<Rows, 2>(scratch, v, out, strip.row_stride);
          } else {
            product.template tile<Rows, 1>(scratch, v, out, strip.row_stride);
          }
        }
      };
      if (!wants_all_rows) {
        tiles.template operator()<1>(side, side);
        continue;
      }
      for (int i = 0; i < part.size; i += tuning::rows_in_tile)
        tiles.template operator()<tuning::rows_in_tile>(i, side * parts_[0].size + i);
    }
  }

 private:
  /// What is known of the poles in one vector.
  struct Group {
    Pole<Real> own;
    Survey<Real> survey;
    Real gave_up;
  };

  /// Rows of a part times the terms from `begin` to `end`.
  struct Product {
    const T* rows;
    int stride;
    int begin;
    int end;
    int terms;

    template <int Rows, int Ways>
    HWY_INLINE void tile(const Scratch& scratch, int v, Real* out, int out_stride) const {
      const Real* const entries = scratch.entries + v * terms;
      Real sums[Rows * Ways];
      TILERY_UNROLL_BUNDLE
      for (Real& sum : sums) sum = Real(0);
      for (int t = begin; t < end; ++t) {
        const T* const column = rows + scratch.sources[t];
        TILERY_UNROLL_BUNDLE
        for (int s = 0; s < Rows * Ways; ++s)
          sums[s] = fma(Real(column[s / Ways * stride]), entries[s % Ways * terms + t], sums[s]);
      }
      TILERY_UNROLL_BUNDLE
      for (int s = 0; s < Rows * Ways; ++s)
        out[s / Ways * out_stride + s % Ways] = sums[s] * scratch.scales[v + s % Ways];
    }
  };

  static int vectors_for(int count) { return kernel::tile_count(count, lanes); }

  HWY_NOINLINE HWY_FLATTEN void find_poles(T link, T* values) {
    const T root = sqrt(fabs(link));
    // The roots are not known yet, so their room holds the values that stay.
    int stays = 0;
    live_ = 0;
    for (int side = 0; side < 2; ++side) {
      const Part<T>& part = parts_[side];
      const T* const z = part.row(side == 0 ? part.rows - 1 : 0);
      const T factor = side == 0 ? root : copysign(root, link);
      for (int j = 0, source = side * parts_[0].size; j < part.size; ++j, ++source) {
        const Pole<T> pole = pole_of(values[source], z[j] * factor, fabs(link));
        const bool is_live = pole.weight != 0;
        const int k = is_live ? live_++ : size_ - ++stays;
        poles_[k] = pole;
        sources_[k] = source;
        roots_[k].origin = values[source];
      }
      live_ends_[side] = live_;
    }
    for (int k = live_; k < size_; ++k) values[k] = roots_[k].origin;
    std::fill(poles_ + size_, poles_ + vectors_for(size_) * lanes, Pole<T>{far_away, 0});
  }

  HWY_NOINLINE HWY_FLATTEN void find_roots(int v, T link, T* values) const {
    const int first = v * lanes;
    const auto pairs = load_lanes<Complex<Real>>(reinterpret_cast<Complex<T>*>(poles_ + first));
    Group& group = *new (groups_ + v)
                       Group{{pairs.re, pairs.im},
                             {poles_, 0, first < live_ ? live_ : 0, count_from<T>(first), pairs.re},
                             Real(0)};
    const Survey<Real>& survey = group.survey;
    const auto [origin, offset] =
        find_root(poles_, 0, live_, pairs.re, survey, Real(link), group.gave_up);
    store_lanes(Complex<Real>(origin, offset), reinterpret_cast<Complex<T>*>(roots_ + first));
    const Real kept = select(Real(0) < survey.weight, pairs.re, load_lanes<Real>(values + first));
    store_lanes(select(survey.has_root(), origin + offset, kept), values + first);
  }

  HWY_NOINLINE HWY_FLATTEN void find_weights(int v) const {
    const int first = v * lanes;
    const auto& [own, survey, gave_up] = groups_[v];
    const Real weight = exact_weight(poles_, roots_, 0, first < live_ ? live_ : 0,
                                     Pole<Real>{own.place, own.weight}, survey);
    for (int lane = 0; lane < lanes; ++lane) poles_[first + lane].weight = weight[lane];
    const auto roots = load_lanes<Complex<Real>>(reinterpret_cast<Complex<T>*>(roots_ + first));
    new (columns_ + v) MergedVector<Real>(MergedVector<Real>::of(
        count_from<T>(first), {own.place, own.weight}, weight, {roots.re, roots.im}, survey));
  }

  /// Adds the poles of one part in whose rows a strip is not all zeros, and gives the new total.
  HWY_INLINE int list_terms(int side, int first, int count, const Scratch& scratch,
                            int terms) const {
    const auto add = [&](int k) {
      scratch.poles[terms] = k;
      scratch.sources[terms++] = sources_[k] - side * parts_[0].size;
    };
    for (int k = side == 0 ? 0 : live_ends_[0]; k < live_ends_[side]; ++k) add(k);
    for (int j = first * lanes; live_ < size_ && j < std::min((first + count) * lanes, size_);
         ++j) {
      const auto k = static_cast<int>(columns_[j / lanes].row[j % lanes]);
      if (k >= live_ && (sources_[k] < parts_[0].size) == (side == 0)) add(k);
    }
    return terms;
  }

  Pole<T>* poles_;
  Root<T>* roots_;
  /// For each pole, its column among those of both parts.
  int* sources_;
  Group* groups_;
  MergedVector<Real>* columns_;
  MergedVector<Real>* spare_columns_;
  std::array<Part<T>, 2> parts_{};
  std::array<int, 2> live_ends_{};
  int size_ = 0;
  int live_ = 0;
};

TILERY_END_SOLVERS
