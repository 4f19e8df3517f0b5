// A plan that was made for other lengths must be the one that these would get.
#include <gtest/gtest.h>

#include <cstring>
#include <map>
#include <numeric>
#include <random>

#include "cpu/backend.h"
#include "cuda/backend.h"
#include "exec/run.h"
#include "support/devices.h"
#include "support/planning.h"
#include "tilery/tilery.h"

namespace tilery {
namespace {

constexpr std::int64_t side = 1200;

struct Kind {
  const char* name;
  /// Of a square matrix, for k from 1 to below its side.
  Tensor (*program)(const Tensor& a, std::int64_t k);
  /// For a thousand lengths, by the rules of the CPU and of a GPU.
  std::array<std::size_t, 2> max_plans;
};

Tensor flat(const Tensor& a, std::int64_t k) { return reshape(a, {-1})[Slice{0, k}]; }
Tensor corner(const Tensor& a, std::int64_t k) { return a[{Slice{k}, Slice{k}}]; }

const std::vector<Kind>& kinds() {
  using K = std::int64_t;
  using A = const Tensor&;
  static const std::vector<Kind> all{
      {"elementwise", [](A a, K k) { return flat(a, k) * 2 + 1; }, {5, 5}},
      {"dot", [](A a, K k) { return matmul(flat(a, k), flat(a, k)); }, {5, 10}},
      {"variance", [](A a, K k) { return var(flat(a, k)); }, {5, 20}},
      {"column", [](A a, K k) { return a[{Slice{0, k}, k}] / 3; }, {5, 10}},
      {"flipped", [](A a, K k) { return flat(a, k) + flip(flat(a, k)); }, {5, 5}},
      {"two rows",
       [](A a, K k) { return matmul(a[{side - 1, Slice{0, k}}], a[{k, Slice{0, k}}]); },
       {5, 10}},
      {"near views",
       [](A a, K k) { return a[{0, Slice{k % 9, k % 9 + k}}] - a[{0, Slice{4, 4 + k}}]; },
       {20, 20}},
      {"slice of pending",
       [](A a, K k) { return (flat(a, 2 * side) * 2)[Slice{k, 2 * k}] + 1; },
       {10, 10}},
      {"roll", [](A a, K k) { return roll(flat(a, k), k / 3) + 1; }, {10, 10}},
      {"pad", [](A a, K k) { return pad(flat(a, k), {{k / 2, 3}}) + 1; }, {35, 10}},
      {"long elementwise", [](A a, K k) { return flat(a, 1001 * k) + 1; }, {5, 5}},
      {"long sum", [](A a, K k) { return sum(flat(a, 1001 * k)); }, {10, 60}},
      {"corner", [](A a, K k) { return corner(a, k) * 2; }, {5, 10}},
      {"transposed corner", [](A a, K k) { return permute_dims(corner(a, k)) + 1; }, {10, 5}},
      {"column sums", [](A a, K k) { return sum(corner(a, k), {.axes = 0}); }, {55, 120}},
      {"softmax",
       [](A a, K k) { return softmax(a[{Slice{0, 1 + k / 9}, Slice{0, k}}], 1); },
       {10, 25}}};
  return all;
}

const runtime::Backend& rules_of(Device device) {
  return device.is_cuda() ? cuda::backend(0) : cpu::backend();
}

std::string summary(const plan::Plan& plan, std::span<const std::uint64_t> scalars) {
  std::string text;
  for (const Integer& bytes : plan.temporaries) text += std::to_string(bytes.in(scalars)) + "\n";
  for (const plan::Step& step : plan.steps) {
    for (const auto& launch : step.launches) text += launch->geometry(scalars) + launch->source();
  }
  return text;
}

/// Runs for the rules of each device, and needs neither.
using LengthRules = testing::TestWithParam<Device>;

TEST_P(LengthRules, FewPlansServeAThousandLengthsAsTheirOwnWould) {
  const runtime::Backend& backend = rules_of(GetParam());
  const Tensor a = test::placeholder({side, side});
  std::vector<std::int64_t> order(1000);
  std::iota(order.begin(), order.end(), 1);
  std::ranges::shuffle(order, std::mt19937(1));
  for (const auto& [name, program, max_plans] : kinds()) {
    std::multimap<plan::Key, plan::Plan> plans;
    for (const std::int64_t k : order) {
      const Tensor result = program(a, k);
      const graph::Function function({&graph::Handle::node(result), 1});
      const plan::Job job(function, {}, backend.pointer_alignment());
      plan::Lengths lengths;
      plan::Key key = job.key(&lengths);
      plan::Job::List<std::uint64_t> scalars;
      const auto [first, last] = plans.equal_range(key);
      const auto served = std::find_if(first, last, [&](const auto& known) {
        return known.second.formulas.evaluate(lengths, scalars);
      });
      if (served == last) {
        plans.emplace(std::move(key), plan::make_plan(job, backend, lengths));
      } else if (k < 70 || k % 5 == 0) {
        ASSERT_EQ(summary(served->second, scalars), summary(plan::make_plan(job, backend), {}))
            << name << " at " << k;
      }
    }
    EXPECT_LE(plans.size(), max_plans[GetParam().is_cuda() ? 1 : 0]) << name;
  }
}

TILERY_ON_EACH_DEVICE(LengthRules);

std::vector<float> by_a_plan_of_its_own(const Tensor& result) {
  const runtime::Backend& backend = rules_of(result.device());
  const graph::Function function({&graph::Handle::node(result), 1});
  const plan::Job job(function, {}, backend.pointer_alignment());
  const plan::Plan plan = plan::make_plan(job, backend);
  for (const plan::Step& step : plan.steps) {
    for (const auto& launch : step.launches) launch->load();
  }
  const auto output = backend.allocate(byte_count(result.shape(), float32));
  exec::Pointers pointers;
  for (const auto& [buffer, byte_offset] : job.buffers) {
    pointers.push_back(buffer != nullptr ? (*buffer)->data + byte_offset : output->data);
  }
  exec::run_plan(plan, backend, pointers, job.scalars);
  std::vector<float> values(result.size());
  backend.download(values.data(), output->data, byte_count(result.shape(), float32));
  return values;
}

using ManyLengths = test::OnDevice;

TEST_P(ManyLengths, GiveTheBitsOfTheirOwnPlans) {
  const Tensor a = sin(reshape(arange(side * side, as(float32)), {side, side}));
  eval(a);
  for (const Kind& kind : kinds()) {
    // Neighbours share plans, so that few kernels are compiled.
    for (const std::int64_t k : {901, 933, 837, 965, 904, 1000}) {
      const auto expected = by_a_plan_of_its_own(kind.program(a, k));
      const auto values = kind.program(a, k).to_vector<float>();
      ASSERT_EQ(std::memcmp(values.data(), expected.data(), std::span(values).size_bytes()), 0)
          << kind.name << " at " << k;
    }
  }
}

TILERY_ON_EACH_DEVICE(ManyLengths);

TEST(Recording, AcceptsJustTheLengthsThatTakeTheSameBranches) {
  const auto branches = [](auto a, auto b) {
    const auto path = std::array{a<5, 3 <= b, a * 2> b, a % 3 == 0, a * 0.5 < b - 1};
    return std::pair(path, a * b + (path[0] ? a / 2 : b));
  };
  for (std::int64_t a = -4; a < 12; ++a) {
    const std::int64_t b = 20 - 3 * a;
    if (a == b) continue;
    std::optional<tracking::Recording> recording(std::in_place, std::array{a, b}, 2);
    const auto [path, result] = branches(tracking::length(a), tracking::length(b));
    const tracking::Formulas formulas = recording->formulas();
    recording.reset();
    EXPECT_THROW(static_cast<void>(result < 0), std::logic_error);
    for (std::int64_t x = -8; x < 16; ++x) {
      for (std::int64_t y = -16; y < 36; ++y) {
        SmallVector<std::uint64_t, 4> scalars;
        const auto [other_path, expected] = branches(x, y);
        // An inequality is recorded as the side on which it holds.
        const bool is_alike = other_path == path && (x % 3 < 0) == (a % 3 < 0);
        ASSERT_EQ(formulas.evaluate(std::array{x, y}, scalars), is_alike);
        ASSERT_TRUE(!is_alike || result.in(scalars) == expected);
      }
    }
  }
}

}  // namespace
}  // namespace tilery
