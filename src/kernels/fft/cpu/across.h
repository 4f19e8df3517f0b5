// The layout for short or strided lines: each has a lane.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>

#include "core/checked.h"
#include "kernels/fft/cpu/batch.h"
#include "kernels/fft/cpu/butterflies.h"
#include "kernels/fft/cpu/method.h"
#include "kernels/vector/rows.h"
#include "runtime/scratch.h"
#include "runtime/threads.h"
#include "tilery/kernel/partition.h"

TILERY_BEGIN_VECTORS(fft)

/// `count` lines that start `apart` bytes apart, to move into lanes and back.
template <class T>
struct Group {
  Line line;
  std::int64_t apart;
  int count;

  /// So many rows ahead, since hardware does not follow long strides.
  static constexpr std::int64_t prefetch_distance = 12;

  HWY_NOINLINE void load_into(Bundle<T>* to) const {
    const auto [first, step, length, parts] = line;
    const int width = count;
    auto* const numbers = reinterpret_cast<Vector<T>*>(to);
    if (step == element_bytes()) return rows().load_into(numbers);
    for (std::int64_t k = 0; k < length; ++k) {
      const std::byte* const from = first + k * step;
      if (apart != element_bytes()) {
        for (int part = 0; part < parts; ++part)
          numbers[k * parts + part] = gather(from + part * sizeof(T));
        continue;
      }
      prefetch(from + prefetch_distance * step);
      if (parts == 2) {
        to[k] = load_bundle<T>(from, width);
      } else {
        numbers[k] = load<T>(from, width);
      }
    }
  }

  /// The lines are dense or complex.
  HWY_NOINLINE void store_from(const Bundle<T>* from) const {
    const auto [first, step, length, parts] = line;
    const int width = count;
    if (step == element_bytes()) return rows().store_from(&from->re);
    for (std::int64_t k = 0; k < length; ++k) {
      std::byte* const to = first + k * step;
      if (apart != element_bytes()) {
        scatter(from[k], to);
        continue;
      }
      prefetch(to + prefetch_distance * step);
      store_bundle(from[k], to, width);
    }
  }

 private:
  std::int64_t element_bytes() const { return line.parts * std::int64_t{sizeof(T)}; }
  Rows<T> rows() const { return {line.first, apart, count, line.length * line.parts}; }

  HWY_INLINE static void prefetch(const std::byte* bundle) {
    TILERY_UNROLLED
    for (int i = 0; i < 2 * vector_bytes; i += 64) __builtin_prefetch(bundle + i);
    __builtin_prefetch(bundle + 2 * vector_bytes - 1);
  }

  /// Spare lanes repeat the last line.
  HWY_INLINE Vector<T> gather(const std::byte* from) const {
    Vector<T> x{};
    TILERY_UNROLLED
    for (int i = 0; i < lanes<T>; ++i) {
      T number;
      std::memcpy(&number, from + std::min(i, count - 1) * apart, sizeof number);
      x[i] = number;
    }
    return x;
  }

  HWY_INLINE void scatter(const Bundle<T>& z, std::byte* to) const {
    T pairs[lanes<T>][2];
    store_bundle(z, pairs);
    const std::int64_t distance = apart;
    for (int i = 0, end = count; i < end; ++i)
      std::memcpy(to + i * distance, pairs[i], sizeof pairs[i]);
  }
};

template <class T>
struct Across {
  struct Array {
    Bundle<T>* first;

    HWY_INLINE Bundle<T> get(std::int64_t k) const { return first[k]; }
    HWY_INLINE void set(std::int64_t k, const Bundle<T>& z) const { first[k] = z; }
    HWY_INLINE Bundle<T> get_mirrored(std::int64_t n, std::int64_t k) const { return first[n - k]; }
    HWY_INLINE void set_mirrored(std::int64_t n, std::int64_t k, const Bundle<T>& z) const {
      first[n - k] = z;
    }
    HWY_INLINE Vector<T> get_real(std::int64_t k) const { return reals()[k]; }
    HWY_INLINE void set_real(std::int64_t k, Vector<T> x) const { reals()[k] = x; }
    Array after(std::int64_t count) const { return {first + count}; }
    Vector<T>* reals() const { return reinterpret_cast<Vector<T>*>(first); }
  };

  Bundle<T>* spare;

  static std::int64_t only(std::int64_t k) { return k; }

  template <class Visit>
  HWY_INLINE static void each(std::int64_t count, Visit visit) {
    for (std::int64_t k = 0; k < count; ++k) visit(k);
  }

  HWY_INLINE static Bundle<T> entry(const std::complex<T>* table, std::int64_t k) {
    return Bundle<T>(table[k]);
  }
  HWY_INLINE static Bundle<T> twiddle(const Twiddles<T>& table, std::int64_t row, std::int64_t k) {
    return twiddle_at<false>(table, row, k);
  }

  HWY_NOINLINE void transform(const Factors<T>& factors, Array in, Array out) const {
    const std::int64_t rows = factors.first.n;
    const std::int64_t columns = factors.second.n;
    if (columns == 1) return take_steps<T>(factors.first, {in.first}, {out.first}, spare);
    for (std::int64_t column = 0; column < columns; ++column) {
      Bundle<T>* const line = out.first + column * rows;
      take_steps<T>(factors.first, {in.first + column, columns}, {line}, spare);
      for (std::int64_t k = 0; k < rows; ++k)
        line[k] = line[k] * twiddle(factors.twiddles, k, column);
    }
    for (std::int64_t k = 0; k < rows; ++k) {
      take_steps<T>(factors.second, {out.first + k, rows}, {out.first + k, rows}, spare);
    }
  }
};

/// Says whether all results are finite.
template <class T>
bool transform_across(const Plan<T>& plan, const Batch& batch) {
  const BatchAxis across = batch.axes[batch.across];
  Batch groups = batch;
  const std::int64_t groups_across = ceil_div(across.extent, lanes<T>);
  groups.axes[batch.across] = {groups_across, across.in * lanes<T>, across.out * lanes<T>};
  std::int64_t inner = 1;
  for (std::size_t i = batch.across + 1; i < batch.axes.size(); ++i) inner *= batch.axes[i].extent;

  const std::int64_t room = plan.length + 1 + lanes<T> / 2;
  const std::int64_t spare = 2 * std::max(plan.factors.first.n, plan.factors.second.n);
  const std::int64_t per_task = ceil_div(task_numbers, plan.length * lanes<T>);
  std::atomic<bool> is_finite = true;
  runtime::parallel_for(ceil_div(groups.count(), per_task), [&](std::int64_t task) {
    auto* const in = reinterpret_cast<Bundle<T>*>(
        runtime::thread_scratch((2 * room + spare) * std::int64_t{sizeof(Bundle<T>)}));
    Bundle<T>* const out = in + room;
    const auto [offset, size] = kernel::tile_at(groups.count(), per_task, task);
    for (std::int64_t i = offset; i < offset + size; ++i) {
      const auto [from, to] = groups[i];
      const auto count = static_cast<int>(
          std::min<std::int64_t>(lanes<T>, across.extent - i / inner % groups_across * lanes<T>));
      Group<T>{from, across.in, count}.load_into(in);
      transform_line(plan, Across<T>{out + room},
                     Arrays<typename Across<T>::Array>{{in}, {out}, {out}, {in}});
      if (!scale(out, to.length * to.parts * lanes<T>, static_cast<T>(batch.factor)))
        is_finite = false;
      Group<T>{to, across.out, count}.store_from(out);
    }
  });
  return is_finite;
}

TILERY_END_VECTORS
