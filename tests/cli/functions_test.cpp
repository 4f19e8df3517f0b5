#include <gtest/gtest.h>

#include "cli/run.h"

namespace tilery::test {
namespace {

const std::string matrix = "x = asarray([[1, 2, 3], [4, 5, 6]]); v = x[0]";

TEST(Functions, CreateTensors) {
  expect_values(
      {{"zeros(2)", "[0. 0.]"},
       {"ones((1, 2), dtype=bool)", "[[ True  True]]"},
       {"full([2], fill_value=7, dtype='int8')", "[7 7]"},
       {"zeros_like(v)", "[0 0 0]"},
       {"empty_like(v) + empty(3, int8)", "[0 0 0]"},
       {"ones_like(v, dtype=float16).dtype", "float16"},
       {"full_like(v, 4)", "[4 4 4]"},
       {"arange(5, step=2)", "[0 2 4]"},
       {"arange(3, 0, -1)", "[3 2 1]"},
       {"linspace(0, 1, 2, endpoint=False)", "[0.  0.5]"},
       {"eye(1, 3, k=1)", "[[0. 1. 0.]]"},
       {"eye(2).shape", "(2, 2)"},
       {"astype(v, uint8).dtype", "uint8"},
       {"result_type(int8, uint8), result_type(1j, float32, v > 0)", "(int16, complex64)"}},
      matrix);
}

TEST(Functions, AsarrayTakesNestedLists) {
  expect_values({{"asarray([True, False])", "[ True False]"},
                 {"asarray([True, 2])", "[1 2]"},
                 {"asarray((1, 2.5))", "[1.  2.5]"},
                 {"asarray([1, 2j])", "[1.+0.j 0.+2.j]"},
                 {"asarray([2 ** 63]).dtype, asarray([2 ** 63, -1]).dtype", "(uint64, float64)"},
                 {"asarray([[], []]).shape", "(2, 0)"},
                 {"asarray([max(v), 9])", "[3 9]"},
                 {"asarray(3, dtype=float32)", "3.0"}},
                matrix);
  expect_errors({{"asarray([[1], [2, 3]])", "ragged"},
                 {"asarray([1, [2]])", "ragged"},
                 {"asarray([300], dtype=uint8)", "300"},
                 {"asarray(['a'])", "not a string"}});
}

TEST(Functions, WorkElementwise) {
  expect_values({{"sqrt(16), atan2(0, 1), pow(2, v)", "(4.0, 0.0, [2 4 8])"},
                 {"fma(2.0, 3, 1)", "7.0"},
                 {"where(v > 1, v, -1)", "[-1  2  3]"},
                 {"clip(v, max=2), clip(v, 2, None)", "([1 2 2], [2 2 3])"}},
                matrix);
}

TEST(Functions, Reduce) {
  expect_values({{"sum(x), prod(x, axis=0)", "(21, [ 4 10 18])"},
                 {"sum(x, axis=(0, -1), keepdims=True, dtype=float32)", "[[21.]]"},
                 {"sum(v, axis=())", "[1 2 3]"},
                 {"mean(x, 1)", "[2. 5.]"},
                 {"var([0, 4]), std(2 * v, correction=1)", "(4.0, 2.0)"},
                 {"min(x), max(x, axis=None), argmin(x), argmax(x)", "(1, 6, 0, 5)"},
                 {"any(x > 5), all(x > 5)", "(True, False)"}},
                matrix);
}

TEST(Functions, MakeViews) {
  expect_values({{"reshape(x, -1)", "[1 2 3 4 5 6]"},
                 {"expand_dims(v, axis=1).shape", "(3, 1)"},
                 {"squeeze(x[None, :1], 0).shape", "(1, 3)"},
                 {"broadcast_to(v, (4, 3)).shape", "(4, 3)"},
                 {"broadcast_arrays(v, 7)", "([1 2 3], [7 7 7])"},
                 {"broadcast_shapes((2, 1), 3)", "(2, 3)"},
                 {"permute_dims(x[None], (2, 0, 1)).shape", "(3, 1, 2)"},
                 {"matrix_transpose(x)[0]", "[1 4]"},
                 {"moveaxis(x[None], 0, -1).shape", "(2, 3, 1)"},
                 {"flip(x, axis=0)[0]", "[4 5 6]"},
                 {"roll(x, 1)[0]", "[6 1 2]"},
                 {"roll(x, (1, -1), axis=(0, 1))[0]", "[5 6 4]"},
                 {"repeat(v, 2)", "[1 1 2 2 3 3]"},
                 {"tile(v, (2,))", "[1 2 3 1 2 3]"},
                 {"concat([v, [9]])", "[1 2 3 9]"},
                 {"concat((x, x)).shape, concat((x, x), axis=None).shape", "((4, 3), (12,))"},
                 {"stack([v, v], axis=1).shape", "(3, 2)"},
                 {"unstack(x, axis=1)[2]", "[3 6]"},
                 {"diagonal(x, offset=1)", "[2 6]"},
                 {"sliding_window_view(v, 2)[1]", "[2 3]"}},
                matrix);
}

TEST(Functions, PadAsNumPyDoes) {
  expect_values({{"pad(v, 1)", "[0 1 2 3 0]"},
                 {"pad(v, (0, 1), constant_values=9)", "[1 2 3 9]"},
                 {"pad(v, 1, 'edge')", "[1 1 2 3 3]"},
                 {"pad(v, 1, mode='reflect')", "[2 1 2 3 2]"},
                 {"pad(v, 1, mode='wrap')", "[3 1 2 3 1]"},
                 {"pad(x, (1, 2)).shape", "(5, 6)"},
                 {"pad(x, ((1, 2), (0, 1))).shape", "(5, 4)"}},
                matrix);
}

TEST(Functions, TakeAFunctionByNameOrAsALambda) {
  expect_values({{"matrix_function([[4]], 'sqrt')", "[[2.]]"},
                 {"matrix_function([[3]], lambda x: x * v[1]), sum(x)", "([[6.]], 21)"}},
                matrix);
  expect_errors({{"matrix_function([[1]], 2)", "expected a function's name in quotes, or a lambda"},
                 {"matrix_function(eye(2), lambda w: w / sum(w))", "must be elementwise"},
                 {"matrix_function([[1]], lambda w w)", "expected ':'"},
                 {"exp(lambda w: w)", "not a lambda"}});
}

TEST(Functions, NameTheArgumentThatIsWrong) {
  expect_errors({{"1 + foo(1)", "no function 'foo' (at column 5)"},
                 {"sum", "needs arguments"},
                 {"sum()", "sum: argument 'x': it is missing"},
                 {"exp(1, 2)", "too many positional"},
                 {"sum(1, axes=0)", "'axes': there is no such parameter"},
                 {"sum(1, 0, axis=0)", "'axis': it is given twice"},
                 {"sum(1, axis=0.5)", "'axis': expected an integer, not a float"},
                 {"sum([1], axis=2 ** 32)", "axis 4294967296 is out of range"},
                 {"ones(1, dtype='int7')", "no dtype is called 'int7'"},
                 {"ones(1, device='tpu')", "'device'"},
                 {"astype(1, None)", "expected a dtype"},
                 {"pad([1], 1, mode='mean')", "not 'mean'"},
                 {"pad([1], (1, 2, 3))", "'pad_width'"},
                 {"concat(ones(2))", "expected a tuple or a list, not a tensor"}});
}

}  // namespace
}  // namespace tilery::test
