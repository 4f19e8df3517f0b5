#pragma once

#include <cstdint>
#include <string_view>

#include "scalar/operations.h"
#include "scalar/program.h"

namespace tilery::scalar {

#define TILERY_NAME(name, ...) name,
enum class Op : std::uint8_t { TILERY_OPERATIONS(TILERY_NAME, TILERY_NAME) count };
#undef TILERY_NAME
inline constexpr int op_count = static_cast<int>(Op::count);

/// What an operation does with operands whose common dtype is bool or an integer.
enum class Promotion : std::uint8_t {
  none,
  bool_to_int8,
  to_narrowest_float,  // 8 bits become float16, 16 float32, and more float64
  to_float64,
  to_bool,  // this one holds for floats as well
};

/// The enumerator's spelling.
std::string_view name(Op op);
Promotion promotion(Op op);
bool is_defined(Op op, DType dtype);

/// `op`, computing in `dtype`. Refuses a dtype for which it is not defined.
const Function& function(Op op, DType dtype);

}  // namespace tilery::scalar
