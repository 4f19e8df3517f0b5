// Every kind of generated kernel goes through NVRTC here, which needs no GPU.
#include <gmock/gmock.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "cuda/backend.h"
#include "cuda/nvrtc.h"
#include "support/planning.h"
#include "tilery/tilery.h"

namespace tilery {
namespace {

using test::placeholder;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

class CudaEmit : public testing::Test {
 protected:
  void SetUp() override {
    if (!cuda::has_compiler()) GTEST_SKIP() << "NVRTC is not installed";
  }

  /// Compiles each kernel, and gives their sources and geometries.
  static std::string compiled(const std::vector<Tensor>& tensors) {
    std::string text;
    for (const plan::Step& step : test::plan_of(tensors, cuda::backend(0)).steps) {
      for (const auto& launch : step.launches) {
        EXPECT_FALSE(cuda::compile_to_cubin(launch->source(), 90).empty());
        text += launch->source() + launch->geometry({}) + "\n";
      }
    }
    return text;
  }
};

TEST_F(CudaEmit, AccessesAreSixteenBytesWhereAligned) {
  const Tensor x = placeholder({100003});
  EXPECT_THAT(compiled({x * 2}), HasSubstr("*(const Wide<float, 4>*)"));
  EXPECT_THAT(compiled({x[Slice{1}] * 2}), Not(HasSubstr("*(const Wide<float, 4>*)")));
  EXPECT_THAT(compiled({~placeholder({1 << 20}, uint8)}), HasSubstr("*(const Wide<unsigned, 4>*)"));
  EXPECT_THAT(compiled({abs(placeholder({1 << 20}, complex64))}), HasSubstr("Wide<float, 4>"));
  EXPECT_THAT(compiled({sum(placeholder({999, 400}), {1})}), HasSubstr("Wide<float, 4>"));
}

TEST_F(CudaEmit, TransposedReadsGoThroughSharedMemory) {
  const Tensor x = placeholder({3, 5, 100, 100});
  EXPECT_THAT(compiled({x + matrix_transpose(x)}), HasSubstr("__shared__"));
  EXPECT_THAT(compiled({pad(permute_dims(placeholder({70, 90}, complex128)), {{1, 2}})}),
              HasSubstr("__shared__"));
}

TEST_F(CudaEmit, NarrowElementsAreTransposedInWords) {
  const Tensor x = placeholder({3, 132, 132}, uint8);
  EXPECT_THAT(compiled({x + matrix_transpose(x)}), Not(HasSubstr("*(const Wide<unsigned char")));
}

TEST_F(CudaEmit, HalvesAreNotConvertedForArithmetic) {
  const Tensor x = placeholder({50}, float16);
  EXPECT_THAT(compiled({x * x - 1}), Not(HasSubstr("= float_to_half(")));
}

TEST_F(CudaEmit, TheWidestStatesOfColumnsFitSharedMemory) {
  const Tensor bytes = placeholder({std::int64_t{1} << 32, 64}, uint8);
  EXPECT_THAT(compiled({argmax(bytes, {0}), argmin(bytes, {0})}), HasSubstr("Column<16,"));
}

TEST_F(CudaEmit, ShortRowsGoThroughSharedMemory) {
  const Tensor x = placeholder({9999, 19});
  EXPECT_THAT(compiled({x - max(x, {.axes = 1, .keepdims = true})}),
              HasSubstr("ShortRows<float, 19,"));
}

TEST_F(CudaEmit, BlocksOfAReductionStayALoop) {
  EXPECT_THAT(compiled({sum(placeholder({800, 84000}), {1})}), Not(HasSubstr(".p1")));
}

TEST_F(CudaEmit, IndicesAreNarrowOnlyWhereEveryOneFits) {
  const auto plus_one = [](std::int64_t size) {
    return compiled({placeholder({size}, uint8) + 1});
  };
  EXPECT_THAT(plus_one(INT32_MAX), Not(HasSubstr("64-bit")));
  EXPECT_THAT(plus_one(std::int64_t{INT32_MAX} + 17), HasSubstr("64-bit"));
  // Few elements, but far apart.
  EXPECT_THAT(compiled({placeholder({3, 1 << 30})[{Slice{}, 5}] + 1}), HasSubstr("64-bit"));
}

TEST_F(CudaEmit, TheBlockCountIsCapped) {
  EXPECT_THAT(compiled({placeholder({std::int64_t{1} << 45}) + 1}), HasSubstr("2147483647 blocks"));
}

TEST_F(CudaEmit, ArgumentsPastFourKibibytesComeFromMemory) {
  const Shape shape(9, 3);
  std::vector<int> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::mt19937 random(1);
  Tensor total = placeholder(shape);
  for (int i = 1; i < 60; ++i) {
    std::ranges::shuffle(order, random);
    total = total + permute_dims(placeholder(shape), order);
  }
  EXPECT_THAT(compiled({total}), HasSubstr(" a510, const Word* __restrict__ rest)"));
}

TEST_F(CudaEmit, GathersCompile) {
  // No byte can leave these axes, so the indices are not read for a check.
  const Tensor picks = placeholder({1001}, uint8);
  const Tensor x = placeholder({300, 400});
  compiled({pad(x[picks], {{1, 2}}), sum(x[{ellipsis, picks}], {1})});
  compiled({placeholder({256, 256}, complex128)[{picks, flip(picks)}]});
  compiled({!permute_dims(placeholder({256, 90}, bool_)[picks])});
}

TEST_F(CudaEmit, EachFormOfReductionCompiles) {
  const Tensor x = placeholder({3001, 1000});
  const Tensor e = exp(x - max(x, {.axes = 1, .keepdims = true}));
  EXPECT_THAT(compiled({e / sum(e, {.axes = 1, .keepdims = true})}), HasSubstr("WorkGroupOf<64>"));
  EXPECT_THAT(compiled({any(placeholder({999, 40}, bool_), {1})}), HasSubstr("SubGroup<"));
  EXPECT_THAT(compiled({var(x, {0}), argmin(x, {0})}), HasSubstr("Column<"));
  EXPECT_THAT(compiled({sum(placeholder({40, 1 << 20}), {0})}), HasSubstr("Solo{}"));
  EXPECT_THAT(compiled({sum(placeholder({777, 333}, complex128)[{Slice{}, Slice{1}}])}),
              HasSubstr("Divider<"));
  const Tensor distances = sum(square(placeholder({5000, 1, 200}) - placeholder({999, 200})), {-1});
  EXPECT_THAT(compiled({argmin(distances, {1})}), HasSubstr("Solo{}"));
}

TEST_F(CudaEmit, AVarianceSweepsWholeBatches) {
  EXPECT_THAT(compiled({var(placeholder({32768, 4096}), {0})}), HasSubstr("group.merge("));
  EXPECT_THAT(compiled({var(placeholder({32768, 4096}), {1})}),
              AllOf(HasSubstr("Wide<float, 4>"), Not(HasSubstr("? first"))));
  EXPECT_THAT(compiled({nanstd(placeholder({3001, 1001}, complex128), {1})}), HasSubstr("? first"));
}

TEST_F(CudaEmit, EachPackedOperationCompiles) {
  Tensor words = placeholder({1}, uint32);
  for (const auto& [name, operands, predicates] : packed::intrinsics()) {
    words = packed::call(name, std::vector<Operand>(operands, words))[0];
  }
  const Tensor bytes = placeholder({1}, int8);
  EXPECT_THAT(compiled({words, packed::saturating_add(bytes, 1)}), HasSubstr("viaddmin_u32("));
  EXPECT_THAT(compiled({bytes + 1}), Not(HasSubstr("packed.h")));
}

TEST_F(CudaEmit, EachDTypeCompiles) {
  for (int i = 0; i <= static_cast<int>(complex128); ++i) {
    const Tensor x = placeholder({50}, static_cast<DType>(i));
    EXPECT_THAT(compiled({x * x + ones_like(x), x != flip(x), astype(tanh(x) != 0, float16)}),
                HasSubstr("__global__"));
  }
}

}  // namespace
}  // namespace tilery
