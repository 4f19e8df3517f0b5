#include "core/small_vector.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <memory>
#include <vector>

namespace tilery {
namespace {

TEST(SmallVector, HoldsWhatAVectorDoesOnBothSidesOfItsInlineSize) {
  using Pointer = std::shared_ptr<int>;
  for (int count = 0; count < 20; ++count) {
    std::vector<Pointer> expected;
    {
      SmallVector<Pointer, 3> list;
      for (int i = 0; i < count; ++i) list.push_back(expected.emplace_back(new int(i)));
      SmallVector<Pointer, 3> moved(std::move(list));
      EXPECT_TRUE(std::ranges::equal(moved, expected));

      moved.append(expected);
      EXPECT_TRUE(std::ranges::equal(std::span(moved).last(count), expected));
      moved.resize(count / 2);
      moved.resize(count);
      for (int i = 0; i < count; ++i) {
        EXPECT_EQ(moved[i], i < count / 2 ? expected[i] : nullptr);
        EXPECT_EQ(expected[i].use_count(), i < count / 2 ? 2 : 1);
      }
    }
    for (const Pointer& pointer : expected) EXPECT_EQ(pointer.use_count(), 1);
  }
}

}  // namespace
}  // namespace tilery
