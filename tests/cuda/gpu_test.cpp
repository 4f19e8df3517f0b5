#include "cuda/gpu.h"

#include <gtest/gtest.h>

#include <numeric>
#include <vector>

#include "cuda/nvrtc.h"
#include "support/errors.h"
#include "support/process.h"
#include "tilery/evaluation.h"

namespace tilery::cuda {
namespace {

TEST(Nvrtc, ReportsItsLog) {
  if (!has_compiler()) GTEST_SKIP() << "NVRTC is not installed";
  EXPECT_REFUSED(DeviceError, compile_to_cubin("int f() { return missing; }", 90), "sm_90",
                 "\"missing\" is undefined");
}

TEST(NoGpu, TheErrorSaysWhatIsMissing) {
  const test::ScopedVariable none_visible("CUDA_VISIBLE_DEVICES", "-1");
  if (test::ran_in_new_process()) return;
  EXPECT_REFUSED(DeviceError, Gpu::get(0), "no GPU", "NVIDIA driver");
}

class GpuRuntime : public testing::Test {
 protected:
  void SetUp() override {
    if (!is_available(Device::cuda())) GTEST_SKIP() << describe(Device::cuda());
  }
};

TEST_F(GpuRuntime, RunsAKernelWithMuchSharedMemory) {
  Gpu& gpu = Gpu::get(0);
  const auto reverse = gpu.load_kernel(R"(
    extern "C" __global__ void kernel(int* data, long long n) {
      extern __shared__ int staged[];
      for (int i = threadIdx.x; i < n; i += blockDim.x) staged[i] = data[i];
      __syncthreads();
      for (int i = threadIdx.x; i < n; i += blockDim.x) data[i] = staged[n - 1 - i];
    })");
  constexpr int count = 15000;
  constexpr int bytes = count * sizeof(int);
  std::vector<int> values(count);
  std::iota(values.begin(), values.end(), 0);
  const auto buffer = gpu.allocate(bytes);
  gpu.upload(buffer->data, values.data(), bytes);
  const std::vector<std::uint64_t> arguments{reinterpret_cast<std::uint64_t>(buffer->data), count};
  gpu.launch(*reverse, {.threads = 256, .shared_bytes = bytes}, arguments);
  std::vector<int> reversed(count);
  gpu.download(reversed.data(), buffer->data, bytes);
  EXPECT_TRUE(std::equal(values.rbegin(), values.rend(), reversed.begin()));
}

TEST_F(GpuRuntime, PassesArgumentsPastTheParametersThroughMemory) {
  Gpu& gpu = Gpu::get(0);
  const auto add_up = gpu.load_kernel(R"(
    struct Direct { long long* sum; long long count; long long at[509]; };
    extern "C" __global__ void kernel(Direct direct, const long long* rest) {
      *direct.sum = 0;
      for (int i = 0; i < direct.count; ++i) *direct.sum += i < 509 ? direct.at[i] : rest[i - 509];
    })");
  const auto buffer = gpu.allocate(sizeof(std::uint64_t));
  for (const std::uint64_t count : {511, 512, 9000}) {
    std::vector<std::uint64_t> arguments{reinterpret_cast<std::uint64_t>(buffer->data), count};
    for (std::uint64_t i = 1; i <= count; ++i) arguments.push_back(i);
    gpu.launch(*add_up, {}, arguments);
    std::uint64_t sum = 0;
    gpu.download(&sum, buffer->data, sizeof sum);
    EXPECT_EQ(sum, count * (count + 1) / 2);
  }
}

TEST_F(GpuRuntime, CountsMemoryAndSurvivesRunningOut) {
  const std::int64_t before = stats().bytes_in_use;
  EXPECT_REFUSED(MemoryError, Gpu::get(0).allocate(std::int64_t{1} << 50), "1125899906842624",
                 "cuda:0");
  auto buffer = Gpu::get(0).allocate(1000);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(buffer->data) % runtime::buffer_alignment, 0);
  EXPECT_EQ(stats().bytes_in_use, before + 1000);
  buffer = nullptr;
  EXPECT_EQ(stats().bytes_in_use, before);
}

TEST_F(GpuRuntime, RefusesABadIndex) { EXPECT_REFUSED(DeviceError, Gpu::get(999), "cuda:999"); }

TEST_F(GpuRuntime, RefusesTheChildOfAFork) {
  auto buffer = Gpu::get(0).allocate(64);
  EXPECT_TRUE(test::succeeds(test::start_fork([&] {
    EXPECT_REFUSED(DeviceError, Gpu::get(0), "fork");
    buffer = nullptr;
  })));
}

}  // namespace
}  // namespace tilery::cuda
