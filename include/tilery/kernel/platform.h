#pragma once

// All that the kernel headers need of a compiler or a vendor. Outside them, use only the
// marks of functions: TILERY_KERNEL, TILERY_DEVICE and TILERY_HOST_DEVICE.

#if defined(__CUDACC__)
#define TILERY_EMULATES_GROUPS 0
#define TILERY_KERNEL __global__ __launch_bounds__(1024)  // registers for any work-group
#define TILERY_HOST_DEVICE __host__ __device__ __forceinline__
#define TILERY_DEVICE __device__ __forceinline__
#else
#define TILERY_EMULATES_GROUPS 1
#define TILERY_KERNEL inline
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

inline constexpr int warp_size = 32;

/// The operators that a warp may apply to 32-bit integers in one instruction.
enum class WarpOperator { none, add, min, max, bit_and, bit_or, bit_xor };

/// By the exact type, as a class that derives from an operator may compute something else.
template <class Op>
inline constexpr WarpOperator warp_operator = WarpOperator::none;

// What groups are built on. cpu/primitives.h has the same for a host compiler.
#if !TILERY_EMULATES_GROUPS

/// Only the CPU's launcher keeps track of calls.
struct CallSite {};
TILERY_DEVICE void note_call(CallSite /*site*/, const char* /*name*/) {}

TILERY_DEVICE unsigned work_item_index() { return threadIdx.x; }
TILERY_DEVICE unsigned work_group_size() { return blockDim.x; }
TILERY_DEVICE unsigned grid_index() { return blockIdx.x; }
TILERY_DEVICE unsigned grid_size() { return gridDim.x; }
TILERY_DEVICE void work_group_barrier() { __syncthreads(); }
TILERY_DEVICE bool work_group_any(bool flag) { return __syncthreads_or(flag) != 0; }

template <class T, class Tag>
TILERY_DEVICE void* local_bytes() {
  alignas(T) __shared__ unsigned char bytes[sizeof(T)];
  return bytes;
}

TILERY_DEVICE void copy_bytes(void* to, const void* from, unsigned count) {
  memcpy(to, from, count);
}

// All lanes in `mask` make each of these calls. Shuffles count lanes in segments of `width`.
TILERY_DEVICE void warp_barrier(unsigned mask) { __syncwarp(mask); }
TILERY_DEVICE bool warp_any(unsigned mask, bool flag) { return __any_sync(mask, flag) != 0; }
TILERY_DEVICE unsigned shuffle(unsigned mask, unsigned word, int lane, int width) {
  return __shfl_sync(mask, word, lane, width);
}
TILERY_DEVICE unsigned shuffle_down(unsigned mask, unsigned word, int distance, int width) {
  return __shfl_down_sync(mask, word, distance, width);
}
TILERY_DEVICE unsigned shuffle_up(unsigned mask, unsigned word, int distance, int width) {
  return __shfl_up_sync(mask, word, distance, width);
}
TILERY_DEVICE unsigned shuffle_xor(unsigned mask, unsigned word, int bits, int width) {
  return __shfl_xor_sync(mask, word, bits, width);
}

#if __CUDA_ARCH__ >= 800
inline constexpr bool has_warp_reduce = true;

template <class T, class Op>
TILERY_DEVICE T warp_reduce(unsigned mask, T value, Op /*op*/) {
  switch (warp_operator<Op>) {
    case WarpOperator::add: return __reduce_add_sync(mask, value);
    case WarpOperator::min: return __reduce_min_sync(mask, value);
    case WarpOperator::max: return __reduce_max_sync(mask, value);
    case WarpOperator::bit_and: return __reduce_and_sync(mask, static_cast<unsigned>(value));
    case WarpOperator::bit_or: return __reduce_or_sync(mask, static_cast<unsigned>(value));
    default: return __reduce_xor_sync(mask, static_cast<unsigned>(value));
  }
}
#else
inline constexpr bool has_warp_reduce = false;
#endif

#endif

}  // namespace tilery::kernel::detail

// Packed integers. TILERY_WITH_INTRINSIC keeps its statements only in device code, and skips them
// in a constant expression.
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

// GPUs before sm_61 have no `dp4a` or `dp2a`, and early releases of NVRTC 12 cannot link them.
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 610 && \
    (!defined(__CUDACC_RTC__) || __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1204)
#define TILERY_WITH_DOT_INTRINSIC TILERY_WITH_INTRINSIC
#else
#define TILERY_WITH_DOT_INTRINSIC(...)
#endif
