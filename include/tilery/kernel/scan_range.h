#pragma once

#include "tilery/kernel/lanes.h"
#include "tilery/kernel/platform.h"
#include "tilery/kernel/prefix.h"
#include "tilery/kernel/run.h"

// How a group scans a range, a tile at a time. Users call scan.h.
//
// Each warp has a stretch of the tile, made of rows, in which each lane has a run. So a warp's
// accesses are contiguous with no transposition through shared memory, at the price of a scan of
// its lanes for each row.
namespace tilery::kernel::detail {

template <class T>
inline constexpr int scan_run = run_length<T> < 4 ? run_length<T> : 4;

/// Enough for 64 bytes of loads in flight from each work-item.
template <class T>
inline constexpr int scan_rows = sizeof(T) <= 16 ? 4 : (sizeof(T) <= 32 ? 2 : 1);

/// Scans `count` elements after `carry`, and gives the carry for the next tile, if this one is
/// full. `Whole` promises a full and aligned tile.
template <bool Inclusive, bool Whole, class Group, class In, class Out, class T, class Op>
TILERY_DEVICE T scan_tile(Group group, In in, Out out, int count, const Prefix<T>& carry, Op& op) {
  constexpr int length = scan_run<T>;
  constexpr int rows = scan_rows<T>;
  constexpr int stretch = warp_size * rows * length;
  const auto lanes = lanes_of(group);
  const int row_size = lanes.count * length;
  const auto row_start = [&](int row) {
    return (is_work_group<Group> ? warp_index() * stretch : 0) + row * row_size;
  };
  const auto run_start = [&](int row) { return row_start(row) + lanes.rank() * length; };
  const auto has = [&](int index) { return Whole || index < count; };

  Run<T, length> runs[rows];
  TILERY_UNROLL
  for (int row = 0; row < rows; ++row) {
    runs[row] = load_run<T, length, Whole>(in, run_start(row), count - run_start(row));
  }

  // Only full runs, rows and stretches have a total: nothing follows the others.
  Run<Prefix<T>, rows> before;
  Prefix<T> total{carry.value, true};
  TILERY_UNROLL
  for (int row = 0; row < rows; ++row) {
    if (!has(row_start(row))) continue;
    T* const run = runs[row].at;
    TILERY_UNROLL
    for (int i = 1; i < length; ++i) {
      if (has(run_start(row) + i)) run[i] = op(run[i - 1], run[i]);
    }
    const T scanned =
        scan_lanes(lanes, run[length - 1], has(run_start(row) + length - 1), group.size(), op);
    const Prefix<T> in_row = before_lane(lanes, scanned);
    if (has(run_start(row))) before.at[row] = total.then(in_row, op);
    if (has(row_start(row + 1) - 1)) {
      total = {total.then(lanes.from(scanned, lanes.count - 1), op), false};
    }
  }

  const bool is_full = has(group.size() * rows * length - 1);
  const auto warps = scan_warps(group, total.value, is_full ? warp_size : count / stretch, op);
  const Prefix<T> before_warp = has(row_start(0)) ? carry.then(warps.before, op) : carry;
  TILERY_UNROLL
  for (int row = 0; row < rows; ++row) {
    if (!has(run_start(row))) continue;
    const Prefix<T> prefix = before_warp.then(before.at[row], op);
    Run<T, length> results;
    results.at[0] = prefix.value;
    TILERY_UNROLL
    for (int i = Inclusive ? 0 : 1; i < length; ++i) {
      const T& own = runs[row].at[Inclusive ? i : i - 1];
      if (has(run_start(row) + i)) results.at[i] = prefix.then(own, op);
    }
    store_run<Whole>(results, out, run_start(row), count - run_start(row));
  }
  return is_full ? carry.then(warps.total, op) : carry.value;
}

template <bool Inclusive, class Group, class In, class Out, class T, class Op>
TILERY_DEVICE Out scan_range(Group group, In first, In last, Out out, Prefix<T> carry, Op& op) {
  const int tile = group.size() * scan_rows<T> * scan_run<T>;
  barrier(group);
  if (is_aligned<scan_run<T>>(first) && is_aligned<scan_run<T>>(out)) {
    TILERY_NO_UNROLL
    for (; last - first >= tile; first = first + tile, out = out + tile) {
      carry = {scan_tile<Inclusive, true>(group, first, out, tile, carry, op), false};
    }
  }
  TILERY_NO_UNROLL
  while (last - first > 0) {
    const int count = last - first < tile ? static_cast<int>(last - first) : tile;
    carry = {scan_tile<Inclusive, false>(group, first, out, count, carry, op), false};
    first = first + count;
    out = out + count;
  }
  barrier(group);
  return out;
}

}  // namespace tilery::kernel::detail
