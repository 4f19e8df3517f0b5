#include <gmock/gmock.h>

#include <array>
#include <bit>
#include <cstdint>
#include <string>
#include <vector>

#include "cuda/gpu.h"
#include "cuda/nvrtc.h"
#include "kernel/checks.h"
#include "kernel/sweeps.h"
#include "support/devices.h"

// The text of checks.h, so that the program runs away from its sources too.
asm(".pushsection .rodata\n"
    "tilery_checks_text: .incbin \"" TILERY_SOURCE_DIR
    "/tests/kernel/checks.h\"\n"
    ".byte 0\n"
    ".popsection");
extern "C" [[gnu::visibility("hidden")]] const char tilery_checks_text[];

namespace tilery::kernel::checks {
namespace {

std::string sweep_source(const std::string& body) {
  return std::string(tilery_checks_text) + R"(
    using namespace tilery::kernel;
    using namespace checks;
    extern "C" __global__ __launch_bounds__(1024) void kernel(Sweep sweep) {)" +
         body + "}";
}

TEST(Collectives, CompileWithNvrtc) {
  if (!cuda::has_compiler()) GTEST_SKIP() << "NVRTC is not installed";
  const auto source = sweep_source(R"(
    auto* const x = reinterpret_cast<OverAligned*>(sweep.memory);
    joint_inclusive_scan(SubGroup<4>{}, x, x + sweep.last, x, Multiplies{});
    Checker<ThreeBytes, SubGroup<>>(sweep).shuffles();
    Checker<unsigned, WorkGroup>(sweep).over_group();
    check_integer_operators(sweep);
    static_assert(Maximum::identity<float>() < -3e38F);)");
  EXPECT_THAT(cuda::compile_to_cubin(source, 90), testing::StartsWith("\177ELF"));
}

class CollectivesOnGpu : public testing::Test {
 protected:
  void SetUp() override {
    if (!is_available(Device::cuda())) GTEST_SKIP() << describe(Device::cuda());
  }

  /// `function` is one of checks.h, for values of up to 32 bytes.
  static void run(const std::string& function, int size, Sweep sweep, int groups) {
    cuda::Gpu& gpu = cuda::Gpu::get(0);
    std::vector<Report> reports(static_cast<std::size_t>(groups) * size);
    const auto report_bytes = static_cast<std::int64_t>(reports.size() * sizeof(Report));
    const auto on_gpu = gpu.allocate(report_bytes);
    const auto memory = gpu.allocate(groups * sweep.groups_in(size) * sweep.group_bytes(32));
    sweep.reports = reinterpret_cast<Report*>(on_gpu->data);
    sweep.memory = reinterpret_cast<unsigned char*>(memory->data);
    gpu.upload(on_gpu->data, reports.data(), report_bytes);
    gpu.launch(*gpu.load_kernel(sweep_source(function + "(sweep);")),
               {.blocks = static_cast<unsigned>(groups), .threads = static_cast<unsigned>(size)},
               std::bit_cast<std::array<std::uint64_t, 4>>(sweep));
    gpu.download(reports.data(), on_gpu->data, report_bytes);
    SCOPED_TRACE(function);
    expect_no_failure(reports, size);
  }
};

TEST_F(CollectivesOnGpu, WorkGroupsOfEverySizeTakeEveryLength) {
  for (int size = 1; size <= 1024 && !HasFailure(); ++size) {
    run("check_all<Pair, WorkGroup>", size, short_lengths(size), 128);
    run("check_all<Pair, WorkGroup>", size, long_lengths(size, 128), 32);
  }
}

TEST_F(CollectivesOnGpu, TypesMayBeOddOrOverAligned) {
  for (const int size : {1, 5, 32, 70, 256, 300, 1024}) {
    run("check_all<ThreeBytes, WorkGroup>", size, long_lengths(size, 500), 32);
    run("check_all<OverAligned, WorkGroup>", size, long_lengths(size, 500), 32);
  }
}

TEST_F(CollectivesOnGpu, IntegersMergeAtOnce) {
  run("check_all<unsigned, WorkGroupOf<70>>", 70, long_lengths(70, 2450), 32);
  run("check_all<unsigned, WorkGroupOf<1024>>", 1024, long_lengths(1024, 999), 32);
  for (const int size : {7, 32, 45}) run("check_integer_operators", size, short_lengths(size), 1);
}

TEST_F(CollectivesOnGpu, SubGroupsMayBePartialOrShareAWarp) {
  for (int size = 1; size <= 64; ++size) {
    run("check_all<Pair, SubGroup<>>", size, long_lengths(32, 1120, 32), 32);
  }
  run("check_all<Pair, SubGroup<4>>", 44, long_lengths(4, 140, 4), 4);
}

// Small enough for compute-sanitizer's racecheck. Each size takes another way across the warps.
TEST_F(CollectivesOnGpu, ShareScratchBackToBack) {
  for (const int size : {7, 32, 70, 256, 290, 1024}) {
    run("check_all<Pair, WorkGroup>", size, long_lengths(size, 4), 1);
  }
  run("check_all<Pair, SubGroup<>>", 45, long_lengths(32, 4, 32), 1);
}

}  // namespace
}  // namespace tilery::kernel::checks
