#pragma once

#include <variant>

#include "scalar/complex.h"

namespace tilery::scalar {

/// How an operation is computed for one kind of dtype. Halves
/// arrive as f32 and the result is rounded, except in the last form, which works on stored parts.
using Lowering =
    std::variant<Value (*)(Value), Value (*)(Value, Value), Value (*)(Value, Value, Value),
                 Value (*)(complex::Complex), Value (*)(complex::Complex, complex::Complex),
                 complex::Complex (*)(complex::Complex),
                 complex::Complex (*)(complex::Complex, complex::Complex),
                 Values (*)(DType, const Values&)>;

/// Traces `lowering` for `dtype`. The result has that dtype, unless it is traced as one part of a
/// complex number, as a boolean or as an int32.
Function lower(std::string_view name, const Lowering& lowering, DType dtype,
               const std::vector<DType>& operands);

}  // namespace tilery::scalar
