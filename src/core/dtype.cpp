#include "core/dtype.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <optional>

#include "core/fail.h"

namespace tilery {
namespace {

struct Traits {
  std::string_view name;
  Kind kind;
  int itemsize;
};

constexpr std::array<Traits, dtype_count> all_traits{{
    {"bool", Kind::boolean, 1},
    {"int8", Kind::signed_integer, 1},
    {"int16", Kind::signed_integer, 2},
    {"int32", Kind::signed_integer, 4},
    {"int64", Kind::signed_integer, 8},
    {"uint8", Kind::unsigned_integer, 1},
    {"uint16", Kind::unsigned_integer, 2},
    {"uint32", Kind::unsigned_integer, 4},
    {"uint64", Kind::unsigned_integer, 8},
    {"float16", Kind::real, 2},
    {"bfloat16", Kind::real, 2},
    {"float32", Kind::real, 4},
    {"float64", Kind::real, 8},
    {"complex64", Kind::complex, 8},
    {"complex128", Kind::complex, 16},
}};

const Traits& traits(DType dtype) { return all_traits[static_cast<std::size_t>(dtype)]; }

/// The first dtype of `kind` whose parts have at least `part_size` bytes.
DType narrowest(Kind kind, int part_size) {
  for (int i = 0; i < dtype_count; ++i) {
    const auto dtype = static_cast<DType>(i);
    if (kind_of(dtype) == kind && itemsize(real_dtype(dtype)) >= part_size) return dtype;
  }
  // Nothing holds every 64-bit integer; NumPy settles for doubles.
  return kind == Kind::complex ? complex128 : float64;
}

/// Holds every integer of every dtype.
__extension__ using Whole = __int128;

/// Nothing for a float or a complex number.
std::optional<Whole> whole_of(const Scalar& number) {
  const auto convert = []<class T>(T value) -> std::optional<Whole> {
    if constexpr (std::is_integral_v<T>) return value;
    return std::nullopt;
  };
  return std::visit(convert, number.value());
}

int side_of(Whole value, DType dtype) {
  const bool is_signed = kind_of(dtype) == Kind::signed_integer;
  const Whole highest = UINT64_MAX >> (64 - 8 * itemsize(dtype) + is_signed);
  if (value > highest) return 1;
  return value < (is_signed ? -highest - 1 : 0) ? -1 : 0;
}

std::uint64_t integer_bits(std::string_view operation, Whole value, DType dtype) {
  if (side_of(value, dtype) != 0) {
    fail<OverflowError>("{}: {} is out of range for {}", operation, value, name(dtype));
  }
  return static_cast<std::uint64_t>(value) & (UINT64_MAX >> (64 - 8 * itemsize(dtype)));
}

std::uint64_t integer_bits(std::string_view operation, double value, DType dtype) {
  if (std::isnan(value)) fail<ValueError>("{}: NaN cannot become {}", operation, name(dtype));
  if (std::abs(value) >= 0x1p64 || side_of(static_cast<Whole>(value), dtype) != 0) {
    fail<OverflowError>("{}: {:.20g} is out of range for {}", operation, value, name(dtype));
  }
  return integer_bits(operation, static_cast<Whole>(value), dtype);
}

/// A double that rounds to a narrower float as `value` does: one bit stands for all that it loses.
double before_rounding(Whole value) {
  auto size = static_cast<std::uint64_t>(value < 0 ? -value : value);
  constexpr std::uint64_t lost = (1 << 11) - 1;
  if (size >> 53 != 0 && (size & lost) != 0) size = (size & ~lost) | (lost + 1);
  return value < 0 ? -static_cast<double>(size) : static_cast<double>(size);
}

/// Rounds to nearest even in a 16-bit IEEE format.
std::uint64_t half_bits(double value, int fraction_bits) {
  const std::uint64_t sign = std::signbit(value) ? 0x8000 : 0;
  const std::uint64_t infinity = 0x7fffU >> fraction_bits << fraction_bits;
  if (std::isnan(value)) return sign | infinity | 1U << (fraction_bits - 1);
  if (std::isinf(value)) return sign | infinity;
  const int lowest_exponent = 2 - (1 << (14 - fraction_bits));
  const int exponent = std::max(std::ilogb(value), lowest_exponent);
  // The leading bit, and any carry out of it, add themselves to the exponent field.
  const auto significand =
      static_cast<std::uint64_t>(std::rint(std::ldexp(std::abs(value), fraction_bits - exponent)));
  const auto field = static_cast<std::uint64_t>(exponent - lowest_exponent) << fraction_bits;
  return sign | std::min(field + significand, infinity);
}

std::uint64_t real_bits(double value, DType dtype) {
  if (dtype == float32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (dtype == float64) return std::bit_cast<std::uint64_t>(value);
  return half_bits(value, dtype == float16 ? 10 : 7);
}

}  // namespace

int itemsize(DType dtype) { return traits(dtype).itemsize; }
std::string_view name(DType dtype) { return traits(dtype).name; }
Kind kind_of(DType dtype) { return traits(dtype).kind; }

bool is_integer(DType dtype) {
  return kind_of(dtype) == Kind::signed_integer || kind_of(dtype) == Kind::unsigned_integer;
}

DType real_dtype(DType dtype) {
  if (dtype == complex64) return float32;
  return dtype == complex128 ? float64 : dtype;
}

std::optional<DType> dtype_from_name(std::string_view name) {
  const auto* found = std::ranges::find(all_traits, name, &Traits::name);
  if (found == all_traits.end()) return std::nullopt;
  return static_cast<DType>(found - all_traits.begin());
}

DType result_type(DType a, DType b) {
  if (a == b) return a;
  if (is_half(a) && is_half(b)) return float32;
  if (kind_of(a) > kind_of(b)) std::swap(a, b);
  if (a == bool_) return b;
  // An integer needs twice its bytes in a higher kind: for the sign, or for the exponent.
  const int needed = itemsize(a) * (is_integer(a) && kind_of(a) != kind_of(b) ? 2 : 1);
  if (kind_of(a) == kind_of(b)) return needed > itemsize(b) ? a : b;
  return needed <= itemsize(real_dtype(b)) ? b : narrowest(kind_of(b), needed);
}

DType default_dtype(const Scalar& number) {
  return std::visit([](auto value) { return dtype_of<decltype(value)>; }, number.value());
}

DType result_type(DType tensor, const Scalar& number) {
  const DType own = default_dtype(number);
  if (kind_of(own) <= kind_of(tensor) || (is_integer(own) && is_integer(tensor))) return tensor;
  return kind_of(tensor) == Kind::real ? result_type(tensor, complex64) : own;
}

int side_of_range(const Scalar& number, DType dtype) {
  const auto whole = whole_of(number);
  return whole && is_integer(dtype) ? side_of(*whole, dtype) : 0;
}

ElementBits to_bits(std::string_view operation, const Scalar& number, DType dtype) {
  auto value = std::visit([](auto x) { return std::complex<double>(x); }, number.value());
  if (dtype == bool_) return {value != 0.0, 0};
  if (const auto whole = whole_of(number)) {
    if (is_integer(dtype)) return {integer_bits(operation, *whole, dtype), 0};
    if (real_dtype(dtype) != float64) value = before_rounding(*whole);
  }
  if (kind_of(dtype) == Kind::complex) {
    return {real_bits(value.real(), real_dtype(dtype)), real_bits(value.imag(), real_dtype(dtype))};
  }
  if (default_dtype(number) == complex128) {
    fail<TypeError>("{}: the complex number ({}{:+}j) cannot become {}", operation, value.real(),
                    value.imag(), name(dtype));
  }
  if (is_integer(dtype)) return {integer_bits(operation, value.real(), dtype), 0};
  return {real_bits(value.real(), dtype), 0};
}

}  // namespace tilery
