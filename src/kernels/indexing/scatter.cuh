#pragma once

#include "kernels/indexing/jobs.cuh"

// No result depends on the order in which threads run.
namespace tilery::indexing {

template <class Visit>
__device__ void for_each_in_grid(long long count, Visit visit) {
  const long long threads = static_cast<long long>(gridDim.x) * gpu_threads;
  for (long long i = static_cast<long long>(blockIdx.x) * gpu_threads + threadIdx.x; i < count;
       i += threads) {
    visit(i);
  }
}

/// Of place 0 and entry 0.
inline __device__ Offsets cell_start(const Scatter& job, long long line, long long column) {
  const Offsets start = line_start(job, line);
  return {start.target + column * job.run.target_step, start.value + column * job.run.value_step};
}

/// Calls `visit(row, cell_start)` for each column of the run in each of `rows` rows of each line.
template <class Visit>
__device__ void for_each_cell(const Scatter& job, long long rows, Visit visit) {
  for_each_in_grid(job.lines * rows * job.run.extent, [&](long long i) {
    const long long slower = job.run.extent == 1 ? i : i / job.run.extent;
    const long long line = job.lines == 1 ? 0 : slower / rows;
    visit(slower - line * rows, cell_start(job, line, i - slower * job.run.extent));
  });
}

inline __device__ long long first_slot(const Assignment& work, long long place) {
  if (work.slot_count == work.job.extent) return place;
  // Fibonacci hashing: the top bits of the product.
  return static_cast<unsigned long long>(place) * 0x9e3779b97f4a7c15ULL >>
         (__clzll(work.slot_count) + 1);
}

inline __device__ bool is_slot_of(const Assignment& work, unsigned long long held,
                                  long long place) {
  return work.slot_count == work.job.extent || place_of(work.job, held - 1) == place;
}

inline __device__ void clear_slots(const Assignment& work) {
  for_each_in_grid(work.slot_count, [&](long long slot) { work.slots[slot] = 0; });
}

inline __device__ void claim_slots(const Assignment& work) {
  // From the end, so that most entries of a crowded place see that they have lost.
  for_each_in_grid(work.job.count, [&](long long i) {
    const unsigned long long claim = work.job.count - i;
    const long long place = place_of(work.job, claim - 1);
    if (!has_place(work.job, place)) return;
    for (long long slot = first_slot(work, place);; slot = (slot + 1) & (work.slot_count - 1)) {
      unsigned long long held = *static_cast<volatile unsigned long long*>(work.slots + slot);
      // A place with a slot of its own need not wait to learn who holds it.
      if (work.slot_count != work.job.extent) {
        if (held == 0) held = atomicCAS(work.slots + slot, 0ULL, claim);
        if (held == 0) return;
        if (!is_slot_of(work, held, place)) continue;
      }
      if (held < claim) atomicMax(work.slots + slot, claim);
      return;
    }
  });
}

inline __device__ bool is_last(const Assignment& work, long long entry, long long place) {
  for (long long slot = first_slot(work, place);; slot = (slot + 1) & (work.slot_count - 1)) {
    const unsigned long long held = work.slots[slot];
    if (held == entry + 1ULL) return true;
    if (held == 0 || is_slot_of(work, held, place)) return false;
  }
}

template <class T>
__device__ void assign(const Assignment& work) {
  const Scatter& job = work.job;
  for_each_cell(job, job.count, [&](long long entry, Offsets at) {
    const long long place = place_of(job, entry);
    if (!has_place(job, place) || (work.slots != nullptr && !is_last(work, entry, place))) return;
    static_cast<T*>(job.target)[at.target + place * job.place_step] =
        static_cast<const T*>(job.values)[at.value + entry * job.entry_step];
  });
}

/// For a slot for each place.
template <class T>
__device__ void assign_by_place(const Assignment& work) {
  const Scatter& job = work.job;
  for_each_cell(job, job.extent, [&](long long place, Offsets at) {
    const long long entry = static_cast<long long>(work.slots[place]) - 1;
    if (entry < 0) return;
    static_cast<T*>(job.target)[at.target + place * job.place_step] =
        static_cast<const T*>(job.values)[at.value + entry * job.entry_step];
  });
}

/// `Bits` is the unsigned type of the size of `T`. -0 counts as less than +0, and every NaN that
/// is stored is the same one.
template <Combine Op, class T, class Bits>
__device__ void combine_floats(T* target, T value) {
  union Number {
    T real;
    Bits bits;
  };
  constexpr Bits sign = Bits{1} << (8 * sizeof(T) - 1);
  Number given{value};
  if (value != value) given.bits = ~sign;
  Number old{*static_cast<volatile T*>(target)};
  while (old.real == old.real) {
    const bool is_better = Op == Combine::max
                               ? value > old.real || (given.bits == 0 && old.bits == sign)
                               : value < old.real || (given.bits == sign && old.bits == 0);
    if (!is_better && value == value) return;
    const Bits seen = atomicCAS(reinterpret_cast<Bits*>(target), old.bits, given.bits);
    if (seen == old.bits) return;
    old.bits = seen;
  }
}

template <Combine Op, class T>
__device__ void combine_at(T* target, T value) {
  if constexpr (Op == Combine::add) {
    if (value != 0) atomicAdd(target, value);
  } else if constexpr (Op == Combine::max) {
    if (value > *static_cast<volatile T*>(target)) atomicMax(target, value);
  } else {
    if (value < *static_cast<volatile T*>(target)) atomicMin(target, value);
  }
}

template <Combine Op>
__device__ void combine_at(float* target, float value) {
  combine_floats<Op, float, unsigned>(target, value);
}

template <Combine Op>
__device__ void combine_at(double* target, double value) {
  combine_floats<Op, double, unsigned long long>(target, value);
}

template <Combine Op, class T>
__device__ void combine(const Scatter& job) {
  for_each_cell(job, job.count, [&](long long entry, Offsets at) {
    const long long place = place_of(job, entry);
    if (!has_place(job, place)) return;
    combine_at<Op>(static_cast<T*>(job.target) + at.target + place * job.place_step,
                   static_cast<const T*>(job.values)[at.value + entry * job.entry_step]);
  });
}

/// For integers, one line, a run of one and few places, at which global atomics would queue.
template <class T>
__device__ void add_locally(const Scatter& job) {
  __shared__ T sums[max_local_places];
  for (int place = threadIdx.x; place < job.extent; place += gpu_threads) sums[place] = 0;
  __syncthreads();
  for_each_in_grid(job.count, [&](long long entry) {
    const long long place = place_of(job, entry);
    if (has_place(job, place)) {
      atomicAdd(sums + place, static_cast<const T*>(job.values)[entry * job.entry_step]);
    }
  });
  __syncthreads();
  for (int place = threadIdx.x; place < job.extent; place += gpu_threads) {
    combine_at<Combine::add>(static_cast<T*>(job.target) + place * job.place_step, sums[place]);
  }
}

}  // namespace tilery::indexing
