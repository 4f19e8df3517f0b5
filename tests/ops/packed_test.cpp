#include "tilery/packed.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "support/devices.h"
#include "support/errors.h"
#include "support/recorded_packed.h"
#include "tilery/kernel/packed.h"
#include "tilery/tilery.h"

namespace tilery {
namespace {

using testing::ElementsAre;
using Words = std::vector<std::uint32_t>;

class PackedOps : public test::OnDevice {
 protected:
  /// Evaluates all intrinsics on the same three vectors, many in each kernel.
  static std::vector<std::vector<Tensor>> all_intrinsics(const std::array<Words, 3>& words) {
    const std::vector<Operand> operands{put(words[0]), put(words[1]), put(words[2])};
    std::vector<std::vector<Tensor>> outputs;
    std::vector<Tensor> pending;
    for (const auto& [name, count, predicates] : packed::intrinsics()) {
      outputs.push_back(packed::call(name, {operands.begin(), operands.begin() + count}));
      pending.insert(pending.end(), outputs.back().begin(), outputs.back().end());
      if (pending.size() >= 16) eval(std::exchange(pending, {}));
    }
    eval(pending);
    return outputs;
  }

  /// Every pair of `values`, against arithmetic in double.
  template <class T>
  static void expect_exact(const std::vector<T>& values) {
    const Tensor a = put(values, {-1, 1});
    const Tensor b = put(values);
    const std::vector outputs{packed::saturating_add(a, b), packed::saturating_subtract(a, b),
                              packed::rounded_average(a, b), packed::absolute_difference(a, b)};
    eval(outputs);
    using Unsigned = std::make_unsigned_t<T>;
    for (int i = 0; i < 3; ++i) ASSERT_EQ(outputs[i].dtype(), dtype_of<T>);
    ASSERT_EQ(outputs[3].dtype(), dtype_of<Unsigned>);

    const auto saturated = [](double x) {
      return T(std::clamp<double>(x, std::numeric_limits<T>::min(), std::numeric_limits<T>::max()));
    };
    std::array<std::vector<T>, 3> expected;
    std::vector<Unsigned> distances;
    for (const double x : values) {
      for (const double y : values) {
        expected[0].push_back(saturated(x + y));
        expected[1].push_back(saturated(x - y));
        expected[2].push_back(T(std::round((x + y) / 2)));
        distances.push_back(Unsigned(std::abs(x - y)));
      }
    }
    for (int i = 0; i < 3; ++i) EXPECT_EQ(outputs[i].template to_vector<T>(), expected[i]) << i;
    EXPECT_EQ(outputs[3].template to_vector<Unsigned>(), distances);
  }

  template <class T>
  static std::vector<T> edges_and_random() {
    std::vector<T> values;
    for (const T edge :
         {T{0}, T(std::numeric_limits<T>::max() / 2), std::numeric_limits<T>::max()}) {
      for (unsigned step = -3; step != 4; ++step) values.push_back(T(unsigned(edge) + step));
    }
    std::mt19937 random(1);
    while (values.size() < 201) values.push_back(T(random()));
    return values;
  }
};
TILERY_ON_EACH_DEVICE(PackedOps);

TEST_P(PackedOps, MatchEveryRecordedCall) {
  const auto recorded = test::recorded_packed_calls();
  const auto intrinsics = packed::intrinsics();
  ASSERT_EQ(recorded.size(), intrinsics.size());
  std::array<Words, 3> words{Words{0}, Words{0}, Words{0}};
  for (const auto& intrinsic : intrinsics) {
    for (const auto& call : recorded.find(intrinsic.name)->second) {
      for (int i = 0; i < 3; ++i) words[i].push_back(call.operands[i]);
    }
  }
  const auto outputs = all_intrinsics(words);
  std::size_t row = 1;
  for (std::size_t i = 0; i < intrinsics.size(); ++i) {
    const Words results = outputs[i][0].to_vector<std::uint32_t>();
    std::vector<std::vector<bool>> flags;
    for (const Tensor& flag : std::span(outputs[i]).subspan(1))
      flags.push_back(flag.to_vector<bool>());
    for (const auto& call : recorded.find(intrinsics[i].name)->second) {
      std::string predicates;
      for (const auto& flag : flags) predicates += flag[row] ? '1' : '0';
      ASSERT_EQ(results[row], call.result) << intrinsics[i].name << ", row " << row;
      ASSERT_EQ(predicates, call.predicates) << intrinsics[i].name << ", row " << row;
      ++row;
    }
  }
}

// The header, which a GPU holds to its own instructions, is the reference.
#define EXPECT_unary(name) \
  [](unsigned a, unsigned, unsigned) -> unsigned { return kernel::name(a); }
#define EXPECT_binary(name) \
  [](unsigned a, unsigned b, unsigned) -> unsigned { return kernel::name(a, b); }
#define EXPECT_sum EXPECT_binary
#define EXPECT_ternary(name) \
  [](unsigned a, unsigned b, unsigned c) -> unsigned { return kernel::name(a, b, c); }
#define EXPECT_dot EXPECT_ternary
#define EXPECT_choice(name) \
  [](unsigned a, unsigned b, unsigned) -> unsigned { return kernel::name(a, b).value; }
#define EXPECT_pair_choice EXPECT_choice
#define REFERENCE(name, form, rule, lane) EXPECT_##form(name),
constexpr unsigned (*references[])(unsigned, unsigned,
                                   unsigned) = {TILERY_PACKED_OPERATIONS(REFERENCE)};

TEST_P(PackedOps, MatchTheHeaderOnEveryPairOfBytesAndInATail) {
  std::mt19937 random(1);
  std::array<Words, 3> words;
  for (std::uint32_t i = 0; i < 65536 + 13; ++i) {
    // Each lane goes through all pairs, in an order of its own.
    std::uint32_t a = 0;
    std::uint32_t b = 0;
    for (const std::uint32_t odd : {1, 257, 40503, 12345}) {
      a = a << 8 | (i * odd & 0xff);
      b = b << 8 | (i * odd >> 8 & 0xff);
    }
    words[0].push_back(a);
    words[1].push_back(b);
    words[2].push_back(random());
  }
  const auto outputs = all_intrinsics(words);
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    Words expected(words[0].size());
    for (std::size_t k = 0; k < expected.size(); ++k) {
      expected[k] = references[i](words[0][k], words[1][k], words[2][k]);
    }
    EXPECT_EQ(outputs[i][0].to_vector<std::uint32_t>(), expected) << packed::intrinsics()[i].name;
  }
}

TEST_P(PackedOps, FuseWithAReductionAtEveryShortLength) {
  Words words;
  std::uint64_t expected = 0;
  for (std::uint32_t length = 0; length < 70; ++length) {
    const Tensor x = put(words, {length});
    const auto before = stats().launches;
    EXPECT_EQ(sum(packed::vsadu4(x, 0x80808080U)).item<std::uint64_t>(), expected) << length;
    EXPECT_LE(stats().launches - before, 1);
    words.push_back(length * 0x01010101U);
    expected += 4 * (128 - length);
  }
}

TEST_P(PackedOps, TakeSignedWordsAndPlainNumbers) {
  const Tensor x = put<std::int32_t>({-7, 5});
  EXPECT_THAT(packed::vimax3_s32(x, -3, 0xfffffffeU).to_vector<std::int32_t>(), ElementsAre(-2, 5));
  EXPECT_EQ(packed::vadd4(astype(x, uint32), -1).dtype(), uint32);
  EXPECT_EQ(packed::dp4a_s(astype(x, uint32), 1, x).dtype(), int32);
  EXPECT_EQ(packed::vaddus4(0xf001, 0x2001).item<std::uint32_t>(), 0xff02U);

  const auto [value, high, low] = packed::vibmax_s16x2(x, 1);
  eval(value, high, low);
  EXPECT_THAT(value.to_vector<std::int32_t>(), ElementsAre(1, 5));
  EXPECT_THAT(high.to_vector<bool>(), ElementsAre(false, true));
  EXPECT_THAT(packed::vibmin_u32(x, 5).is_first.to_vector<bool>(), ElementsAre(false, true));
}

TEST_P(PackedOps, ElementsOfEightBitsAreExactForEveryPair) {
  std::vector<std::uint8_t> bytes(256);
  std::iota(bytes.begin(), bytes.end(), 0);
  expect_exact(bytes);
  expect_exact(std::vector<std::int8_t>(bytes.begin(), bytes.end()));
}

TEST_P(PackedOps, WiderElementsAreExactAtTheirEdges) {
  expect_exact(edges_and_random<std::int16_t>());
  expect_exact(edges_and_random<std::uint16_t>());
  expect_exact(edges_and_random<std::int32_t>());
  expect_exact(edges_and_random<std::uint32_t>());
}

TEST(PackedOperands, ArePromotedOrRefused) {
  const Tensor bytes = zeros({2}, {uint8});
  const Tensor words = zeros({2}, {uint32});
  EXPECT_EQ(packed::saturating_add(bytes, 200).dtype(), uint8);
  EXPECT_EQ(packed::saturating_add(bytes, astype(bytes, int8)).dtype(), int16);
  EXPECT_REFUSED(OverflowError, packed::saturating_add(bytes, 256), "saturating_add", "256");
  EXPECT_REFUSED(TypeError, packed::rounded_average(bytes, 0.5), "rounded_average", "float");
  EXPECT_REFUSED(TypeError, packed::absolute_difference(words, astype(words, int32)), "int64");
  EXPECT_REFUSED(TypeError, packed::vadd4(words, bytes), "vadd4", "uint8");
  EXPECT_REFUSED(TypeError, packed::vadd4(words, 1.0), "vadd4", "integer");
  EXPECT_REFUSED(OverflowError, packed::vadd4(words, 1LL << 32), "vadd4", "4294967296");
  EXPECT_REFUSED(OverflowError, packed::vadd4(words, -(1LL << 31) - 1), "vadd4", "-2147483649");
  EXPECT_REFUSED(ShapeError, packed::vadd4(words, zeros({3}, {int32})), "vadd4", "(3,)");
  EXPECT_REFUSED(ValueError, packed::call("vadd3", {words, words}), "vadd3");
  EXPECT_REFUSED(TypeError, packed::call("vadd4", {words}), "vadd4", "2 operands");
}

}  // namespace
}  // namespace tilery
