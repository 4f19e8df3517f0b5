#include "cuda/gpu.h"

#include <gmock/gmock.h>

#include <bit>
#include <climits>
#include <cstdint>
#include <string>
#include <vector>

#include "cuda/nvrtc.h"
#include "support/devices.h"

namespace tilery::kernel {
namespace {

using Words = std::vector<std::uint64_t>;

// Each kernel takes an array of words, which it reads and overwrites.
constexpr const char* prelude = R"(
#include "tilery/kernel/divide.h"
#include "tilery/kernel/operators.h"
#include "tilery/kernel/partition.h"
#include "tilery/kernel/reduce.h"
using namespace tilery::kernel;
using Word = unsigned long long;
constexpr auto add = [](auto a, auto b) { return a + b; };

// It has padding, no default constructor and a field for which zero is no identity.
struct Summary {
  Summary(int i) : sum(1LL * i * i), count(1), least(i + 5) {}
  long long sum;
  short count;
  int least;
};
constexpr auto merge = [](Summary a, Summary b) {
  a.sum += b.sum;
  a.count += b.count;
  a.least = min(a.least, b.least);
  return a;
};
bool summarises(Summary s, long long n) {
  return s.count == n && s.sum == (n - 1) * n * (2 * n - 1) / 6 && s.least == 5;
}

// Counts, in words[0], the calls that were right for this work-item, and in words[1] all calls.
template <class Group>
void sweep(Group group, Word* words, int step) {
  const int size = group.size();
  Word right = summarises(reduce_over_group(group, Summary(group.rank()), merge), size);
  Word calls = 1;
  for (int n = 0; n <= 9 * size + 2; n += n <= 2 * size + 2 ? 1 : step, ++calls) {
    const auto element = [&](int i) { return Summary(i < 0 || i >= n ? -9 : i + 1); };
    right += summarises(joint_transform_reduce(group, n, Summary(0), merge, element), n + 1);
  }
  atomicAdd(words, right);
  atomicAdd(words + 1, calls);
}
)";

constexpr const char* any_work_group = "sweep(WorkGroup{}, words, 61);";

constexpr const char* fixed_work_groups = R"(
  if (blockDim.x == 7) sweep(WorkGroupOf<7>{}, words, 1);
  if (blockDim.x == 64) sweep(WorkGroupOf<64>{}, words, 1);
  if (blockDim.x == 1024) sweep(WorkGroupOf<1024>{}, words, 61);)";

// One warp holds sub-groups of every size on different paths, and a lane that exits.
constexpr const char* sub_groups = R"(
  const int item = threadIdx.x;
  if (item == 0) return;
  else if (item < 2) sweep(SubGroup<1>{}, words, 1);
  else if (item < 4) sweep(SubGroup<2>{}, words, 1);
  else if (item < 8) sweep(SubGroup<4>{}, words, 1);
  else if (item < 16) sweep(SubGroup<8>{}, words, 1);
  else if (item < 32) sweep(SubGroup<16>{}, words, 1);
  else if (item < 64) sweep(SubGroup<32>{}, words, 1);
  else sweep(SubGroup<4>{}, words, 1 + item / 4 % 3);)";

constexpr const char* minimum_of_eight = R"(
  const auto least = [](Word a, Word b) { return a < b ? a : b; };
  words[16 + threadIdx.x] = joint_reduce(WorkGroup{}, words, words + 8, Minimum{});
  words[32 + threadIdx.x] = joint_reduce(SubGroup<16>{}, words, words + 8, Word{99}, least);)";

constexpr const char* longest_range = R"(
  const auto itself = [](int i) { return static_cast<long long>(i); };
  const Word sum = joint_transform_reduce(WorkGroup{}, static_cast<int>(words[0]), 0LL, add, itself);
  if (threadIdx.x == 0) words[1] = sum;)";

constexpr const char* nested_floats = R"(
  words[threadIdx.x] = __float_as_uint(joint_transform_reduce<1>(WorkGroup{}, 999LL, 0.0f, add,
      [](long long i) {
        return joint_transform_reduce(Solo{}, 7, 0.0f, add, [&](int j) { return 1.0f / (7 * i + j + 1); });
      }));)";

constexpr const char* arithmetic = R"(
  const Word n = words[0], d = words[1];
  words[0] = Divider<Word>(d).quotient(n);
  words[1] = Divider<unsigned>(d).remainder(n >> 32);
  words[2] = partition(n, d, d - 1).offset;
  words[3] = tile_at(n, d, tile_count(n, d) - 1).size;)";

std::string source_of(const std::string& body) {
  return prelude + (R"(extern "C" __global__ __launch_bounds__(1024) void kernel(Word* words) {)" +
                    body + "}");
}

TEST(KernelHeaders, CompileWithNvrtc) {
  if (!cuda::has_compiler()) GTEST_SKIP() << "NVRTC is not installed";
  std::string bodies;
  for (const char* body : {any_work_group, fixed_work_groups, minimum_of_eight, longest_range,
                           nested_floats, arithmetic, sub_groups}) {
    bodies.append("{").append(body).append("}");
  }
  EXPECT_THAT(cuda::compile_to_cubin(source_of(bodies), 90), testing::StartsWith("\177ELF"));
}

TEST(KernelHeaders, RefuseTheMergeOfNothingWithoutAnIdentity) {
  if (!cuda::has_compiler()) GTEST_SKIP() << "NVRTC is not installed";
  for (const char* body : {"exclusive_scan_over_group(WorkGroup{}, words[0], add);",
                           "joint_exclusive_scan(WorkGroup{}, words, words + 8, words, add);",
                           "joint_reduce(WorkGroup{}, words, words + 8, add);"}) {
    const std::string source = "#include \"tilery/kernel/scan.h\"\n" + source_of(body);
    EXPECT_THAT([&] { cuda::compile_to_cubin(source, 90); },
                testing::Throws<cuda::CompileError>(
                    testing::Field(&cuda::CompileError::log, testing::HasSubstr("pass an init"))));
  }
}

class KernelHeadersOnGpu : public testing::Test {
 protected:
  void SetUp() override {
    if (!is_available(Device::cuda())) GTEST_SKIP() << describe(Device::cuda());
  }

  static Words run(const char* body, unsigned threads, Words words) {
    cuda::Gpu& gpu = cuda::Gpu::get(0);
    const std::int64_t bytes = std::ssize(words) * 8;
    const auto buffer = gpu.allocate(bytes);
    gpu.upload(buffer->data, words.data(), bytes);
    gpu.launch(*gpu.load_kernel(source_of(body)), {.threads = threads},
               Words{reinterpret_cast<std::uint64_t>(buffer->data)});
    gpu.download(words.data(), buffer->data, bytes);
    return words;
  }

  static void expect_all_right(const char* body, unsigned threads) {
    const Words counts = run(body, threads, {0, 0});
    EXPECT_GT(counts[1], threads);
    EXPECT_EQ(counts[0], counts[1]) << threads << " work-items";
  }
};

TEST_F(KernelHeadersOnGpu, WorkGroupsOfEverySizeReduceEveryLength) {
  for (unsigned threads = 1; threads <= 1024; ++threads) expect_all_right(any_work_group, threads);
}

TEST_F(KernelHeadersOnGpu, WorkGroupsOfFixedSizeReduceEveryLength) {
  for (const unsigned threads : {7, 64, 1024}) expect_all_right(fixed_work_groups, threads);
}

TEST_F(KernelHeadersOnGpu, SubGroupsIgnoreTheirNeighbours) { expect_all_right(sub_groups, 108); }

TEST_F(KernelHeadersOnGpu, SixteenWorkItemsReadNothingPastEightElements) {
  Words words{1, 2, 3, 4, 5, 6, 7, 8};
  words.resize(48);
  words = run(minimum_of_eight, 16, words);
  EXPECT_EQ(Words(words.begin() + 16, words.end()), Words(32, 1));
}

TEST_F(KernelHeadersOnGpu, TheLengthMayBeTheLargestInt) {
  constexpr std::uint64_t count = INT_MAX;
  for (const unsigned threads : {1000, 1024}) {
    EXPECT_EQ(run(longest_range, threads, {count, 0})[1], count * (count - 1) / 2);
  }
}

TEST_F(KernelHeadersOnGpu, NestedReductionsGiveEveryWorkItemTheSameBits) {
  const Words bits = run(nested_floats, 100, Words(100));
  EXPECT_THAT(bits, testing::Each(bits[0]));
  double harmonic = 0;
  for (int k = 1; k <= 999 * 7; ++k) harmonic += 1.0 / k;
  EXPECT_NEAR(std::bit_cast<float>(static_cast<std::uint32_t>(bits[0])), harmonic, 1e-5);
}

TEST_F(KernelHeadersOnGpu, DividesAndPartitions) {
  constexpr std::uint64_t n = INT64_MAX;
  constexpr std::uint64_t d = 1000003;
  EXPECT_EQ(run(arithmetic, 1, {n, d, 0, 0}), (Words{n / d, (n >> 32) % d, n - n / d, n % d}));
}

}  // namespace
}  // namespace tilery::kernel
