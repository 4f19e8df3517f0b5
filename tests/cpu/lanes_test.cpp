#include <gtest/gtest.h>

#include <numeric>

#include "support/foreign_memory.h"
#include "support/reference.h"
#include "tilery/tilery.h"

namespace tilery::test {
namespace {

using reference::Array;
using reference::Number;
using reference::Position;

/// 1, 2, 3, ... in row-major order.
Array counting(std::int64_t rows, std::int64_t width) {
  return reference::generate({rows, width},
                             [&](const Position& at) { return Number{at[0] * width + at[1] + 1}; });
}

TEST(Lanes, SeamsMayFallOnAnyLaneAndNothingBeyondTheBufferIsRead) {
  for (std::int64_t width = 1; width <= 36; ++width) {
    std::vector<std::int32_t> values(2 * width);
    std::iota(values.begin(), values.end(), 1);
    const ForeignMemory memory(values, Device::cpu(), width % 2 == 0);
    const Tensor x = memory.view({2, width});
    const PadWidth sides{width % 19, 1 + width % 5};
    for (const auto mode : {PadMode::constant, PadMode::edge, PadMode::reflect, PadMode::wrap}) {
      const Tensor once = pad(x, {{0, 0}, sides}, {.mode = mode, .value = -1});
      const Array expected = reference::pad(counting(2, width), 1, sides, mode, {-1});
      EXPECT_EQ(reference::difference(pad(once, {{0, 0}, {3, 2}}),
                                      reference::pad(expected, 1, {3, 2}, PadMode::constant, {})),
                "");
    }
  }
}

TEST(Lanes, NarrowNeighboursAreTakenFromWholeWords) {
  for (const DType dtype : {int8, int16}) {
    for (const std::int64_t width : {6, 8, 12}) {
      const Array x = reference::generate({1001, width}, [](const Position& at) {
        return Number{(at[0] * 37 + at[1] * at[1] * 11) % 256 - 128};
      });
      const Tensor stored = reference::to_tensor(x, dtype, Device::cpu());
      EXPECT_EQ(reference::difference(argmax(stored, {.axes = 1, .keepdims = true}),
                                      reference::reduce(x, {1}, reference::first_largest)),
                "");
    }
  }
}

TEST(Lanes, ShortRowsThatShareCacheLinesAreNotStreamed) {
  const auto streams = [](std::int64_t width) {
    const Tensor rows = astype(arange(width), float32) + ones({1 << 20, 1}, {.dtype = float32});
    return explain(rows, {.code = true}).find("nontemporal") != std::string::npos;
  };
  EXPECT_FALSE(streams(20));
  EXPECT_TRUE(streams(32));
  EXPECT_TRUE(streams(2001));
}

}  // namespace
}  // namespace tilery::test
