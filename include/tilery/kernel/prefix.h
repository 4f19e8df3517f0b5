#pragma once

#include "tilery/kernel/group.h"
#include "tilery/kernel/lanes.h"
#include "tilery/kernel/platform.h"
#include "tilery/kernel/run.h"

// How each work-item learns the merge of all that comes before it. Users call scan.h.
namespace tilery::kernel::detail {

/// The merge of some values, or of none. It takes the place of an identity.
template <class T>
struct Prefix {
  T value;
  bool is_empty;

  template <class Op>
  TILERY_DEVICE T then(const T& next, Op& op) const {
    return is_empty ? next : static_cast<T>(op(value, next));
  }

  template <class Op>
  TILERY_DEVICE Prefix then(const Prefix& next, Op& op) const {
    return {next.is_empty ? value : then(next.value, op), is_empty && next.is_empty};
  }
};

/// The merge of the values up to the caller's, if it is live. Live lanes come first, and there are
/// at most `most`.
template <int Width, class T, class Op>
TILERY_DEVICE T scan_lanes(Lanes<Width> lanes, T value, bool is_live, int most, Op& op) {
  TILERY_UNROLL
  for (int distance = 1; distance < warp_size; distance *= 2) {
    if (distance >= most) break;
    const T below = lanes.from_below(value, distance);
    if (is_live && lanes.rank() >= distance) value = op(below, value);
  }
  return value;
}

template <int Width, class T>
TILERY_DEVICE Prefix<T> before_lane(Lanes<Width> lanes, const T& scanned) {
  return {lanes.from_below(scanned, 1), lanes.rank() == 0};
}

template <class T>
struct WarpPrefixes {
  /// Of the warps before the caller's, if those are live.
  Prefix<T> before;
  /// Of all, if all are live.
  T total;
};

struct TotalsTag;
struct ScannedTag;

/// Up to here, adding the totals in turn takes less time than waiting for one warp to scan them.
inline constexpr int most_warps_in_turn = 8;

/// Each warp's total is the `value` of its last lane. The first `live` warps have one.
template <class Group, class T, class Op>
TILERY_DEVICE WarpPrefixes<T> scan_warps(Group group, const T& value, int live, Op& op) {
  const auto lanes = lanes_of(group);
  if constexpr (is_work_group<Group>) {
    if (const int warps = (group.size() - 1) / warp_size + 1; warps > 1) {
      const int warp = warp_index();
      const int lane = lanes.rank();
      auto& totals = scratch<T, warp_size, TotalsTag>();
      if (lane == lanes.count - 1) totals.write(warp, value);
      work_group_barrier();
      if (warps <= most_warps_in_turn) {
        T total = totals.read(0, value);
        T before = total;
        TILERY_UNROLL
        for (int next = 1; next < most_warps_in_turn; ++next) {
          if (next == warp) before = total;
          if (next < warps && next < live) total = op(total, totals.read(next, value));
        }
        work_group_barrier();
        return {{before, warp == 0}, total};
      }
      auto& scanned = scratch<T, warp_size, ScannedTag>();
      if (warp == 0) {
        const T total = totals.read(lane < warps ? lane : 0, value);
        scanned.write(lane, scan_lanes(lanes, total, lane < warps && lane < live, warps, op));
      }
      work_group_barrier();
      return {{scanned.read(warp == 0 ? 0 : warp - 1, value), warp == 0},
              scanned.read(warps - 1, value)};
    }
  }
  return {{value, true}, lanes.from(value, lanes.count - 1)};
}

/// What a work-item gets of a scan over the group's values, after `start`.
template <bool Inclusive, class Group, class T, class Op>
TILERY_DEVICE T scan_across(Group group, const T& value, const Prefix<T>& start, Op& op) {
  const auto lanes = lanes_of(group);
  const T scanned = scan_lanes(lanes, value, true, group.size(), op);
  Prefix<T> before = start;
  if constexpr (is_work_group<Group>) {
    before = start.then(scan_warps(group, scanned, warp_size, op).before, op);
  }
  if constexpr (Inclusive) {
    return before.then(scanned, op);
  } else {
    return before.then(before_lane(lanes, scanned), op).value;
  }
}

}  // namespace tilery::kernel::detail
