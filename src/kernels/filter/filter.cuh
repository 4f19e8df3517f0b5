// A long filter on the GPU. A thread has neighbouring sums and the elements under them in
// registers, so that each element and each weight that it reads serves all those sums.
#pragma once

#include "kernels/filter/job.cuh"
#include "tilery/kernel/partition.h"

namespace tilery::filter {

template <class Part>
struct Complex {
  Part real;
  Part imag;

  __device__ void operator+=(Complex other) { *this = {real + other.real, imag + other.imag}; }
};

template <class Unsigned>
__device__ void add_product(Unsigned& sum, Unsigned a, Unsigned b) {
  sum += a * b;
}
inline __device__ void add_product(float& sum, float a, float b) { sum = fmaf(a, b, sum); }
inline __device__ void add_product(double& sum, double a, double b) { sum = fma(a, b, sum); }

template <class Part>
__device__ void add_product(Complex<Part>& sum, Complex<Part> a, Complex<Part> b) {
  add_product(sum.real, a.real, b.real);
  add_product(sum.real, -a.imag, b.imag);
  add_product(sum.imag, a.real, b.imag);
  add_product(sum.imag, a.imag, b.real);
}

template <class T>
__device__ bool is_finite(T value) {
  return value - value == 0;
}

template <class Part>
__device__ bool is_finite(Complex<Part> value) {
  return is_finite(value.real) && is_finite(value.imag);
}

template <class T>
struct alignas(16) Span {
  static constexpr int size = thread_bytes / sizeof(T);

  T items[size];

  __device__ void operator+=(const Span& other) {
#pragma unroll
    for (int i = 0; i < size; ++i) items[i] += other.items[i];
  }
};

/// Adds the first `taps` of a step, whose window is `x[0]` and `x[1]`.
template <class T>
__device__ __forceinline__ void add_step(Span<T>& sums, const Span<T>* x, const Span<T> weights,
                                         int taps) {
  constexpr int size = Span<T>::size;
  const Span<T> window[2]{x[0], x[1]};
#pragma unroll
  for (int tap = 0; tap < size; ++tap) {
    if (tap >= taps) return;
#pragma unroll
    for (int i = 0; i < size; ++i) {
      add_product(sums.items[i], window[(i + tap) / size].items[(i + tap) % size],
                  weights.items[tap]);
    }
  }
}

/// Short chains of additions keep the error small.
template <class T>
__device__ __forceinline__ void add_taps(Span<T>& totals, const Span<T>* x, const Span<T>* weights,
                                         int taps) {
  constexpr int size = Span<T>::size;
  constexpr int chained_steps = 4;
  const int steps = taps / size;
  for (int first = 0; first < steps; first += chained_steps) {
    Span<T> sums{};
#pragma unroll 1
    for (int step = first; step < min(first + chained_steps, steps); ++step) {
      add_step(sums, x + step, weights[step], size);
    }
    totals += sums;
  }
  if (taps % size > 0) add_step(totals, x + steps, weights[steps], taps % size);
}

/// A block takes one run of the taps, for one tile of a line's positions.
template <class T>
__device__ void filter(const Job& job) {
  constexpr int size = Span<T>::size;
  constexpr int tile = size * gpu_threads;
  constexpr int staged_taps = size * staged_steps;
  constexpr int loads = kernel::tile_count(tile + staged_taps, gpu_threads);
  __shared__ Span<T> x_spans[kernel::tile_count(loads * gpu_threads, size)];
  __shared__ Span<T> weight_spans[staged_steps];
  T* const staged_x = reinterpret_cast<T*>(x_spans);
  T* const staged_weights = reinterpret_cast<T*>(weight_spans);
  const int thread = static_cast<int>(threadIdx.x);

  const auto tiles = static_cast<unsigned>(kernel::tile_count(job.positions, tile));
  const unsigned row = blockIdx.x / tiles;
  const unsigned line = row % static_cast<unsigned>(job.lines);
  const auto own = kernel::tile_at(job.positions, tile, blockIdx.x % tiles);
  const auto run = kernel::tile_at(job.taps, job.run, row / static_cast<unsigned>(job.lines));
  const int positions = static_cast<int>(own.size);
  const T* const x = static_cast<const T*>(job.x) + line * job.extent;
  const T* const weights = static_cast<const T*>(job.weights) + line * job.line_step;
  // What tap 0 meets at the tile's first position. Taps that meet only padding are left out.
  const long long origin = own.offset - job.before;
  const long long end = min(run.offset + run.size, job.extent - origin);

  Span<T> totals{};
  for (long long first = max(run.offset, 1 - positions - origin); first < end;
       first += staged_taps) {
    const int taps = static_cast<int>(min(end - first, static_cast<long long>(staged_taps)));
    const long long start = origin + first;
    const int reach = positions + taps - 1;
    const int inside_from = static_cast<int>(max(-start, 0LL));
    const int inside_to = static_cast<int>(min(job.extent - start, static_cast<long long>(reach)));
    const auto is_inside = [&](int i) { return i >= inside_from && i < inside_to; };
    // All loads are in flight before the first is stored.
    T loaded[loads];
#pragma unroll
    for (int i = 0; i < loads; ++i) {
      loaded[i] = is_inside(i * gpu_threads + thread) ? (x + start + thread)[i * gpu_threads] : T{};
    }
#pragma unroll
    for (int i = 0; i < loads; ++i) staged_x[i * gpu_threads + thread] = loaded[i];
    bool is_spoilt = false;
#pragma unroll 1
    for (int tap = thread; tap < taps; tap += gpu_threads) {
      staged_weights[tap] = weights[(first + tap) * job.tap_step];
      is_spoilt |= !is_finite(staged_weights[tap]);
    }
    if (__syncthreads_or(is_spoilt && inside_to - inside_from < reach)) {
      // Zeros cannot stand for the padding beside such a weight.
      for (int tap = 0; tap < taps; ++tap) {
#pragma unroll
        for (int i = 0; i < size; ++i) {
          const int at = thread * size + i + tap;
          if (is_inside(at)) add_product(totals.items[i], staged_x[at], staged_weights[tap]);
        }
      }
    } else if (thread * size < positions) {
      add_taps(totals, x_spans + thread, weight_spans, taps);
    }
    __syncthreads();
  }

  x_spans[thread] = totals;
  __syncthreads();
  T* const sums = static_cast<T*>(job.sums) + row * job.positions + own.offset;
#pragma unroll
  for (int i = 0; i < size; ++i) {
    const int position = i * gpu_threads + thread;
    if (position < positions) sums[position] = staged_x[position];
  }
}

}  // namespace tilery::filter
