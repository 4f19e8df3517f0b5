#pragma once

#include <complex>
#include <concepts>
#include <cstdint>
#include <variant>

namespace tilery {

/// A plain number. Like a Python scalar it has a kind but no width: `float32 tensor * 0.5` stays
/// float32, and an integer that its tensor's dtype cannot hold is an OverflowError.
class Scalar {
 public:
  /// `std::uint64_t` holds only what `std::int64_t` cannot.
  using Value = std::variant<bool, std::int64_t, std::uint64_t, double, std::complex<double>>;

  template <std::integral T>
  Scalar(T number) {
    if constexpr (std::same_as<T, bool>) {
      value_ = number;
    } else if (number > 0 && static_cast<std::int64_t>(number) < 0) {
      value_ = static_cast<std::uint64_t>(number);
    } else {
      value_ = static_cast<std::int64_t>(number);
    }
  }
  template <std::floating_point T>
  Scalar(T number) : value_(static_cast<double>(number)) {}
  template <std::floating_point T>
  Scalar(std::complex<T> number) : value_(std::complex<double>(number)) {}

  const Value& value() const { return value_; }

 private:
  Value value_;
};

}  // namespace tilery
