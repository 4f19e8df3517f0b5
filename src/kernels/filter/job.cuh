#pragma once

// Host code and GPU kernels share this, so it includes nothing.
namespace tilery::filter {

/// On each line, `sums[p]` adds `x[p + t - before] * weights[t]` over the taps `t` that meet `x`.
/// No size is 0.
struct Job {
  /// Row-major [lines, extent].
  const void* x;
  const void* weights;
  /// Row-major [runs, lines, positions]: the taps are cut into runs, which the caller adds up.
  void* sums;
  long long lines;
  long long extent;
  long long taps;
  long long positions;
  /// It may be negative.
  long long before;
  /// In the weights, from line to line and from tap to tap.
  long long line_step;
  long long tap_step;
  /// The taps of each run but the last.
  long long run;
};

inline constexpr int gpu_threads = 128;

/// The neighbouring sums of a thread fill five vectors of 16 bytes: an odd number, so that no two
/// lanes meet in a bank of shared memory.
inline constexpr int thread_bytes = 80;

/// A block holds the taps of so many steps at a time. A step has as many as a thread has sums.
inline constexpr int staged_steps = 16;

}  // namespace tilery::filter
