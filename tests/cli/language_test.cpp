#include <gtest/gtest.h>

#include "cli/run.h"

namespace tilery::test {
namespace {

std::string printed(const std::string& source) {
  const auto outcome = run_tilery({"eval", source});
  return outcome.out + outcome.err;
}

std::string repeated(const std::string& text, int count) {
  std::string result;
  for (int i = 0; i < count; ++i) result += text;
  return result;
}

TEST(Language, HasPythonsLiterals) {
  expect_values({{"1_000", "1000"},
                 {"0xfE + 0b11 + 0o17", "272"},
                 {"0xe+1", "15"},
                 {".5e1", "5.0"},
                 {"1.", "1.0"},
                 {"2E-3", "0.002"},
                 {"1e999", "inf"},
                 {"1 + 2.5j", "(1+2.5j)"},
                 {"18446744073709551615", "18446744073709551615"},
                 {"-9223372036854775808", "-9223372036854775808"},
                 {"True, None", "(True, None)"},
                 {"()", "()"},
                 {"1,", "(1,)"},
                 {"[1, [2,],\n]", "[1, [2]]"},
                 {"\"a\"", "a"},
                 {"pi, e", "(3.141592653589793, 2.718281828459045)"},
                 {"-inf, nan", "(-inf, nan)"}});
}

TEST(Language, HasPythonsPrecedence) {
  expect_values({{"1 + 2 * 3", "7"},
                 {"-2 ** 2", "-4"},
                 {"2 ** 3 ** 2", "512"},
                 {"2 ** -1 * 4", "2.0"},
                 {"10 - 3 - 2", "5"},
                 {"24 // 4 * 2 % 5", "2"},
                 {"1 << 2 + 1", "8"},
                 {"6 & 3 << 1", "6"},
                 {"1 | 6 ^ 3 & 2", "5"},
                 {"1 | 2 == 3", "True"},
                 {"~-+5", "4"},
                 {"(1 < 2) == True", "True"}});
}

TEST(Language, CalculatesWithNumbersAsPythonDoes) {
  expect_values({{"7 / 2", "3.5"},
                 {"-7 // 2, -7 % 2, 7 % -2", "(-4, 1, -1)"},
                 {"-7.5 // 2, -7.5 % 2, 6.0 % -3", "(-4.0, 0.5, -0.0)"},
                 {"1 // 0.1", "9.0"},
                 {"2 ** 63", "9223372036854775808"},
                 {"(-1) ** (2 ** 63 + 1)", "-1"},
                 {"-5 >> 200, 0 << 200", "(-1, 0)"},
                 {"True + True, True & False", "(2, False)"},
                 {"1j ** 2", "(-1+0j)"},
                 {"(4 + 2j) / 2", "(2+1j)"},
                 {"imag((-4) ** 0.5)", "2.0"},
                 {"2 ** 53 + 1 > 2.0 ** 53", "True"},
                 {"nan != nan", "True"},
                 {"(ones(1, float32) * (1 / 3)).dtype", "float32"}});
  expect_errors({{"1 / 0", "division by zero (at column 3)"},
                 {"1.5 % 0", "division by zero"},
                 {"0 ** -1", "division by zero"},
                 {"2 ** 64", "overflows"},
                 {"3 ** 999", "overflows"},
                 {"1 << 64", "overflows"},
                 {"1 << -1", "negative"},
                 {"1.5 & 1", "'&' is not defined"},
                 {"1j < 2", "complex"},
                 {"None + 1", "None and an integer"}});
}

TEST(Language, AppliesEveryOperatorToTensors) {
  expect_values(
      {{"x + 2", "[-5  5]"},        {"2 - x", "[ 9 -1]"},       {"x * [1, 2]", "[-7  6]"},
       {"x / 2", "[-3.5  1.5]"},    {"x // 2", "[-4  1]"},      {"x % 4", "[1 3]"},
       {"x ** 2", "[49  9]"},       {"x << 1", "[-14   6]"},    {"x >> 1", "[-4  1]"},
       {"x & 6", "[0 2]"},          {"x | 2", "[-5  3]"},       {"x ^ 1", "[-8  2]"},
       {"-x", "[ 7 -3]"},           {"~+x", "[ 6 -4]"},         {"x < 3", "[ True False]"},
       {"x <= 3", "[ True  True]"}, {"x > 3", "[False False]"}, {"x >= 3", "[False  True]"},
       {"x == 3", "[False  True]"}, {"x != 3", "[ True False]"}},
      "x = asarray([-7, 3])");
}

TEST(Language, HasSubscriptsAndAttributes) {
  expect_values({{"x[1]", "[3 4 5]"},
                 {"x[-1, ::-2]", "[5 3]"},
                 {"x[..., 0]", "[0 3]"},
                 {"x[:1, 1:,]", "[[1 2]]"},
                 {"x[None, :, newaxis].shape", "(1, 2, 1, 3)"},
                 {"x[0][argmax(x[0])]", "2"},
                 {"x.T[2]", "[2 5]"},
                 {"x[None].mT.shape", "(1, 3, 2)"},
                 {"x.ndim, x.size, x.dtype, x.device", "(2, 6, int64, cpu)"},
                 {"x.shape[-1], x.shape[::-1] + (1,) * 2", "(3, (3, 2, 1, 1))"}},
                "x = reshape(arange(6), (2, 3))");
  expect_errors({{"ones(3)[3]", "out of range"},
                 {"ones(3)[1.0]", "not a float"},
                 {"ones(3)[[0.5]]", "not float64"},
                 {"ones(3).foo", "no attribute 'foo'"},
                 {"pi[0]", "not a float"}});
}

TEST(Language, AssignsInSteps) {
  EXPECT_EQ(printed("e = 2; b = e + 1\n\n b **= 2;"), "9\n");
  EXPECT_EQ(printed("x = arange(4); y = x; x[::2] = 9; x[1:] += x[:-1]; x, y"),
            "([ 9 10 10 12], [0 1 2 3])\n");
  EXPECT_EQ(printed("x = ones(2, float32); x *= asarray([2., 3.]); x.dtype, x"),
            "(float32, [2. 3.])\n");
  EXPECT_EQ(printed("x = zeros(2, int64); x[...] = [1, 2]"), "[1 2]\n");
  expect_errors({{"y += 1", "'y' is not defined"}, {"x = 1; x[0] = 2", "not an integer"}});
}

TEST(Language, PointsAtASyntaxError) {
  expect_errors({{"", "column 1: expected a value"},
                 {"1 + * 2", "column 5: expected a value, not '*'"},
                 {"sum(x", "column 6: expected ',' or ')'"},
                 {"x[1)", "column 4"},
                 {"x[]", "column 3"},
                 {"1 2", "column 3: expected an operator"},
                 {"x $ 1", "column 3: unexpected character '$'"},
                 {"'é' × 2", "column 5: unexpected character '×'"},
                 {"1 + 'a", "column 5: the string"},
                 {"2x", "column 1: malformed number '2x'"},
                 {"010", "malformed"},
                 {"1e+", "malformed"},
                 {"99999999999999999999", "64 bits"},
                 {"f(a=1, 2)", "column 8"},
                 {"x.T = 1", "column 5: only NAME"},
                 {"0 < x < 1", "column 7: comparisons do not chain"},
                 {"a and b", "column 3: use &"},
                 {"x.sum()", "column 6: there are no methods"},
                 {"a = 1\nb = )", "line 2, column 5"}});
}

TEST(Language, NoInputExhaustsTheStackOrTheMemory) {
  EXPECT_EQ(printed("0" + repeated("+1", 50'000)), "50000\n");
  EXPECT_EQ(printed("ones(1)" + repeated(".T", 20'000)), "[1.]\n");
  expect_errors({{repeated("(", 50'000), "too deeply"},
                 {repeated("x[", 50'000), "too deeply"},
                 {repeated("~", 50'000) + "1", "too deeply"},
                 {repeated("1**", 20'000) + "1", "too deeply"},
                 {"a=1" + repeated(";a=[a]", 10'000), "too deeply"},
                 {"a=1" + repeated(";a=[a,a]", 60), "too many items"},
                 {"[[[1] * 999] * 999] * 2 ** 60", "too many items"}});
}

TEST(Language, AListThatRecursIsConvertedOnce) {
  const std::string doubled = "x = arange(3);" + repeated("x = [x, x];", 18);
  EXPECT_EQ(printed(doubled + "sum(x)"), "786432\n");
  EXPECT_EQ(printed(doubled + "sum(ones(3, int64) + x), stack(x).ndim"), "(1572864, 19)\n");
  EXPECT_EQ(
      printed("a = [0, ones(())]; b = [2, 3];" + repeated("a, b = [a, b], [b, a];", 18) + "sum(a)"),
      "786432.0\n");
  EXPECT_EQ(printed("sum(stack([[1] * 2 ** 11] * 2 ** 10))"), "2097152\n");
}

TEST(Language, RefusesAListOfTooManyTensors) {
  expect_errors(
      {{"sum([ones(1)] * 2 ** 20)", "more than 65536 tensors"},
       {"concat([ones(1)] * 2 ** 20)", "more than 65536 tensors"},
       {"x = ones(1000);" + repeated("x = [x, x];", 18), "262144 tensors, too many to print"},
       {"x = '" + repeated("a", 10'000) + "';" + repeated("x = [x, x];", 18), "too many items"}});
}

}  // namespace
}  // namespace tilery::test
