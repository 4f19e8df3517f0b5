#include "scalar/loop.h"

#include <gtest/gtest.h>

#include <numeric>

#include "ops/build.h"
#include "scalar/value_ops.h"
#include "support/devices.h"
#include "support/errors.h"
#include "tilery/tilery.h"

namespace tilery::scalar {
namespace {

using ScalarLoop = test::OnDevice;
TILERY_ON_EACH_DEVICE(ScalarLoop);

template <class Code>
Function of_int32(const Code& code) {
  Tracer tracer;
  const Program program = tracer.finish({code(tracer.input(Type::i32))});
  return {"loop", int32, program, cost(program)};
}

Tensor mapped(const Function& function, const Tensor& x) {
  return ops::make_elementwise("loop", function, std::array{x});
}

/// It never ends for 0, which is what a lane without an element holds.
Value collatz_steps(Value x) {
  const auto step = [](const Values& state) {
    const Value n = state[0];
    return Values{select((n & 1) == 0, n >> 1, 3 * n + 1), state[1] + 1};
  };
  return while_loop({x, x.like(0)}, [](const Values& state) { return state[0] != 1; }, step)[1];
}

int collatz_on_host(int n) {
  int steps = 0;
  for (; n != 1; ++steps) n = n % 2 == 0 ? n / 2 : 3 * n + 1;
  return steps;
}

std::vector<int> from_one(int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 1);
  return numbers;
}

TEST_P(ScalarLoop, EachElementTakesItsOwnSteps) {
  static const Function steps = of_int32(collatz_steps);
  for (int count = 1; count <= 70; ++count) {
    std::vector<int> expected = from_one(count);
    const Tensor found = mapped(steps, put(expected));
    for (int& n : expected) n = collatz_on_host(n);
    EXPECT_EQ(sum(found).item<int>(), std::accumulate(expected.begin(), expected.end(), 0));
    EXPECT_EQ(found.to_vector<int>(), expected);
  }
}

TEST_P(ScalarLoop, AnInnerLoopDoesNotRunWhereTheOuterHasEnded) {
  static const Function total = of_int32([](Value x) {
    const auto step = [](const Values& state) {
      return Values{state[0] - 1, state[1] + collatz_steps(state[0])};
    };
    return while_loop({x, x.like(0)}, {}, step, x)[1];
  });
  std::vector<int> expected = from_one(37);
  const Tensor found = mapped(total, put(expected));
  int so_far = 0;
  for (int& n : expected) n = so_far += collatz_on_host(n);
  EXPECT_EQ(found.to_vector<int>(), expected);
}

TEST_P(ScalarLoop, PartsOfTheStateMayTradePlaces) {
  static const Function fibonacci = of_int32([](Value x) {
    const auto step = [](const Values& state) { return Values{state[1], state[0] + state[1]}; };
    const auto is_small = [&](const Values& state) { return state[0] < x; };
    return while_loop({x.like(0), x.like(1)}, is_small, step, x.like(7))[0];
  });
  EXPECT_EQ(mapped(fibonacci, put({0, 1, 4, 8, 9, 100})).to_vector<int>(),
            (std::vector{0, 1, 5, 8, 13, 13}));
}

TEST_P(ScalarLoop, RareWorkChangesOnlyTheElementsThatAsk) {
  static const Function mend = of_int32([](Value x) {
    return rarely(x == 29, {x}, [](const Values& state) { return Values{-state[0]}; })[0];
  });
  std::vector<int> expected = from_one(67);
  const Tensor found = mapped(mend, put(expected));
  expected[28] = -29;
  EXPECT_EQ(found.to_vector<int>(), expected);
}

TEST(ScalarLoopCode, DropsTheStateAndInvariantsThatNoOutputNeeds) {
  Tracer tracer;
  const Value x = tracer.input(Type::f32);
  const Value y = tracer.input(Type::f32);
  const auto step = [&](const Values& s) { return Values{s[1], s[2], s[2] * x, exp(s[3] * y)}; };
  const Values last = while_loop({x, x, x, y}, {}, step, tracer.constant(Type::i32, 5));
  // Each has the flag and the counter too.
  const Loop chain = tracer.finish({last[0]}).loops.at(0);
  EXPECT_EQ(chain.is_result, (std::vector{false, false, true, false, false}));
  EXPECT_EQ(chain.inputs.size(), 6);
  EXPECT_EQ(to_string(*chain.step).find("exp"), std::string::npos);
  EXPECT_EQ(tracer.finish({last[3]}).loops.at(0).is_result, (std::vector{false, false, true}));
  EXPECT_TRUE(tracer.finish({x * y}).loops.empty());
}

TEST(ScalarLoopCode, RefusesAStateThatChangesItsTypes) {
  Tracer tracer;
  const Value x = tracer.input(Type::f32);
  const auto widen = [](const Values& state) { return Values{convert(state[0], Type::f64)}; };
  EXPECT_REFUSED(TypeError, rarely(x < 0, {x}, widen), "loop", "f32", "f64");
}

}  // namespace
}  // namespace tilery::scalar
