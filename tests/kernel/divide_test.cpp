#include "tilery/kernel/divide.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <random>
#include <vector>

namespace tilery::kernel {
namespace {

template <class U>
void expect_exact_division() {
  constexpr int bits = 8 * sizeof(U);
  constexpr U most = static_cast<U>(-1) / 2;
  std::mt19937_64 random(1);
  std::vector<U> numbers{most, most - 1};
  for (U n = 1; n <= 300; ++n) numbers.push_back(n);
  for (int bit = 2; bit < bits - 1; ++bit) {
    const U power = U{1} << bit;
    numbers.insert(numbers.end(), {power - 1, power, power + 1});
    for (int i = 0; i < 8; ++i) numbers.push_back(power + static_cast<U>(random()) % power);
  }
  for (const U divisor : numbers) {
    const Divider<U> made(divisor);
    const Divider<U> divider(made.divisor, made.multiplier, made.shift);
    for (const U near : numbers) {
      // A multiplier that is off shows first on either side of a multiple.
      const U multiple = near / divisor * divisor;
      for (const U n : {near, multiple, multiple == 0 ? multiple : multiple - 1}) {
        ASSERT_EQ(divider.quotient(n), n / divisor) << n << " / " << divisor;
        ASSERT_EQ(divider.remainder(n), n % divisor) << n << " % " << divisor;
      }
    }
  }
}

TEST(Divider, IsExactIn32Bits) { expect_exact_division<std::uint32_t>(); }
TEST(Divider, IsExactIn64Bits) { expect_exact_division<std::uint64_t>(); }

}  // namespace
}  // namespace tilery::kernel
