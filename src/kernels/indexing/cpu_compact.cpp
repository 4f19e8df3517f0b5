#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <numeric>

#include "kernels/indexing/kernels.h"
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
  std::array<std::uint64_t, word_bits / 8> words{};
  std::memcpy(words.data(), bytes, sizeof words);
  std::uint64_t any = 0;
#pragma GCC unroll 8
  for (const std::uint64_t word : words) any |= word;
  if (any == 0) return 0;
#pragma GCC unroll 8
  for (std::size_t i = 0; i < words.size(); ++i) {
    bits |= ((((words[i] & low) + low) | words[i]) & ~low) * gathers_top_bits >> 56 << 8 * i;
  }
  return bits;
}

template <class T, class Element>
void compact_with(const Compaction& job, Element element) {
  for_each_block(job, [&job, element](long long block, long long first, long long end) {
    const unsigned char* const mask = job.mask;
    T* next = static_cast<T*>(job.selected) + job.starts[block];
    T* const last = static_cast<T*>(job.selected) + job.starts[block + 1];
    for (long long i = first; i < end && next < last; i += word_bits) {
      std::uint64_t bits = set_bits(mask + i, end - i);
      if (~bits == 0 && last - next >= word_bits) {
        // The result overlaps nothing, so this can be vector code.
#ifndef __clang__
#pragma GCC ivdep
#endif
#pragma GCC unroll 16
        for (int bit = 0; bit < word_bits; ++bit) next[bit] = element(i + bit);
        next += word_bits;
        continue;
      }
      for (; bits != 0 && next < last; bits &= bits - 1) {
        *next++ = element(i + std::countr_zero(bits));
      }
    }
    // Borrowed memory may have lost set bytes since they were counted.
    std::fill(next, last, T{});
  });
}

/// Fills [first, end) of one line.
template <class T>
void expand_line(const Expansion& job, long long line, long long first, long long end) {
  const T* const source = static_cast<const T*>(job.source) + line * job.count;
  T* const repeated = static_cast<T*>(job.repeated) + line * job.total;
  const long long* const ends = job.ends;
  const long long count = job.count;
  constexpr long long lanes = 32 / sizeof(T);
  for (long long i = std::upper_bound(ends, ends + count, first) - ends; i < count && first < end;
       ++i) {
    const T element = source[i];
    const long long stop = std::clamp(ends[i], first, end);
    if (stop + lanes > end) {
      std::fill(repeated + first, repeated + stop, element);
    } else {
      // Whole vectors, so that short runs need no branch. Later runs overwrite the excess.
      do {
#pragma GCC unroll 32
        for (int lane = 0; lane < lanes; ++lane) repeated[first + lane] = element;
      } while ((first += lanes) < stop);
    }
    first = stop;
  }
}

/// Calls `visit` with a value of a type that can move the elements of `dtype`.
template <class Visit>
void with_bits_of(DType dtype, const Visit& visit) {
  if (dtype == complex64) return visit(Pair<std::uint32_t>{});
  switch (itemsize(dtype)) {
    case 1: return visit(std::uint8_t{});
    case 2: return visit(std::uint16_t{});
    case 4: return visit(std::uint32_t{});
    case 8: return visit(std::uint64_t{});
    default: return visit(Pair<std::uint64_t>{});
  }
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
  with_bits_of(dtype, [&]<class T>(T) {
    compact_with<T>(
        job, [source = static_cast<const T*>(job.source)](long long i) { return source[i]; });
  });
}

void expand_on_cpu(const Expansion& job, DType dtype) {
  constexpr long long task_elements = 1 << 16;
  const long long size = job.lines * job.total;
  runtime::parallel_for(kernel::tile_count(size, task_elements), [&](std::int64_t task) {
    const auto own = kernel::tile_at(size, task_elements, task);
    const long long end = own.offset + own.size;
    for (long long line = own.offset / job.total; line * job.total < end; ++line) {
      with_bits_of(dtype, [&]<class T>(T) {
        expand_line<T>(job, line, std::max(own.offset - line * job.total, 0LL),
                       std::min(end - line * job.total, job.total));
      });
    }
  });
}

}  // namespace tilery::indexing
