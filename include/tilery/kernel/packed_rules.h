#pragma once

#include "tilery/kernel/platform.h"

// What each packed operation does to one lane. Not for use outside Tilery.
//
// `V` is an integer type of up to 32 bits, or a value that Tilery's compiler traces. The latter
// brings its own overloads of the first group of functions.
namespace tilery::kernel::detail::lane_rules {

#define TILERY_RULE  \
  template <class V> \
  TILERY_HOST_DEVICE constexpr V

template <class V>
TILERY_HOST_DEVICE constexpr bool has_sign(V /*lane*/) {
  return V(-1) < V(1);
}
/// In a signed type that holds any sum or difference of two.
template <class V>
TILERY_HOST_DEVICE constexpr long long widened(V x) {
  return x;
}
TILERY_RULE wrapped_like(V /*lane*/, long long x) { return V(x); }
TILERY_RULE highest_like(V lane) { return V(~0U >> (32 - 8 * sizeof(V) + has_sign(lane))); }
TILERY_RULE select(bool condition, V a, V b) { return condition ? a : b; }
TILERY_RULE add(V a, V b) { return V(unsigned(a) + unsigned(b)); }
TILERY_RULE subtract(V a, V b) { return V(unsigned(a) - unsigned(b)); }
TILERY_RULE larger(V a, V b) { return a > b ? a : b; }
TILERY_RULE smaller(V a, V b) { return a < b ? a : b; }

// These are spelled so that a compiler finds the vector unit's own instruction.
template <class V, class Wide>
TILERY_HOST_DEVICE constexpr V saturated_like(V lane, Wide x) {
  const Wide highest = widened(highest_like(lane));
  return wrapped_like(lane, smaller(larger(x, Wide(-1 - highest)), highest));
}
TILERY_RULE saturating_add(V a, V b) {
  if (has_sign(a)) return saturated_like(a, widened(a) + widened(b));
  return add(smaller(a, V(b ^ V(-1))), b);
}
TILERY_RULE saturating_subtract(V a, V b) {
  if (has_sign(a)) return saturated_like(a, widened(a) - widened(b));
  return subtract(larger(a, b), b);
}
TILERY_RULE floored_average(V a, V b) { return add(V(a & b), V((a ^ b) >> 1)); }
/// Ties go away from zero.
TILERY_RULE rounded_average(V a, V b) {
  const V down = floored_average(a, b);
  const V up = subtract(V(a | b), V((a ^ b) >> 1));
  return has_sign(a) ? select(down < V(0), down, up) : up;
}
/// The bits of an unsigned number, even in a signed lane.
TILERY_RULE absolute_difference(V a, V b) { return subtract(larger(a, b), smaller(a, b)); }

TILERY_RULE negate(V a) { return subtract(V(0), a); }
TILERY_RULE absolute(V a) { return select(a < 0, negate(a), a); }
TILERY_RULE saturating_negate(V a) { return negate(larger(a, negate(highest_like(a)))); }
TILERY_RULE saturating_absolute(V a) { return absolute(saturating_negate(a)); }

#define TILERY_COMPARISON(name, op)                                                \
  TILERY_RULE mask_##name(V a, V b) { return select(a op b, V(a | V(-1)), V(0)); } \
  TILERY_RULE flag_##name(V a, V b) { return V(mask_##name(a, b) & 1); }
TILERY_COMPARISON(eq, ==)
TILERY_COMPARISON(ne, !=)
TILERY_COMPARISON(ge, >=)
TILERY_COMPARISON(gt, >)
TILERY_COMPARISON(le, <=)
TILERY_COMPARISON(lt, <)
#undef TILERY_COMPARISON

#define TILERY_DPX(name, pick)                                                     \
  TILERY_RULE name##_relu(V a, V b) { return larger(pick(a, b), V(0)); }           \
  TILERY_RULE name##3(V a, V b, V c) { return pick(pick(a, b), c); }               \
  TILERY_RULE name##3##_relu(V a, V b, V c) { return name##_relu(pick(a, b), c); } \
  TILERY_RULE add_##name(V a, V b, V c) { return pick(add(a, b), c); }             \
  TILERY_RULE add_##name##_relu(V a, V b, V c) { return name##_relu(add(a, b), c); }
TILERY_DPX(max, larger)
TILERY_DPX(min, smaller)
#undef TILERY_DPX

// The rest take whole words. A field has the word's signedness.
TILERY_RULE field(V word, int index, int bits) {
  return (word << (32 - bits * (index + 1))) >> (32 - bits);
}
TILERY_RULE sum_of_fields(V word, int bits) {
  V sum = field(word, 0, bits);
  for (int i = 1; i < 32 / bits; ++i) sum = sum + field(word, i, bits);
  return sum;
}
/// `sum` plus the fields of `a` times the bytes of `b` from `first` on.
TILERY_RULE dot(V a, int bits, V b, int first, V sum) {
  for (int i = 0; i < 32 / bits; ++i) sum = add(sum, field(a, i, bits) * field(b, first + i, 8));
  return sum;
}
TILERY_RULE dp4a(V a, V b, V c) { return dot(a, 8, b, 0, c); }
TILERY_RULE dp2a_lo(V a, V b, V c) { return dot(a, 16, b, 0, c); }
TILERY_RULE dp2a_hi(V a, V b, V c) { return dot(a, 16, b, 2, c); }

#undef TILERY_RULE

}  // namespace tilery::kernel::detail::lane_rules
