#include <gmock/gmock.h>

#include <array>
#include <future>

#include "cuda/nvrtc.h"
#include "cuda/queue.h"
#include "support/errors.h"
#include "support/process.h"
#include "support/supervised.h"
#include "tilery/tilery.h"

namespace tilery::cuda {
namespace {

using testing::Each;

constexpr const char* late_copy_source = R"(
  extern "C" __global__ void kernel(int* to, const int* from, long long count) {
    for (const long long start = clock64(); clock64() - start < 1500000000LL;) {}
    for (long long i = threadIdx.x; i < count; i += blockDim.x) to[i] = from[i];
  })";

TEST(LateCopy, Compiles) {
  if (!has_compiler()) GTEST_SKIP() << "NVRTC is not installed";
  EXPECT_FALSE(compile_to_cubin(late_copy_source, 90).empty());
}

/// Plays another library, with a non-blocking stream of its own.
class GpuStreams : public testing::Test {
 protected:
  static constexpr std::int64_t count = 1 << 20;

  void SetUp() override {
    if (!is_available(gpu_)) GTEST_SKIP() << describe(gpu_);
    Context context = nullptr;
    driver().retain_primary_context(&context, 0);
    scope_.emplace(context);
    driver().create_stream(&theirs_, 1);
    int major = 0;
    int minor = 0;
    driver().device_attribute(&major, DeviceAttribute::capability_major, 0);
    driver().device_attribute(&minor, DeviceAttribute::capability_minor, 0);
    Module module = nullptr;
    driver().load_module(&module, compile_to_cubin(late_copy_source, 10 * major + minor).data());
    driver().get_function(&late_copy_, module, "kernel");
    // Loading a kernel may wait for the GPU, so all are loaded now.
    const Tensor warm = filled(0);
    eval(warm + 1);
    synchronize(gpu_);
  }

  Tensor filled(int value) const {
    const Tensor x = full({count}, value, {int32, gpu_});
    eval(x);
    return x;
  }

  /// Copies after about a second.
  void late_copy(Stream stream, const void* to, const void* from, std::int64_t size = count) const {
    std::array<void*, 3> arguments{&to, &from, &size};
    driver().launch(late_copy_, 1, 1, 1, 256, 1, 1, 0, stream, arguments.data(), nullptr);
  }

  Stream ours() const { return static_cast<Stream>(stream_of(gpu_)); }
  void delay_ours() const { late_copy(ours(), nullptr, nullptr, 0); }

  static bool is_busy(Stream stream) {
    return driver().query_stream.attempt(stream) == Status::not_ready;
  }

  Tensor borrowed(const void* data, std::shared_ptr<const void> owner, bool is_ordered) const {
    return borrow(data, int32, {count},
                  {.device = gpu_, .owner = std::move(owner), .stream_ordered = is_ordered});
  }

  const Device gpu_ = Device::cuda();
  std::optional<ContextScope> scope_;
  Stream theirs_ = nullptr;
  Entry late_copy_ = nullptr;
};

TEST_F(GpuStreams, AnotherStreamWaitsForOurs) {
  const Tensor source = filled(7);
  const Tensor target = filled(0);
  const void* place = target.data();
  late_copy(ours(), place, source.data());
  make_stream_wait(theirs_, gpu_);
  EXPECT_TRUE(is_busy(ours()));
  std::vector<int> seen(count);
  driver().download(seen.data(), place, count * sizeof(int), theirs_);
  driver().synchronize(theirs_);
  EXPECT_THAT(seen, Each(7));
}

TEST_F(GpuStreams, AnOrderedBorrowIsHeldUntilReadAndThenDroppedUnasked) {
  const Tensor lender = filled(7);
  const void* data = lender.data();
  const auto was_busy = std::make_shared<std::promise<bool>>();
  std::shared_ptr<const void> owner(
      data, [was_busy, stream = ours()](const void*) { was_busy->set_value(is_busy(stream)); });
  delay_ours();
  const Tensor result = borrowed(data, std::move(owner), true) + 1;
  eval(result);
  EXPECT_TRUE(is_busy(ours()));
  auto dropped = was_busy->get_future();
  ASSERT_EQ(dropped.wait_for(std::chrono::minutes(1)), std::future_status::ready);
  EXPECT_FALSE(dropped.get());
  EXPECT_THAT(result.to_vector<int>(), Each(8));
}

TEST_F(GpuStreams, ALoopOverOrderedBorrowsCannotRunFarAhead) {
  const Tensor lender = filled(7);
  const void* data = lender.data();
  const auto owner = std::make_shared<int>();
  delay_ours();
  std::int64_t most_held = 0;
  for (int i = 0; i < 900; ++i) {
    eval(borrowed(data, owner, true) + 1);
    most_held = std::max<std::int64_t>(most_held, owner.use_count() - 1);
  }
  EXPECT_GT(most_held, 2);
  EXPECT_LT(most_held, 600);
}

TEST_F(GpuStreams, AnInterruptedWaitHoldsTheOwner) {
  const Tensor lender = filled(7);
  const void* data = lender.data();
  const auto owner = std::make_shared<int>();
  delay_ours();
  test::expect_interrupted([&] { eval(borrowed(data, owner, false) + 1); });
  test::expect_interrupted([&] { lender.to_vector<int>(); });
  test::expect_interrupted([&] { synchronize(gpu_); });
  EXPECT_TRUE(is_busy(ours()));
  EXPECT_EQ(owner.use_count(), 2);
  EXPECT_THAT((lender + 1).to_vector<int>(), Each(8));
}

TEST_F(GpuStreams, ReturnedMemoryIsNotReusedUnderADestroyedStream) {
  const Tensor target = filled(0);
  const void* place = target.data();
  SharedMemory shared = share(filled(7));
  make_stream_wait(theirs_, gpu_);
  late_copy(theirs_, place, shared.data);
  Call<Stream>(driver().library, "cuStreamDestroy_v2")(theirs_);
  shared = {};
  std::vector<Tensor> reusers(8);
  for (Tensor& reuser : reusers) reuser = filled(-1);
  driver().synchronize_context();
  EXPECT_THAT(target.to_vector<int>(), Each(7));
}

TEST_F(GpuStreams, ExportingAndDroppingNeitherBlocksNorGrows) {
  if (driver().record_context == nullptr) GTEST_SKIP() << "the driver is older than CUDA 12.5";
  const auto before = stats().bytes_in_use;
  late_copy(theirs_, nullptr, nullptr, 0);
  for (int i = 0; i < 50; ++i) share(filled(i));
  EXPECT_TRUE(is_busy(theirs_));
  EXPECT_LE(stats().bytes_in_use, before + count * 4);
  release_cached_memory();
  EXPECT_EQ(stats().bytes_in_use, before);
}

TEST(GpuFork, AfterAnotherLibraryStartedCudaTheErrorNamesSpawn) {
  if (!test::is_rerun() && !is_available(Device::cuda())) GTEST_SKIP() << describe(Device::cuda());
  if (test::ran_in_new_process()) return;
  const Driver theirs;
  theirs.init(0);
  EXPECT_TRUE(test::succeeds(test::start_fork(
      [] { EXPECT_REFUSED(DeviceError, synchronize(Device::cuda()), "forked", "spawn"); })));
}

}  // namespace
}  // namespace tilery::cuda
