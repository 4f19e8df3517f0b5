#pragma once

// Every packed operation, as X(name, form, rule, lane). The kernel functions, the tensor operations
// and their bindings are all made from this table. Not for use outside Tilery.
//
// A word is cut into lanes of type `lane`, and `rule` from packed_rules.h is applied to each.
//   unary, binary, ternary  of so many words
//   sum                     of two words; adds up the lanes of the result
//   choice, pair_choice     of two words; also tells for each lane whether the first was chosen
//   dot                     of three words; the rule has the name of CUDA's intrinsic

#define TILERY_PACKED_OPERATIONS(X)                  \
  /* Arithmetic on 2 x 16 and 4 x 8 bits */          \
  X(vabs2, unary, absolute, i16)                     \
  X(vabs4, unary, absolute, i8)                      \
  X(vabsss2, unary, saturating_absolute, i16)        \
  X(vabsss4, unary, saturating_absolute, i8)         \
  X(vneg2, unary, negate, i16)                       \
  X(vneg4, unary, negate, i8)                        \
  X(vnegss2, unary, saturating_negate, i16)          \
  X(vnegss4, unary, saturating_negate, i8)           \
  X(vadd2, binary, add, u16)                         \
  X(vadd4, binary, add, u8)                          \
  X(vaddss2, binary, saturating_add, i16)            \
  X(vaddss4, binary, saturating_add, i8)             \
  X(vaddus2, binary, saturating_add, u16)            \
  X(vaddus4, binary, saturating_add, u8)             \
  X(vsub2, binary, subtract, u16)                    \
  X(vsub4, binary, subtract, u8)                     \
  X(vsubss2, binary, saturating_subtract, i16)       \
  X(vsubss4, binary, saturating_subtract, i8)        \
  X(vsubus2, binary, saturating_subtract, u16)       \
  X(vsubus4, binary, saturating_subtract, u8)        \
  X(vavgs2, binary, rounded_average, i16)            \
  X(vavgs4, binary, rounded_average, i8)             \
  X(vavgu2, binary, rounded_average, u16)            \
  X(vavgu4, binary, rounded_average, u8)             \
  X(vhaddu2, binary, floored_average, u16)           \
  X(vhaddu4, binary, floored_average, u8)            \
  X(vabsdiffs2, binary, absolute_difference, i16)    \
  X(vabsdiffs4, binary, absolute_difference, i8)     \
  X(vabsdiffu2, binary, absolute_difference, u16)    \
  X(vabsdiffu4, binary, absolute_difference, u8)     \
  X(vsads2, sum, absolute_difference, i16)           \
  X(vsads4, sum, absolute_difference, i8)            \
  X(vsadu2, sum, absolute_difference, u16)           \
  X(vsadu4, sum, absolute_difference, u8)            \
  X(vmaxs2, binary, larger, i16)                     \
  X(vmaxs4, binary, larger, i8)                      \
  X(vmaxu2, binary, larger, u16)                     \
  X(vmaxu4, binary, larger, u8)                      \
  X(vmins2, binary, smaller, i16)                    \
  X(vmins4, binary, smaller, i8)                     \
  X(vminu2, binary, smaller, u16)                    \
  X(vminu4, binary, smaller, u8)                     \
  /* Comparisons */                                  \
  X(vcmpeq2, binary, mask_eq, u16)                   \
  X(vcmpeq4, binary, mask_eq, u8)                    \
  X(vcmpne2, binary, mask_ne, u16)                   \
  X(vcmpne4, binary, mask_ne, u8)                    \
  X(vcmpges2, binary, mask_ge, i16)                  \
  X(vcmpges4, binary, mask_ge, i8)                   \
  X(vcmpgeu2, binary, mask_ge, u16)                  \
  X(vcmpgeu4, binary, mask_ge, u8)                   \
  X(vcmpgts2, binary, mask_gt, i16)                  \
  X(vcmpgts4, binary, mask_gt, i8)                   \
  X(vcmpgtu2, binary, mask_gt, u16)                  \
  X(vcmpgtu4, binary, mask_gt, u8)                   \
  X(vcmples2, binary, mask_le, i16)                  \
  X(vcmples4, binary, mask_le, i8)                   \
  X(vcmpleu2, binary, mask_le, u16)                  \
  X(vcmpleu4, binary, mask_le, u8)                   \
  X(vcmplts2, binary, mask_lt, i16)                  \
  X(vcmplts4, binary, mask_lt, i8)                   \
  X(vcmpltu2, binary, mask_lt, u16)                  \
  X(vcmpltu4, binary, mask_lt, u8)                   \
  X(vseteq2, binary, flag_eq, u16)                   \
  X(vseteq4, binary, flag_eq, u8)                    \
  X(vsetne2, binary, flag_ne, u16)                   \
  X(vsetne4, binary, flag_ne, u8)                    \
  X(vsetges2, binary, flag_ge, i16)                  \
  X(vsetges4, binary, flag_ge, i8)                   \
  X(vsetgeu2, binary, flag_ge, u16)                  \
  X(vsetgeu4, binary, flag_ge, u8)                   \
  X(vsetgts2, binary, flag_gt, i16)                  \
  X(vsetgts4, binary, flag_gt, i8)                   \
  X(vsetgtu2, binary, flag_gt, u16)                  \
  X(vsetgtu4, binary, flag_gt, u8)                   \
  X(vsetles2, binary, flag_le, i16)                  \
  X(vsetles4, binary, flag_le, i8)                   \
  X(vsetleu2, binary, flag_le, u16)                  \
  X(vsetleu4, binary, flag_le, u8)                   \
  X(vsetlts2, binary, flag_lt, i16)                  \
  X(vsetlts4, binary, flag_lt, i8)                   \
  X(vsetltu2, binary, flag_lt, u16)                  \
  X(vsetltu4, binary, flag_lt, u8)                   \
  /* DPX */                                          \
  X(vimax_s16x2_relu, binary, max_relu, i16)         \
  X(vimax_s32_relu, binary, max_relu, i32)           \
  X(vimax3_s16x2, ternary, max3, i16)                \
  X(vimax3_s16x2_relu, ternary, max3_relu, i16)      \
  X(vimax3_s32, ternary, max3, i32)                  \
  X(vimax3_s32_relu, ternary, max3_relu, i32)        \
  X(vimax3_u16x2, ternary, max3, u16)                \
  X(vimax3_u32, ternary, max3, u32)                  \
  X(viaddmax_s16x2, ternary, add_max, i16)           \
  X(viaddmax_s16x2_relu, ternary, add_max_relu, i16) \
  X(viaddmax_s32, ternary, add_max, i32)             \
  X(viaddmax_s32_relu, ternary, add_max_relu, i32)   \
  X(viaddmax_u16x2, ternary, add_max, u16)           \
  X(viaddmax_u32, ternary, add_max, u32)             \
  X(vibmax_s16x2, pair_choice, larger, i16)          \
  X(vibmax_s32, choice, larger, i32)                 \
  X(vibmax_u16x2, pair_choice, larger, u16)          \
  X(vibmax_u32, choice, larger, u32)                 \
  X(vimin_s16x2_relu, binary, min_relu, i16)         \
  X(vimin_s32_relu, binary, min_relu, i32)           \
  X(vimin3_s16x2, ternary, min3, i16)                \
  X(vimin3_s16x2_relu, ternary, min3_relu, i16)      \
  X(vimin3_s32, ternary, min3, i32)                  \
  X(vimin3_s32_relu, ternary, min3_relu, i32)        \
  X(vimin3_u16x2, ternary, min3, u16)                \
  X(vimin3_u32, ternary, min3, u32)                  \
  X(viaddmin_s16x2, ternary, add_min, i16)           \
  X(viaddmin_s16x2_relu, ternary, add_min_relu, i16) \
  X(viaddmin_s32, ternary, add_min, i32)             \
  X(viaddmin_s32_relu, ternary, add_min_relu, i32)   \
  X(viaddmin_u16x2, ternary, add_min, u16)           \
  X(viaddmin_u32, ternary, add_min, u32)             \
  X(vibmin_s16x2, pair_choice, smaller, i16)         \
  X(vibmin_s32, choice, smaller, i32)                \
  X(vibmin_u16x2, pair_choice, smaller, u16)         \
  X(vibmin_u32, choice, smaller, u32)                \
  /* Dot products */                                 \
  X(dp4a_s, dot, dp4a, i32)                          \
  X(dp4a_u, dot, dp4a, u32)                          \
  X(dp2a_lo_s, dot, dp2a_lo, i32)                    \
  X(dp2a_lo_u, dot, dp2a_lo, u32)                    \
  X(dp2a_hi_s, dot, dp2a_hi, i32)                    \
  X(dp2a_hi_u, dot, dp2a_hi, u32)
