#pragma once

#include "tilery/kernel/packed_rules.h"
#include "tilery/kernel/packed_table.h"
#include "tilery/kernel/platform.h"

// CUDA's packed-integer intrinsics without their underscores: `vadd4`, `viaddmax_s16x2_relu`,
// `dp4a_s`. packed_table.h lists them. Each is constexpr, is the intrinsic itself on a GPU, and
// gives the same bits everywhere. Words are `int` for `_s32` and `dp*_s`, and otherwise `unsigned`.
namespace tilery::kernel {

/// Of `vibmax_*32` and `vibmin_*32`: the result, and whether it is the first operand, as in a tie.
template <class Word>
struct Choice {
  Word value = 0;
  bool is_first = false;
};

/// Of `vibmax_*16x2` and `vibmin_*16x2`: the same for each half.
struct PairChoice {
  unsigned value = 0;
  bool high_is_first = false;
  bool low_is_first = false;
};

namespace detail::lane_rules {

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;

template <class Lane>
struct Packing {
  using Word = unsigned;
};
template <>
struct Packing<i32> {
  using Word = int;
};

template <class Lane, class Rule, class... Words>
TILERY_HOST_DEVICE constexpr auto each_lane(Rule rule, Words... words) {
  constexpr int bits = 8 * sizeof(Lane);
  unsigned result = 0;
  for (int shift = 0; shift < 32; shift += bits) {
    result |= (unsigned(rule(Lane(words >> shift)...)) & (~0U >> (32 - bits))) << shift;
  }
  return static_cast<typename Packing<Lane>::Word>(result);
}

}  // namespace detail::lane_rules

#define TILERY_WORD(lane) detail::lane_rules::Packing<detail::lane_rules::lane>::Word
#define TILERY_LANES(rule, lane, ...)                      \
  detail::lane_rules::each_lane<detail::lane_rules::lane>( \
      [](auto... x) { return detail::lane_rules::rule(x...); }, __VA_ARGS__)

#define TILERY_DEFINE_unary(name, rule, lane, Word)          \
  Word name(Word a) {                                        \
    TILERY_WITH_INTRINSIC(return TILERY_INTRINSIC(name)(a)); \
    return TILERY_LANES(rule, lane, a);                      \
  }
#define TILERY_DEFINE_binary(name, rule, lane, Word)            \
  Word name(Word a, Word b) {                                   \
    TILERY_WITH_INTRINSIC(return TILERY_INTRINSIC(name)(a, b)); \
    return TILERY_LANES(rule, lane, a, b);                      \
  }
#define TILERY_DEFINE_sum(name, rule, lane, Word)                                   \
  Word name(Word a, Word b) {                                                       \
    TILERY_WITH_INTRINSIC(return TILERY_INTRINSIC(name)(a, b));                     \
    return detail::lane_rules::sum_of_fields(TILERY_LANES(rule, lane, a, b),        \
                                             8 * sizeof(detail::lane_rules::lane)); \
  }
#define TILERY_DEFINE_ternary(name, rule, lane, Word)              \
  Word name(Word a, Word b, Word c) {                              \
    TILERY_WITH_INTRINSIC(return TILERY_INTRINSIC(name)(a, b, c)); \
    return TILERY_LANES(rule, lane, a, b, c);                      \
  }
#define TILERY_DEFINE_dot(name, rule, lane, Word)                      \
  Word name(Word a, Word b, Word c) {                                  \
    TILERY_WITH_DOT_INTRINSIC(return TILERY_INTRINSIC(rule)(a, b, c)); \
    return TILERY_LANES(rule, lane, a, b, c);                          \
  }
#define TILERY_DEFINE_choice(name, rule, lane, Word)                                      \
  Choice<Word> name(Word a, Word b) {                                                     \
    Choice<Word> r;                                                                       \
    TILERY_WITH_INTRINSIC(r.value = TILERY_INTRINSIC(name)(a, b, &r.is_first); return r); \
    r.value = TILERY_LANES(rule, lane, a, b);                                             \
    return {r.value, r.value == a};                                                       \
  }
#define TILERY_DEFINE_pair_choice(name, rule, lane, Word)                                     \
  PairChoice name(Word a, Word b) {                                                           \
    PairChoice r;                                                                             \
    TILERY_WITH_INTRINSIC(                                                                    \
        r.value = TILERY_INTRINSIC(name)(a, b, &r.high_is_first, &r.low_is_first); return r); \
    r.value = TILERY_LANES(rule, lane, a, b);                                                 \
    return {r.value, (r.value ^ a) >> 16 == 0, (r.value ^ a) << 16 == 0};                     \
  }
#define TILERY_DEFINE(name, form, rule, lane) \
  TILERY_HOST_DEVICE constexpr TILERY_DEFINE_##form(name, rule, lane, TILERY_WORD(lane))

TILERY_PACKED_OPERATIONS(TILERY_DEFINE)

#undef TILERY_DEFINE
#undef TILERY_DEFINE_pair_choice
#undef TILERY_DEFINE_choice
#undef TILERY_DEFINE_dot
#undef TILERY_DEFINE_ternary
#undef TILERY_DEFINE_sum
#undef TILERY_DEFINE_binary
#undef TILERY_DEFINE_unary
#undef TILERY_LANES
#undef TILERY_WORD

}  // namespace tilery::kernel
