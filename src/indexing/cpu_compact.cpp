#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <numeric>

#include "indexing/kernels.h"
#include "runtime/threads.h"
#include "tilery/kernel/partition.h"

namespace tilery::indexing {
namespace {

constexpr long long word_bits = 64;

/// Calls `visit(block, first, end)` for each block, on all threads.
template <class Visit>
void for_each_block(const Compaction& job, const Visit& visit) {
  constexpr long long blocks_per_task = 16;
  const long long blocks = kernel::tile_count(job.size, compaction_block);
  runtime::parallel_for(kernel::tile_count(blocks, blocks_per_task), [&](std::int64_t task) {
    const auto own = kernel::tile_at(blocks, blocks_per_task, task);
    for (long long block = own.offset; block < own.offset + own.size; ++block) {
      const auto [first, size] = kernel::tile_at(job.size, compaction_block, block);
      visit(block, first, first + size);
    }
  });
}

long long count_set(const unsigned char* bytes, long long size) {
  // So many can be counted in the bytes of a vector.
  constexpr int batch = 128;
  long long count = 0;
  for (; size >= batch; size -= batch, bytes += batch) {
    unsigned char in_batch = 0;
    for (int i = 0; i < batch; ++i) in_batch += bytes[i] != 0 ? 1 : 0;
    count += in_batch;
  }
  return count + size - std::count(bytes, bytes + size, 0);
}

/// A bit for each of the first 64 bytes, or for all if there are fewer.
std::uint64_t set_bits(const unsigned char* bytes, long long size) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t low = 0x7f7f7f7f7f7f7f7f;
  constexpr std::uint64_t gathers_top_bits = 0x0002040810204081;
  std::uint64_t bits = 0;
  if (size < word_bits) {
    for (int i = 0; i < size; ++i) bits |= std::uint64_t{bytes[i] != 0} << i;
    return bits;
  }
  for (int i = 0; i < word_bits; i += 8) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes + i, sizeof word);
    bits |= ((((word & low) + low) | word) & ~low) * gathers_top_bits >> 56 << i;
  }
  return bits;
}

template <class T, class Element>
void compact_with(const Compaction& job, Element element) {
  for_each_block(job, [&job, element](long long block, long long first, long long end) {
    const unsigned char* const mask = job.mask;
    T* next = static_cast<T*>(job.selected) + job.starts[block];
    const T* const last = static_cast<T*>(job.selected) + job.starts[block + 1];
    for (long long i = first; i < end && next < last; i += word_bits) {
      std::uint64_t bits = set_bits(mask + i, end - i);
      if (~bits == 0 && last - next >= word_bits) {
        for (int bit = 0; bit < word_bits; ++bit) *next++ = element(i + bit);
        continue;
      }
      for (; bits != 0 && next < last; bits &= bits - 1) {
        *next++ = element(i + std::countr_zero(bits));
      }
    }
  });
}

template <class T>
void compact_values(const Compaction& job) {
  compact_with<T>(job,
                  [source = static_cast<const T*>(job.source)](long long i) { return source[i]; });
}

}  // namespace

void count_on_cpu(const Compaction& job) {
  job.starts[0] = 0;
  for_each_block(job, [&](long long block, long long first, long long end) {
    job.starts[block + 1] = count_set(job.mask + first, end - first);
  });
  std::partial_sum(job.starts, job.starts + kernel::tile_count(job.size, compaction_block) + 1,
                   job.starts);
}

void compact_on_cpu(const Compaction& job, DType dtype) {
  if (job.source == nullptr) return compact_with<long long>(job, [](long long i) { return i; });
  if (dtype == complex64) return compact_values<Pair<std::uint32_t>>(job);
  switch (itemsize(dtype)) {
    case 1: return compact_values<std::uint8_t>(job);
    case 2: return compact_values<std::uint16_t>(job);
    case 4: return compact_values<std::uint32_t>(job);
    case 8: return compact_values<std::uint64_t>(job);
    default: return compact_values<Pair<std::uint64_t>>(job);
  }
}

}  // namespace tilery::indexing
