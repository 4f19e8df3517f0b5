// GPUs and drivers that are not at hand, played by the libraries in mock/.
#include <dlfcn.h>
#include <fmt/format.h>
#include <gmock/gmock.h>

#include <filesystem>
#include <latch>
#include <list>
#include <map>
#include <thread>

#include "cuda/gpu.h"
#include "cuda/mock/record.h"
#include "cuda/nvrtc.h"
#include "cuda/toolkit.h"
#include "support/errors.h"
#include "support/process.h"
#include "tilery/tilery.h"

namespace tilery::cuda {
namespace {

class MockGpu : public testing::Test {
 protected:
  void SetUp() override {
    if (!std::filesystem::exists(mocks_)) GTEST_SKIP() << "the mock driver is not built";
  }

  /// As `ran_in_new_process`, with the mock driver's `settings` and mocks of NVRTC in `versions`.
  bool ran_on_mock(std::map<std::string, std::string> settings,
                   std::initializer_list<int> versions = {13, 12}) const {
    const test::TemporaryFolder cache;
    settings["TILERY_CACHE_DIR"] = cache.path();
    settings["LD_LIBRARY_PATH"] = mocks_;
    for (const int version : versions) {
      settings["TILERY_WHEEL_FOLDERS"] += fmt::format("{}/nvidia/cu{}/lib:", mocks_, version);
    }
    std::list<test::ScopedVariable> variables;
    for (const auto& [name, value] : settings) variables.emplace_back(name.c_str(), value);
    return test::ran_in_new_process();
  }

  static const test::MockRecord& record() {
    void* const mock = dlopen("libcuda.so.1", RTLD_NOW);
    return *static_cast<const test::MockRecord*>(dlsym(mock, "mock_record"));
  }

  static Tensor launched() {
    Tensor sums = asarray({1, 2, 3}, {3}, {.device = Device::cuda()}) + 1;
    eval(sums);
    return sums;
  }

  static std::string loaded_image() {
    launched();
    return record().image.data();
  }

  static std::string first_cublas() { return toolkit_paths({"cublas13", "cublas12"})[0]; }

 private:
  const std::string mocks_ = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "mock";
};

TEST_F(MockGpu, OneThatBothKnowGetsCuda13) {
  if (ran_on_mock({{"MOCK_ARCHITECTURE", "75"}})) return;
  EXPECT_EQ(loaded_image(), "cubin for sm_75 by 13");
  EXPECT_EQ(first_cublas(), "cublas13");
}

TEST_F(MockGpu, AV100GetsCuda12) {
  if (ran_on_mock({{"MOCK_ARCHITECTURE", "70"}})) return;
  EXPECT_EQ(loaded_image(), "cubin for sm_70 by 12");
  EXPECT_EQ(first_cublas(), "cublas12");
  EXPECT_STREQ(compile_to_cubin("", 120).c_str(), "cubin for sm_120 by 13");
}

TEST_F(MockGpu, OneTooOldForAnyNvrtcIsNamed) {
  if (ran_on_mock({{"MOCK_ARCHITECTURE", "35"}})) return;
  EXPECT_REFUSED(DeviceError, launched(), "sm_35", "too old");
}

TEST_F(MockGpu, ALaterNvrtcThatKnowsItBeatsPtx) {
  if (ran_on_mock({{"MOCK_ARCHITECTURE", "120"}}, {12, 13})) return;
  EXPECT_EQ(loaded_image(), "cubin for sm_120 by 13");
}

TEST_F(MockGpu, PtxBeatsAnNvrtcThatTheDriverCannotRun) {
  if (ran_on_mock({{"MOCK_ARCHITECTURE", "120"}, {"MOCK_DRIVER", "12080"}})) return;
  EXPECT_THAT(loaded_image(), testing::Not(testing::HasSubstr("by 13")));
  EXPECT_EQ(first_cublas(), "cublas12");
}

TEST_F(MockGpu, OneNewerThanAnyNvrtcGetsPtx) {
  if (!has_compiler()) GTEST_SKIP() << "NVRTC is not installed";
  if (ran_on_mock({{"MOCK_ARCHITECTURE", "990"}}, {})) return;
  EXPECT_THAT(loaded_image(), testing::HasSubstr(".target sm_"));
  // Without a rounding mode, the driver would be free to contract the two.
  const auto* source = "__global__ void f(float* x) { x[0] = x[1] * x[2] + x[3]; }";
  EXPECT_THAT(compile_to_cubin(source, 990), testing::HasSubstr("mul.rn.f32"));
}

TEST_F(MockGpu, OneWithoutPoolsFreesOnlyWhatNoKernelUses) {
  if (ran_on_mock({{"MOCK_POOLS", "0"}, {"MOCK_KERNEL_MS", "20"}})) return;
  EXPECT_EQ(asarray({4, 5}).to(Device::cuda()).to_vector<int>(), (std::vector{4, 5}));
  launched();
  release_cached_memory();
  EXPECT_GE(record().plain_allocations, 3);
  EXPECT_EQ(record().plain_frees_when_idle, record().plain_allocations);
}

TEST_F(MockGpu, ACaptureIsRefused) {
  if (ran_on_mock({{"MOCK_CAPTURE", "1"}})) return;
  EXPECT_REFUSED(DeviceError, launched(), "CUDA graph");
}

TEST_F(MockGpu, AThreadMayOutliveTheDriver) {
  if (ran_on_mock({{"MOCK_KERNEL_MS", "1"}})) return;
  static std::latch has_run(1);
  std::thread([] {
    launched();
    has_run.count_down();
    while (true) launched();
  }).detach();
  has_run.wait();
}

}  // namespace
}  // namespace tilery::cuda
