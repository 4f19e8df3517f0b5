#pragma once

namespace tilery::cuda {

/// Moves a row of `Length` values for each thread of a warp, when the rows follow one another in
/// memory. They pass through shared memory, so that each access of the warp is contiguous.
template <int Length, class T>
class ShortRows {
 public:
  /// The block's first `rows` threads call. `shared` has `words` for each warp.
  __device__ ShortRows(int rows, unsigned long long* shared, int words)
      : lane_(static_cast<int>(threadIdx.x % 32)),
        lanes_(min(32, rows - static_cast<int>(threadIdx.x) + lane_)),
        stage_(reinterpret_cast<T*>(shared + threadIdx.x / 32 * words)) {}

  __device__ __forceinline__ void load(const T* own, T (&values)[Length]) const {
#pragma unroll
    for (int i = 0; i < Length; ++i) values[i] = own[shared_place(i) - lane_ * Length];
#pragma unroll
    for (int i = 0; i < Length; ++i) stage_[padded(shared_place(i))] = values[i];
    meet();
#pragma unroll
    for (int i = 0; i < Length; ++i) values[i] = stage_[lane_ * pitch + i];
    meet();
  }

  __device__ __forceinline__ void store(T* own, const T (&values)[Length]) const {
#pragma unroll
    for (int i = 0; i < Length; ++i) stage_[lane_ * pitch + i] = values[i];
    meet();
#pragma unroll
    for (int i = 0; i < Length; ++i) {
      own[shared_place(i) - lane_ * Length] = stage_[padded(shared_place(i))];
    }
    meet();
  }

 private:
  /// Odd, so that the rows start in different banks.
  static constexpr int pitch = Length | 1;

  /// The value that this lane moves in a step, counted through the warp's rows.
  __device__ int shared_place(int step) const { return step * lanes_ + lane_; }
  __device__ static unsigned padded(unsigned place) {
    return place + place / Length * (pitch - Length);
  }
  __device__ void meet() const { __syncwarp(~0U >> (32 - lanes_)); }

  int lane_;
  int lanes_;
  T* stage_;
};

}  // namespace tilery::cuda
