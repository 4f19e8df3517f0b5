#pragma once

namespace tilery::cuda {

/// All threads of a block call, and then meet at a barrier.
template <int Threads, class T, int Size>
__device__ __forceinline__ void copy_in_block(T (&to)[Size], const T* from) {
#pragma unroll
  for (int first = 0; first < Size; first += Threads) {
    const int place = first + static_cast<int>(threadIdx.x);
    // No load waits for a branch.
    const T value = from[min(place, Size - 1)];
    if (place < Size) to[place] = value;
  }
}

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
  static constexpr int steps = (Length + Width - 1) / Width;
  static constexpr bool may_have_rest = Length % Width != 0 || Span % Width != 0;

 public:
  /// All threads of a block call, with the number of its rows. Those that have none read
  /// the last again and store nothing, since code between divergent barriers is compiled twice.
  /// `shared` has `bytes` for each warp.
  __device__ ShortRows(int rows, unsigned char* shared, int bytes)
      : lane_(static_cast<int>(threadIdx.x % 32)),
        place_(min(static_cast<int>(threadIdx.x), rows - 1) % 32),
        has_rows_(static_cast<int>(threadIdx.x) - lane_ < rows),
        end_((min(rows - min(static_cast<int>(threadIdx.x), rows - 1) + place_, 32) - 1) * Length +
             Span),
        stage_(reinterpret_cast<T*>(shared + threadIdx.x / 32 * bytes)) {}

  /// Starts to load, so that several arrays can be on their way at once.
  __device__ __forceinline__ void fetch(const T* own) {
    const T* const first = own - place_ * Length;
    for_each_pack(
        [&](int step) { held_[step] = has_pack(step) ? pack_at(first, step) : Pack<Width>{}; });
    for_the_rest([&](int place) { rest_ = first[place]; });
  }

  /// After `fetch`. Packs past the end are staged too: behind a branch each, the loads would be
  /// moved apart and wait for one another.
  __device__ __forceinline__ void take() {
    for_each_pack([&](int step) { staged_pack(step) = held_[step]; });
    if (may_have_rest) __syncwarp();
    for_the_rest([&](int place) { stage_[padded(place)] = rest_; });
    __syncwarp();
#pragma unroll
    for (int i = 0; i < units; ++i) row_[i] = staged<Unit>(place_ * Pitch + i * Unit);
    __syncwarp();
  }

  /// After `take`.
  __device__ __forceinline__ T operator[](int i) const { return row_[i / Unit].at[i % Unit]; }

  /// The span is the whole row.
  __device__ __forceinline__ void store(T* own, const T (&values)[Length]) {
#pragma unroll
    for (int i = 0; i < Length; ++i) row_[i / Unit].at[i % Unit] = values[i];
#pragma unroll
    for (int i = 0; i < units; ++i) staged<Unit>(lane_ * Pitch + i * Unit) = row_[i];
    __syncwarp();
    T* const first = own - place_ * Length;
    if (!has_rows_) end_ = 0;
    for_each_pack([&](int step) { held_[step] = staged_pack(step); });
    for_each_pack([&](int step) {
      if (has_pack(step)) pack_at(first, step) = held_[step];
    });
    for_the_rest([&](int place) { first[place] = stage_[padded(place)]; });
    __syncwarp();
  }

 private:
  /// The steps in which this lane would move a pack if the warp had all its rows.
  template <class Move>
  __device__ __forceinline__ void for_each_pack(const Move& move) const {
#pragma unroll
    for (int step = 0; step < steps; ++step) {
      if ((step + 1) * Width <= Length || lane_ * Width < Length % Width * 32) move(step);
    }
  }

  __device__ __forceinline__ bool has_pack(int step) const {
    return (step * 32 + 1) * Width <= end_ - lane_ * Width;
  }

  __device__ __forceinline__ Pack<Width>& pack_at(const T* first, int step) const {
    return (reinterpret_cast<Pack<Width>*>(const_cast<T*>(first)) + lane_)[step * 32];
  }

  /// The places of the last few values, which fill no pack, counted through the warp's rows.
  template <class Move>
  __device__ __forceinline__ void for_the_rest(const Move& move) const {
    if (may_have_rest && lane_ < end_ % Width) move(end_ - 1 - lane_);
  }

  template <int N>
  __device__ __forceinline__ Pack<N>& staged(unsigned place) const {
    return *reinterpret_cast<Pack<N>*>(stage_ + place);
  }
  /// Steps that begin at the same place in a row share their division.
  __device__ __forceinline__ Pack<Width>& staged_pack(int step) const {
    const int start = step * 32 * Width;
    return *reinterpret_cast<Pack<Width>*>(stage_ + padded(start % Length + lane_ * Width) +
                                           start / Length * Pitch);
  }
  /// Rows are padded only if no pack crosses from one to the next.
  __device__ static unsigned padded(unsigned place) {
    return place + place / Length * (Pitch - Length);
  }

  int lane_;
  /// Of the row that it reads, among those of a warp.
  int place_;
  bool has_rows_;
  /// Of the values in the warp's rows.
  int end_;
  T* stage_;
  Pack<Width> held_[steps];
  T rest_;
  Pack<Unit> row_[units];
};

}  // namespace tilery::cuda
