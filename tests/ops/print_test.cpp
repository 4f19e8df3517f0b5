#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <sstream>

#include "support/devices.h"
#include "tilery/tilery.h"

// The expected texts are NumPy's, with floatmode="unique".
namespace tilery {
namespace {

using Print = test::OnDevice;
TILERY_ON_EACH_DEVICE(Print);

constexpr double infinity = std::numeric_limits<double>::infinity();

TEST_P(Print, NestsAndAlignsIntegers) {
  EXPECT_EQ(to_string(put<std::int64_t>({1, -20, 3, 4}, {2, 1, 2})),
            "[[[  1 -20]]\n\n [[  3   4]]]");
  EXPECT_EQ(to_string(put<std::uint64_t>({UINT64_MAX})), "[18446744073709551615]");
  EXPECT_EQ(to_string(put({true, false})), "[ True False]");
  EXPECT_EQ(to_string(zeros({2, 0}, as(int8))), "[]");
  EXPECT_EQ((std::ostringstream() << put<std::int64_t>({7})).str(), "[7]");
}

TEST_P(Print, AlignsFloatsAtThePoint) {
  EXPECT_EQ(to_string(put({1.0, -12.25, 0.5, -0.0})), "[  1.   -12.25   0.5   -0.  ]");
  EXPECT_EQ(to_string(put({1e-5, -2.5, 1e100})), "[ 1.0e-005 -2.5e+000  1.0e+100]");
  EXPECT_EQ(to_string(put({std::nan(""), 1.0, -infinity})), "[ nan   1. -inf]");
  EXPECT_EQ(to_string(put<std::complex<double>>({{1, 2.5}, {-3, -4}})), "[ 1.+2.5j -3.-4.j ]");
}

TEST_P(Print, WritesRankZeroAsPythonDoes) {
  const std::pair<Scalar, const char*> cases[] = {
      {true, "True"},
      {-3, "-3"},
      {2.0, "2.0"},
      {0.1 + 0.2, "0.30000000000000004"},
      {1e16, "1e+16"},
      {1.5e-7, "1.5e-07"},
      {5e-324, "5e-324"},
      {-infinity, "-inf"},
      {std::complex(1.0, -2.5), "(1-2.5j)"},
      {std::complex(0.0, 1.0), "1j"},
  };
  for (const auto& [number, text] : cases) {
    EXPECT_EQ(to_string(full({}, number, {.device = device()})), text);
  }
}

TEST_P(Print, UsesTheFewestDigitsOfTheDType) {
  EXPECT_EQ(to_string(full({}, 1.0 / 3, as(float32))), "0.33333334");
  EXPECT_EQ(to_string(full({}, 1.0 / 3, as(float16))), "0.3333");
  EXPECT_EQ(to_string(full({}, 1.0 / 3, as(bfloat16))), "0.334");
  EXPECT_EQ(to_string(full({}, 65504, as(float16))), "6.55e+04");
}

TEST_P(Print, WrapsLongRows) {
  EXPECT_EQ(to_string(arange(26, as(int64))),
            "[ 0  1  2  3  4  5  6  7  8  9 10 11 12 13 14 15 16 17 18 19 20 21 22 23\n 24 25]");
}

TEST_P(Print, ComputesOnlyTheEdgesOfALargeTensor) {
  EXPECT_EQ(to_string(arange(std::int64_t{1} << 40, as(int64))),
            "[            0             1             2 ... 1099511627773 1099511627774\n"
            " 1099511627775]");
  EXPECT_EQ(to_string(reshape(arange(2000, as(int64)), {100, 20})),
            "[[   0    1    2 ...   17   18   19]\n"
            " [  20   21   22 ...   37   38   39]\n"
            " [  40   41   42 ...   57   58   59]\n"
            " ...\n"
            " [1940 1941 1942 ... 1957 1958 1959]\n"
            " [1960 1961 1962 ... 1977 1978 1979]\n"
            " [1980 1981 1982 ... 1997 1998 1999]]");
}

TEST_P(Print, BoundsATensorOfManyShortAxes) {
  const auto text = to_string(ones(Shape(max_rank, 3), as(int64)));
  EXPECT_LT(text.size(), 1U << 20);
  EXPECT_TRUE(text.ends_with("...]"));
}

}  // namespace
}  // namespace tilery
