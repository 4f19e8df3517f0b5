#include <cmath>

#include "ops/numbers.h"
#include "support/devices.h"
#include "support/errors.h"

namespace tilery::test {
namespace {

Tensor of(DType dtype) { return zeros({2}, {.dtype = dtype}); }

TEST(Promotion, FollowsNumPysTable) {
  // numpy.result_type, in NumPy's one-letter codes.
  const std::string_view codes = "?bhilBHILefdFD";
  const std::array dtypes{bool_,  int8,   int16,   int32,   int64,   uint8,     uint16,
                          uint32, uint64, float16, float32, float64, complex64, complex128};
  const std::array<std::string_view, dtypes.size()> table{
      "?bhilBHILefdFD", "bbhilhildefdFD", "hhhilhildffdFD", "iiiiliilddddDD", "llllllllddddDD",
      "BhhilBHILefdFD", "HiiilHHILffdFD", "IllllIIILdddDD", "LddddLLLLdddDD", "eefddefddefdFD",
      "fffddffddffdFD", "ddddddddddddDD", "FFFDDFFDDFFDFD", "DDDDDDDDDDDDDD",
  };
  for (std::size_t i = 0; i < dtypes.size(); ++i) {
    for (std::size_t j = 0; j < dtypes.size(); ++j) {
      EXPECT_EQ(name((of(dtypes[i]) * of(dtypes[j])).dtype()),
                name(dtypes[codes.find(table[i][j])]));
    }
    EXPECT_EQ(dtype_from_name(name(dtypes[i])), dtypes[i]);
  }
  EXPECT_EQ(dtype_from_name("float"), std::nullopt);
}

TEST(Promotion, TreatsBfloat16LikeFloat16) {
  EXPECT_EQ(result_type(bfloat16, float16), float32);
  EXPECT_EQ(result_type(uint8, bfloat16), bfloat16);
  EXPECT_EQ(result_type(bfloat16, int16), float32);
  EXPECT_EQ(result_type(bfloat16, int32), float64);
  EXPECT_EQ(result_type(bfloat16, complex64), complex64);
}

TEST(Promotion, PlainNumbersRaiseTheKindButNotTheWidth) {
  const std::complex<double> i(0, 1);
  EXPECT_EQ((of(uint8) + 1).dtype(), uint8);
  EXPECT_EQ((of(bool_) + true).dtype(), bool_);
  EXPECT_EQ((of(bool_) + 1).dtype(), int64);
  EXPECT_EQ((0.5 * of(int8)).dtype(), float64);
  EXPECT_EQ((of(float16) * 0.5).dtype(), float16);
  EXPECT_EQ((of(float32) * i).dtype(), complex64);
  EXPECT_EQ((of(float64) * i).dtype(), complex128);
  EXPECT_EQ((of(int8) * i).dtype(), complex128);
  EXPECT_EQ(fma(of(int8), 0.5, of(float32)).dtype(), float32);
  EXPECT_EQ(where(of(bool_), 1, 2.5).dtype(), float64);
  EXPECT_EQ(where(of(float64), of(int8), 1).dtype(), int8);
  EXPECT_EQ(pow(of(int8), 2).dtype(), int8);
  EXPECT_EQ(pow(of(int8), 2.0).dtype(), float64);
}

TEST(Promotion, FunctionsChooseTheirResultDtype) {
  EXPECT_EQ(sin(of(bool_)).dtype(), float16);
  EXPECT_EQ(sin(of(uint8)).dtype(), float16);
  EXPECT_EQ(sin(of(int16)).dtype(), float32);
  EXPECT_EQ(sin(of(int32)).dtype(), float64);
  EXPECT_EQ(hypot(of(int16), of(uint16)).dtype(), float32);
  EXPECT_EQ((of(int8) / of(int8)).dtype(), float64);
  EXPECT_EQ(reciprocal(of(int8)).dtype(), float64);
  EXPECT_EQ((of(bool_) << of(bool_)).dtype(), int8);
  EXPECT_EQ(floor(of(int16)).dtype(), int16);
  EXPECT_EQ(abs(of(complex64)).dtype(), float32);
  EXPECT_EQ(imag(of(complex128)).dtype(), float64);
  EXPECT_EQ(isnan(of(bfloat16)).dtype(), bool_);
}

TEST(Promotion, RefusalsNameTheOperationAndTheCause) {
  EXPECT_REFUSED(OverflowError, of(uint8) + 256, "add", "256", "uint8");
  EXPECT_REFUSED(OverflowError, of(uint64) * -1, "multiply", "-1", "uint64");
  EXPECT_REFUSED(OverflowError, of(int64) - UINT64_MAX, "subtract", "18446744073709551615");
  EXPECT_REFUSED(OverflowError, clip(of(int8), 200), "clip", "200", "int8");
  EXPECT_REFUSED(TypeError, of(float32) & 1, "bitwise_and", "float32");
  EXPECT_REFUSED(TypeError, of(bool_) - of(bool_), "subtract", "bool");
  EXPECT_REFUSED(TypeError, less(of(complex64), 0), "less", "complex64");
  EXPECT_REFUSED(TypeError, clip(of(complex64), 0), "clip", "complex64");
  EXPECT_REFUSED(TypeError, add(1, 2), "add", "tensor");
  EXPECT_REFUSED(ValueError, pow(of(int32), -1), "pow", "int32", "-1");
}

TEST(Promotion, InPlaceOperatorsKeepTheTargetsDtypeAndShape) {
  Tensor x = asarray({1.0F, 2.0F});
  x *= asarray({0.1, 0.2});
  EXPECT_EQ(x.dtype(), float32);
  EXPECT_TRUE(matches(x, {0.1, 0.4}));
  EXPECT_REFUSED(ShapeError, x += zeros({3, 2}), "(3, 2)", "(2,)");
  Tensor counts = of(int32);
  EXPECT_REFUSED(TypeError, counts /= 2, "float64", "int32");
}

using MixedIntegers = OnDevice;

TEST_P(MixedIntegers, SignedAndUnsigned64BitsCompareExactly) {
  const Pairs pairs{{-1, -1, 0, 0x1p62L + 1, 0x1p63L - 1, 5, -0x1p63L},
                    {0x1p64L - 1, 0, 0, 0x1p62L, 0x1p63L, 5, 0x1p63L}};
  const Tensor x = store(pairs.a, int64, device());
  const Tensor y = store(pairs.b, uint64, device());
  expect_all(pairs, {{"==", x == y, std::equal_to()},
                     {"!=", y != x, std::not_equal_to()},
                     {"<", x < y, std::less()},
                     {"> swapped", y > x, std::less()},
                     {">=", x >= y, std::greater_equal()},
                     {"<= swapped", y <= x, std::greater_equal()}});
}

TEST_P(MixedIntegers, PlainIntegersOutOfRangeStillCompareAndDivide) {
  const Tensor x = put<std::uint8_t>({0, 255});
  for (const Tensor& always : {x < 256, x <= 256, x != 256, x > -1, -1 <= x, 256 > x}) {
    EXPECT_TRUE(matches(always, {1, 1}));
  }
  for (const Tensor& never : {x == 256, x == -1, x >= 256, x < -1, 256 < x, -1 >= x}) {
    EXPECT_TRUE(matches(never, {0, 0}));
  }
  EXPECT_TRUE(matches(x < 255, {1, 0}));
  EXPECT_TRUE(matches(x / 256, {0, 255.0 / 256}));
}

TILERY_ON_EACH_DEVICE(MixedIntegers);

}  // namespace
}  // namespace tilery::test
