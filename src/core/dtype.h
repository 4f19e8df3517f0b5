#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "tilery/dtype.h"
#include "tilery/scalar.h"

namespace tilery {

inline constexpr int dtype_count = static_cast<int>(complex128) + 1;

/// In the order of promotion.
enum class Kind : std::uint8_t { boolean, unsigned_integer, signed_integer, real, complex };

Kind kind_of(DType dtype);

/// Signed or unsigned; not bool.
bool is_integer(DType dtype);
constexpr bool is_half(DType dtype) { return dtype == float16 || dtype == bfloat16; }

/// Halves are summed in float32.
constexpr DType accumulating_dtype(DType dtype) { return is_half(dtype) ? float32 : dtype; }

/// The dtype of a complex number's parts. Other dtypes are their own.
DType real_dtype(DType dtype);

/// -1 for a plain integer below all values of an integer `dtype`, 1 for one above them, else 0.
int side_of_range(const Scalar& number, DType dtype);

/// The dtype of a number that meets no tensor: bool, int64 (uint64 past it), float64, complex128.
DType default_dtype(const Scalar& number);

/// The dtype of a tensor combined with a plain number, which raises its kind but not its width.
DType result_type(DType tensor, const Scalar& number);

/// An element as stored: one part, or two for complex, each in the low bits of its word.
using ElementBits = std::array<std::uint64_t, 2>;

/// Rounds `number` once to `dtype`. Floats become integers by truncating. Refuses a number that an
/// integer dtype cannot hold, and a complex one for a real dtype.
ElementBits to_bits(std::string_view operation, const Scalar& number, DType dtype);

}  // namespace tilery
