#pragma once

#include "kernels/indexing/scatter.cuh"
#include "tilery/kernel/partition.h"

// Scatters whose entries have been sorted by place.
namespace tilery::indexing {

inline __device__ long long entry_of(const Sorted& work, long long i) {
  return work.entries != nullptr ? work.entries[i] : i;
}

template <class Key, class T>
__device__ void assign_sorted(const Sorted& work) {
  const Scatter& job = work.job;
  const Key* const keys = static_cast<const Key*>(job.keys);
  for_each_cell(job, job.count, [&](long long i, Offsets at) {
    const long long place = static_cast<long long>(keys[i]);
    if (!has_place(job, place) || (i + 1 < job.count && keys[i + 1] == keys[i])) return;
    static_cast<T*>(job.target)[at.target + static_cast<long long>(place) * job.place_step] =
        static_cast<const T*>(job.values)[at.value + entry_of(work, i) * job.entry_step];
  });
}

/// Running sums down the columns of a warp whose lanes stand in rows of `Width`.
template <int Width>
class RunningSums {
 public:
  static constexpr int rows = 32 / Width;

  /// The sum of the values since the last row that `ends` one, in this call or an earlier.
  __device__ double add(double value, bool ends) {
    if constexpr (rows == 1) {
      value += carry_;
      carry_ = ends ? -0.0 : value;
    } else {
      const int lane = static_cast<int>(threadIdx.x) % 32;
      const unsigned ends_above = __ballot_sync(~0U, ends) & ((1U << lane / Width * Width) - 1);
      const int first_lane = 32 - __clz(ends_above);
#pragma unroll
      for (int distance = Width; distance < 32; distance *= 2) {
        const double above = __shfl_up_sync(~0U, value, distance);
        if (lane - distance >= first_lane) value += above;
      }
      if (ends_above == 0) value += carry_;
      carry_ = __shfl_sync(~0U, ends ? -0.0 : value, 32 - Width + lane % Width);
    }
    return value;
  }

  /// The sum that has not ended.
  __device__ double carry() const { return carry_; }

 private:
  double carry_ = -0.0;
};

/// A warp takes one chunk, for `Width` cells of [lines, run]. A place is added to only by the chunk
/// in which a higher one follows it, so by one thread.
template <class Key, class Target, class Value, int Width>
__device__ void add_level(const Sorted& work) {
  constexpr int rows = RunningSums<Width>::rows;
  constexpr int chunk_size = rows * sum_steps;
  constexpr int batch = 8;
  const Scatter& job = work.job;
  const long long cells = job.lines * job.run.extent;
  const long long groups = kernel::tile_count(cells, Width);
  for_each_in_grid(kernel::tile_count(job.count, chunk_size) * groups * 32, [&](long long thread) {
    const int row = static_cast<int>(threadIdx.x) % 32 / Width;
    const long long chunk = groups == 1 ? thread / 32 : thread / 32 / groups;
    const long long cell = (thread / 32 - chunk * groups) * Width + threadIdx.x % Width;
    const bool has_cell = cell < cells;
    const long long line = job.lines == 1 || !has_cell ? 0 : cell / job.run.extent;
    const Offsets at = cell_start(job, line, has_cell ? cell - line * job.run.extent : 0);
    Target* const target = static_cast<Target*>(job.target) + at.target;
    const Value* const values = static_cast<const Value*>(job.values) + at.value;
    const auto own = kernel::tile_at(job.count, chunk_size, chunk);
    const int size = static_cast<int>(own.size);
    const Key* const keys = static_cast<const Key*>(job.keys) + own.offset;
    const bool carries = work.carried_keys != nullptr;
    const int last_to_end = carries ? -1 : size - 1;
    const Key places = has_cell ? static_cast<Key>(job.extent) : 0;

    RunningSums<Width> sums;
    for (int first = 0; first < size; first += batch * rows) {
      // Each kind of load is in flight for the whole batch before the first is used. Lanes past
      // the end repeat the last entry's loads, which saves them branches.
      const auto index = [&](int step) { return first + step * rows + row; };
      const auto clamped = [&](int i) { return min(i, size - 1); };
      long long entries[batch];
      Target* totals[batch];
      bool ends[batch];
#pragma unroll
      for (int step = 0; step < batch; ++step) {
        const int i = index(step);
        const Key place = keys[clamped(i)];
        entries[step] = entry_of(work, own.offset + clamped(i));
        ends[step] = (keys[clamped(i + 1)] != place) | (i == last_to_end);
        totals[step] = ends[step] & (place < places) ? target + place * job.place_step : nullptr;
      }
      Value terms[batch];
      Target olds[batch];
#pragma unroll
      for (int step = 0; step < batch; ++step) {
        terms[step] = values[entries[step] * job.entry_step];
        olds[step] = totals[step] != nullptr ? *totals[step] : 0;
      }
#pragma unroll
      for (int step = 0; step < batch; ++step) {
        const double sum = sums.add(index(step) < size ? terms[step] : Value(-0.0), ends[step]);
        const auto total = static_cast<Target>(olds[step] + sum);
        if (totals[step] != nullptr) *totals[step] = total;
      }
    }
    if (!carries || row > 0 || !has_cell) return;
    if (cell == 0) static_cast<Key*>(work.carried_keys)[chunk] = keys[size - 1];
    work.carried_sums[chunk * cells + cell] = sums.carry();
  });
}

}  // namespace tilery::indexing
