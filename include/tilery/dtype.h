#pragma once

#include <complex>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

#include "tilery/export.h"

namespace tilery {

enum class DType : std::uint8_t {
  bool_,
  int8,
  int16,
  int32,
  int64,
  uint8,
  uint16,
  uint32,
  uint64,
  float16,
  bfloat16,
  float32,
  float64,
  complex64,
  complex128,
};
using enum DType;

/// An IEEE binary16 number as it is stored. Convert whole tensors with `astype`.
struct Float16 {
  std::uint16_t bits;
};

/// The upper half of a float32, as it is stored.
struct BFloat16 {
  std::uint16_t bits;
};

/// Bytes an element.
TILERY_API int itemsize(DType dtype);

/// NumPy's name: "bool", "float32".
TILERY_API std::string_view name(DType dtype);
TILERY_API std::optional<DType> dtype_from_name(std::string_view name);

/// The dtype that both promote to: the array API's table, and NumPy's across kinds.
TILERY_API DType result_type(DType a, DType b);

/// A C++ type that has a dtype.
template <class T>
concept Element =
    (std::is_integral_v<T> && sizeof(T) <= 8) || std::is_same_v<T, Float16> ||
    std::is_same_v<T, BFloat16> || std::is_same_v<T, float> || std::is_same_v<T, double> ||
    std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;

template <Element T>
inline constexpr DType dtype_of = [] {
  if (std::is_same_v<T, bool>) return bool_;
  if (std::is_same_v<T, Float16>) return float16;
  if (std::is_same_v<T, BFloat16>) return bfloat16;
  if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? float32 : float64;
  if (!std::is_integral_v<T>) return sizeof(T) == 8 ? complex64 : complex128;
  constexpr bool is_signed = std::is_signed_v<T>;
  if (sizeof(T) == 1) return is_signed ? int8 : uint8;
  if (sizeof(T) == 2) return is_signed ? int16 : uint16;
  if (sizeof(T) == 4) return is_signed ? int32 : uint32;
  return is_signed ? int64 : uint64;
}();

}  // namespace tilery
