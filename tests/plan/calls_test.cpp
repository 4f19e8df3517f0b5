#include <gmock/gmock.h>

#include "graph/function.h"
#include "tilery/tilery.h"

namespace tilery {
namespace {

using graph::Handle;
using testing::HasSubstr;

Tensor symbolic(Shape shape, DType dtype = float64) {
  return Handle::wrap(graph::make_node(std::move(shape), dtype, Device::cpu(), graph::Parameter{}));
}

std::string printed(const Tensor& x) { return to_string(graph::Function({&Handle::node(x), 1})); }

TEST(Calls, ArePrintedAndPlannedWithoutValues) {
  const Tensor x = symbolic({70, 9, 9});
  const Tensor images = symbolic({1, 2, 9, 9});
  const Tensor places = zeros({4}, {uint8});
  const std::vector<std::pair<Tensor, std::string>> calls{
      {argsort(x, {.descending = true}), "argsort[descending=true]"},
      {searchsorted(symbolic({5}), x, {.side = Side::right}), "searchsorted[side=right]"},
      {cumulative_sum(x, {.axis = 1}), "cumulative_sum[axis=1, "},
      {fft::rfft(x, {.axis = 1}), "rfft[sides=from real, inverse=false, axes=(1), n=9]"},
      {matmul(x, x), "matmul[a=(0, 2, 1), b=(0, 1, 3), result=(0, 2, 3), summed=(1), batch=70]"},
      {inflate(x, {1, 2, 3}), "inflate[steps=(1, 2, 3)]"},
      {scatter_max(symbolic({256}), places, 1.0), "scatter_max[combine=max, axes=(0), "},
      {conv(images, symbolic({8, 2, 3, 3}), {.padding = Padding::same}), "conv[stride=(1, 1), "}};
  const auto launches = stats().launches;
  for (const auto& [result, text] : calls) {
    EXPECT_THAT(printed(result), HasSubstr(text));
    EXPECT_THAT(explain(result), HasSubstr("call " + text.substr(0, text.find('['))));
  }
  EXPECT_EQ(stats().launches, launches);
}

TEST(Calls, TileMapOfATracedInputWaits) {
  int calls = 0;
  const Tensor y = tile_map([&](const HostTile& /*tile*/) { ++calls; }, {{symbolic({6, 5}) + 1}},
                            {{int32}}, {Shape{2, 5}})[0];
  EXPECT_THAT(printed(y), HasSubstr("tile_map[domain=(6, 5), tile=(2, 5)]"));
  EXPECT_THAT(explain(y * 2), HasSubstr("call tile_map: float64 (6, 5)"));
  EXPECT_EQ(calls, 0);
}

}  // namespace
}  // namespace tilery
