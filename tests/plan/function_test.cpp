#include <gmock/gmock.h>

#include <set>

#include "cpu/backend.h"
#include "cuda/backend.h"
#include "plan/executable.h"
#include "support/errors.h"
#include "tilery/tilery.h"

// Functions of parameters: captured, printed, verified and planned, with nothing run.
namespace tilery {
namespace {

using graph::Function;
using testing::HasSubstr;
using Tensors = std::vector<Tensor>;

Function captured(const graph::Types& types, const std::function<Tensors(const Tensors&)>& body) {
  const Stats before = stats();
  Function function = Function::capture(types, Device::cpu(), body);
  EXPECT_EQ(stats().launches, before.launches);
  EXPECT_EQ(stats().plans, before.plans);
  graph::verify(function);
  return function;
}

TEST(Capture, PrintsEveryOperationWithItsAttributes) {
  const Function function = captured({{{3, 3}, float32}}, [](const Tensors& given) {
    Tensor a = given[0] * -2;
    a[1] = sum(a, {.axes = 0});
    return Tensors{sort(a, {.descending = true}), linalg::eigh(a).eigenvalues};
  });
  const std::string text = to_string(function);
  EXPECT_THAT(text, testing::StartsWith("%0 = parameter: float32 (3, 3)\n"
                                        "%1 = constant[-2]: float32 ()\n"
                                        "%2 = multiply(%0, %1): float32 (3, 3)\n"
                                        "%3 = sum[axes=(0)](%2): float32 (3,)\n"
                                        "%4 = update[(1, d0)](%2, %3): float32 (3, 3)\n"));
  EXPECT_THAT(text, HasSubstr("descending=true"));
  EXPECT_THAT(text, HasSubstr("= eigh["));
}

TEST(Capture, ALongLoopRunsNothing) {
  const Function function = captured({{{100}, float64}}, [](const Tensors& given) {
    Tensor x = given[0];
    for (int step = 0; step < 5000; ++step) x[step % 100] = mean(x);
    return Tensors{x};
  });
  EXPECT_GT(function.size(), 10'000);
  EXPECT_REFUSED(TypeError, eval(graph::Handle::wrap(function.share(function.results[0]))),
                 "traced");
}

TEST(Capture, VerifyNamesAnEntryOfTheWrongType) {
  const auto x = graph::make_node({4}, float32, Device::cpu(), graph::Parameter{});
  const auto past_the_end =
      graph::make_node({4}, float32, Device::cpu(), graph::View{{index::Expr::variable(0) + 1}},
                       graph::Nodes({&x, 1}));
  EXPECT_REFUSED(Error, graph::verify(Function({&past_the_end, 1})), "%1", "view[(d0 + 1)]");
}

/// Runs for the rules of each device, and needs neither.
class Stages : public testing::TestWithParam<Device> {
 protected:
  static plan::Executable planned(const Function& function) {
    const runtime::Backend& backend = GetParam().is_cuda() ? cuda::backend(0) : cpu::backend();
    std::map<plan::Key, std::shared_ptr<const plan::Plan>> plans;
    const auto plan_of = [&](const plan::Job& job) {
      auto& known = plans[job.key()];
      if (!known) known = std::make_shared<plan::Plan>(plan::make_plan(job, backend));
      return known;
    };
    return plan::make_executable({function, {}, plan::min_slot_alignment},
                                 transform::find_steps(function), plan::Results::anywhere,
                                 {backend, plan_of});
  }

  static std::size_t distinct_plans(const plan::Executable& executable) {
    std::set<const plan::Plan*> plans;
    for (const plan::Stage& stage : executable.stages) {
      if (const auto* fused = std::get_if<plan::Fused>(&stage.action))
        plans.insert(fused->plan.get());
    }
    return plans.size();
  }

  /// In all, and at most at once.
  static std::pair<std::int64_t, std::int64_t> allocated_bytes(const plan::Executable& executable) {
    std::int64_t total = 0;
    std::int64_t now = 0;
    std::int64_t peak = 0;
    for (const plan::Stage& stage : executable.stages) {
      for (const int slot : stage.allocated) {
        total += executable.slot_bytes[slot];
        peak = std::max(peak, now += executable.slot_bytes[slot]);
      }
      for (const int slot : stage.released) now -= executable.slot_bytes[slot];
    }
    return {total, peak};
  }

  static constexpr std::int64_t side = 4096;
  static constexpr std::int64_t grid_bytes = side * side * 4;
  static inline const graph::Type grid{{side, side}, float32};
};
INSTANTIATE_TEST_SUITE_P(Rules, Stages, testing::Values(Device::cpu(), Device::cuda(0)));

TEST_P(Stages, SmallUpdatesOfADeadValueAreInPlace) {
  const auto executable = planned(captured({grid}, [](const Tensors& given) {
    Tensor x = given[0];
    for (int i = 1; i < 50; ++i) x[i] = sin(x[i - 1]);
    return Tensors{x};
  }));
  EXPECT_EQ(allocated_bytes(executable).first, grid_bytes + 49 * side * 4);
}

TEST_P(Stages, AnUpdateCopiesWhatIsStillNeeded) {
  const auto executable = planned(captured({grid}, [](const Tensors& given) {
    const Tensor old = given[0] + 1;
    Tensor x = old;
    x[0] = 0;
    return Tensors{x, old};
  }));
  EXPECT_EQ(allocated_bytes(executable).first, 2 * grid_bytes);
}

TEST_P(Stages, AStepThatReadsWhatItOverwritesAlternatesTwoBuffers) {
  for (const int steps : {3, 10, 101}) {
    const auto executable = planned(captured({grid}, [&](const Tensors& given) {
      Tensor u = given[0];
      for (int step = 0; step < steps; ++step) u[Slice{1, -1}] = u[Slice{2}] + u[Slice{0, -2}];
      return Tensors{u};
    }));
    EXPECT_EQ(std::ssize(executable.stages), steps);
    EXPECT_EQ(allocated_bytes(executable).second, 2 * grid_bytes);
    EXPECT_EQ(distinct_plans(executable), 1);
  }
}

TEST_P(Stages, RepeatedStepsOfTwoStatesShareAPlan) {
  for (int steps = 4; steps < 40; steps += 5) {
    const auto executable = planned(captured({grid, grid}, [&](const Tensors& given) {
      const auto around = [](const Tensor& x) {
        return roll(x, 1, 0) + roll(x, -1, 0) + roll(x, 1, 1) + roll(x, -1, 1);
      };
      Tensor u = given[0];
      Tensor v = given[1];
      for (int step = 0; step < steps; ++step) {
        const Tensor reaction = u * v * v;
        u = around(u) - reaction;
        v = around(v) + reaction;
      }
      return Tensors{u, v};
    }));
    EXPECT_LE(std::ssize(executable.stages), steps);
    EXPECT_EQ(allocated_bytes(executable).second, 4 * grid_bytes);
    // The second is for the steps that are left over.
    EXPECT_LE(distinct_plans(executable), steps % 2 == 0 ? 1 : 2);
  }
}

TEST_P(Stages, WhatFitsOneKernelIsNotCut) {
  const auto executable = planned(captured({grid}, [](const Tensors& given) {
    Tensor total = given[0];
    for (int shift = 1; shift < 12; ++shift) total = total + roll(given[0], shift, 1) * shift;
    return Tensors{total};
  }));
  EXPECT_EQ(executable.stages.size(), 1);
}

TEST_P(Stages, AnOperandOfManyCallsIsStoredOnce) {
  const auto executable = planned(captured({grid, {{side}, float32}}, [](const Tensors& given) {
    const Tensor kernel = exp(given[0]);
    Tensor v = given[1];
    for (int step = 0; step < 10; ++step)
      v = 1 / matmul(matrix_transpose(kernel), matmul(kernel, v));
    return Tensors{v};
  }));
  EXPECT_EQ(allocated_bytes(executable).first / grid_bytes, 1);
}

}  // namespace
}  // namespace tilery
