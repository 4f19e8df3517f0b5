#pragma once

// For a source that compiles the portable solvers for each instruction set. It comes before
// Highway's headers.
#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstring>
#include <type_traits>

#include "cpu/jit.h"
#include "kernels/linalg/cpu/flush.h"
#include "runtime/scratch.h"
#include "runtime/threads.h"
#include "tilery/kernel/partition.h"

// AVX-512, AVX2 and a portable fallback. The others would only add to the time that this takes to
// build.
#define HWY_COMPILE_ALL_ATTAINABLE
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_DL)
#include <hwy/targets.h>

#define TILERY_SOLVER HWY_INLINE
#define TILERY_SOLVER_LOOP
#define TILERY_UNROLL_BUNDLE _Pragma("GCC unroll 16")
#define TILERY_UNROLL_TERMS

/// The version of a function for the best instruction set of this processor.
#define TILERY_FOR_HOST(function) \
  for_host(N_AVX3::function, N_AVX2::function, HWY_STATIC_DISPATCH(function))

namespace tilery::linalg {

template <class Function>
Function* for_host(Function* avx512, Function* avx2, Function* portable) {
  // The engine has a say too, so that one setting narrows all of Tilery.
  // Highway is not asked about AVX-512, which the sort may have turned off there.
  static const bool has_avx2 = (hwy::SupportedTargets() & HWY_AVX2) != 0;
  const int bytes = cpu::host().vector_bytes;
  return !has_avx2 || bytes < 32 ? portable : bytes < 64 ? avx2 : avx512;
}

}  // namespace tilery::linalg
