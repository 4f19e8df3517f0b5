#include <gtest/gtest.h>

#include <numeric>
#include <set>

#include "cpu/backend.h"
#include "cuda/backend.h"
#include "ir/access_group.h"
#include "ir/nest.h"
#include "support/planning.h"
#include "tilery/tilery.h"

namespace tilery {
namespace {

using test::placeholder;

/// Runs for the rules of each device, and needs neither.
class Fusion : public testing::TestWithParam<Device> {
 protected:
  static plan::Plan plan(const std::vector<Tensor>& tensors) {
    return test::plan_of(tensors, GetParam().is_cuda() ? cuda::backend(0) : cpu::backend());
  }

  static std::int64_t temporary_bytes(const plan::Plan& plan) {
    return std::reduce(plan.temporaries.begin(), plan.temporaries.end());
  }

  /// How many times the kernels walk over a reduction of the job's first buffer.
  static int passes_over_input(const plan::Plan& plan) {
    int count = 0;
    for (const plan::Step& step : plan.steps) {
      const ir::Kernel& kernel = step.schedule.kernel;
      const auto blocks = ir::nest(kernel);
      for (const ir::Stage& stage : blocks[step.schedule.row_loops]) {
        count += static_cast<int>(std::ranges::count_if(stage.passes, [&](const ir::Pass& pass) {
          const auto groups = ir::load_groups(kernel, pass.body[0].values);
          return !groups.empty() && groups[0].first.buffer == 0;
        }));
      }
    }
    return count;
  }
};

TEST_P(Fusion, ViewsAndArithmeticAreOneKernel) {
  const Tensor x = placeholder({300, 400});
  const Tensor y = pad(roll(permute_dims(x), 3, 0), {{1, 1}}, {.mode = PadMode::reflect});
  const auto fused = plan({exp(reshape(flip(y), {-1})) * 2 + 1});
  EXPECT_EQ(fused.steps.size(), 1);
  EXPECT_EQ(temporary_bytes(fused), 0);
}

TEST_P(Fusion, ContiguousAxesMergeToOneLoop) {
  const auto fused =
      plan({placeholder({3, 5, 7, 11}) + reshape(placeholder({15, 77}) * 2, {3, 5, 7, 11})});
  EXPECT_EQ(fused.steps.at(0).schedule.kernel.loops.size(), 1);
}

TEST_P(Fusion, SoftmaxIsOneKernel) {
  for (const std::int64_t width : {3, 16, 100, 4097}) {
    const Tensor x = placeholder({5000, width});
    const Tensor e = exp(x - max(x, {.axes = 1, .keepdims = true}));
    const auto fused = plan({e / sum(e, {.axes = 1, .keepdims = true})});
    EXPECT_EQ(fused.steps.size(), 1) << width;
  }
}

TEST_P(Fusion, ReductionsShareAPass) {
  const Tensor x = placeholder({4096, 4096});
  for (const Axes& axes : {Axes(), Axes(0), Axes(1)}) {
    const auto fused = plan({min(x, {axes}), argmax(x, {axes}), mean(x, {axes}), var(x, {axes})});
    EXPECT_EQ(passes_over_input(fused), 1);
    EXPECT_LT(temporary_bytes(fused), x.size() * 4 / 4);
  }
}

TEST_P(Fusion, ACostlyBroadcastValueIsStoredButNotItsExpansion) {
  const Tensor signal = placeholder({100, 100, 65}, float64);
  const Tensor fit = placeholder({30, 30, 65}, float64);
  const auto fused = plan({sum(log(signal)[{ellipsis, newaxis, newaxis, Slice{}}] * fit, {-1})});
  EXPECT_EQ(temporary_bytes(fused), signal.size() * 8);
}

TEST_P(Fusion, ABroadcastAlongTinyAxesStoresNothing) {
  const Tensor signal = log(placeholder({1000, 1000, 1, 1, 65}, float64));
  EXPECT_EQ(temporary_bytes(plan({sum(signal * placeholder({3, 3, 65}, float64), {-1})})), 0);
}

TEST_P(Fusion, PairwiseDistancesAreNeverStored) {
  for (const std::int64_t width : {2, 16, 40, 200}) {
    const Tensor points = placeholder({1 << 20, 1, width});
    const Tensor distances = sum(square(points - placeholder({1000, width})), {-1});
    EXPECT_EQ(temporary_bytes(plan({argmin(distances, {1}), min(distances, {1})})), 0) << width;
  }
}

TEST_P(Fusion, AnExpansionIsStoredOnlyIfSmallAndMuchReused) {
  const auto stored_bytes = [](std::int64_t rows) {
    const Tensor x = placeholder({rows, 64});
    const Tensor scores = sum(expand_dims(x, 1) * x, {-1});
    return temporary_bytes(plan({sum(expand_dims(scores, 2) * x, {1})}));
  };
  EXPECT_GE(stored_bytes(2000), 2000 * 2000 * 4);
  EXPECT_LT(stored_bytes(20000), 20000 * 2000 * 4);
}

TEST_P(Fusion, NestedPadsLeaveOneGuardForEachBorder) {
  Tensor x = placeholder({300, 400});
  for (int i = 0; i < 20; ++i) x = pad(x, {{1, 1}});
  const auto fused = plan({x});
  for (const ir::Value& value : fused.steps.at(0).schedule.kernel.values) {
    EXPECT_LE(value.access.guards.size(), 4);
  }
}

TEST_P(Fusion, TemporariesAreReleasedAtTheirLastUse) {
  Tensor x = placeholder({1 << 20});
  for (int i = 0; i < 20; ++i) x = sin(x[Slice{1}]) + cos(x[Slice{.stop = -1}]);
  const auto fused = plan({x});
  ASSERT_GT(fused.temporaries.size(), 5);
  std::size_t live = 0;
  for (const plan::Step& step : fused.steps) {
    live += step.allocated.size();
    EXPECT_LE(live, 2);
    live -= step.released.size();
  }
  EXPECT_EQ(live, 0);
}

TEST_P(Fusion, ExtentsAndOffsetsStayOutOfTheCode) {
  std::set<std::string> sources;
  for (std::int64_t n = 300; n < 600; ++n) {
    const Tensor x = placeholder({n + 7, 2 * n + 1});
    const auto fused =
        plan({roll(x[{Slice{n % 7}, Slice{0, n}}], n / 3, 1) * (0.5 * static_cast<double>(n))});
    for (const auto& launch : fused.steps.at(0).launches) sources.insert(launch->source());
  }
  // A GPU has variants by alignment.
  EXPECT_LE(sources.size(), GetParam().is_cuda() ? 24 : 1);
}

INSTANTIATE_TEST_SUITE_P(, Fusion, testing::Values(Device::cpu(), Device::cuda()),
                         [](const auto& info) {
                           return info.param.is_cuda() ? "gpu_rules" : "cpu_rules";
                         });

}  // namespace
}  // namespace tilery
