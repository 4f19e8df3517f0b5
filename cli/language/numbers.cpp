#include <fmt/core.h>

#include <cmath>
#include <functional>
#include <optional>
#include <utility>

#include "operators.h"
#include "tilery/error.h"

namespace tilery::cli {
namespace {

using Complex = std::complex<double>;
/// Holds every integer and every sum of two.
__extension__ using Wide = __int128;

template <class T>
bool holds(const Scalar& number) {
  return std::holds_alternative<T>(number.value());
}

/// `T` is at least as wide a kind as that of `number`.
template <class T>
T widen(const Scalar& number) {
  const auto convert = [](auto value) {
    if constexpr (std::is_constructible_v<T, decltype(value)>) {
      return static_cast<T>(value);
    } else {
      return T{};
    }
  };
  return std::visit(convert, number.value());
}

/// The nearest double and what that leaves, which order integers and floats without rounding.
std::pair<double, Wide> exactly(const Scalar& number) {
  const auto nearest = widen<double>(number);
  return {nearest, holds<double>(number) ? 0 : widen<Wide>(number) - static_cast<Wide>(nearest)};
}

[[noreturn]] void overflow() { throw OverflowError("the integer result overflows 64 bits"); }

[[noreturn]] void undefined(std::string_view symbol, std::string_view operands) {
  throw TypeError(fmt::format("'{}' is not defined for {}", symbol, operands));
}

Scalar narrow(Wide number) {
  if (number < INT64_MIN || number > UINT64_MAX) overflow();
  if (number < 0) return static_cast<std::int64_t>(number);
  return static_cast<std::uint64_t>(number);
}

Wide checked_product(Wide a, Wide b) {
  Wide product = 0;
  if (__builtin_mul_overflow(a, b, &product)) overflow();
  return product;
}

template <class T, class Multiply>
T power_by_squaring(T base, std::uint64_t exponent, Multiply times) {
  T result = 1;
  for (; exponent > 0; exponent >>= 1) {
    if (exponent & 1) result = times(result, base);
    if (exponent > 1) base = times(base, base);
  }
  return result;
}

template <class T>
std::optional<bool> compare(std::string_view symbol, T a, T b) {
  if (symbol == "==") return a == b;
  if (symbol == "!=") return a != b;
  if constexpr (!std::is_same_v<T, Complex>) {
    if (symbol == "<") return a < b;
    if (symbol == "<=") return a <= b;
    if (symbol == ">") return a > b;
    if (symbol == ">=") return a >= b;
  }
  return std::nullopt;
}

Complex complex_power(Complex a, Complex b) {
  // Small whole powers stay exact: 1j ** 2 is -1.
  const bool is_whole = b.imag() == 0 && b.real() == std::trunc(b.real());
  if (!is_whole || std::abs(b.real()) > 100) return std::pow(a, b);
  const auto power =
      power_by_squaring(a, static_cast<std::uint64_t>(std::abs(b.real())), std::multiplies());
  return b.real() < 0 ? 1.0 / power : power;
}

Scalar on_complex(std::string_view symbol, Complex a, Complex b) {
  if (symbol == "+") return a + b;
  if (symbol == "-") return a - b;
  if (symbol == "*") return a * b;
  if (symbol == "/") return a / b;
  if (symbol == "**") return complex_power(a, b);
  undefined(symbol, "complex numbers");
}

Scalar on_floats(std::string_view symbol, double a, double b) {
  if (symbol == "+") return a + b;
  if (symbol == "-") return a - b;
  if (symbol == "*") return a * b;
  if (symbol == "/") return a / b;
  if (symbol == "**") {
    const bool has_no_real_root = a < 0 && std::isfinite(a) && std::abs(b - std::trunc(b)) > 0;
    return has_no_real_root ? Scalar(std::pow(Complex(a), b)) : Scalar(std::pow(a, b));
  }
  const double truncated = std::fmod(a, b);
  const bool adjust = truncated != 0 && (truncated < 0) != (b < 0);
  if (symbol == "%") return std::copysign(adjust ? truncated + b : truncated, b);
  if (symbol == "//") return std::copysign(std::round((a - truncated) / b) - adjust, a / b);
  undefined(symbol, "floats");
}

Wide on_integers(std::string_view symbol, Wide a, Wide b) {
  if (symbol == "+") return a + b;
  if (symbol == "-") return a - b;
  if (symbol == "*") return checked_product(a, b);
  if (symbol == "**") return power_by_squaring(a, static_cast<std::uint64_t>(b), checked_product);
  if (symbol == "&") return a & b;
  if (symbol == "|") return a | b;
  if (symbol == "^") return a ^ b;
  if (symbol == "<<" || symbol == ">>") {
    if (b < 0) throw ValueError("the shift count is negative");
    const int count = b > 100 ? 100 : static_cast<int>(b);
    return symbol == ">>" ? a >> count : checked_product(a, Wide{1} << count);
  }
  const Wide quotient = a / b - (a % b != 0 && (a < 0) != (b < 0));
  return symbol == "//" ? quotient : a - quotient * b;
}

}  // namespace

Scalar calculate(std::string_view symbol, const Scalar& a) {
  const bool negate = symbol == "-";
  if (symbol == "~" && (holds<Complex>(a) || holds<double>(a))) undefined(symbol, "floats");
  if (holds<Complex>(a)) return negate ? -widen<Complex>(a) : a;
  if (holds<double>(a)) return negate ? -widen<double>(a) : a;
  const auto number = widen<Wide>(a);
  return narrow(symbol == "~" ? ~number : negate ? -number : number);
}

Scalar calculate(std::string_view symbol, const Scalar& a, const Scalar& b) {
  const bool is_complex = holds<Complex>(a) || holds<Complex>(b);
  const auto truth = is_complex ? compare(symbol, widen<Complex>(a), widen<Complex>(b))
                                : compare(symbol, exactly(a), exactly(b));
  if (truth) return *truth;

  const bool divides = symbol == "/" || symbol == "//" || symbol == "%";
  const bool inverts = symbol == "**" && widen<Complex>(b).real() < 0;
  if ((divides && widen<Complex>(b) == 0.0) || (inverts && widen<Complex>(a) == 0.0)) {
    throw ValueError("division by zero");
  }
  if (is_complex) return on_complex(symbol, widen<Complex>(a), widen<Complex>(b));
  if (holds<double>(a) || holds<double>(b) || symbol == "/" || inverts) {
    return on_floats(symbol, widen<double>(a), widen<double>(b));
  }
  const Wide result = on_integers(symbol, widen<Wide>(a), widen<Wide>(b));
  const bool is_logical = symbol == "&" || symbol == "|" || symbol == "^";
  return is_logical && holds<bool>(a) && holds<bool>(b) ? Scalar(result != 0) : narrow(result);
}

}  // namespace tilery::cli
