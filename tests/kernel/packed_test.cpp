#include "tilery/kernel/packed.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <future>
#include <random>

#include "cuda/gpu.h"
#include "cuda/nvrtc.h"
#include "support/devices.h"
#include "support/recorded_packed.h"
#include "tilery/kernel/packed_cuda_names.h"

namespace tilery::kernel {
namespace {

// Each form as the body of a function of a, b and c that gives the result in the low word and the
// predicates above it, first one highest. OWN calls Tilery's name and CUDA the vendor's. The GPU's
// source is made of the same text.
#define OWN_unary(name, rule, Word) return unsigned(name(a));
#define OWN_binary(name, rule, Word) return unsigned(name(a, b));
#define OWN_sum OWN_binary
#define OWN_ternary(name, rule, Word) return unsigned(name(a, b, c));
#define OWN_dot OWN_ternary
#define OWN_choice(name, rule, Word)  \
  const auto [value, p] = name(a, b); \
  return unsigned(value) | Outcome(p) << 32;
#define OWN_pair_choice(name, rule, Word) \
  const auto [value, p, q] = name(a, b);  \
  return value | Outcome(2 * p + q) << 32;

#define CUDA_unary(name, rule, Word) OWN_unary(__##name, rule, Word)
#define CUDA_binary(name, rule, Word) OWN_binary(__##name, rule, Word)
#define CUDA_sum CUDA_binary
#define CUDA_ternary(name, rule, Word) OWN_ternary(__##name, rule, Word)
#define CUDA_dot(name, rule, Word) return unsigned(__##rule(Word(a), Word(b), Word(c)));
#define CUDA_choice(name, rule, Word)        \
  bool p = false;                            \
  const unsigned value = __##name(a, b, &p); \
  return value | Outcome(p) << 32;
#define CUDA_pair_choice(name, rule, Word)       \
  bool p = false;                                \
  bool q = false;                                \
  const unsigned value = __##name(a, b, &p, &q); \
  return value | Outcome(2 * p + q) << 32;

#define FUNCTION(body) \
  [](unsigned a, [[maybe_unused]] unsigned b, [[maybe_unused]] unsigned c) -> Outcome { body }
#define BOTH(name, form, rule, lane) \
  FUNCTION(OWN_##form(name, rule, )), FUNCTION(CUDA_##form(name, rule, detail::lane_rules::lane))

using Outcome = unsigned long long;
using Function = Outcome (*)(unsigned, unsigned, unsigned);

struct Operation {
  const char* name;
  Function own;
  Function as_in_cuda;
};

#define ROW(name, form, rule, lane) {#name, BOTH(name, form, rule, lane)},
constexpr Operation operations[] = {TILERY_PACKED_OPERATIONS(ROW)};
constexpr std::size_t operation_count = std::size(operations);

static_assert(std::ranges::all_of(operations, [](const Operation& operation) {
  return operation.own(0x7fff8000, 0x7f80ff01, 0x80000001) ==
         operation.as_in_cuda(0x7fff8000, 0x7f80ff01, 0x80000001);
}));
// Ties of the signed average: (1, 2), (-1, -2) and (-2, -3).
static_assert(vavgs4(0x0001fffe, 0x0002fefd) == 0x0002fefd);
// Recorded rows.
static_assert(vsads4(0xfffe017e, 0xfd818100) == 0x17d);
static_assert(dp2a_hi_s(0x7e027ffe, int(0x81017eff), 0x7f81fdfd) == 0x7f43fafd);
static_assert(vibmin_s16x2(3, 0x7ffe0001).high_is_first &&
              !vibmin_s16x2(3, 0x7ffe0001).low_is_first);
static_assert(viaddmax_s32(0x7fffffff, 1, -5) == -5);

template <class T>
struct Two {
  T x, y;
};
template <class T>
struct Four {
  T x, y, z, w;
};
static_assert(__dp4a(Four<signed char>{1, -2, 3, -4}, Four<signed char>{5, 6, 7, 8}, 100) == 82);
static_assert(__dp2a_hi(Two<unsigned short>{60000, 2}, Four<unsigned char>{1, 1, 200, 3}, 0U) ==
              12000006);

TEST(Packed, MatchesEveryRecordedCall) {
  const auto recorded = test::recorded_packed_calls();
  ASSERT_EQ(recorded.size(), operation_count);
  for (const auto& [name, own, as_in_cuda] : operations) {
    for (const auto& [x, result, predicates] : recorded.at(name)) {
      const Outcome expected = result | std::stoull("0" + predicates, {}, 2) << 32;
      ASSERT_EQ(own(x[0], x[1], x[2]), expected) << name << std::hex << ' ' << x[0] << ' ' << x[1];
      ASSERT_EQ(as_in_cuda(x[0], x[1], x[2]), expected) << "__" << name;
    }
  }
}

struct Triple {
  unsigned a, b, c;
};

/// A digest is a polynomial in an odd number, so any one wrong outcome in its run changes it.
constexpr std::size_t run_length = 1024;
constexpr Outcome multiplier = 0x9e3779b97f4a7c15;

#define TEXT(...) #__VA_ARGS__
#define EXPANDED_TEXT(...) TEXT(__VA_ARGS__)
#define DEVICE_ROW(name, form, rule, lane) \
  EXPANDED_TEXT(if (operation-- == 0) return agreed(x, BOTH(name, form, rule, lane));)

constexpr const char* gpu_source = R"(
#include "tilery/kernel/packed.h"
using namespace tilery::kernel;
using Outcome = unsigned long long;
static_assert(vavgs4(0x0001fffe, 0x0002fefd) == 0x0002fefd && vibmax_s32(-1, -1).is_first);

template <class Own, class Cuda>
Outcome agreed(const unsigned* x, Own own, Cuda cuda) {
  const Outcome outcome = cuda(x[0], x[1], x[2]);
  return own(x[0], x[1], x[2]) == outcome ? outcome : ~0ULL;
}
Outcome outcome_of(int operation, const unsigned* x) {)" TILERY_PACKED_OPERATIONS(DEVICE_ROW) R"(
  return 0;
}
extern "C" __global__ void kernel(const unsigned* triples, Outcome* digests, Outcome runs,
                                  Outcome length, Outcome multiplier) {
  const int operation = blockIdx.x;
  for (Outcome run = threadIdx.x; run < runs; run += blockDim.x) {
    Outcome digest = 0;
    for (Outcome i = run * length; i < (run + 1) * length; ++i) {
      digest = digest * multiplier + outcome_of(operation, triples + 3 * i);
    }
    digests[operation * runs + run] = digest;
  }
})";

TEST(Packed, EveryIntrinsicCompilesWithNvrtc) {
  if (!cuda::has_compiler()) GTEST_SKIP() << "NVRTC is not installed";
  for (const int architecture : {75, 90}) {
    EXPECT_THAT(cuda::compile_to_cubin(gpu_source, architecture), testing::StartsWith("\177ELF"));
  }
}

class PackedOnGpu : public testing::Test {
 protected:
  void SetUp() override {
    if (!is_available(Device::cuda())) GTEST_SKIP() << describe(Device::cuda());
  }

  /// For a whole number of runs.
  static void expect_host_agrees(const std::vector<Triple>& triples) {
    const std::size_t runs = triples.size() / run_length;
    std::vector<Outcome> digests(operation_count * runs);
    const std::int64_t input_bytes = std::span(triples).size_bytes();
    const std::int64_t output_bytes = std::span(digests).size_bytes();
    cuda::Gpu& gpu = cuda::Gpu::get(0);
    const auto input = gpu.allocate(input_bytes);
    const auto output = gpu.allocate(output_bytes);
    gpu.upload(input->data, triples.data(), input_bytes);
    gpu.launch(*gpu.load_kernel(gpu_source), {.blocks = operation_count, .threads = 256},
               std::vector<std::uint64_t>{reinterpret_cast<std::uint64_t>(input->data),
                                          reinterpret_cast<std::uint64_t>(output->data), runs,
                                          run_length, multiplier});
    gpu.download(digests.data(), output->data, output_bytes);

    const auto check = [&](std::size_t index) {
      for (std::size_t run = 0; run < runs; ++run) {
        Outcome digest = 0;
        for (const auto& [a, b, c] : std::span(triples).subspan(run * run_length, run_length)) {
          digest = digest * multiplier + operations[index].own(a, b, c);
        }
        ASSERT_EQ(digest, digests[index * runs + run]) << operations[index].name << ", run " << run;
      }
    };
    std::vector<std::future<void>> checks;
    for (std::size_t i = 0; i < operation_count; ++i) {
      checks.push_back(std::async(std::launch::async, check, i));
    }
    for (auto& done : checks) done.get();
  }

  unsigned word() { return static_cast<unsigned>(random_()); }

 private:
  std::mt19937 random_{1};
};

TEST_F(PackedOnGpu, AgreesWithTheHostOnEveryPairOfBytesInEveryLane) {
  std::vector<Triple> triples;
  for (int shift = 0; shift < 32; shift += 8) {
    // The neighbours are random, or such that a carry or a borrow would pass through them.
    const auto among = [&](unsigned others, unsigned byte) {
      return (others & ~(0xffU << shift)) | byte << shift;
    };
    for (unsigned pair = 0; pair < 1 << 16; ++pair) {
      const unsigned a = pair >> 8;
      const unsigned b = pair & 0xff;
      triples.push_back({among(word(), a), among(word(), b), word()});
      for (const unsigned others : {0U, ~0U}) {
        triples.push_back({among(others, a), among(0, b), word()});
        triples.push_back({among(others, a), among(~0U, b), word()});
      }
    }
  }
  expect_host_agrees(triples);
}

TEST_F(PackedOnGpu, AgreesWithTheHostOnAHundredMillionRandomWords) {
  std::vector<Triple> triples(10'000 * run_length);
  for (int batch = 0; batch < 10 && !HasFailure(); ++batch) {
    for (Triple& triple : triples) triple = {word(), word(), word()};
    expect_host_agrees(triples);
  }
}

}  // namespace
}  // namespace tilery::kernel
