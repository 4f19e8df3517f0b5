#include "kernels/fft/cpu/roots.h"

#include <bit>
#include <cmath>
#include <numbers>

namespace tilery::fft {

Roots::Roots(std::int64_t n, bool is_conjugate)
    : turn_((is_conjugate ? 2 : -2) * std::numbers::pi_v<long double> /
            static_cast<long double>(n)) {
  // Short tables are whole, and so exact at the quarter turns.
  if (n > 256) shift_ = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(n))) / 2 - 1;
  const std::int64_t step = std::int64_t{1} << shift_;
  // Pi's own rounding leaves this much of a zero, and no root of a possible order is as small.
  const auto rounded = [](long double x) {
    return std::abs(x) < 0x1p-58L ? 0 : static_cast<double>(x);
  };
  for (std::int64_t k = 0; k < n; k += step) {
    coarse_.emplace_back(rounded(std::cos(turn_ * k)), rounded(std::sin(turn_ * k)));
  }
  for (std::int64_t k = 0; k < step; ++k) fine_less_one_.push_back(less_one(k));
}

std::complex<double> Roots::less_one(std::int64_t k) const {
  const long double half_sine = std::sin(turn_ * k / 2);
  return {static_cast<double>(-2 * half_sine * half_sine),
          static_cast<double>(std::sin(turn_ * k))};
}

}  // namespace tilery::fft
