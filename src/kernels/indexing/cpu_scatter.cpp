// The entries of a place are always taken in their own order and by one thread, so the way that
// work is shared changes no bit.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <vector>

#include "kernels/indexing/cpu_wide_sum.h"
#include "kernels/indexing/kernels.h"
#include "runtime/threads.h"
#include "tilery/evaluation.h"
#include "tilery/kernel/partition.h"

namespace tilery::indexing {
namespace {

using Range = kernel::Piece<long long>;
using One = std::integral_constant<long long, 1>;

constexpr long long min_task_elements = 1 << 15;
constexpr long long elements_between_polls = 1 << 20;

/// What a thread does at a time: those of some entries that have one of some places.
struct Share {
  Range lines;
  Range entries;
  Range places;
};

/// Whether a sample of the entries mostly jumps further than a core's cache reaches.
bool jumps_far(const Scatter& job, int element_bytes) {
  constexpr int samples = 32;
  constexpr double far_bytes = 1 << 20;
  const auto place_bytes = static_cast<double>(std::abs(job.place_step) * element_bytes);
  int far = 0;
  for (int i = 0; i < samples; ++i) {
    const long long entry = (job.count - 1) / samples * i;
    const double jump =
        static_cast<double>(place_of(job, entry + 1)) - static_cast<double>(place_of(job, entry));
    far += std::abs(jump) * place_bytes > far_bytes ? 1 : 0;
  }
  return far > samples / 2;
}

/// A task that has places of its own still reads all entries, so that pays only where writes cost
/// more: for long runs, or where they miss the cache. There are two entries or more.
long long owner_count(const Scatter& job, int element_bytes) {
  constexpr long long long_run = 16;
  constexpr int max_owners = 8;
  if (job.run.extent >= long_run) return thread_count();
  return jumps_far(job, element_bytes) ? std::min(thread_count(), max_owners) : 1;
}

/// For a task: calls `work` for stretches of `entries`, until it is told to stop.
void for_each_batch(const Scatter& job, Range entries, const std::function<void(Range)>& work) {
  const long long batch = std::max(elements_between_polls / job.run.extent, 1LL);
  for (long long i = 0; i < kernel::tile_count(entries.size, batch); ++i) {
    if (i > 0 && !runtime::keep_going()) return;
    const auto [first, size] = kernel::tile_at(entries.size, batch, i);
    work({entries.offset + first, size});
  }
}

/// Calls `work` on all threads. `can_cut_entries` if stretches of entries share no place.
void share_out(const Scatter& job, int element_bytes, bool can_cut_entries,
               const std::function<void(const Share&)>& work) {
  const long long tasks = std::max(job.lines * job.count * job.run.extent / min_task_elements, 1LL);
  const long long line_parts = std::min(job.lines, tasks);
  long long parts = std::min(tasks / line_parts, job.count);
  if (!can_cut_entries && parts > 1) {
    parts =
        std::min({parts, job.extent, std::max(owner_count(job, element_bytes) / line_parts, 1LL)});
  }
  runtime::parallel_for(line_parts * parts, [&](std::int64_t task) {
    const auto part_of = [&](long long total, bool is_cut) {
      return is_cut ? kernel::partition(total, parts, task % parts) : Range{0, total};
    };
    for_each_batch(job, part_of(job.count, can_cut_entries), [&](Range entries) {
      work({kernel::partition(job.lines, line_parts, task / parts), entries,
            part_of(job.extent, !can_cut_entries)});
    });
  });
}

struct Entry {
  long long number;
  long long place;
};

constexpr long long sifted_entries = 256;

/// Keeps those of up to `sifted_entries` entries that have one of `places`, without a branch.
int sift(const Scatter& job, Range entries, Range places, Entry* kept) {
  int count = 0;
  for (long long entry = entries.offset; entry < entries.offset + entries.size; ++entry) {
    const long long place = place_of(job, entry);
    kept[count] = {entry, place};
    count +=
        static_cast<std::uint64_t>(place) - places.offset < static_cast<std::uint64_t>(places.size);
  }
  return count;
}

template <class Target, class Value, class Op>
void combine_run(Target* to, const Value* from, Loop run, Op op) {
  long long k = 0;
  // A loop of fixed length over a copy becomes vector code.
  constexpr int lanes = 32 / sizeof(Value);
  if (run.extent >= lanes && run.target_step == 1 && (run.value_step == 0 || run.value_step == 1)) {
    std::array<Value, lanes> block;
    block.fill(*from);
    for (; k + lanes <= run.extent; k += lanes) {
      if (run.value_step == 1) std::memcpy(block.data(), from + k, sizeof block);
#pragma GCC unroll 32
      for (int lane = 0; lane < lanes; ++lane) to[k + lane] = op(to[k + lane], block[lane]);
    }
  }
  for (; k < run.extent; ++k) {
    to[k * run.target_step] = op(to[k * run.target_step], from[k * run.value_step]);
  }
}

/// For all places, and a run of so many neighbours. A step's type may be `One`, which saves a
/// multiplication.
template <int Run = 1, class Target, class Value, class Op>
void combine_singly(const Scatter& job, Range entries, Target* target, auto place_step,
                    const Value* values, long long entry_step, Op op) {
  const auto extent = static_cast<std::uint64_t>(job.extent);
  const Value* value = values + entries.offset * entry_step;
  const long long index_step = job.index_step;
  const long long* index = job.places + entries.offset * index_step;
  for (long long left = entries.size; left > 0; --left, index += index_step) {
    const long long given = *index;
    auto place = static_cast<std::uint64_t>(given);
    if (place >= extent) [[unlikely]]
      place = given < 0 ? place + extent : extent;
    if (place < extent) [[likely]] {
      Target* const to = target + static_cast<long long>(place) * place_step;
#pragma GCC unroll 4
      for (int k = 0; k < Run; ++k) to[k] = op(to[k], value[k]);
    }
    value += entry_step;
  }
}

template <class Target, class Value, class Op>
void combine_line(const Scatter& job, const Share& share, Offsets start, Op op) {
  // Copies, which no write to the target can be thought to change.
  Target* const target = static_cast<Target*>(job.target) + start.target;
  const Value* const values = static_cast<const Value*>(job.values) + start.value;
  const long long place_step = job.place_step;
  const long long entry_step = job.entry_step;
  const Loop run = job.run;

  if (share.places.size == job.extent) {
    const Range entries = share.entries;
    if (run.extent == 1 && place_step == 1)
      return combine_singly(job, entries, target, One{}, values, entry_step, op);
    switch (run.extent == 1 || (run.target_step == 1 && run.value_step == 1) ? run.extent : 0) {
      case 1: return combine_singly<1>(job, entries, target, place_step, values, entry_step, op);
      case 2: return combine_singly<2>(job, entries, target, place_step, values, entry_step, op);
      case 3: return combine_singly<3>(job, entries, target, place_step, values, entry_step, op);
      case 4: return combine_singly<4>(job, entries, target, place_step, values, entry_step, op);
      default: break;
    }
  }
  const long long end = share.entries.offset + share.entries.size;
  Entry kept[sifted_entries];
  for (long long first = share.entries.offset; first < end; first += sifted_entries) {
    const int count = sift(job, {first, std::min(sifted_entries, end - first)}, share.places, kept);
    for (int i = 0; i < count; ++i) {
      constexpr int ahead = 16;
      __builtin_prefetch(target + kept[std::min(i + ahead, count - 1)].place * place_step, 1);
      Target* const to = target + kept[i].place * place_step;
      const Value* const from = values + kept[i].number * entry_step;
      if (run.extent == 1) {
        *to = op(*to, *from);
      } else {
        combine_run(to, from, run, op);
      }
    }
  }
}

template <class Target, class Value = Target, class Op>
void combine_all(const Scatter& job, ScatterForm form, Op op) {
  share_out(job, sizeof(Target), form.is_distinct, [&](const Share& share) {
    for (long long i = 0; i < share.lines.size; ++i) {
      combine_line<Target, Value>(job, share, line_start(job, share.lines.offset + i), op);
    }
  });
}

/// Integer sums into few places are exact in any order, so each task counts in a table of its own.
template <class T>
void add_integers(const Scatter& job, ScatterForm form) {
  constexpr long long entries_per_place = 16;
  const long long tasks = std::min<long long>(
      job.count / std::max(job.extent * entries_per_place, min_task_elements), thread_count());
  if (job.lines * job.run.extent > 1 || tasks < 2) return combine_all<T>(job, form, std::plus{});
  std::vector<std::vector<T>> tables(tasks);
  runtime::parallel_for(tasks, [&](std::int64_t task) {
    tables[task].resize(job.extent);
    for_each_batch(job, kernel::partition(job.count, tasks, task), [&](Range entries) {
      combine_singly(job, entries, tables[task].data(), One{}, static_cast<const T*>(job.values),
                     job.entry_step, std::plus{});
    });
  });
  for (const std::vector<T>& table : tables) {
    for (long long place = 0; place < job.extent; ++place) {
      static_cast<T*>(job.target)[place * job.place_step] += table[place];
    }
  }
}

void assign_all(const Scatter& job, ScatterForm form) {
  const auto last = [](auto, auto value) { return value; };
  switch (itemsize(form.dtype)) {
    case 1: return combine_all<std::uint8_t>(job, form, last);
    case 2: return combine_all<std::uint16_t>(job, form, last);
    case 4: return combine_all<std::uint32_t>(job, form, last);
    default: return combine_all<std::uint64_t>(job, form, last);
  }
}

template <class T, class Sum>
void add_floats(const Scatter& job, ScatterForm form) {
  if (form.is_distinct || !is_crowded(job)) return combine_all<T>(job, form, std::plus{});
  add_widely<T, Sum>(job,
                     [&](const Scatter& wide) { combine_all<Sum, T>(wide, form, std::plus{}); });
}

void add_all(const Scatter& job, ScatterForm form) {
  if (form.dtype == float32) return add_floats<float, double>(job, form);
  if (form.dtype == float64) return add_floats<double, Compensated>(job, form);
  if (itemsize(form.dtype) == 4) return add_integers<std::uint32_t>(job, form);
  add_integers<std::uint64_t>(job, form);
}

template <class Beats>
void keep_extremes(const Scatter& job, ScatterForm form) {
  const auto extreme = [](auto old, auto value) {
    if (std::isnan(value)) return value;
    return Beats{}(value, old) ? value : old;
  };
  switch (form.dtype) {
    case int32: return combine_all<std::int32_t>(job, form, extreme);
    case int64: return combine_all<std::int64_t>(job, form, extreme);
    case uint32: return combine_all<std::uint32_t>(job, form, extreme);
    case uint64: return combine_all<std::uint64_t>(job, form, extreme);
    case float32: return combine_all<float>(job, form, extreme);
    default: return combine_all<double>(job, form, extreme);
  }
}

}  // namespace

void scatter_on_cpu(const Scatter& job, ScatterForm form) {
  switch (form.combine) {
    case Combine::assign: return assign_all(job, form);
    case Combine::add: return add_all(job, form);
    case Combine::min: return keep_extremes<std::less<>>(job, form);
    case Combine::max: return keep_extremes<std::greater<>>(job, form);
  }
}

}  // namespace tilery::indexing
