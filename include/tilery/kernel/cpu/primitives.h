#pragma once

#include <stdexcept>

#include "tilery/kernel/platform.h"

namespace tilery::kernel {

/// A kernel has broken the contract of a group or a collective.
class CollectiveError : public std::logic_error {
 public:
  using std::logic_error::logic_error;
};

}  // namespace tilery::kernel

// A GPU's barriers, shuffles and shared memory, as platform.h names them, for work-items that are
// fibres. The collectives above them are the same code on both devices.
namespace tilery::kernel::detail {

/// As a default argument, the place of the call.
struct CallSite {
  CallSite(const char* in_file = __builtin_FILE(), int at_line = __builtin_LINE())
      : file(in_file), line(at_line) {}

  const char* file;
  int line;
};

/// What a lane does once all have met. `sent` has each lane's value, or null if it takes no part.
struct Receiver {
  virtual void receive(const void* const* sent) = 0;
};

/// The launcher's side of a work-item.
struct WorkItem {
  unsigned index = 0;
  unsigned group_size = 0;
  unsigned group = 0;
  unsigned groups = 0;
  /// The collective that it has entered last.
  const char* call = "";
  CallSite site;

  /// Waits for the work-group, and gives whether any of it has set `flag`.
  virtual bool meet_group(bool flag) = 0;
  /// Waits for the lanes in `mask`.
  virtual void meet_lanes(unsigned mask, const void* value, Receiver& receiver) = 0;
  /// Throws if the work-group's size is not `size`.
  virtual void require_group_size(int size) const = 0;
};

// A thread runs one work-group at a time. Libraries that hide their symbols still share these.
[[gnu::visibility("default")]] inline thread_local WorkItem* running_item = nullptr;
[[gnu::visibility("default")]] inline thread_local unsigned long long groups_started = 0;

inline WorkItem& current_item() {
  if (running_item != nullptr) return *running_item;
  throw CollectiveError(
      "on a host, work-groups and sub-groups exist only inside launch_on_cpu: elsewhere use Solo");
}

inline void note_call(CallSite site, const char* name) {
  current_item().site = site;
  current_item().call = name;
}

inline unsigned work_item_index() { return current_item().index; }
inline unsigned work_group_size() { return current_item().group_size; }
inline unsigned grid_index() { return current_item().group; }
inline unsigned grid_size() { return current_item().groups; }
inline bool work_group_any(bool flag) { return current_item().meet_group(flag); }
inline void work_group_barrier() { work_group_any(false); }

/// Makes a use of unspecified bytes show: as NaN, or as -1.
inline void spoil(void* bytes, unsigned long count) { __builtin_memset(bytes, 0xff, count); }

template <class T, class Tag>
void* local_bytes() {
  alignas(T) thread_local unsigned char bytes[sizeof(T)];
  thread_local unsigned long long owner = 0;
  if (owner != groups_started) spoil(bytes, sizeof(T));
  owner = groups_started;
  return bytes;
}

inline void copy_bytes(void* to, const void* from, unsigned count) {
  __builtin_memcpy(to, from, count);
}

/// Calls `take(result, lane's value)` for the lanes in [first, last) that take part.
template <class T, class Take>
T exchange(unsigned mask, const T& value, T start, int first, int last, Take take) {
  struct Taker : Receiver {
    Taker(const T& from, int begin, int end, Take& how)
        : result(from), first(begin), last(end), take(how) {}
    void receive(const void* const* sent) override {
      for (int lane = first; lane < last; ++lane) {
        if (sent[lane] != nullptr) take(result, *static_cast<const T*>(sent[lane]));
      }
    }
    T result;
    int first;
    int last;
    Take& take;
  } taker(start, first, last, take);
  current_item().meet_lanes(mask, &value, taker);
  return taker.result;
}

inline bool warp_any(unsigned mask, bool flag) {
  return exchange(mask, flag, false, 0, warp_size, [](bool& any, bool next) { any |= next; });
}

inline void warp_barrier(unsigned mask) { warp_any(mask, false); }

inline int lane_in(int width) { return static_cast<int>(work_item_index() % width); }

/// A whole value at once, since each meeting costs a switch of fibres.
template <class T>
T shuffle(unsigned mask, const T& value, int lane, int width) {
  T missing = value;
  spoil(&missing, sizeof(T));
  const int source = lane_in(warp_size) - lane_in(width) + lane;
  const int count = lane >= 0 && lane < width ? 1 : 0;
  return exchange(mask, value, missing, source, source + count,
                  [](T& result, const T& sent) { result = sent; });
}

template <class T>
T shuffle_down(unsigned mask, const T& value, int distance, int width) {
  return shuffle(mask, value, lane_in(width) + distance, width);
}

template <class T>
T shuffle_up(unsigned mask, const T& value, int distance, int width) {
  return shuffle(mask, value, lane_in(width) - distance, width);
}

template <class T>
T shuffle_xor(unsigned mask, const T& value, int bits, int width) {
  return shuffle(mask, value, lane_in(width) ^ bits, width);
}

inline constexpr bool has_warp_reduce = true;

template <class T, class Op>
T warp_reduce(unsigned mask, T value, Op op) {
  return exchange(mask, value, Op::template identity<T>(), 0, warp_size,
                  [&](T& total, T next) { total = op(total, next); });
}

}  // namespace tilery::kernel::detail
