// Scattered sums of floats by integer atomics, which give the same bits in any order. Values become
// fixed-point numbers of several limbs. They share one scale if each then keeps all its bits.
// Otherwise a cell takes the scale of its largest value, and drops what lies far below that one's
// last bit. The kernels run in the order of this file.
#pragma once

#include "kernels/indexing/fixed_point_job.cuh"
#include "kernels/indexing/scatter.cuh"
#include "tilery/kernel/partition.h"

namespace tilery::indexing {

/// A float or a double, taken apart.
template <class T>
struct Term {
  static constexpr int precision = sizeof(T) == 4 ? 24 : 53;
  static constexpr int infinite = sizeof(T) == 4 ? 255 : 2047;
  static constexpr int words = sizeof(T) / bytes_for_word;

  unsigned long long digits;
  /// Biased, and at least 1.
  int exponent;
  bool is_negative;

  __device__ explicit Term(T value) {
    unsigned long long bits;
    if constexpr (sizeof(T) == 4) {
      bits = __float_as_uint(value);
    } else {
      bits = __double_as_longlong(value);
    }
    const int stored = static_cast<int>(bits >> (precision - 1)) & infinite;
    digits = (bits & (leading_one - 1)) | (stored > 0 ? leading_one : 0);
    exponent = max(stored, 1);
    is_negative = bits >> (8 * sizeof(T) - 1) != 0;
  }

  __device__ bool is_negative_zero() const { return is_negative && digits == 0; }

  /// Its part of limb `number`. On an infinite scale, limb 0 counts +inf and limb 1 counts -inf. A
  /// NaN is both.
  __device__ unsigned long long limb(int number, int scale, int limb_bits) const {
    if (scale == infinite) {
      return exponent == infinite && (digits != leading_one || number == is_negative);
    }
    const int shift = (number + 1) * limb_bits - precision - (scale - exponent);
    const unsigned long long moved =
        shift >= 0 ? digits << min(shift, 63) : digits >> min(-shift, 63);
    const unsigned long long part = moved & ((1ULL << limb_bits) - 1);
    return is_negative ? -part : part;
  }

 private:
  static constexpr unsigned long long leading_one = 1ULL << (precision - 1);
};

inline __device__ unsigned cell_count(const Scatter& job) {
  return static_cast<unsigned>(job.lines * job.extent * job.run.extent);
}

/// Calls `visit(cells, totals)` for all of the target, in batches whose loads can be in flight
/// together. Those past the end have the last cell, and a null total.
template <class T, class Visit>
__device__ void for_each_total(const Scatter& job, Visit visit) {
  const auto run = static_cast<unsigned>(job.run.extent);
  const auto extent = static_cast<unsigned>(job.extent);
  const unsigned count = cell_count(job);
  const bool is_dense =
      job.lines == 1 && job.place_step == run && (run == 1 || job.run.target_step == 1);
  const auto offset_of = [&](unsigned cell) {
    const unsigned row = cell / run;
    const unsigned line = row / extent;
    return cell_start(job, line, cell - row * run).target + (row - line * extent) * job.place_step;
  };
  const auto threads = static_cast<unsigned>(kernel::tile_count(count, 32 * total_steps) * 32);
  for_each_in_grid(threads, [&](unsigned thread) {
    unsigned cells[total_steps];
    T* totals[total_steps];
#pragma unroll
    for (int step = 0; step < total_steps; ++step) {
      const unsigned cell = (thread / 32 * total_steps + step) * 32 + thread % 32;
      cells[step] = min(cell, count - 1);
      totals[step] = static_cast<T*>(job.target) + (is_dense ? cell : offset_of(cells[step]));
      if (cell >= count) totals[step] = nullptr;
    }
    visit(cells, totals);
  });
}

/// A thread's entries for one column of one line.
template <class T>
struct Share {
  static constexpr unsigned no_cell = ~0U;

  T values[share_steps];
  unsigned cells[share_steps];
};

/// `Copies` neighbouring threads get the same share.
template <class T, int Copies, class Visit>
__device__ void for_each_share(const Scatter& job, Visit visit) {
  constexpr int chunk = share_rows * share_steps;
  const auto rows = static_cast<unsigned>(kernel::tile_count(job.count, chunk) * share_rows);
  const auto run = static_cast<unsigned>(job.run.extent);
  for_each_in_grid(job.lines * rows * run * Copies, [&](unsigned thread) {
    const unsigned slower = run == 1 ? thread / Copies : thread / Copies / run;
    const unsigned column = thread / Copies - slower * run;
    const unsigned line = job.lines == 1 ? 0 : slower / rows;
    const unsigned row = slower - line * rows;
    const int first = static_cast<int>(row / share_rows * chunk + row % share_rows);
    const int left = static_cast<int>(job.count) - first;
    const T* const values = static_cast<const T*>(job.values) +
                            cell_start(job, line, column).value + first * job.entry_step;
    const unsigned first_cell = line * static_cast<unsigned>(job.extent) * run + column;
    Share<T> share;
    long long places[share_steps];
    // All loads are in flight before the first is used.
#pragma unroll
    for (int step = 0; step < share_steps; ++step) {
      const int ahead = step * share_rows;
      share.values[step] = ahead < left ? values[ahead * job.entry_step] : 0;
      places[step] = ahead < left ? given_place(job, first + ahead) : job.extent;
    }
#pragma unroll
    for (int step = 0; step < share_steps; ++step) {
      const long long place = places[step] < 0 ? places[step] + job.extent : places[step];
      share.cells[step] =
          has_place(job, place) ? first_cell + static_cast<unsigned>(place) * run : share.no_cell;
    }
    visit(share);
  });
}

inline __device__ Exponents merged(Exponents a, Exponents b) {
  return {max(a.highest, b.highest), max(a.depth, b.depth)};
}

/// All threads must call, and only once.
inline __device__ Exponents merged_over_block(Exponents own) {
  __shared__ Exponents all;
  if (threadIdx.x == 0) all = {0, 0};
  __syncthreads();
  atomicMax(&all.highest, own.highest);
  atomicMax(&all.depth, own.depth);
  __syncthreads();
  return all;
}

/// Clears the limbs, and looks at the values' exponents.
template <class T>
__device__ void prepare_limbs(const FixedPointSum& work) {
  constexpr int infinite = Term<T>::infinite;
  Exponents own{0, 0};
  for_each_share<T, 1>(work.job, [&](const Share<T>& share) {
#pragma unroll
    for (const T value : share.values) {
      const int exponent = Term(value).exponent;
      own = merged(own, {exponent, value != 0 ? infinite - exponent : 0});
    }
  });
  // Only a cell's own scale tells whether its -0 has been added to.
  for_each_total<T>(work.job, [&](const unsigned*, T* const* totals) {
#pragma unroll
    for (int step = 0; step < total_steps; ++step) {
      if (Term<T>(totals[step] != nullptr ? *totals[step] : 0).is_negative_zero()) {
        own.highest = infinite;
      }
    }
  });
  const long long cells = cell_count(work.job);
  for_each_in_grid(cells * Term<T>::words * limb_planes / 2,
                   [&](long long i) { reinterpret_cast<ulonglong2*>(work.limbs)[i] = {0, 0}; });
  for_each_in_grid(cells, [&](long long cell) { work.scales[cell] = 0; });
  own = merged_over_block(own);
  if (threadIdx.x == 0) work.exponents[1 + blockIdx.x] = own;
}

/// 0 if each cell needs its own.
template <class T>
__device__ int shared_scale(Exponents all, long long limb_bits) {
  using Parts = Term<T>;
  const int bits = all.highest - (Parts::infinite - all.depth) + Parts::precision;
  const bool fits = all.highest < Parts::infinite && bits <= limb_planes * Parts::words * limb_bits;
  return fits ? all.highest : 0;
}

/// It has the grid of `prepare_limbs`.
template <class T>
__device__ void find_scales(const FixedPointSum& work) {
  Exponents all{0, 0};
  for (unsigned block = threadIdx.x; block < gridDim.x; block += gpu_threads) {
    all = merged(all, work.exponents[1 + block]);
  }
  all = merged_over_block(all);
  if (blockIdx.x == 0 && threadIdx.x == 0) work.exponents[0] = all;
  if (shared_scale<T>(all, work.limb_bits) != 0) return;
  for_each_share<T, 1>(work.job, [&](const Share<T>& share) {
#pragma unroll
    for (int step = 0; step < share_steps; ++step) {
      const Term term(share.values[step]);
      if (share.cells[step] == share.no_cell || term.is_negative_zero()) continue;
      combine_at<Combine::max>(work.scales + share.cells[step], term.exponent);
    }
  });
}

/// Each word has a thread, since the atomics of neighbouring lanes on one cell travel together.
template <class T>
__device__ void add_limbs(const FixedPointSum& work) {
  constexpr int words = Term<T>::words;
  const int word = static_cast<int>(threadIdx.x) % words;
  const int shared = shared_scale<T>(work.exponents[0], work.limb_bits);
  const long long cells = cell_count(work.job);
  for_each_share<T, words>(work.job, [&](const Share<T>& share) {
    int scales[share_steps];
#pragma unroll
    for (int step = 0; step < share_steps; ++step) {
      const unsigned cell = share.cells[step];
      scales[step] = shared != 0 || cell == share.no_cell ? shared : work.scales[cell];
    }
    unsigned long long sums[limb_planes] = {};
#pragma unroll
    for (int step = 0; step < share_steps; ++step) {
      const unsigned cell = share.cells[step];
      if (cell == share.no_cell) continue;
      // Atomics would queue at a crowded place.
      const bool continues = step + 1 < share_steps && share.cells[step + 1] == cell;
      const Term term(share.values[step]);
#pragma unroll
      for (int plane = 0; plane < limb_planes; ++plane) {
        sums[plane] +=
            term.limb(plane * words + word, scales[step], static_cast<int>(work.limb_bits));
        if (continues) continue;
        combine_at<Combine::add>(work.limbs + (plane * cells + cell) * words + word, sums[plane]);
        sums[plane] = 0;
      }
    }
  });
}

/// For an exponent in [-1022, 1024], of which the last gives infinity.
inline __device__ double power_of_two(int exponent) {
  return __hiloint2double((exponent + 1023) << 20, 0);
}

/// A number as two factors, since it may be out of range until it is added to another.
struct Product {
  double x;
  double y = 1;
};

/// What the limbs of a cell stand for.
template <class T, int Count>
__device__ Product sum_of(const long long (&limbs)[Count], int scale, int limb_bits) {
  if (scale == Term<T>::infinite) {
    const double infinity = power_of_two(1024);
    return {(limbs[0] != 0 ? infinity : 0) - (limbs[1] != 0 ? infinity : 0)};
  }
  double sum = 0;
#pragma unroll
  for (int number = Count - 1; number >= 0; --number) {
    sum = fma(sum, power_of_two(-limb_bits), static_cast<double>(limbs[number]));
  }
  const int exponent = scale - Term<T>::infinite / 2 + 1 - limb_bits;
  return {sum * power_of_two(exponent / 2), power_of_two(exponent - exponent / 2)};
}

/// It writes to no cell without entries, which may be the same element as one with them.
template <class T>
__device__ void add_totals(const FixedPointSum& work) {
  constexpr int words = Term<T>::words;
  const int shared = shared_scale<T>(work.exponents[0], work.limb_bits);
  const long long count = cell_count(work.job);
  for_each_total<T>(work.job, [&](const unsigned* cells, T* const* totals) {
    long long limbs[total_steps][limb_planes * words];
    T olds[total_steps];
    int scales[total_steps];
#pragma unroll
    for (int step = 0; step < total_steps; ++step) {
#pragma unroll
      for (int i = 0; i < limb_planes * words; ++i) {
        limbs[step][i] = static_cast<long long>(
            work.limbs[(i / words * count + cells[step]) * words + i % words]);
      }
      olds[step] = totals[step] != nullptr ? *totals[step] : 0;
    }
#pragma unroll
    for (int step = 0; step < total_steps; ++step) {
      scales[step] = shared != 0 ? shared : work.scales[cells[step]];
    }
#pragma unroll
    for (int step = 0; step < total_steps; ++step) {
      const Product sum = sum_of<T>(limbs[step], scales[step], static_cast<int>(work.limb_bits));
      if (totals[step] != nullptr && (sum.x != 0 || (shared == 0 && scales[step] != 0))) {
        *totals[step] = static_cast<T>(fma(sum.x, sum.y, static_cast<double>(olds[step])));
      }
    }
  });
}

}  // namespace tilery::indexing
