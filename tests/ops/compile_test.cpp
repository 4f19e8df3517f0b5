#include <gmock/gmock.h>

#include <thread>

#include "support/devices.h"
#include "support/errors.h"
#include "support/foreign_memory.h"
#include "tilery/tilery.h"

namespace tilery::test {
namespace {

using testing::ElementsAre;
using Compile = OnDevice;

TEST_P(Compile, CapturesOnceForEachSignature) {
  int captures = 0;
  const auto scaled = compile([&](const Tensor& x, const Tensor& factor, int shift) {
    ++captures;
    return std::pair(x * factor + shift, sum(x));
  });
  for (const double factor : {2.0, 3.0}) {
    const auto [y, total] = scaled(put({1.F, 2.F}), factor, 1);
    EXPECT_EQ(y.dtype(), float32);
    EXPECT_THAT(y.to_vector<double>(), ElementsAre(factor + 1, 2 * factor + 1));
    EXPECT_EQ(total.item<double>(), 3);
  }
  EXPECT_EQ(captures, 1);
  EXPECT_THAT(scaled(flip(put({1.F, 2.F})), 1.0, 1).first.to_vector<int>(), ElementsAre(3, 2));
  EXPECT_THAT(scaled(put({1.F, 2.F}), 1.0, 5).first.to_vector<int>(), ElementsAre(6, 7));
  EXPECT_EQ(scaled(zeros({0}, {float32, device()}), 1.0, 5).second.item<int>(), 0);
  EXPECT_EQ(captures, 4);
}

TEST_P(Compile, HasPlainFloatsAndStringsInItsSignature) {
  const auto shifted = compile([](const Tensor& x, double amount, std::string_view way) {
    return way == "up" ? x + amount : x - amount;
  });
  const Tensor x = put({1.0});
  EXPECT_EQ(shifted(x, 2.0, "up").item<double>(), 3);
  EXPECT_EQ(shifted(x, 4.0, "up").item<double>(), 5);
  EXPECT_EQ(shifted(x, 4.0, std::string("down")).item<double>(), -3);
}

TEST_P(Compile, AssignsToReferences) {
  const auto step = compile([](Tensor& x, const Tensor& y) {
    x[0] = 7;
    x = x + y;
  });
  Tensor x = put({1, 2});
  const Tensor before = x;
  step(x, before);
  EXPECT_THAT(x.to_vector<int>(), ElementsAre(8, 4));
  step(x, x);
  EXPECT_THAT(x.to_vector<int>(), ElementsAre(14, 8));
  EXPECT_THAT(before.to_vector<int>(), ElementsAre(1, 2));
}

TEST_P(Compile, LeavesAnArgumentThatItTakesByValue) {
  const auto changed = compile([](Tensor x) {
    x[0] = 7;
    return x;
  });
  Tensor x = put({1, 2});
  EXPECT_THAT(changed(x).to_vector<int>(), ElementsAre(7, 2));
  EXPECT_THAT(x.to_vector<int>(), ElementsAre(1, 2));
}

TEST_P(Compile, RaisesErrorsOfValuesAndRefusesReads) {
  const auto picked = compile([](const Tensor& x, const Tensor& places) { return x[places]; });
  EXPECT_THAT(picked(put({4, 5}), put({1, -2})).to_vector<int>(), ElementsAre(5, 4));
  EXPECT_THROW(picked(put({4, 5}), put({1, 2})), IndexError);
  const auto reading = compile([](const Tensor& x) { return sum(x).item<int>() > 0 ? x : -x; });
  EXPECT_THROW(reading(put({1})), TypeError);
}

TEST(CompileOnHost, WritesIntoMemoryThatMayOverlap) {
  std::vector<float> weights{1, 1, 1};
  const Tensor borrowed = borrow(weights.data(), float32, {3});
  const auto reversed = compile([=](const Tensor& x) { return flip(x) * borrowed; });
  std::vector<float> memory{1, 2, 3, 0, 0, 0, 0};
  const Tensor x = borrow(memory.data(), float32, {3});
  reversed.into({&memory[3]}, x);
  weights[0] = 2;
  reversed.into({&memory[4]}, x);
  reversed.into({memory.data()}, x);
  EXPECT_THAT(memory, ElementsAre(6, 2, 1, 3, 6, 2, 1));
  std::vector<double> wider(3);
  EXPECT_THROW(reversed.into({wider.data()}, x), TypeError);
}

TEST(CompileOnHost, IsSharedByThreads) {
  const auto total = compile([](const Tensor& x, const Tensor& a) { return sum(x * a); });
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&] {
      for (int size = 1; size < 150; ++size) {
        EXPECT_EQ(total(ones({size}), 0.5).item<double>(), size * 0.5);
      }
    });
  }
}

TILERY_ON_EACH_DEVICE(Compile);

}  // namespace
}  // namespace tilery::test
