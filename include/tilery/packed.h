#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "tilery/kernel/packed_table.h"
#include "tilery/tensor.h"

// Integer operations for small lanes. All are elementwise: they broadcast and fuse.
namespace tilery::packed {

// On tensors of 8, 16 or 32-bit integers, which are promoted as for `add`.

/// The exact result, held within the range of the dtype.
TILERY_API Tensor saturating_add(const Operand& a, const Operand& b);
TILERY_API Tensor saturating_subtract(const Operand& a, const Operand& b);
/// `(a + b) / 2` with no overflow. Ties go away from zero.
TILERY_API Tensor rounded_average(const Operand& a, const Operand& b);
/// `|a - b|`, in the unsigned dtype of the same width, which always holds it.
TILERY_API Tensor absolute_difference(const Operand& a, const Operand& b);

/// Of `vibmax_*32` and `vibmin_*32`: the result, and where it is the first operand, as in a tie.
struct Choice {
  Tensor value;
  Tensor is_first;
};

/// Of `vibmax_*16x2` and `vibmin_*16x2`: the same for each half.
struct PairChoice {
  Tensor value;
  Tensor high_is_first;
  Tensor low_is_first;
};

// CUDA's intrinsics without their underscores, as tilery/kernel/packed_table.h lists them:
// `vadd4(a, b)`, `viaddmax_s16x2_relu(a, b, c)`, `dp4a_s(a, b, c)`. An operand is a uint32 or int32
// tensor, or a plain integer in [-2^31, 2^32), and only its bits count. The result is int32 if one
// of the tensors is, and otherwise uint32. Plain integers alone give a tensor on the CPU.
#define TILERY_DECLARE_unary(name) Tensor name(const Operand& a);
#define TILERY_DECLARE_binary(name) Tensor name(const Operand& a, const Operand& b);
#define TILERY_DECLARE_sum TILERY_DECLARE_binary
#define TILERY_DECLARE_ternary(name) \
  Tensor name(const Operand& a, const Operand& b, const Operand& c);
#define TILERY_DECLARE_dot TILERY_DECLARE_ternary
#define TILERY_DECLARE_choice(name) Choice name(const Operand& a, const Operand& b);
#define TILERY_DECLARE_pair_choice(name) PairChoice name(const Operand& a, const Operand& b);
#define TILERY_DECLARE(name, form, rule, lane) TILERY_API TILERY_DECLARE_##form(name)

TILERY_PACKED_OPERATIONS(TILERY_DECLARE)

#undef TILERY_DECLARE
#undef TILERY_DECLARE_pair_choice
#undef TILERY_DECLARE_choice
#undef TILERY_DECLARE_dot
#undef TILERY_DECLARE_ternary
#undef TILERY_DECLARE_sum
#undef TILERY_DECLARE_binary
#undef TILERY_DECLARE_unary

/// One of the intrinsics, for code that picks it at run time.
struct Intrinsic {
  std::string_view name;
  int operands = 0;
  int predicates = 0;
};

TILERY_API std::span<const Intrinsic> intrinsics();

/// The result of the intrinsic `name`, and then its predicates.
TILERY_API std::vector<Tensor> call(std::string_view name, const std::vector<Operand>& operands);

}  // namespace tilery::packed
