#pragma once

#include "tilery/kernel/packed.h"

// CUDA's own spellings and signatures, such as `__vadd4`, for host code that is being ported.
// They are global, except under a CUDA compiler, whose own are: there, host code names
// `tilery::kernel::cuda_names::__vadd4` in full.
namespace tilery::kernel::detail {

template <class Vector>
TILERY_HOST_DEVICE constexpr unsigned word_of(Vector v) {
  if constexpr (sizeof(v.x) == 2) {
    return (v.x & 0xffffU) | unsigned(v.y) << 16;
  } else {
    return (v.x & 0xffU) | (v.y & 0xffU) << 8 | (v.z & 0xffU) << 16 | unsigned(v.w) << 24;
  }
}

}  // namespace tilery::kernel::detail

namespace tilery::kernel::cuda_names {

#define TILERY_SPELL_unary(name, rule, Word) \
  Word __##name(Word a) { return name(a); }
#define TILERY_SPELL_binary(name, rule, Word) \
  Word __##name(Word a, Word b) { return name(a, b); }
#define TILERY_SPELL_sum TILERY_SPELL_binary
#define TILERY_SPELL_ternary(name, rule, Word) \
  Word __##name(Word a, Word b, Word c) { return name(a, b, c); }
#define TILERY_SPELL_choice(name, rule, Word) \
  Word __##name(Word a, Word b, bool* pred) { \
    const auto result = name(a, b);           \
    *pred = result.is_first;                  \
    return result.value;                      \
  }
#define TILERY_SPELL_pair_choice(name, rule, Word)              \
  Word __##name(Word a, Word b, bool* pred_hi, bool* pred_lo) { \
    const auto result = name(a, b);                             \
    *pred_hi = result.high_is_first;                            \
    *pred_lo = result.low_is_first;                             \
    return result.value;                                        \
  }
// The second takes the likes of `char4` and `ushort2`, whose signedness picks the operation.
#define TILERY_SPELL_dot(name, rule, Word)                                                   \
  Word __##rule(Word a, Word b, Word c) { return name(a, b, c); }                            \
  template <class A, class B>                                                                \
    requires(sizeof(A) == 4 && sizeof(B) == 4 && (decltype(A::x)(-1) < 1) == (Word(-1) < 1)) \
  TILERY_HOST_DEVICE constexpr Word __##rule(A a, B b, Word c) {                             \
    return name(Word(detail::word_of(a)), Word(detail::word_of(b)), c);                      \
  }
#define TILERY_SPELL(name, form, rule, lane)        \
  TILERY_HOST_DEVICE constexpr TILERY_SPELL_##form( \
      name, rule, detail::lane_rules::Packing<detail::lane_rules::lane>::Word)

TILERY_PACKED_OPERATIONS(TILERY_SPELL)

#undef TILERY_SPELL
#undef TILERY_SPELL_dot
#undef TILERY_SPELL_pair_choice
#undef TILERY_SPELL_choice
#undef TILERY_SPELL_ternary
#undef TILERY_SPELL_sum
#undef TILERY_SPELL_binary
#undef TILERY_SPELL_unary

}  // namespace tilery::kernel::cuda_names

#if !TILERY_DECLARES_INTRINSICS
using namespace tilery::kernel::cuda_names;
#endif
