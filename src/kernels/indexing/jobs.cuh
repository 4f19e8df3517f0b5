#pragma once

// What the kernels are told. Host code and GPU kernels share these, so they include nothing.
namespace tilery::indexing {

/// A row-major mask, cut into blocks. Any byte but 0 is set.
struct Compaction {
  const unsigned char* mask;
  long long size;
  /// For each block, and for the end: how many are set before it.
  long long* starts;
  /// One for each byte of the mask. If this is null, the int64 positions are taken instead.
  const void* source;
  void* selected;
};

inline constexpr int gpu_threads = 256;
inline constexpr long long compaction_block = 32LL * gpu_threads;

/// An element that is only moved. A complex one is aligned like its parts.
template <class Part>
struct Pair {
  Part first;
  Part second;
};

enum class Combine : unsigned char { assign, add, min, max };

/// A loop over target and values together. Steps count elements, and a complex number is two.
struct Loop {
  long long extent;
  long long target_step;
  long long value_step;
};

inline constexpr int max_outer_loops = 32;

/// On each line, for each entry, combines a run of values with a run of the target.
struct Scatter {
  void* target;
  const void* values;

  /// The place of each entry, in [-extent, extent). An entry with any other is skipped.
  const long long* places;
  /// From one entry to the next in `places`.
  long long index_step;
  long long count;
  long long extent;
  /// From one place to the next in the target, and from one entry to the next in the values.
  long long place_step;
  long long entry_step;
  /// For a library that sorts this scatter, in the stead of `places`: each entry's place in
  /// [0, extent), or else `extent`, as a number of `key_dtype`.
  const void* keys;

  Loop run;
  long long lines;
  long long outer_count;
  /// These give the lines; the first is the fastest.
  Loop outer[max_outer_loops];
};

/// A table that knows the last entry of each place. A slot holds 0, or that entry plus 1.
struct Assignment {
  Scatter job;
  /// Null if any entry of a place will do.
  unsigned long long* slots;
  /// A slot for each place, or else a power of two that is at least twice the entries.
  long long slot_count;
};

/// A job whose keys ascend. Entries of one place are in their own order.
struct Sorted {
  Scatter job;
  /// The entry of each key, or null if the values are in the order of the keys.
  const long long* entries;
  /// A sum has levels: each chunk of keys adds up the values of equal ones, and leaves its last
  /// sum, which the next chunk may continue, to the next level. These are [chunks] and
  /// [chunks, lines, run], or null if there is one chunk.
  void* carried_keys;
  double* carried_sums;
};

/// A warp adds a chunk in so many steps.
inline constexpr int sum_steps = 32;

/// So many places fit a work-group's own copy of the target.
inline constexpr long long max_local_places = 4096;

constexpr long long given_place(const Scatter& job, long long entry) {
  return job.places[entry * job.index_step];
}

/// In [0, extent) if `has_place` holds for it.
constexpr long long place_of(const Scatter& job, long long entry) {
  const long long given = given_place(job, entry);
  return given < 0 ? given + job.extent : given;
}

constexpr bool has_place(const Scatter& job, long long place) {
  return static_cast<unsigned long long>(place) < static_cast<unsigned long long>(job.extent);
}

struct Offsets {
  long long target;
  long long value;
};

constexpr Offsets line_start(const Scatter& job, long long line) {
  Offsets start{0, 0};
  for (int i = 0; i < job.outer_count; ++i) {
    const Loop& loop = job.outer[i];
    const long long slower = i + 1 < job.outer_count ? line / loop.extent : 0;
    start.target += (line - slower * loop.extent) * loop.target_step;
    start.value += (line - slower * loop.extent) * loop.value_step;
    line = slower;
  }
  return start;
}

}  // namespace tilery::indexing
