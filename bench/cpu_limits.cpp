#include <immintrin.h>

#include <atomic>
#include <barrier>
#include <thread>

#include "device_limits.h"
#include "host.h"

namespace tilery::bench {
namespace {

/// Reading several places at once keeps more requests in flight than one prefetcher does.
constexpr std::size_t streams = 8;
constexpr int accumulators = 12;
constexpr int arithmetic_rounds = 1 << 20;

/// The shortest time in which `threads` threads each ran `task(thread)`.
double best_seconds(int threads, const std::function<void(int)>& task) {
  std::barrier meeting(threads);
  std::atomic<bool> finished = false;
  std::vector<std::jthread> helpers;
  for (int thread = 1; thread < threads; ++thread) {
    helpers.emplace_back([&, thread] {
      for (meeting.arrive_and_wait(); !finished; meeting.arrive_and_wait()) {
        task(thread);
        meeting.arrive_and_wait();
      }
    });
  }
  const auto times = time_calls([&] {
    meeting.arrive_and_wait();
    task(0);
    meeting.arrive_and_wait();
  });
  finished = true;
  meeting.arrive_and_wait();
  return times.front();
}

// The compiler must compute a hidden value, and knows nothing of it afterwards.
void hide(__m256& value) { asm volatile("" : "+x"(value)); }
[[gnu::target("avx512f")]] void hide(__m512& value) { asm volatile("" : "+x"(value)); }

void read_lines(const __m256* source, std::size_t count) {
  __m256 total = _mm256_setzero_ps();
  const auto length = count / streams;
  for (std::size_t i = 0; i < length; i += 2) {
    for (std::size_t at = i; at < count; at += length) {
      total = _mm256_or_ps(total, _mm256_or_ps(source[at], source[at + 1]));
    }
  }
  hide(total);
}

void copy_lines(__m256* destination, const __m256* source, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) {
    _mm256_stream_ps(reinterpret_cast<float*>(destination + i), source[i]);
  }
  _mm_sfence();
}

template <class Vector>
[[gnu::always_inline]] inline void sum_squared_differences() {
  Vector a{};
  Vector b{};
  Vector sums[accumulators] = {};
  for (int round = 0; round < arithmetic_rounds; ++round) {
#pragma GCC unroll 16
    for (auto& sum : sums) {
      hide(a);
      hide(b);
      const Vector difference = a - b;
      sum += difference * difference;
    }
  }
  for (auto& sum : sums) hide(sum);
}

void arithmetic_avx2() { sum_squared_differences<__m256>(); }
[[gnu::target("avx512f")]] void arithmetic_avx512() { sum_squared_differences<__m512>(); }

}  // namespace

Limits measure_cpu_limits(int threads, std::size_t footprint) {
  const auto pages = allocate_pages(footprint);
  auto* vectors = static_cast<__m256*>(pages.get());
  const auto share = footprint / sizeof(__m256) / threads / (2 * streams) * (2 * streams);
  const auto bytes = static_cast<double>(share * threads * sizeof(__m256));

  const auto read = [&](int thread) { read_lines(vectors + thread * share, share); };
  const auto copy = [&](int thread) {
    copy_lines(vectors + thread * share + share / 2, vectors + thread * share, share / 2);
  };
  const bool wide = __builtin_cpu_supports("avx512f");
  const auto calculate = [&](int) { wide ? arithmetic_avx512() : arithmetic_avx2(); };
  const double terms = (wide ? 16.0 : 8.0) * accumulators * arithmetic_rounds * threads;
  return {bytes / best_seconds(threads, read), bytes / best_seconds(threads, copy),
          terms / best_seconds(threads, calculate)};
}

}  // namespace tilery::bench
