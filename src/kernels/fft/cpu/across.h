// The layout for short or strided lines: each has a lane.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>

#include "core/checked.h"
#include "kernels/fft/cpu/batch.h"
#include "kernels/fft/cpu/butterflies.h"
#include "kernels/fft/cpu/group.h"
#include "kernels/fft/cpu/method.h"
#include "runtime/scratch.h"
#include "runtime/threads.h"
#include "tilery/kernel/partition.h"

TILERY_BEGIN_VECTORS(fft)

/// A run has one position, or none.
template <class T>
struct Across {
  struct Array {
    Bundle<T>* first;

    HWY_INLINE Bundle<T> get(Run k) const { return first[k.first]; }
    HWY_INLINE void set(Run k, const Bundle<T>& z) const { first[k.first] = z; }
    HWY_INLINE Bundle<T> get_mirrored(std::int64_t n, Run k) const { return first[n - k.first]; }
    HWY_INLINE void set_mirrored(std::int64_t n, Run k, const Bundle<T>& z) const {
      first[n - k.first] = z;
    }
    HWY_INLINE Vector<T> get_real(Run k) const {
      return k.count > 0 ? reals()[k.first] : Vector<T>{};
    }
    HWY_INLINE void set_real(Run k, Vector<T> x) const {
      if (k.count > 0) reals()[k.first] = x;
    }
    void get_rows(Run row, std::int64_t n, Bundle<T>* to) const {
      if (row.count > 0) return get_columns({row.first * n}, 1, n, to);
      for (std::int64_t k = 0; k < n; ++k) to[k] = {Vector<T>{}, Vector<T>{}};
    }
    void set_rows(Run row, std::int64_t n, const Bundle<T>* from) const {
      if (row.count > 0) set_columns({row.first * n}, 1, n, from);
    }
    void get_columns(Run column, std::int64_t pitch, std::int64_t n, Bundle<T>* to) const {
      const Bundle<T>* const from = first + column.first;
      for (std::int64_t k = 0; k < n; ++k) to[k] = from[k * pitch];
    }
    void set_columns(Run column, std::int64_t pitch, std::int64_t n, const Bundle<T>* from) const {
      Bundle<T>* const to = first + column.first;
      for (std::int64_t k = 0; k < n; ++k) to[k * pitch] = from[k];
    }
    Array after(std::int64_t count) const { return {first + count}; }
    Array after_reals(std::int64_t count) const {
      return {reinterpret_cast<Bundle<T>*>(reals() + count)};
    }
    Vector<T>* reals() const { return reinterpret_cast<Vector<T>*>(first); }
  };

  /// Has room for three of the longer factor.
  Bundle<T>* spare;

  template <class Visit>
  HWY_INLINE static void each(std::int64_t count, Visit visit) {
    for (std::int64_t k = 0; k < count; ++k) visit(Run{k});
  }

  template <class Visit>
  HWY_INLINE void each_strip(std::int64_t columns, std::int64_t n, Visit visit) const {
    for (std::int64_t k = 0; k < columns; ++k) visit(Run{k}, spare, spare + n);
  }

  HWY_INLINE static Bundle<T> entry(const std::complex<T>* table, Run k) {
    return Bundle<T>(table[k.first]);
  }
  HWY_INLINE static Bundle<T> twiddle(const Twiddles<T>& table, std::int64_t row, Run k) {
    return twiddle_at<false>(table, row, k.first);
  }
  HWY_INLINE static Vector<T> without_first(Run k, Vector<T> x) {
    return k.first == 0 ? Vector<T>{} : x;
  }

  HWY_NOINLINE void transform(const Factors<T>& factors, Array in, Array out) const {
    const std::int64_t rows = factors.first.n;
    const std::int64_t columns = factors.second.n;
    if (columns == 1) return take_steps<T>(factors.first, {in.first}, {out.first}, spare);
    for (std::int64_t column = 0; column < columns; ++column) {
      Bundle<T>* const line = out.first + column * rows;
      take_steps<T>(factors.first, {in.first + column, columns}, {line}, spare);
      for (std::int64_t k = 0; k < rows; ++k)
        line[k] = line[k] * twiddle(factors.twiddles, k, {column});
    }
    for (std::int64_t k = 0; k < rows; ++k) {
      take_steps<T>(factors.second, {out.first + k, rows}, {out.first + k, rows}, spare);
    }
  }
};

/// Says whether all results are finite.
template <class T>
bool transform_across(const Plan<T>& plan, const Batch& batch) {
  using Array = typename Across<T>::Array;
  const BatchAxis across = batch.axes[batch.across];
  Batch groups = batch;
  const std::int64_t groups_across = ceil_div(across.extent, lanes<T>);
  groups.axes[batch.across] = {groups_across, across.in * lanes<T>, across.out * lanes<T>};
  std::int64_t inner = 1;
  for (std::size_t i = batch.across + 1; i < batch.axes.size(); ++i) inner *= batch.axes[i].extent;

  const int lines = batch.lines_in_lane;
  const std::int64_t room = lines * (plan.length + 1) + lanes<T> / 2;
  const std::int64_t spare =
      3 * std::int64_t{lines} * std::max(plan.factors.first.n, plan.factors.second.n);
  const bool reuses_input = lines == 1 && !plan.is_halved();
  const std::int64_t bundles = (reuses_input ? 2 : 3) * room + spare;
  const std::int64_t per_task = ceil_div(task_numbers, lines * plan.length * lanes<T>);
  std::atomic<bool> is_finite = true;
  runtime::parallel_for(ceil_div(groups.count(), per_task), [&](std::int64_t task) {
    const Array in{reinterpret_cast<Bundle<T>*>(
        runtime::thread_scratch(bundles * std::int64_t{sizeof(Bundle<T>)}))};
    const Array out = in.after(room);
    const Across<T> layout{out.first + room};
    const Array second = reuses_input ? in : out.after(room + spare);
    const auto [offset, size] = kernel::tile_at(groups.count(), per_task, task);
    for (std::int64_t i = offset; i < offset + size; ++i) {
      auto [from, to] = groups[i];
      const auto count = static_cast<int>(
          std::min<std::int64_t>(lanes<T>, across.extent - i / inner % groups_across * lanes<T>));
      const std::int64_t inputs = from.length * from.parts;
      const std::int64_t outputs = to.length * to.parts;
      from.length *= lines;
      to.length *= lines;
      Group<T>{from, across.in, count}.load_into(in.first);
      if (lines > 1 && plan.sides == Sides::complex) {
        take_steps<T>(plan.factors.first, {in.first}, {out.first}, layout.spare, lines);
      } else {
        for (int j = 0; j < lines; ++j) {
          const Array result = out.after_reals(j * outputs);
          transform_line(plan, layout,
                         Arrays<Array>{in.after_reals(j * inputs), result, result, second});
        }
      }
      if (!scale(out.first, lines * outputs * lanes<T>, static_cast<T>(batch.factor)))
        is_finite = false;
      Group<T>{to, across.out, count}.store_from(out.first);
    }
  });
  return is_finite;
}

TILERY_END_VECTORS
