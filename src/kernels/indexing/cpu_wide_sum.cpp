#include "kernels/indexing/cpu_wide_sum.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <random>
#include <span>

#include "core/shape.h"
#include "runtime/host_memory.h"
#include "runtime/threads.h"
#include "tilery/kernel/partition.h"

namespace tilery::indexing {
namespace {

/// Uninitialised, from the cache of host blocks: fresh pages would cost more than the sum.
template <class T>
struct Scratch {
  explicit Scratch(long long count)
      : buffer(runtime::allocate_host(count * static_cast<long long>(sizeof(T)))),
        items(reinterpret_cast<T*>(buffer->data), count) {}

  runtime::BufferPtr buffer;
  std::span<T> items;
};

/// Lists the places that have entries in ascending order, and gives each entry the rank of its own.
/// Returns how many there are.
long long rank_places(const Scatter& job, std::span<long long> listed, std::span<long long> ranks) {
  struct Word {
    std::uint64_t bits;
    long long set_before;
  };
  const Scratch<Word> scratch(kernel::tile_count(job.extent, 64));
  const std::span<Word> words = scratch.items;
  std::ranges::fill(words, Word{});
  for (long long entry = 0; entry < job.count; ++entry) {
    const long long place = ranks[entry] = place_of(job, entry);
    if (has_place(job, place)) words[place / 64].bits |= std::uint64_t{1} << place % 64;
  }
  long long count = 0;
  for (long long i = 0; i < std::ssize(words); ++i) {
    words[i].set_before = count;
    for (std::uint64_t bits = words[i].bits; bits != 0; bits &= bits - 1) {
      listed[count++] = i * 64 + std::countr_zero(bits);
    }
  }
  for (long long& place : ranks) {
    if (!has_place(job, place)) {
      place = count;
      continue;
    }
    const Word& word = words[place / 64];
    place = word.set_before + std::popcount(word.bits & ((std::uint64_t{1} << place % 64) - 1));
  }
  return count;
}

/// Calls `visit(element, sum)` for the elements of the target at `count` places, and for their
/// sums, which are row-major in [lines, count, run]. Without a list the places are 0, 1, 2, ...
template <class Element, class Sum, class Visit>
void pair_with_sums(const Scatter& job, const long long* places, long long count, Sum* sums,
                    const Visit& visit) {
  constexpr long long task_elements = 1 << 15;
  const long long task_rows = kernel::tile_count(task_elements, job.run.extent);
  runtime::parallel_for(kernel::tile_count(job.lines * count, task_rows), [&](std::int64_t task) {
    const auto [first, size] = kernel::tile_at(job.lines * count, task_rows, task);
    const Loop run = job.run;
    const long long place_step = job.place_step;
    Sum* sum = sums + first * run.extent;
    for (long long line = first / count; line * count < first + size; ++line) {
      auto* const start = static_cast<Element*>(job.target) + line_start(job, line).target;
      const long long end = std::min(count, first + size - line * count);
      for (long long i = std::max(first - line * count, 0LL); i < end; ++i) {
        Element* const row = start + (places != nullptr ? places[i] : i) * place_step;
        visit(*row, *sum++);
        for (long long k = 1; k < run.extent; ++k) visit(row[k * run.target_step], *sum++);
      }
    }
  });
}

/// Places that join several axes also count through the gaps, where the loops of others lie.
bool unused_places_may_overlap(const Scatter& job) {
  Shape shape{job.extent, job.run.extent};
  Strides strides{job.place_step, job.run.target_step};
  for (const Loop& loop : std::span(job.outer, job.outer_count)) {
    shape.push_back(loop.extent);
    strides.push_back(loop.target_step);
  }
  return may_overlap_itself(shape, strides);
}

}  // namespace

bool is_crowded(const Scatter& job) {
  // One cache line of the places in 16.
  constexpr int burst = 8;
  constexpr int stride = 16 * burst;
  constexpr int max_samples = 16;
  const long long bursts = job.count / stride;
  if (bursts * burst <= max_samples) return false;
  if (bursts * burst / max_samples > job.extent) return true;
  const Scratch<std::uint8_t> scratch(job.extent);
  const std::span<std::uint8_t> counts = scratch.items;
  std::ranges::fill(counts, 0);
  // Even steps could miss a place that comes round regularly.
  std::mt19937 random(job.count);
  for (long long i = 0; i < bursts; ++i) {
    const long long first = i * stride + static_cast<long long>(random() % stride / burst * burst);
    for (long long entry = first; entry < first + burst; ++entry) {
      const long long place = place_of(job, entry);
      if (has_place(job, place) && ++counts[place] > max_samples) return true;
    }
  }
  return false;
}

template <class Element, class Sum>
void add_widely(const Scatter& job, const std::function<void(const Scatter&)>& add) {
  const bool takes_all = job.extent / 8 <= job.count && !unused_places_may_overlap(job);
  const Scratch<long long> listed(takes_all ? 1 : job.count);
  const Scratch<long long> ranks(takes_all ? 1 : job.count);
  const long long* const places = takes_all ? nullptr : listed.items.data();
  Scatter packed = job;
  if (!takes_all) {
    packed.extent = rank_places(job, listed.items, ranks.items);
    packed.places = ranks.items.data();
    packed.index_step = 1;
    if (packed.extent == 0) return;
  }
  packed.run.target_step = 1;
  packed.place_step = job.run.extent;
  long long size = packed.extent * job.run.extent;
  for (Loop& loop : std::span(packed.outer, packed.outer_count)) {
    loop.target_step = size;
    size *= loop.extent;
  }
  const Scratch<Sum> sums(size);
  packed.target = sums.items.data();

  pair_with_sums<Element>(job, places, packed.extent, sums.items.data(),
                          [](Element element, Sum& sum) { sum = Sum{element}; });
  add(packed);
  pair_with_sums<Element>(job, places, packed.extent, sums.items.data(),
                          [](Element& element, Sum sum) { element = static_cast<Element>(sum); });
}

template void add_widely<float, double>(const Scatter&, const std::function<void(const Scatter&)>&);
template void add_widely<double, Compensated>(const Scatter&,
                                              const std::function<void(const Scatter&)>&);

}  // namespace tilery::indexing
