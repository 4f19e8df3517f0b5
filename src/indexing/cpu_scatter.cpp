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

#include "indexing/kernels.h"
#include "runtime/threads.h"
#include "tilery/evaluation.h"
#include "tilery/kernel/partition.h"

namespace tilery::indexing {
namespace {

using Range = kernel::Piece<long long>;

constexpr long long min_task_elements = 1 << 15;
constexpr long long elements_between_polls = 1 << 20;

/// What a thread does at a time: those of some entries that have one of some places.
struct Share {
  Range lines;
  Range entries;
  Range places;
};

/// A task that has places of its own still reads all entries, so that pays only where writes cost
/// more: for long runs, or in a target that no core's cache holds.
long long owner_count(const Scatter& job, int element_bytes) {
  constexpr long long cached_bytes = 2 << 20;
  constexpr long long long_run = 16;
  constexpr int max_owners = 8;
  if (job.run.extent >= long_run) return thread_count();
  const bool is_cached = job.extent * std::abs(job.place_step) <= cached_bytes / element_bytes;
  return is_cached ? 1 : std::min(thread_count(), max_owners);
}

/// Calls `work` on all threads. `can_cut_entries` if stretches of entries share no place.
void share_out(const Scatter& job, int element_bytes, bool can_cut_entries,
               const std::function<void(const Share&)>& work) {
  const long long tasks = std::max(job.lines * job.count * job.run.extent / min_task_elements, 1LL);
  const long long line_parts = std::min(job.lines, tasks);
  long long parts = std::min(tasks / line_parts, job.count);
  if (!can_cut_entries) {
    parts =
        std::min({parts, job.extent, std::max(owner_count(job, element_bytes) / line_parts, 1LL)});
  }
  const long long batch = std::max(elements_between_polls / job.run.extent, 1LL);
  runtime::parallel_for_long(line_parts * parts, [&](std::int64_t task) {
    const auto part_of = [&](long long total, bool is_cut) {
      return is_cut ? kernel::partition(total, parts, task % parts) : Range{0, total};
    };
    const Range entries = part_of(job.count, can_cut_entries);
    for (long long i = 0; i < kernel::tile_count(entries.size, batch); ++i) {
      if (i > 0 && !runtime::keep_going()) return;
      const auto [first, size] = kernel::tile_at(entries.size, batch, i);
      work({kernel::partition(job.lines, line_parts, task / parts),
            {entries.offset + first, size},
            part_of(job.extent, !can_cut_entries)});
    }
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
  if (run.target_step == 1 && (run.value_step == 0 || run.value_step == 1)) {
    // A loop of fixed length over a copy becomes vector code.
    constexpr int lanes = 32 / sizeof(Value);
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

template <class Target, class Value, class Op>
void combine_line(const Scatter& job, const Share& share, Offsets start, Op op) {
  // Copies, which no write to the target can be thought to change.
  Target* const target = static_cast<Target*>(job.target) + start.target;
  const Value* const values = static_cast<const Value*>(job.values) + start.value;
  const long long* const places = job.places;
  const auto [extent, place_step, entry_step] =
      std::array{job.extent, job.place_step, job.entry_step};
  const Loop run = job.run;
  const long long end = share.entries.offset + share.entries.size;

  if (run.extent == 1 && share.places.size == extent) {
    for (long long entry = share.entries.offset; entry < end; ++entry) {
      const long long place = places[entry] + (places[entry] >> 63 & extent);
      if (static_cast<std::uint64_t>(place) >= static_cast<std::uint64_t>(extent)) continue;
      target[place * place_step] = op(target[place * place_step], values[entry * entry_step]);
    }
    return;
  }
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

/// Adds up, in double, the entries of each place that begins among those of `share` in the order.
void add_line_in_order(const Scatter& job, Range share, Offsets start, std::vector<double>& sums) {
  const auto place_at = [&](long long i) { return place_of(job, job.order[i]); };
  const Loop run = job.run;
  const long long end = share.offset + share.size;
  long long i = share.offset;
  while (i > 0 && i < end && place_at(i) == place_at(share.offset - 1)) ++i;
  while (i < end) {
    const long long place = place_at(i);
    if (!has_place(job, place)) {
      ++i;
      continue;
    }
    float* const to = static_cast<float*>(job.target) + start.target + place * job.place_step;
    for (long long k = 0; k < run.extent; ++k) sums[k] = to[k * run.target_step];
    do {
      const float* const from =
          static_cast<const float*>(job.values) + start.value + job.order[i] * job.entry_step;
      for (long long k = 0; k < run.extent; ++k) sums[k] += from[k * run.value_step];
    } while (++i < job.count && place_at(i) == place);
    for (long long k = 0; k < run.extent; ++k)
      to[k * run.target_step] = static_cast<float>(sums[k]);
  }
}

void add_in_order(const Scatter& job) {
  share_out(job, sizeof(float), true, [&](const Share& share) {
    std::vector<double> sums(job.run.extent);
    for (long long i = 0; i < share.lines.size; ++i) {
      add_line_in_order(job, share.entries, line_start(job, share.lines.offset + i), sums);
    }
  });
}

void assign_all(const Scatter& job, ScatterForm form) {
  const auto last = [](auto, auto value) { return value; };
  switch (itemsize(form.target)) {
    case 1: return combine_all<std::uint8_t>(job, form, last);
    case 2: return combine_all<std::uint16_t>(job, form, last);
    case 4: return combine_all<std::uint32_t>(job, form, last);
    default: return combine_all<std::uint64_t>(job, form, last);
  }
}

void add_all(const Scatter& job, ScatterForm form) {
  if (job.order != nullptr) return add_in_order(job);
  if (form.values == float32) return combine_all<double, float>(job, form, std::plus{});
  if (form.values == float64) return combine_all<double>(job, form, std::plus{});
  if (itemsize(form.target) == 4) return combine_all<std::uint32_t>(job, form, std::plus{});
  combine_all<std::uint64_t>(job, form, std::plus{});
}

template <class Beats>
void keep_extremes(const Scatter& job, ScatterForm form) {
  const auto extreme = [](auto old, auto value) {
    if (std::isnan(value)) return value;
    return Beats{}(value, old) ? value : old;
  };
  switch (form.target) {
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
