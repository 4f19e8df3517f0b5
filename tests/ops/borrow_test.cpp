#include <gmock/gmock.h>

#include <numeric>

#include "support/devices.h"
#include "support/errors.h"
#include "support/foreign_memory.h"
#include "tilery/tilery.h"

namespace tilery::test {
namespace {

using testing::ElementsAre;

class Borrowing : public OnDevice {
 protected:
  /// 0, 1, 2 and so on.
  template <class T = int>
  static ForeignMemory<T> counting(int count, bool guard_the_start = false) {
    std::vector<T> values(count);
    std::iota(values.begin(), values.end(), 0);
    return {values, device(), guard_the_start};
  }

  /// Every length up to a few vectors, so every alignment too, hard against a guard page.
  template <class T>
  static void expect_exact_tails() {
    for (int n = 1; n <= 140; ++n) {
      const bool backwards = n % 3 == 0;
      const int margin = device().is_cuda() ? n % 5 : 0;
      const auto input = counting<T>(n, backwards);
      const ForeignMemory output(std::vector<T>(n + 2 * margin, 255), device(), n % 2 == 0);
      const Tensor x = input.view({n});
      eval_into((backwards ? flip(x) : x) + 1, output.data() + margin);
      std::vector<T> expected(n + 2 * margin, 255);
      for (int i = 0; i < n; ++i) expected[margin + i] = backwards ? n - i : i + 1;
      ASSERT_EQ(output.read(), expected) << n;
    }
  }
};
TILERY_ON_EACH_DEVICE(Borrowing);

TEST_P(Borrowing, CopiesNothingAndFollowsAnyStrides) {
  const auto memory = counting(6);
  const std::int64_t before = stats().bytes_in_use;
  const Tensor x = memory.view({2, 3});
  EXPECT_EQ(stats().bytes_in_use, before);
  EXPECT_THAT(x.to_vector<int>(), ElementsAre(0, 1, 2, 3, 4, 5));
  EXPECT_THAT(memory.view({2, 3}, Strides{1, -2}, 4).to_vector<int>(),
              ElementsAre(4, 2, 0, 5, 3, 1));
  EXPECT_THAT(memory.view({2, 2}, Strides{0, 5}).to_vector<int>(), ElementsAre(0, 5, 0, 5));
  EXPECT_THAT(memory.view({2, 2}, Strides{1, 1}).to_vector<int>(), ElementsAre(0, 1, 1, 2));
}

TEST_P(Borrowing, EndsWithEvaluation) {
  const auto memory = counting(3);
  auto owner = std::make_shared<int>();
  const std::weak_ptr watch = owner;
  const Tensor x = borrow(memory.data(), {3}, {.device = device(), .owner = std::move(owner)});
  const Tensor doubled = x * 2;
  EXPECT_FALSE(watch.expired());
  eval(x, doubled);
  EXPECT_TRUE(watch.expired());
  eval_into(full({3}, 9, as(int32)), memory.data());
  EXPECT_THAT(x.to_vector<int>(), ElementsAre(0, 1, 2));
  EXPECT_THAT(doubled.to_vector<int>(), ElementsAre(0, 2, 4));
}

TEST_P(Borrowing, AssignmentLeavesTheLendersMemoryAlone) {
  const auto memory = counting(3);
  Tensor x = memory.view({3});
  x[1] = 7;
  x += 1;
  EXPECT_THAT(x.to_vector<int>(), ElementsAre(1, 8, 3));
  EXPECT_THAT(memory.read(), ElementsAre(0, 1, 2));
}

TEST_P(Borrowing, TailsTouchNothingOutside) {
  expect_exact_tails<std::uint8_t>();
  expect_exact_tails<float>();
  expect_exact_tails<double>();
}

TEST_P(Borrowing, EvalIntoWritesOnlyWhereTheStridesPoint) {
  const ForeignMemory memory(std::vector(8, -1), device());
  eval_into(put({1, 2, 3, 4}, {2, 2}) * 10, memory.data() + 5, Strides{2, -5});
  EXPECT_THAT(memory.read(), ElementsAre(20, -1, 40, -1, -1, 10, -1, 30));
}

TEST_P(Borrowing, EvalIntoIsRightUnderOverlap) {
  constexpr int side = 400;
  constexpr int n = side * side;
  const auto expect_after = [](const auto& write, int (*expected)(int)) {
    const auto memory = counting(n);
    write(memory);
    const std::vector<int> values = memory.read();
    for (int i = 0; i < n; ++i) ASSERT_EQ(values[i], expected(i)) << i;
  };
  expect_after([](auto& m) { eval_into(m.view({n}) * 2, m.data()); }, [](int i) { return 2 * i; });
  expect_after([](auto& m) { eval_into(m.view({n - 1}), m.data() + 1); },
               [](int i) { return std::max(i - 1, 0); });
  expect_after([](auto& m) { eval_into(m.view({n}), m.data() + n - 1, Strides{-1}); },
               [](int i) { return n - 1 - i; });
  expect_after([](auto& m) { eval_into(permute_dims(m.view({side, side})), m.data()); },
               [](int i) { return i % side * side + i / side; });
  expect_after([](auto& m) { eval_into(max(m.view({n})) - m.view({n}), m.data()); },
               [](int i) { return n - 1 - i; });
}

TEST_P(Borrowing, RefusesBadArguments) {
  const auto memory = counting(4);
  const Tensor x = put({1, 2, 3, 4}, {2, 2});
  EXPECT_REFUSED(ShapeError, memory.view({2, 2}, Strides{1}), "borrow", "(1,)", "(2, 2)");
  EXPECT_REFUSED(OverflowError, memory.view({3}, Strides{INT64_MAX}), "64 bits");
  EXPECT_REFUSED(ValueError, borrow(nullptr, int32, {2}, {.device = device()}), "borrow", "null");
  EXPECT_REFUSED(TypeError, eval_into(x * 0.5, memory.data()), "eval_into", "float64", "int32");
  EXPECT_REFUSED(ValueError, eval_into(x, memory.data(), Strides{1, 1}), "eval_into", "(1, 1)");
  EXPECT_REFUSED(ValueError, eval_into(x, nullptr, int32), "eval_into", "null");
  EXPECT_THAT(memory.read(), ElementsAre(0, 1, 2, 3));
  EXPECT_NO_THROW(eval_into(borrow(nullptr, int32, {0, 2}, {.device = device()}), nullptr, int32));
}

}  // namespace
}  // namespace tilery::test
