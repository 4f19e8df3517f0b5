#include <algorithm>
#include <cmath>

#include "ops/numbers.h"
#include "support/devices.h"
#include "support/errors.h"

namespace tilery::test {
namespace {

using Elementwise = OnDevice;

/// Arithmetic modulo 2^64, which every integer dtype's wrapping agrees with.
std::uint64_t word(Wide x) { return static_cast<std::uint64_t>(rounded(x, uint64)); }

Wide floor_quotient(Wide a, Wide b) {
  if (b == 0) return 0;
  const auto n = static_cast<__int128>(a);
  const auto d = static_cast<__int128>(b);
  const __int128 quotient = n / d - (n % d != 0 && (n < 0) != (d < 0));
  return static_cast<Wide>(quotient);
}

Wide integer_power(Wide base, Wide exponent) {
  if (exponent < 0) return std::abs(base) == 1 ? powl(base, exponent) : 0;
  if (exponent == 0) return 1;
  const std::uint64_t root = word(integer_power(base, std::floor(exponent / 2)));
  return root * root * (word(exponent) % 2 == 1 ? word(base) : 1);
}

/// Python's `%`.
Wide float_remainder(Wide a, Wide b) {
  const Wide rest = std::fmod(a, b);
  if (rest == 0) return std::copysign(0.0L, b);
  return (rest < 0) == (b < 0) ? rest : rest + b;
}

Wide next_float(Wide a, Wide b, DType dtype) {
  if (std::isunordered(a, b)) return not_a_number;
  if (a == b) return b;
  if (std::isinf(a)) return std::copysign(greatest(dtype), a);
  const Wide gap = spacing(std::nextafter(a, b), dtype);
  return std::copysign(a + (a < b ? gap : -gap), a == 0 ? b : a);
}

TEST_P(Elementwise, ComparisonsAndLogicAreExactForEveryRealDtype) {
  for (const DType dtype : real_dtypes) {
    SCOPED_TRACE(name(dtype));
    const Pairs pairs = sample_pairs(dtype);
    const Tensor x = store(pairs.a, dtype, device());
    const Tensor y = store(pairs.b, dtype, device());
    expect_all(
        pairs,
        {{"equal", x == y, std::equal_to()},
         {"not_equal", x != y, std::not_equal_to()},
         {"less", x < y, std::less()},
         {"less_equal", x <= y, std::less_equal()},
         {"greater", x > y, std::greater()},
         {"greater_equal", x >= y, std::greater_equal()},
         {"logical_and", logical_and(x, y), std::logical_and()},
         {"logical_or", logical_or(x, y), std::logical_or()},
         {"logical_xor", logical_xor(x, y), [](Wide a, Wide b) { return !a != !b; }},
         {"logical_not", !x, [](Wide a, Wide) { return !a; }},
         {"isnan", isnan(x), [](Wide a, Wide) { return std::isnan(a); }},
         {"isinf", isinf(x), [](Wide a, Wide) { return std::isinf(a); }},
         {"isfinite", isfinite(x), [](Wide a, Wide) { return std::isfinite(a); }},
         {"where", where(y, x, y), [](Wide a, Wide b) { return b != 0 ? a : b; }},
         {"maximum", maximum(x, y), [](Wide a, Wide b) { return std::isnan(a) || a > b ? a : b; }},
         {"minimum", minimum(x, y), [](Wide a, Wide b) { return std::isnan(a) || a < b ? a : b; }},
         {"abs", abs(x), [](Wide a, Wide) { return std::abs(a); }},
         {"floor", floor(x), [](Wide a, Wide) { return std::floor(a); }},
         {"ceil", ceil(x), [](Wide a, Wide) { return std::ceil(a); }},
         {"trunc", trunc(x), [](Wide a, Wide) { return std::trunc(a); }},
         {"round", round(x), [](Wide a, Wide) { return std::rint(a); }},
         {"real", real(x), [](Wide a, Wide) { return a; }},
         {"imag", imag(x), [](Wide, Wide) { return 0; }},
         {"conj", conj(x), [](Wide a, Wide) { return a; }}});
  }
}

TEST_P(Elementwise, IntegerArithmeticWrapsAndRoundsDown) {
  for (const DType dtype : integer_dtypes) {
    const Pairs pairs = sample_pairs(dtype);
    const Tensor x = store(pairs.a, dtype, device());
    const Tensor y = store(pairs.b, dtype, device());
    const auto shift = [&](Wide count) {
      return count < 0 || count >= 8 * itemsize(dtype) ? 64 : static_cast<int>(count);
    };
    const auto rest = [](Wide a, Wide b) {
      return b == 0 ? 0 : word(a) - word(floor_quotient(a, b)) * word(b);
    };
    expect_all(pairs,
               {{"add", x + y, [](Wide a, Wide b) { return word(a) + word(b); }},
                {"subtract", x - y, [](Wide a, Wide b) { return word(a) - word(b); }},
                {"multiply", x * y, [](Wide a, Wide b) { return word(a) * word(b); }},
                {"floor_divide", floor_divide(x, y), floor_quotient},
                {"remainder", x % y, rest},
                {"pow", pow(x, y), integer_power},
                {"fma", fma(x, y, x), [](Wide a, Wide b) { return word(a) * (word(b) + 1); }},
                {"square", square(x), [](Wide a, Wide) { return word(a) * word(a); }},
                {"negative", -x, [](Wide a, Wide) { return -a; }},
                {"positive", +x, [](Wide a, Wide) { return a; }},
                {"sign", sign(x), [](Wide a, Wide) { return (a > 0) - (a < 0); }},
                {"and", x & y, [](Wide a, Wide b) { return word(a) & word(b); }},
                {"or", x | y, [](Wide a, Wide b) { return word(a) | word(b); }},
                {"xor", x ^ y, [](Wide a, Wide b) { return word(a) ^ word(b); }},
                {"invert", ~x, [](Wide a, Wide) { return ~word(a); }},
                {"left", x << y, [&](Wide a, Wide b) { return std::ldexp(a, shift(b)); }},
                {"right", x >> y, [&](Wide a, Wide b) { return floorl(ldexpl(a, -shift(b))); }}});
  }
}

TEST_P(Elementwise, BoolArithmeticIsLogic) {
  const Pairs pairs = sample_pairs(bool_);
  const Tensor x = store(pairs.a, bool_, device());
  const Tensor y = store(pairs.b, bool_, device());
  expect_all(pairs, {{"add", x + y, std::logical_or()},
                     {"multiply", x * y, std::logical_and()},
                     {"and", x & y, std::logical_and()},
                     {"or", x | y, std::logical_or()},
                     {"xor", x ^ y, std::not_equal_to()},
                     {"invert", ~x, [](Wide a, Wide) { return !a; }}});
}

TEST_P(Elementwise, FloatArithmeticIsCorrectlyRounded) {
  for (const DType dtype : float_dtypes) {
    const Pairs pairs = sample_pairs(dtype, 20000);
    const Tensor x = store(pairs.a, dtype, device());
    const Tensor y = store(pairs.b, dtype, device());
    // Long doubles have too few bits to spare for rounding twice to a double.
    const auto once = [&](auto operation) {
      return [=](Wide a, Wide b) -> Wide {
        return dtype == float64 ? operation(double(a), double(b)) : operation(a, b);
      };
    };
    const auto product = once(std::multiplies());
    const auto add = once(std::plus());
    expect_all(
        pairs,
        {{"add", x + y, add},
         {"subtract", x - y, once(std::minus())},
         {"multiply", x * y, product},
         {"divide", x / y, once(std::divides())},
         {"uncontracted", x * y + x,
          [&](Wide a, Wide b) { return add(rounded(product(a, b), dtype), a); }},
         {"square", square(x), [&](Wide a, Wide) { return product(a, a); }},
         {"reciprocal", reciprocal(x), once([](auto a, auto) { return 1 / a; })},
         {"negative", -x, [](Wide a, Wide) { return -a; }},
         {"sign", sign(x), [](Wide a, Wide) { return std::isnan(a) ? a : (a > 0) - (a < 0); }},
         {"signbit", signbit(x), [](Wide a, Wide) { return std::signbit(a); }},
         {"copysign", copysign(x, y), copysignl},
         {"nextafter", nextafter(x, y), [&](Wide a, Wide b) { return next_float(a, b, dtype); }},
         {"remainder", x % y, float_remainder, dtype == float64 ? 1 : 0}});
  }
}

TEST_P(Elementwise, FloatFloorDivisionIsPythons) {
  const Numbers a{7, -7, 7, -7, 1, 0, -0.0L, 0.5, -0.5, 1, -1, 0, 1, -1, inf, 0x1p100};
  const Numbers b{2, 2, -2, -2, 0.1, -3, 3, 3, -3, 0, 0, 0, inf, inf, 2, 0x1p-20};
  const Numbers wanted{3,   -4,   -4,           3, 9,  -0.0L,        -0.0L,  0, 0,
                       inf, -inf, not_a_number, 0, -1, not_a_number, 0x1p120};
  for (const DType dtype : {bfloat16, float32, float64}) {
    EXPECT_TRUE(
        matches(floor_divide(store(a, dtype, device()), store(b, dtype, device())), wanted));
  }
}

TEST_P(Elementwise, FmaRoundsOnce) {
  for (const DType dtype : float_dtypes) {
    // The first product needs twice the digits. The others lie halfway between two floats.
    const Wide ulp = spacing(1, dtype);
    const Wide tiniest = spacing(0, dtype);
    const Tensor a = store({1 + ulp, 1 + ulp, 1 + ulp, inf}, dtype, device());
    const Tensor b = store({1 - ulp, 1.5, 1.5, 1}, dtype, device());
    const Tensor c = store({-1, -tiniest, tiniest, 1}, dtype, device());
    EXPECT_TRUE(matches(fma(a, b, c), {-ulp * ulp, 1.5 + ulp, 1.5 + 2 * ulp, inf}));
  }
}

TEST_P(Elementwise, ClipKeepsTheDtypeAndNaN) {
  const Tensor x = put({-2.0F, 0.5F, 3.0F, NAN});
  EXPECT_TRUE(matches(clip(x, -1, 1), {-1, 0.5, 1, not_a_number}));
  EXPECT_TRUE(matches(clip(x, {}, 0), {-2, 0, 0, not_a_number}));
  EXPECT_TRUE(matches(clip(x), {-2, 0.5, 3, not_a_number}));
  EXPECT_TRUE(matches(clip(x, NAN), Numbers(4, not_a_number)));
  const Tensor bytes = put<std::uint8_t>({0, 100, 255});
  EXPECT_TRUE(matches(clip(bytes, -1, 1000), {0, 100, 255}));
  const Tensor clipped = clip(bytes, put({-5, 110, 0}), put({300, 300, 200}));
  EXPECT_EQ(clipped.dtype(), uint8);
  EXPECT_TRUE(matches(clipped, {0, 110, 200}));
}

TEST_P(Elementwise, OperandsBroadcast) {
  const Tensor result = where(put({true, false}, {2, 1}), put({1, 2, 3}), -1);
  EXPECT_EQ(result.shape(), (Shape{2, 3}));
  EXPECT_TRUE(matches(result, {1, 2, 3, -1, -1, -1}));
  EXPECT_REFUSED(ShapeError, put({1, 2}) + put({1, 2, 3}), "add", "(2,)", "(3,)");
}

TILERY_ON_EACH_DEVICE(Elementwise);

}  // namespace
}  // namespace tilery::test
