#include "ops/printing/number_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>

#include "core/dtype.h"

namespace tilery::ops {
namespace {

/// The fewest digits of a finite magnitude, as "d.ddde+xx".
std::string shortest_scientific(double magnitude, DType dtype) {
  constexpr auto scientific = std::chars_format::scientific;
  char text[32];
  char* const limit = std::end(text);
  if (dtype == float64 || dtype == complex128) {
    return {text, std::to_chars(text, limit, magnitude, scientific).ptr};
  }
  if (dtype == float32 || dtype == complex64) {
    return {text, std::to_chars(text, limit, static_cast<float>(magnitude), scientific).ptr};
  }
  for (int precision = 0;; ++precision) {
    char* const end = std::to_chars(text, limit, magnitude, scientific, precision).ptr;
    double read_back = 0;
    std::from_chars(text, end, read_back);
    if (to_bits("print", read_back, dtype) == to_bits("print", magnitude, dtype))
      return {text, end};
  }
}

/// A finite number in parts: "-1", "25" and, in scientific notation, 3 for -1.25e+03.
struct Decimal {
  std::string whole;
  std::string fraction;
  int exponent = 0;
};

std::string sign_of(double value, bool show_plus) {
  if (std::signbit(value) && !std::isnan(value)) return "-";
  return show_plus ? "+" : "";
}

Decimal to_decimal(double value, DType dtype, bool scientific, bool show_plus) {
  const auto text = shortest_scientific(std::abs(value), dtype);
  const auto mark = text.find('e');
  auto digits = text.substr(0, mark);
  std::erase(digits, '.');
  const int exponent = std::stoi(text.substr(mark + 1));

  std::size_t whole_digits = 1;
  if (!scientific && exponent < 0) digits.insert(0, -exponent, '0');
  if (!scientific && exponent > 0) whole_digits += exponent;
  if (digits.size() < whole_digits) digits.resize(whole_digits, '0');
  return {sign_of(value, show_plus) + digits.substr(0, whole_digits), digits.substr(whole_digits),
          exponent};
}

std::string format_non_finite(double value, bool show_plus) {
  return sign_of(value, show_plus) + (std::isnan(value) ? "nan" : "inf");
}

/// Small magnitudes turn scientific, and so do those whose whole part has digits past the dtype's.
bool needs_exponent(double magnitude, DType dtype) {
  const double limit = itemsize(dtype) == 2                     ? 1e3
                       : dtype == float32 || dtype == complex64 ? 1e6
                                                                : 1e16;
  return magnitude != 0 && (magnitude < 1e-4 || magnitude >= limit);
}

std::string format_alone(double value, DType dtype, bool show_plus) {
  if (!std::isfinite(value)) return format_non_finite(value, show_plus);
  const bool scientific = needs_exponent(std::abs(value), dtype);
  const auto number = to_decimal(value, dtype, scientific, show_plus);
  auto text = number.whole;
  if (!number.fraction.empty()) text += '.' + number.fraction;
  if (scientific) text += fmt::format("e{:+03}", number.exponent);
  return text;
}

bool array_needs_exponents(const std::vector<double>& values, DType dtype) {
  double least = std::numeric_limits<double>::infinity();
  double most = 0;
  for (const double value : values) {
    if (!std::isfinite(value) || value == 0) continue;
    least = std::min(least, std::abs(value));
    most = std::max(most, std::abs(value));
  }
  return most > 0 && (needs_exponent(least, dtype) || needs_exponent(most, dtype) || most >= 1e8 ||
                      most / least > 1000);
}

std::vector<std::string> align(const std::vector<double>& values, DType dtype, bool show_plus) {
  const bool scientific = array_needs_exponents(values, dtype);
  std::vector<Decimal> numbers(values.size());
  std::size_t fraction_width = 0;
  int exponent_width = 3;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!std::isfinite(values[i])) continue;
    numbers[i] = to_decimal(values[i], dtype, scientific, show_plus);
    fraction_width = std::max(fraction_width, numbers[i].fraction.size());
    if (std::abs(numbers[i].exponent) >= 100) exponent_width = 4;
  }

  std::vector<std::string> texts;
  std::size_t width = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    auto& [whole, fraction, exponent] = numbers[i];
    fraction.resize(fraction_width, scientific ? '0' : ' ');
    if (scientific) fraction += fmt::format("e{:+0{}}", exponent, exponent_width);
    texts.push_back(std::isfinite(values[i]) ? whole + '.' + fraction
                                             : format_non_finite(values[i], show_plus));
    width = std::max(width, texts.back().size());
  }
  for (auto& text : texts) text.insert(0, width - text.size(), ' ');
  return texts;
}

}  // namespace

std::string format_number(double value, DType dtype) {
  const auto text = format_alone(value, dtype, false);
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

std::string format_number(std::complex<double> value, DType dtype) {
  if (value.real() == 0 && !std::signbit(value.real())) {
    return format_alone(value.imag(), dtype, false) + 'j';
  }
  return fmt::format("({}{}j)", format_alone(value.real(), dtype, false),
                     format_alone(value.imag(), dtype, true));
}

std::vector<std::string> format_aligned(const std::vector<double>& values, DType dtype) {
  return align(values, dtype, false);
}

std::vector<std::string> format_aligned(const std::vector<std::complex<double>>& values,
                                        DType dtype) {
  std::vector<double> real_parts;
  std::vector<double> imaginary_parts;
  for (const auto value : values) {
    real_parts.push_back(value.real());
    imaginary_parts.push_back(value.imag());
  }
  auto texts = align(real_parts, dtype, false);
  auto imaginary = align(imaginary_parts, dtype, true);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    texts[i] += imaginary[i].insert(imaginary[i].find_last_not_of(' ') + 1, "j");
  }
  return texts;
}

}  // namespace tilery::ops
