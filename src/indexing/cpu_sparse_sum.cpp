#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>

#include "indexing/kernels.h"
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
/// Returns the part of `listed` that is used.
std::span<const long long> rank_places(const Scatter& job, std::span<long long> listed,
                                       std::span<long long> ranks) {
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
  return listed.first(count);
}

/// Calls `visit(element, sum)` for the touched elements of the target and their sums, which are
/// row-major in [lines, places, run].
template <class Visit>
void pair_with_sums(const Scatter& job, std::span<const long long> places, double* sums,
                    const Visit& visit) {
  constexpr long long task_elements = 1 << 15;
  const long long count = std::ssize(places);
  const long long task_rows = kernel::tile_count(task_elements, job.run.extent);
  runtime::parallel_for(kernel::tile_count(job.lines * count, task_rows), [&](std::int64_t task) {
    const auto [first, size] = kernel::tile_at(job.lines * count, task_rows, task);
    for (long long row = first; row < first + size;) {
      float* const line = static_cast<float*>(job.target) + line_start(job, row / count).target;
      for (long long i = row % count; i < count && row < first + size; ++i, ++row) {
        constexpr int ahead = 32;
        __builtin_prefetch(line + places[std::min(i + ahead, count - 1)] * job.place_step);
        for (long long k = 0; k < job.run.extent; ++k) {
          visit(line[places[i] * job.place_step + k * job.run.target_step],
                sums[row * job.run.extent + k]);
        }
      }
    }
  });
}

}  // namespace

void add_sparsely_on_cpu(const Scatter& job) {
  const Scratch<long long> listed(job.count);
  const Scratch<long long> ranks(job.count);
  const auto places = rank_places(job, listed.items, ranks.items);
  if (places.empty()) return;
  Scatter packed = job;
  packed.places = ranks.items.data();
  packed.extent = std::ssize(places);
  packed.run.target_step = 1;
  packed.place_step = job.run.extent;
  long long size = packed.extent * job.run.extent;
  for (Loop& loop : std::span(packed.outer, packed.outer_count)) {
    loop.target_step = size;
    size *= loop.extent;
  }
  const Scratch<double> sums(size);
  packed.target = sums.items.data();

  pair_with_sums(job, places, sums.items.data(), [](float element, double& sum) { sum = element; });
  scatter_on_cpu(packed, {Combine::add, float64, float32});
  pair_with_sums(job, places, sums.items.data(),
                 [](float& element, double sum) { element = static_cast<float>(sum); });
}

}  // namespace tilery::indexing
