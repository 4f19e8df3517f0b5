#include "kernels/fft/cpu/roots.h"

#include <bit>
#include <cmath>
#include <numbers>

#include "kernels/fft/cpu/cached.h"

namespace tilery::fft {

Number unit_at(long double angle) {
  // Pi's own rounding leaves this much of a zero, and no root of a possible order is as small.
  const auto rounded = [](long double x) {
    return std::abs(x) < 0x1p-58L ? 0 : static_cast<double>(x);
  };
  return {rounded(std::cos(angle)), rounded(std::sin(angle))};
}

Roots::Roots(std::int64_t n) {
  // Short tables are whole, and so exact at the quarter turns.
  if (n > 1024) shift_ = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(n))) / 2;
  const std::int64_t step = std::int64_t{1} << shift_;
  const long double turn = -2 * std::numbers::pi_v<long double> / static_cast<long double>(n);
  for (std::int64_t k = 0; k < n; k += step) coarse_.push_back(unit_at(turn * k));
  for (std::int64_t k = 0; k < step; ++k) {
    fine_less_one_.push_back(
        {static_cast<double>(std::cos(turn * k) - 1), static_cast<double>(std::sin(turn * k))});
  }
}

std::shared_ptr<const Roots> Roots::of(std::int64_t n) { return cached<Roots, 32>(n); }

}  // namespace tilery::fft
