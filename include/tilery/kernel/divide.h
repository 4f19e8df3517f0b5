#pragma once

#include "tilery/kernel/platform.h"

namespace tilery::kernel {

/// Divides by a number that is fixed before a loop or a launch, with a multiplication, an addition
/// and a shift (Granlund and Montgomery's method). `U` is unsigned, of 32 or 64 bits. Results are
/// exact for divisors from 1 and dividends from 0, both below 2^(bits - 1).
template <class U>
struct Divider {
  static_assert(static_cast<U>(-1) > 0 && (sizeof(U) == 4 || sizeof(U) == 8),
                "Divider needs an unsigned type of 32 or 64 bits");

  U divisor;
  /// The low bits of floor(2^(bits + shift) / divisor) + 1, whose top bit is always set.
  U multiplier = 0;
  /// ceil(log2(divisor))
  U shift = 0;

  /// Costs about as much as a few divisions, so call it on the host.
  TILERY_HOST_DEVICE constexpr explicit Divider(U by) : divisor(by) {
    while ((U{1} << shift) < by) ++shift;
    // Long division, a bit at a time, because not every compiler has a type twice as wide.
    U rest = (U{1} << shift) - by;
    for (unsigned bit = 0; bit < 8 * sizeof(U); ++bit) {
      rest *= 2;
      multiplier = 2 * multiplier + (rest >= by ? 1 : 0);
      rest -= rest >= by ? by : 0;
    }
    ++multiplier;
  }

  /// From the fields of another Divider, as a kernel gets them in its arguments.
  TILERY_HOST_DEVICE constexpr Divider(U its_divisor, U its_multiplier, U its_shift)
      : divisor(its_divisor), multiplier(its_multiplier), shift(its_shift) {}

  /// n / divisor
  TILERY_HOST_DEVICE U quotient(U n) const {
    return (detail::multiply_high(n, multiplier) + n) >> shift;
  }

  /// n % divisor
  TILERY_HOST_DEVICE U remainder(U n) const { return n - quotient(n) * divisor; }
};

}  // namespace tilery::kernel
