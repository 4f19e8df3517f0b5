#include <gtest/gtest.h>

#include <thread>

#include "core/dtype.h"
#include "scalar/casts.h"
#include "scalar/op_table.h"
#include "scalar/reducers.h"
#include "scalar/value_ops.h"
#include "support/errors.h"

namespace tilery::scalar {
namespace {

TEST(Tracer, SharesSubexpressionsAndDropsDeadCode) {
  Tracer tracer;
  const Value unused = tracer.input(Type::f32);
  const Value x = tracer.input(Type::i8);
  exp(unused);
  const Value first = x + -3;
  const Program program = tracer.finish({first * (x + -3), x});
  EXPECT_EQ(program.inputs, (std::vector{Type::f32, Type::i8}));
  EXPECT_EQ(to_string(program),
            "%0: i8 = input 1\n"
            "%1: i8 = -3\n"
            "%2: i8 = add(%0, %1)\n"
            "%3: i8 = multiply(%2, %2)\n"
            "return %3, %0\n");
  EXPECT_EQ(cost(program), 2);
}

TEST(Tracer, KeepsTheTwoZerosApart) {
  Tracer tracer;
  const Value x = tracer.input(Type::f64);
  EXPECT_EQ(to_string(tracer.finish({x.like(0.0), x.like(-0.0)})),
            "%0: f64 = 0\n%1: f64 = -0\nreturn %0, %1\n");
}

TEST(Tracer, RefusesIllTypedOperations) {
  Tracer tracer;
  const Value real = tracer.input(Type::f32);
  const Value whole = tracer.input(Type::i32);
  EXPECT_REFUSED(TypeError, real + whole, "add", "f32", "i32");
  EXPECT_REFUSED(TypeError, real << 1, "shift_left", "f32");
  EXPECT_REFUSED(TypeError, sqrt(whole), "sqrt", "i32");
  EXPECT_REFUSED(TypeError, select(whole, real, real), "select", "bool");
  EXPECT_REFUSED(TypeError, select(real < 0, 1, 2), "select", "literals");
}

void expect_gives(const Program& program, DType result) {
  ASSERT_EQ(std::ssize(program.outputs), part_count(result));
  for (int part = 0; part < part_count(result); ++part) {
    EXPECT_EQ(program.output_type(part), part_type(result));
  }
}

TEST(OpTable, EveryFunctionGivesThePartsOfItsResult) {
  for (int d = 0; d < dtype_count; ++d) {
    const auto dtype = static_cast<DType>(d);
    for (int o = 0; o < op_count; ++o) {
      const auto op = static_cast<Op>(o);
      if (!is_defined(op, dtype)) continue;
      SCOPED_TRACE(testing::Message() << name(op) << " of " << name(dtype));
      expect_gives(function(op, dtype).program, function(op, dtype).result);
    }
    expect_gives(cast_function(float16, dtype).program, dtype);
    expect_gives(cast_function(dtype, complex64).program, complex64);
    expect_gives(reducer(Reduction::prod, dtype, 1).finish, dtype);
  }
}

TEST(OpTable, RacingThreadsGetOneFunction) {
  std::array<const Function*, 4> found{};
  {
    std::vector<std::jthread> threads;
    for (auto& slot : found) threads.emplace_back([&] { slot = &cast_function(int64, bfloat16); });
  }
  for (const Function* each : found) EXPECT_EQ(each, &cast_function(int64, bfloat16));
}

TEST(BuiltInReducers, PositionsAreNarrowWhileEveryOneIsBelowTheIdentitys) {
  EXPECT_EQ(reducer(Reduction::argmax, float32, INT32_MAX).lift.inputs.back(), Type::i32);
  EXPECT_EQ(reducer(Reduction::argmax, float32, 1LL << 31).lift.inputs.back(), Type::i64);
}

// Emitters look for this shape when they contract a product into a sum.
TEST(BuiltInReducers, AFloatSumMergesWithOneAddition) {
  EXPECT_EQ(to_string(reducer(Reduction::sum, float16, 10).merge),
            "%0: f32 = input 0\n%1: f32 = input 1\n%2: f32 = add(%0, %1)\nreturn %2\n");
}

}  // namespace
}  // namespace tilery::scalar
