#include <algorithm>
#include <cmath>

#include "ops/numbers.h"
#include "support/devices.h"
#include "support/errors.h"

namespace tilery::test {
namespace {

using Casts = OnDevice;

/// Numbers at and right beside the ends of each integer dtype and the ties of each float dtype.
Numbers hard_cases(DType from) {
  Numbers points;
  for (const DType to : integer_dtypes) points.insert(points.end(), {least(to), greatest(to)});
  for (const DType to : float_dtypes) {
    for (const Wide base : {0.0L, 1.0L, 0x1p12L, 0x1p30L, 0x1p53L, 0x1p62L, greatest(to)}) {
      points.insert(points.end(), {base + spacing(base, to) / 2, base + spacing(base, to) * 1.5});
    }
  }
  Numbers values;
  for (const Wide point : points) {
    if (std::abs(point) > greatest(from)) continue;
    const Wide step = is_floating(from) ? spacing(point, from) : 1;
    for (const Wide near : {point - step, point, point + step}) {
      const Wide value = is_floating(from) ? near : std::trunc(near);
      values.insert(values.end(), {rounded(value, from), rounded(-value, from)});
    }
  }
  return values;
}

TEST_P(Casts, BetweenAllRealDtypesRoundOnceWrapOrSaturate) {
  for (const DType from : real_dtypes) {
    SCOPED_TRACE(name(from));
    Numbers values = hard_cases(from);
    for (const Wide value : samples(from)) values.push_back(value);
    const Tensor x = store(values, from, device());
    std::vector<Expectation> expectations;
    for (const DType to : real_dtypes) {
      const auto exact = [=](Wide a, Wide) -> Wide {
        if (!is_floating(from)) return a + 0;
        if (is_floating(to) || to == bool_) return a;
        return std::isnan(a) ? 0 : std::clamp(std::trunc(a), least(to), greatest(to));
      };
      expectations.push_back({"astype", astype(x, to), exact});
      EXPECT_EQ(expectations.back().result.dtype(), to);
    }
    expect_all({values, values}, expectations);
  }
}

TEST_P(Casts, ComplexNumbersGoPartByPart) {
  const Numbers parts{0.1, -1e300, 0, 0, 0, 2, not_a_number, 0};
  const Tensor z = store(parts, complex128, device());
  EXPECT_TRUE(matches(astype(z, complex64), parts));
  EXPECT_TRUE(matches(astype(z, bool_), {1, 0, 1, 1}));
  EXPECT_TRUE(matches(astype(store({0.5, -3}, complex64, device()), complex128), {0.5, -3}));
  EXPECT_TRUE(matches(astype(put({-3, 4}), complex64), {-3, 0, 4, 0}));
  EXPECT_TRUE(matches(astype(store({1.5}, float16, device()), complex128), {1.5, 0}));
  EXPECT_REFUSED(TypeError, astype(z, float64), "astype", "complex128", "float64");
}

TEST_P(Casts, ANaNWithItsPayloadInTheLowBitsStaysNaN) {
  const std::array<std::uint32_t, 2> bits{0x7f800001, 0xffffffff};
  const Tensor x = asarray(bits.data(), 2, float32, {2}, {.device = device()});
  EXPECT_TRUE(matches(astype(x, bfloat16), Numbers(2, not_a_number)));
  EXPECT_TRUE(matches(astype(x, float16), Numbers(2, not_a_number)));
}

TEST_P(Casts, PlainNumbersRoundOnce) {
  for (const DType dtype : {float16, bfloat16, float32}) {
    const Tensor one = store({1}, dtype, device());
    for (const Wide value : hard_cases(float64)) {
      EXPECT_TRUE(matches(one * static_cast<double>(value), {value}));
    }
    for (const Wide value : hard_cases(int64)) {
      EXPECT_TRUE(matches(one * static_cast<std::int64_t>(value), {value + 0}));
    }
  }
}

TILERY_ON_EACH_DEVICE(Casts);

}  // namespace
}  // namespace tilery::test
