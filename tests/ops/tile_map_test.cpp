#include "tilery/tile_map.h"

#include <gmock/gmock.h>

#include <atomic>
#include <numeric>

#include "support/devices.h"
#include "support/errors.h"
#include "support/foreign_memory.h"
#include "support/supervised.h"
#include "support/thread_count.h"
#include "tilery/kernel/group.h"
#include "tilery/tilery.h"

namespace tilery {
namespace {

using kernel::InputView;
using kernel::OutputView;
using kernel::Tile;
using testing::ElementsAre;
using HostFunction = std::function<void(const HostTile&)>;

/// Defines functions for the CPU, and `source` with their text for the GPU.
#define FOR_BOTH_DEVICES(...) \
  __VA_ARGS__                 \
  const std::string source =  \
      "#include <tilery/kernel/group.h>\nusing namespace tilery::kernel;\n" #__VA_ARGS__;

FOR_BOTH_DEVICES(
    /// A weighted sum over (-2..1, -1..3), each element's place, and what each tile is given.
    template <class Group>
    void survey(Group group, Tile<2> tile, InputView<int, 2> x, OutputView<long, 2> sum,
                OutputView<long, 3> place, OutputView<long, 1> box) {
      tile.for_each(group, [&](long i, long j) {
        for (long a = i - 2; a <= i + 1; ++a) {
          for (long b = j - 1; b <= j + 3; ++b) {
            if (a < x.begin(0) || a >= x.end(0) || b < x.begin(1) || b >= x.end(1)) continue;
            sum(i, j) += x(a, b) * ((a - i + 3) * 10 + b - j);
          }
        }
        place(i, j, 0) = tile.offset(0) + i;
        place(i, j, 2) = tile.offset(1) + j;
      });
      if (group.rank() == 0) box(0) = x.size(0), box(1) = sum.size(1);
    }

    template <class Group, class T, int Rank>
    void look_up(Group group, Tile<Rank> tile, InputView<T, Rank> x, InputView<T, 1> table,
                 OutputView<T, Rank> y) {
      tile.for_each(group, [&](auto... i) { y(i...) = table(x(i...)); });
    }

    template <class Group>
    void mark(Group group, Tile<1> tile, OutputView<long, 0> end) {
      if (group.rank() == 0) end() = tile.offset(0) + tile.size(0);
    })

class TileMap : public test::OnDevice {
 protected:
  static std::vector<Tensor> run(const std::string& name, const HostFunction& on_cpu,
                                 const std::vector<TileInput>& inputs,
                                 const std::vector<TileOutput>& outputs, TileOptions options = {}) {
    options.device = device();
    if (!device().is_cuda()) return tile_map(on_cpu, inputs, outputs, options);
    const std::string entry = "\nvoid entry(auto... all) { " + name + "(WorkGroup{}, all...); }";
    return tile_map({.source = source + entry, .name = "entry", .group_size = 37}, inputs, outputs,
                    options);
  }

  template <int Rank>
  static Tile<Rank> box_of(const HostTile& tile) {
    Tile<Rank> box{};
    std::ranges::copy(tile.pieces, box.pieces);
    return box;
  }

  template <int Rank>
  static Tensor looked_up(const Tensor& x, const TileOptions& options = {}) {
    const auto on_cpu = [](const HostTile& t) {
      look_up(kernel::Solo{}, box_of<Rank>(t), t.input<int, Rank>(0), t.input<int, 1>(1),
              t.output<int, Rank>(0));
    };
    return run("look_up", on_cpu, {{x}, {.tensor = put({10, 11, 12}), .whole = true}}, {{int32}},
               options)[0];
  }

  static Tensor ends_of_tiles(std::int64_t length, std::int64_t tile) {
    const auto on_cpu = [](const HostTile& t) {
      mark(kernel::Solo{}, box_of<1>(t), t.output<long, 0>(0));
    };
    return run("mark", on_cpu, {}, {{.dtype = int64, .per_tile = true}},
               {.tile = Shape{tile}, .domain = Shape{length}})[0];
  }
};
TILERY_ON_EACH_DEVICE(TileMap);

/// Walks to the element that stands for `i`, or gives -1.
long walk(long i, long n, const std::optional<PadOptions>& border) {
  while (i < 0 || i >= n) {
    if (!border || border->mode == PadMode::constant) return -1;
    if (border->mode == PadMode::edge || n == 1) return i < 0 ? 0 : n - 1;
    if (border->mode == PadMode::wrap) i += i < 0 ? n : -n;
    if (border->mode == PadMode::reflect) i = i < 0 ? -i : 2 * (n - 1) - i;
  }
  return i;
}

TEST_P(TileMap, MatchesBruteForceAtEveryBorder) {
  const auto on_cpu = [](const HostTile& t) {
    survey(kernel::Solo{}, box_of<2>(t), t.input<int, 2>(0), t.output<long, 2>(0),
           t.output<long, 3>(1), t.output<long, 1>(2));
  };
  const std::vector<std::optional<PadOptions>> borders{
      std::nullopt, PadOptions{PadMode::constant, -7}, PadOptions{PadMode::edge},
      PadOptions{PadMode::reflect}, PadOptions{PadMode::wrap}};
  int turn = 0;
  for (const auto& [rows, columns] : {std::pair{1L, 1L}, {2, 3}, {1, 9}, {8, 2}, {13, 17}}) {
    std::vector<int> values(rows * columns);
    std::iota(values.begin(), values.end(), 1);
    for (const Shape& tile : {Shape{1, 1}, {2, 3}, {4, 5}, {3, 100}, {INT64_MAX, INT64_MAX}}) {
      for (const auto& border : borders) {
        SCOPED_TRACE(to_string({rows, columns, tile[0], tile[1], turn % 5}));
        // Row-major, or transposed and flipped, against a guard page at either end.
        const bool is_dense = ++turn % 2 == 0;
        const Strides strides = is_dense ? Strides{columns, 1} : Strides{-1, rows};
        const long first = is_dense ? 0 : rows - 1;
        const test::ForeignMemory<int> memory(values, device(), turn % 4 < 2);
        const auto got =
            run("survey", on_cpu,
                {{memory.view({rows, columns}, strides, first), {{2, 1}, {1, 3}}, border}},
                {{int64}, {int64, {3}}, {.dtype = int64, .inner_shape = {2}, .per_tile = true}},
                {tile});
        std::vector<long> sums;
        std::vector<long> places;
        std::vector<long> boxes;
        for (long n = 0; n < rows * columns; ++n) {
          const long i = n / columns;
          const long j = n % columns;
          long sum = 0;
          for (long k = 0; k < 20; ++k) {
            const long a = walk(i + k / 5 - 2, rows, border);
            const long b = walk(j + k % 5 - 1, columns, border);
            const long beyond = border ? -7 : 0;
            const long x =
                a < 0 || b < 0 ? beyond : values[first + a * strides[0] + b * strides[1]];
            sum += x * ((k / 5 + 1) * 10 + k % 5 - 1);
          }
          sums.push_back(sum);
          places.insert(places.end(), {i, 0, j});
          if (i % tile[0] != 0 || j % tile[1] != 0) continue;
          boxes.insert(boxes.end(), {std::min(tile[0], rows - i), std::min(tile[1], columns - j)});
        }
        ASSERT_EQ(got[0].to_vector<long>(), sums);
        ASSERT_EQ(got[1].to_vector<long>(), places);
        ASSERT_EQ(got[2].to_vector<long>(), boxes);
      }
    }
  }
}

TEST_P(TileMap, TakesPendingEmptyAndRankZeroInputs) {
  EXPECT_EQ(looked_up<0>(put({2}, {})).item<int>(), 12);
  EXPECT_EQ(looked_up<3>(zeros({1L << 40, 0, 5}, as(int32))).shape(), (Shape{1L << 40, 0, 5}));
  const Tensor x = reshape(arange(3 * 70 * 601, as(int32)) % 3, {3, 70, 601});
  EXPECT_EQ(looked_up<3>(x).to_vector<int>(), (x + 10).to_vector<int>());
}

TEST_P(TileMap, CountsPast32BitsAndPastTheGrid) {
  EXPECT_THAT(ends_of_tiles(INT64_MAX, 1L << 62).to_vector<long>(),
              ElementsAre(1L << 62, INT64_MAX));
  std::vector<long> ends;
  for (long i = 1; i <= 66000; ++i) ends.push_back(i << 20);
  EXPECT_EQ(ends_of_tiles(ends.back(), 1 << 20).to_vector<long>(), ends);
}

void nothing(const HostTile& /*tile*/) {}

TEST(TileFunction, CopiesOnlyTilesAtTheBorder) {
  const test::ScopedThreadCount one(1);
  const std::vector<float> values(100);
  std::vector<bool> is_in_place;
  tile_map(
      [&](const HostTile& t) {
        is_in_place.push_back(t.input<float, 1>(0).data() == &values[t.offset(0)]);
      },
      {{borrow(values.data(), {100}), {{1, 1}}}}, {}, {Shape{25}});
  EXPECT_THAT(is_in_place, ElementsAre(false, true, true, false));
}

TEST(TileFunction, RunsOnceAndKeepsItsState) {
  const HostFunction count = [calls = 0](const HostTile& t) mutable {
    t.output<int, 1>(0)(0) = ++calls;
  };
  for (int call = 1; call <= 3; ++call) {
    const Tensor got = tile_map(count, {{arange(1)}}, {{int32}, {.inner_shape = {0}}})[0];
    EXPECT_EQ((got + got).item<int>(), 2 * call);
  }
}

TEST(TileFunction, StopsAtAnException) {
  std::atomic<int> calls = 0;
  const auto fail = [&](const HostTile&) { throw std::out_of_range(std::to_string(++calls)); };
  EXPECT_THROW(tile_map(fail, {}, {}, {Shape{1}, Shape{1L << 40}}), std::out_of_range);
  EXPECT_LE(calls, thread_count());
}

TEST(TileFunction, CanBeInterrupted) {
  test::expect_interrupted([] { tile_map(nothing, {}, {}, {Shape{1}, Shape{1L << 40}}); });
}

TEST(TileFunction, MayCallTilery) {
  const auto total = [](const HostTile& t) {
    const Tensor x = borrow(t.input<long, 1>(0).data(), {t.size(0)});
    t.output<long, 0>(0)() = sum(x + tile_map(nothing, {{x}}, {{int64}})[0]).item<long>();
  };
  const auto got =
      tile_map(total, {{arange(10)}}, {{.dtype = int64, .per_tile = true}}, {Shape{4}});
  EXPECT_THAT(got[0].to_vector<long>(), ElementsAre(6, 22, 17));
}

TEST(TileFunction, RefusesWhatDoesNotFit) {
  const Tensor x = zeros({4, 5});
  const auto with = [&](const HostFunction& function) { tile_map(function, {{x}}, {{int8}}); };
  const auto float32_input = [](const HostTile& t) { t.input<float, 2>(0); };
  const auto rank_1_output = [](const HostTile& t) { t.output<std::int8_t, 1>(0); };
  const auto second_input = [](const HostTile& t) { t.input<double, 2>(1); };
  EXPECT_REFUSED(TypeError, with(float32_input), "input 0 is float64, not float32");
  EXPECT_REFUSED(ShapeError, with(rank_1_output), "output 0 has rank 2, not 1");
  EXPECT_REFUSED(IndexError, with(second_input), "no input 1");
  EXPECT_REFUSED(ValueError, with(nullptr), "empty");
  EXPECT_REFUSED(ShapeError, tile_map(nothing, {{x}, {zeros({4})}}, {}), "input 1", "(4, 5)");
  EXPECT_REFUSED(ShapeError, tile_map(nothing, {{x}}, {}, {Shape{2, 0}}), "(2, 0)");
  EXPECT_REFUSED(ShapeError, tile_map(nothing, {{x}}, {}, {Shape{2}}), "(2,)");
  EXPECT_REFUSED(ShapeError, tile_map(nothing, {{x, {{}, {}, {}}}}, {}), "3 halo widths");
  EXPECT_REFUSED(ValueError, tile_map(nothing, {{x, {{-1, 0}}}}, {}), "(-1, 0)");
  EXPECT_REFUSED(OverflowError, tile_map(nothing, {{x, {{INT64_MAX, 0}}}}, {}), "halo");
  EXPECT_REFUSED(ValueError, tile_map(nothing, {}, {}), "give a domain");
  EXPECT_REFUSED(ValueError, tile_map(nothing, {{x}}, {{.per_tile = true}}), "give a tile");
  EXPECT_REFUSED(ValueError, tile_map(CudaKernel{"", "f"}, {{x}}, {}), "on a GPU", "cpu");
}

TEST(TileKernel, TheSharedSourceCompilesWithoutAGpu) {
  const CudaKernel all{source + R"(
      void entry(Tile<2> t, auto x, auto sum, auto place, auto box) {
        survey(WorkGroup{}, t, x, sum, place, box);
        look_up(WorkGroup{}, Tile<0>{}, InputView<int, 0>{}, InputView<int, 1>{}, {});
      })",
                       "entry"};
  try {
    check_kernel(all, {{zeros({2, 2}, {int32}), {{1, 1}}}},
                 {{int64}, {int64, {3}}, {int64, {2}, true}}, {Shape{1, 1}});
  } catch (const DeviceError& missing) {
    GTEST_SKIP() << missing.what();
  }
  EXPECT_REFUSED(TypeError, check_kernel(all, {{zeros({})}}, {}), "InputView<double, 0>");
}

}  // namespace
}  // namespace tilery
