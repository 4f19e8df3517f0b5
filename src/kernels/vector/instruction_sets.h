// The build compiles each source with lanes once for each instruction set, into a namespace of that
// name. These macros declare its functions, and pick among them.
#pragma once

#ifdef __aarch64__

#define TILERY_DECLARE_FOR_EACH_SET(...) \
  namespace neon {                       \
  __VA_ARGS__;                           \
  }
#define TILERY_FOR_HOST(function) neon::function

#else

#include <hwy/targets.h>

#include "cpu/jit.h"

#define TILERY_DECLARE_FOR_EACH_SET(...) \
  namespace avx512 {                     \
  __VA_ARGS__;                           \
  }                                      \
  namespace avx2 {                       \
  __VA_ARGS__;                           \
  }                                      \
  namespace fallback {                   \
  __VA_ARGS__;                           \
  }
#define TILERY_FOR_HOST(function) \
  kernels::for_host(avx512::function, avx2::function, fallback::function)

namespace tilery::kernels {

template <class Function>
Function* for_host(Function* with_avx512, Function* with_avx2, Function* portable) {
  // The engine has a say too, so that one setting narrows all of Tilery.
  // Highway is not asked about AVX-512, which the sort may have turned off there.
  static const bool has_avx2 = (hwy::SupportedTargets() & HWY_AVX2) != 0;
  const int bytes = cpu::host().vector_bytes;
  return !has_avx2 || bytes < 32 ? portable : bytes < 64 ? with_avx2 : with_avx512;
}

}  // namespace tilery::kernels

#endif
