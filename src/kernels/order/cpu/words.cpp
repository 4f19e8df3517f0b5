#include "kernels/order/cpu/words.h"

#include <hwy/contrib/sort/vqsort.h>
#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <bit>
#include <random>
#include <span>
#include <vector>

#include "kernels/order/cpu/loops.h"

namespace tilery::order {
namespace {

constexpr std::int64_t max_network_length = 1024;
/// VQSort starts with a system call for its random numbers.
constexpr std::int64_t min_vqsort_length = 48;
/// Nothing can interrupt VQSort, so it gets parts that take a fraction of a second.
constexpr std::int64_t max_vqsort_length = 1 << 25;
constexpr int pivot_samples = 2048;

template <class Word>
constexpr std::int64_t network_lanes = 32 / sizeof(Word);

/// Sorts a vector's worth of rows, one in each lane, by Batcher's merge exchange.
template <class Word>
void sort_by_network(Word* words, std::int64_t length) {
  using Column [[gnu::vector_size(32)]] = Word;
  Column columns[max_network_length];  // NOLINT(*-avoid-c-arrays): std::array drops the attribute.
  for (std::int64_t i = 0; i < length; ++i) {
    Column column{};
    for (int lane = 0; lane < network_lanes<Word>; ++lane) column[lane] = words[lane * length + i];
    columns[i] = column;
  }
  // Orders each column whose index has `value` at `bit` with the one `distance` after it.
  const auto exchange = [&](std::int64_t bit, std::int64_t value, std::int64_t distance) {
    Column* const lower = columns + value;
    Column* const upper = lower + distance;
    for (std::int64_t i = 0, pair = 0; i < length - distance - value; i = pair + (pair & -bit)) {
      ++pair;
      const Column a = lower[i];
      const Column b = upper[i];
      lower[i] = a < b ? a : b;
      upper[i] = a > b ? a : b;
    }
  };
  const auto top = static_cast<std::int64_t>(std::bit_ceil<std::uint64_t>(length) / 2);
  for (std::int64_t bit = top; bit > 0; bit /= 2) {
    exchange(bit, 0, bit);
    for (std::int64_t span = top; span > bit; span /= 2) exchange(bit, bit, span - bit);
  }
  for (int lane = 0; lane < network_lanes<Word>; ++lane) {
    for (std::int64_t i = 0; i < length; ++i) words[lane * length + i] = columns[i][lane];
  }
}

/// AMD's AVX-512 is so slow at the compressing store in Highway 1.0's partition that AVX2 wins.
bool choose_vqsort_target() {
#ifdef __x86_64__
  if (__builtin_cpu_is("amd")) hwy::DisableTargets(HWY_AVX3 | HWY_AVX3_DL);
#endif
  return true;
}

template <class Word>
void sort_alone(std::span<Word> words) {
  [[maybe_unused]] static const bool is_chosen = choose_vqsort_target();
  if (std::ssize(words) < min_vqsort_length) return std::sort(words.begin(), words.end());
  using Fixed = hwy::SignedFromSize<sizeof(Word)>;
  hwy::Sorter()(reinterpret_cast<Fixed*>(words.data()), words.size(), hwy::SortAscending());
}

/// Moves the words below `pivot` to the front, without a branch on them, and counts them.
template <class Word>
std::int64_t partition_alone(std::span<Word> words, Word pivot) {
  std::int64_t below = 0;
  for (Word& place : words) {
    const Word word = place;
    place = words[below];
    words[below] = word;
    below += word < pivot ? 1 : 0;
  }
  return below;
}

/// Partitions pieces, and then swaps the stretches that are on the wrong side of the border.
template <class Word>
std::int64_t partition_together(std::span<Word> words, Word pivot) {
  const std::int64_t total = std::ssize(words);
  std::vector<std::int64_t> splits(kernel::tile_count(total, task_elements));
  for_pieces(total, task_elements, [&](std::int64_t first, std::int64_t last) {
    splits[first / task_elements] =
        first + partition_alone(words.subspan(first, last - first), pivot);
  });

  struct Swap {
    std::int64_t front, back, size;
  };
  std::vector<Swap> swaps;
  std::int64_t front = 0;
  std::int64_t back = std::ssize(splits) - 1;
  while (front < back) {
    const std::int64_t high = (front + 1) * task_elements - splits[front];
    const std::int64_t low = splits[back] - back * task_elements;
    const std::int64_t size = std::min(high, low);
    splits[back] -= size;
    swaps.push_back({splits[front], splits[back], size});
    splits[front] += size;
    if (size == high) {
      ++front;
    } else {
      --back;
    }
  }
  runtime::parallel_for(std::ssize(swaps), [&](std::int64_t i) {
    std::ranges::swap_ranges(words.subspan(swaps[i].front, swaps[i].size),
                             words.subspan(swaps[i].back, swaps[i].size));
  });
  return splits[front];
}

/// Rearranges `words` as up to `count` parts of like size that only need sorting by themselves.
template <class Word>
void cut_into_parts(std::span<Word> words, std::int64_t count,
                    std::vector<std::span<Word>>& parts) {
  if (count == 1 || std::ssize(words) < task_elements) return parts.push_back(words);
  std::array<Word, pivot_samples> samples;
  std::mt19937_64 random(words.size());
  for (Word& sample : samples) sample = words[random() % words.size()];
  sort_alone<Word>(samples);
  Word pivot = samples[count / 2 * pivot_samples / count];
  // Nothing would be below the least word.
  if (pivot == samples.front() && pivot != samples.back()) ++pivot;
  const std::int64_t below = partition_together(words, pivot);
  cut_into_parts(words.first(below), count / 2, parts);
  cut_into_parts(words.subspan(below), count - count / 2, parts);
}

}  // namespace

template <class Word>
void sort_words(Word* words, std::int64_t count, std::int64_t length, int threads) {
  for (; length <= max_network_length && count >= network_lanes<Word>;
       count -= network_lanes<Word>) {
    vectorised([=] { sort_by_network(words, length); });
    words += network_lanes<Word> * length;
  }
  const std::int64_t part_count = threads * kernel::tile_count(length, threads * max_vqsort_length);
  for (; count > 0; --count, words += length) {
    const std::span<Word> row(words, length);
    if (part_count == 1) {
      sort_alone(row);
      continue;
    }
    std::vector<std::span<Word>> parts;
    cut_into_parts(row, part_count, parts);
    runtime::parallel_for(std::ssize(parts), [&](std::int64_t i) { sort_alone(parts[i]); });
  }
}

template void sort_words(std::int32_t*, std::int64_t, std::int64_t, int);
template void sort_words(long long*, std::int64_t, std::int64_t, int);

}  // namespace tilery::order
