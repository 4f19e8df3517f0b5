#pragma once

namespace tilery::cuda {

/// Moves a row for each thread of a warp, when the rows follow one another in memory, `Length`
/// values apart. They pass through shared memory, so that each access of the warp is contiguous.
/// The first `Span` values of a row count. A warp's first row is aligned for `Width` values, and
/// every row for `Unit`. In shared memory rows are `Pitch` apart: an odd number of units, so that
/// they start in different banks.
template <class T, int Length, int Span, int Width, int Unit, int Pitch>
class ShortRows {
  template <int N>
  struct alignas(sizeof(T) * N) Pack {
    T at[N];
  };
  static constexpr int units = (Span + Unit - 1) / Unit;
  static constexpr int packs = 32 * Length / Width;
  static constexpr int steps = (packs + 31) / 32;

 public:
  /// Threads that have a row call, with the rows from theirs to the last of all. `shared` has
  /// `bytes` for each warp.
  template <class Index>
  __device__ ShortRows(Index rows_left, unsigned char* shared, int bytes)
      : lane_(static_cast<int>(threadIdx.x % 32)),
        lanes_(static_cast<int>(min(rows_left + lane_, Index{32}))),
        // What follows the span of the last row may not be read.
        is_whole_(rows_left + lane_ >= (Span == Length ? 32 : 33)),
        stage_(reinterpret_cast<T*>(shared + threadIdx.x / 32 * bytes)) {}

  /// Starts to load, so that several arrays can be on their way at once.
  __device__ __forceinline__ void fetch(const T* own) {
    first_ = own - lane_ * Length;
    if (!is_whole_) return;
    for_each_pack([&](int step, int place) {
      held_[step] = *reinterpret_cast<const Pack<Width>*>(first_ + place);
    });
  }

  /// After `fetch`.
  __device__ __forceinline__ void take() {
    if (is_whole_) {
      for_each_pack([&](int step, int place) { staged<Width>(padded(place)) = held_[step]; });
    } else {
      for_each_value([&](int place) { stage_[padded(place)] = first_[place]; });
    }
    meet();
#pragma unroll
    for (int i = 0; i < units; ++i) row_[i] = staged<Unit>(lane_ * Pitch + i * Unit);
    meet();
  }

  /// After `take`.
  __device__ __forceinline__ T operator[](int i) const { return row_[i / Unit].at[i % Unit]; }

  /// The span is the whole row.
  __device__ __forceinline__ void store(T* own, const T (&values)[Length]) {
#pragma unroll
    for (int i = 0; i < Length; ++i) row_[i / Unit].at[i % Unit] = values[i];
#pragma unroll
    for (int i = 0; i < units; ++i) staged<Unit>(lane_ * Pitch + i * Unit) = row_[i];
    meet();
    T* const first = own - lane_ * Length;
    if (is_whole_) {
      for_each_pack([&](int, int place) {
        *reinterpret_cast<Pack<Width>*>(first + place) = staged<Width>(padded(place));
      });
    } else {
      for_each_value([&](int place) { first[place] = stage_[padded(place)]; });
    }
    meet();
  }

 private:
  // These two give the places that this lane moves, counted through the warp's rows.
  template <class Move>
  __device__ __forceinline__ void for_each_pack(const Move& move) const {
#pragma unroll
    for (int step = 0; step < steps; ++step) {
      const int pack = step * 32 + lane_;
      if (step < packs / 32 || pack < packs) move(step, pack * Width);
    }
  }

  template <class Move>
  __device__ __forceinline__ void for_each_value(const Move& move) const {
#pragma unroll 1
    for (int place = lane_; place < (lanes_ - 1) * Length + Span; place += lanes_) move(place);
  }

  template <int N>
  __device__ __forceinline__ Pack<N>& staged(unsigned place) const {
    return *reinterpret_cast<Pack<N>*>(stage_ + place);
  }
  /// Rows are padded only if no pack crosses from one to the next.
  __device__ static unsigned padded(unsigned place) {
    return place + place / Length * (Pitch - Length);
  }
  __device__ void meet() const { __syncwarp(~0U >> (32 - lanes_)); }

  int lane_;
  int lanes_;
  bool is_whole_;
  T* stage_;
  const T* first_;
  Pack<Width> held_[steps];
  Pack<Unit> row_[units];
};

}  // namespace tilery::cuda
