#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "support/devices.h"
#include "support/foreign_memory.h"
#include "support/reference.h"

namespace tilery::test {
namespace {

using reference::Array;
using reference::Number;

enum class Layout : std::uint8_t { dense, transposed, misaligned };

/// It would be the largest element, and spoil a sum, if it were read.
constexpr std::int32_t sentinel = 1'000'000;

struct Placement {
  Strides strides;
  std::int64_t offset = 0;
  std::int64_t span = 1;
};

/// A misaligned layout starts an element late and leaves a gap after each row.
Placement place(const Shape& shape, Layout layout) {
  Placement result{.strides = Strides(shape.size()), .offset = layout == Layout::misaligned};
  for (std::size_t i = 0; i < shape.size(); ++i) {
    const std::size_t axis = layout == Layout::transposed ? i : shape.size() - 1 - i;
    result.strides[axis] = result.span;
    result.span *= shape[axis] + (i == 0 ? result.offset : 0);
  }
  return result;
}

std::vector<std::int32_t> lay_out(const Array& x, const Placement& placement, int sentinels_after) {
  std::vector<std::int32_t> memory(placement.span + sentinels_after, sentinel);
  reference::generate(x.shape, [&](const reference::Position& position) {
    std::int64_t at = placement.offset;
    for (int axis = 0; axis < x.rank(); ++axis) at += position[axis] * placement.strides[axis];
    memory[at] = static_cast<std::int32_t>(x.at(position).re);
    return Number{};
  });
  return memory;
}

class ReductionSweep : public OnDevice {
 protected:
  /// Each axis set gets the next layout, so that `shapes` together meet all with few compilations.
  void sweep(const std::vector<Shape>& shapes) {
    for (const Shape& shape : shapes) {
      const Array x = reference::generate(shape, [&](const reference::Position&) {
        return Number{static_cast<std::int64_t>(random_() % 199) - 99};
      });
      for (unsigned set = 1; set < 1U << x.rank(); ++set) {
        std::vector<int> axes;
        for (int axis = 0; axis < x.rank(); ++axis) {
          if ((set >> axis & 1) != 0) axes.push_back(axis);
        }
        check(x, axes, static_cast<Layout>((set + turn_) % 3));
      }
      ++turn_;
    }
  }

 private:
  void check(const Array& x, const std::vector<int>& axes, Layout layout) {
    SCOPED_TRACE(fmt::format("shape {}, axes {}, layout {}", to_string(x.shape),
                             fmt::join(axes, ","), static_cast<int>(layout)));
    // Where there is no guard page, sentinels take its place.
    const bool guard_the_start = random_() % 4 == 0;
    const int margin = device().is_cuda() || guard_the_start ? 64 : 0;
    const Placement from = place(x.shape, layout);
    const ForeignMemory input(lay_out(x, from, margin), device(), guard_the_start);
    const Tensor t = input.view(x.shape, from.strides, from.offset);

    const Array sums = reduce(x, axes, reference::total);
    const Placement to = place(sums.shape, layout);
    const ForeignMemory output(std::vector(to.span + margin, sentinel), device(), guard_the_start);
    eval_into(sum(t, {.axes = axes, .keepdims = true, .dtype = int32}), output.data() + to.offset,
              to.strides);
    EXPECT_TRUE(output.read() == lay_out(sums, to, margin));

    EXPECT_EQ(difference(argmax(t, {.axes = axes, .keepdims = true}),
                         reduce(x, axes, reference::first_largest)),
              "");
  }

  std::mt19937 random_;
  unsigned turn_ = 0;
};
TILERY_ON_EACH_DEVICE(ReductionSweep);

TEST_P(ReductionSweep, Rank1) {
  for (const std::int64_t n : {1, 2, 7, 8, 9, 31, 33, 64, 127, 1000, 4097, 65536, 300'001}) {
    sweep({{n}, {n}});
  }
}

TEST_P(ReductionSweep, Rank2) {
  for (const Shape& shape :
       {Shape{5, 3}, {40'001, 3}, {16'384, 8}, {3, 40'001}, {4099, 17}, {257, 515}, {128, 1024}}) {
    sweep({shape, shape, shape});
  }
}

TEST_P(ReductionSweep, Rank3) {
  sweep({{3, 5, 7}, {2, 20'011, 3}, {9001, 4, 4}, {3, 2, 20'011}, {37, 41, 67}, {16, 64, 128}});
}

TEST_P(ReductionSweep, Rank4) { sweep({{2, 3, 1, 5}, {301, 3, 67, 2}, {5, 33, 4, 130}}); }

}  // namespace
}  // namespace tilery::test
