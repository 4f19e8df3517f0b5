#pragma once

// All that the kernel headers need of a compiler or a vendor. Not for use outside them.

#if defined(__CUDACC__)
#define TILERY_HAS_WORK_GROUPS 1
#define TILERY_HOST_DEVICE __host__ __device__ __forceinline__
#define TILERY_DEVICE __device__ __forceinline__
#define TILERY_GROUP_SHARED __shared__
#else
#define TILERY_HAS_WORK_GROUPS 0
#define TILERY_HOST_DEVICE inline
#define TILERY_DEVICE inline
#endif

#if defined(__CUDA_ARCH__)
#define TILERY_UNROLL _Pragma("unroll")
#define TILERY_NO_UNROLL _Pragma("unroll 1")
#else
#define TILERY_UNROLL
#define TILERY_NO_UNROLL
#endif

namespace tilery::kernel::detail {

/// The upper half of the product of two unsigned numbers of 32 or 64 bits.
template <class U>
TILERY_HOST_DEVICE U multiply_high(U a, U b) {
#if defined(__CUDA_ARCH__)
  if constexpr (sizeof(U) == 4) {
    return __umulhi(a, b);
  } else {
    return __umul64hi(a, b);
  }
#else
  return static_cast<U>(static_cast<__uint128_t>(a) * b >> (8 * sizeof(U)));
#endif
}

#if TILERY_HAS_WORK_GROUPS

inline constexpr int warp_size = 32;

TILERY_DEVICE unsigned work_item_index() { return threadIdx.x; }
TILERY_DEVICE unsigned work_group_size() { return blockDim.x; }
TILERY_DEVICE void work_group_barrier() { __syncthreads(); }

TILERY_DEVICE void copy_bytes(void* to, const void* from, unsigned count) {
  memcpy(to, from, count);
}

/// Consecutive lanes of a warp that exchange words. All of them must make each call.
class Lanes {
 public:
  /// `count` lanes from `first` on, in a segment of `width` lanes that starts there. `width` is a
  /// power of two that divides `first`.
  TILERY_DEVICE Lanes(unsigned first, int count, int width)
      : mask_(~0U >> (warp_size - count) << first), width_(width) {}

  /// The word of the lane `distance` further on; unspecified if there is none.
  TILERY_DEVICE unsigned from_above(unsigned word, int distance) const {
    return __shfl_down_sync(mask_, word, distance, width_);
  }

  TILERY_DEVICE unsigned from_first(unsigned word) const {
    return __shfl_sync(mask_, word, 0, width_);
  }

 private:
  unsigned mask_;
  int width_;
};

#endif

}  // namespace tilery::kernel::detail

// Packed integers. TILERY_WITH_INTRINSIC keeps its statements only in device code, and skips them in
// a constant expression.
#if defined(__CUDACC__)
#define TILERY_DECLARES_INTRINSICS 1
#else
#define TILERY_DECLARES_INTRINSICS 0
#endif

#if defined(__CUDA_ARCH__)
#define TILERY_INTRINSIC(name) ::__##name
#define TILERY_WITH_INTRINSIC(...)          \
  if (!__builtin_is_constant_evaluated()) { \
    __VA_ARGS__;                            \
  }
#else
#define TILERY_WITH_INTRINSIC(...)
#endif
