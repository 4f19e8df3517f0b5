#pragma once

#include <xmmintrin.h>

namespace tilery::linalg {

/// Calls `work` with subnormal results flushed to zero. They are nothing beside a scaled matrix,
/// but its vectors decay into them, and on Intel's processors each one takes a hundred cycles.
template <class Work>
void without_subnormals(const Work& work) {
  struct Restore {
    unsigned before = _MM_GET_FLUSH_ZERO_MODE();
    ~Restore() { _MM_SET_FLUSH_ZERO_MODE(before); }
  };
  const Restore restore;
  _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON);
  // A compiler would feel free to move inlined arithmetic across the change.
  [&] [[gnu::noinline]] () { work(); }();
}

}  // namespace tilery::linalg
