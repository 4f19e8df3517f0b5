#include <gmock/gmock.h>

#include <random>
#include <set>

#include "support/devices.h"
#include "support/errors.h"
#include "support/foreign_memory.h"
#include "support/process.h"
#include "tilery/array.h"
#include "tilery/tilery.h"

namespace tilery::test {
namespace {

using testing::ElementsAre;
using Interop = OnDevice;

TEST_P(Interop, SharesViewsWithoutACopy) {
  const Tensor x = put({1, 2, 3, 4, 5, 6}, {2, 3});
  const SharedMemory flipped = share(flip(x));
  EXPECT_EQ(flipped.data, static_cast<const int*>(x.data()) + 5);
  EXPECT_THAT(flipped.strides, ElementsAre(-3, -1));

  const ForeignMemory<int> lender({1, 2}, device());
  EXPECT_EQ(share(lender.view({2})).data, lender.data());
  const SharedMemory empty = share(zeros({0, 3}, as(int32)));
  EXPECT_EQ(empty.data, nullptr);
  EXPECT_EQ(empty.strides.size(), 2);
}

TEST_P(Interop, SharedMemoryOutlivesItsTensorAndKeepsItsValues) {
  Tensor x = put({1, 2, 3}) + 1;
  const SharedMemory shared = share(x);
  x[0] = 9;
  EXPECT_THAT(x.to_vector<int>(), ElementsAre(9, 3, 4));
  x = put({7, 7, 7});
  const Tensor seen = borrow(shared.data, int32, {3}, {.device = device()});
  EXPECT_THAT(seen.to_vector<int>(), ElementsAre(2, 3, 4));
}

TEST_P(Interop, NoTensorSeesWritesToLentMemory) {
  Array x(put({1, 2, 3}));
  const Tensor before = x.value() + 10;
  WritableMemory memory = x.lend(false);
  const auto write = [&](int value) { eval_into(put({value, value, value}), memory.data, int32); };
  write(4);
  const Tensor during = x.value() + 10;
  const Tensor part = x.value([](const Tensor& whole) { return whole[Slice{1}]; });
  write(5);
  EXPECT_EQ(x.lend(false).data, memory.data);
  x.assign(std::array{Pick{Pick::Kind::position, 0, 0, 0, nullptr}}, {.number = 9}, false);
  write(6);
  EXPECT_THAT(before.to_vector<int>(), ElementsAre(11, 12, 13));
  EXPECT_THAT(during.to_vector<int>(), ElementsAre(14, 14, 14));
  EXPECT_THAT(part.to_vector<int>(), ElementsAre(4, 4));
  EXPECT_THAT(x.value().to_vector<int>(), ElementsAre(9, 5, 5));
}

TEST_P(Interop, LendingCopiesNothingThatHasOneHolder) {
  Array x(put({1, 2, 3}));
  const void* place = x.memory().data();
  EXPECT_EQ(x.lend(false).data, place);
  EXPECT_EQ(x.value().data(), place);
}

TEST_P(Interop, ALenderGetsWritesAndArraysOutliveTheLoan) {
  for (const bool is_abandoned : {false, true}) {
    for (const std::int64_t rows : {0, 100}) {
      const ForeignMemory<int> lender({1, 2, 3, 4}, device());
      Loan loan;
      Array x = loan.lend(std::array{Loan::Lent{lender.view({4}), Array::Access::writable}})[0];
      const Array total(sum(x.value()));
      const Array table(broadcast_to(flip(x.value()), {rows, 4}) * 2);
      x.update([](const Tensor& old) { return flip(old) + 1; }, true);
      is_abandoned ? loan.abandon() : void(loan.end_pending({}));
      EXPECT_THAT(lender.view({4}).to_vector<int>(), ElementsAre(5, 4, 3, 2));
      eval_into(zeros({4}, as(int32)), lender.data(), int32);
      EXPECT_EQ(total.value().item<int>(), 10);
      EXPECT_EQ(sum(table.value() * put({1, 0, 0, 0})).item<int>(), 8 * rows);
      EXPECT_THAT(x.value().to_vector<int>(), ElementsAre(5, 4, 3, 2));
    }
  }
}

TEST_P(Interop, AssignmentIsInPlaceWhileTheCallerHoldsTheValue) {
  Tensor x = put({1, 2, 3, 4, 5, 6}, {3, 2});
  const void* place = x.data();
  const Tensor pending = std::as_const(x)[0] + 10;
  x[1] = pending;
  const Tensor view = std::as_const(x)[2];
  x[0] = view;
  x[2] = 0;
  EXPECT_EQ(x.data(), place);
  EXPECT_THAT(x.to_vector<int>(), ElementsAre(5, 6, 11, 12, 0, 0));
  EXPECT_THAT(pending.to_vector<int>(), ElementsAre(11, 12));
  EXPECT_THAT(view.to_vector<int>(), ElementsAre(5, 6));

  const Tensor pinned = std::as_const(x)[1];
  const void* address = pinned.data();
  x[0] = pinned;
  EXPECT_EQ(pinned.data(), address);
}

TEST_P(Interop, UnsharedCopiesOnlyWhatIsShared) {
  const Tensor held = put({1, 2, 3, 4}, {2, 2});
  const Tensor pending = held + 1;
  std::vector<Tensor> tensors{put({5, 6}), held, pending, pending, matrix_transpose(held),
                              Tensor()};
  const void* alone = tensors[0].data();
  const auto launches = stats().launches;
  const auto results = unshared(std::move(tensors));
  EXPECT_EQ(stats().launches, launches + 1);
  EXPECT_EQ(share(results[0]).data, alone);
  std::set<const void*> places{held.data(), pending.data()};
  for (int i = 1; i <= 4; ++i) {
    EXPECT_TRUE(places.insert(share(results[i]).data).second) << i;
    EXPECT_THAT(share(results[i]).strides, ElementsAre(2, 1));
  }
  EXPECT_THAT(results[1].to_vector<int>(), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(results[2].to_vector<int>(), ElementsAre(2, 3, 4, 5));
  EXPECT_THAT(results[3].to_vector<int>(), ElementsAre(2, 3, 4, 5));
  EXPECT_THAT(results[4].to_vector<int>(), ElementsAre(1, 3, 2, 4));
}

TEST_P(Interop, SwapsTwoBorrowedArrays) {
  const ForeignMemory<int> a({1, 2, 3}, device());
  const ForeignMemory<int> b({4, 5, 6}, device());
  eval_into({{b.view({3}), a.data(), int32}, {a.view({3}) * 2, b.data(), int32}});
  EXPECT_THAT(a.read(), ElementsAre(4, 5, 6));
  EXPECT_THAT(b.read(), ElementsAre(2, 4, 6));
}

TEST_P(Interop, FillsTheColumnsOfOneMatrixInOnePass) {
  constexpr int rows = 1001;
  const ForeignMemory matrix(std::vector<int>(rows * 5, -1), device());
  const Tensor stored = arange(rows, as(int32));
  eval(stored);
  const Tensor twice = stored * 2;
  const auto column = [&](const Tensor& x, int j) {
    return Destination{x, matrix.data() + j, int32, Strides{5}};
  };
  const auto launches = stats().launches;
  eval_into({column(twice, 0), column(stored, 1), column(twice, 3), column(twice + 1, 4)});
  EXPECT_EQ(stats().launches, launches + 1);
  std::vector<int> expected;
  for (int i = 0; i < rows; ++i) expected.insert(expected.end(), {2 * i, i, -1, 2 * i, 2 * i + 1});
  EXPECT_EQ(matrix.read(), expected);
}

TEST_P(Interop, WritesAReductionAndWhatFollowsFromIt) {
  const ForeignMemory out(std::vector<int>(8), device());
  const Tensor x = put({1, 2, 3, 4, 5, 6}, {2, 3});
  const Tensor sums = astype(sum(x, {.axes = {1}, .keepdims = true}), int32);
  eval_into({{sums, out.data() + 7, int32, Strides{-4, 1}},
             {sums - x, out.data(), int32, Strides{4, 1}}});
  EXPECT_THAT(out.read(), ElementsAre(5, 4, 3, 15, 11, 10, 9, 6));
}

TEST_P(Interop, ReleasingCachedMemoryKeepsLiveTensors) {
  const Tensor kept = arange(1 << 20, as(int32));
  eval(kept, kept + 1);
  release_cached_memory();
  EXPECT_EQ((kept + 1)[-1].item<int>(), 1 << 20);
}

TILERY_ON_EACH_DEVICE(Interop);

TEST(Destinations, AreRefusedExactlyWhenTheyShareAByte) {
  std::mt19937 random(1);
  std::vector<std::int16_t> memory(200);
  int refused = 0;
  for (int trial = 0; trial < 300; ++trial) {
    std::vector<Destination> destinations;
    std::set<std::int64_t> bytes;
    for (const DType dtype : {int8, int16}) {
      const std::int64_t first = 100 + random() % 12;
      const std::int64_t inner = 5 + random() % 2;
      const std::int64_t outer = (random() % 2 == 0 ? 1 : -1) * (3 * inner + random() % 3);
      destinations.push_back(
          {ones({2, 3}, {dtype}), memory.data() + first, dtype, Strides{outer, inner}});
      for (int k = 0; k < 6 * itemsize(dtype); ++k) {
        bytes.insert(2 * first + (k % 2 * outer + k / 2 % 3 * inner) * itemsize(dtype) + k / 6);
      }
    }
    if (bytes.size() == 18) {
      EXPECT_NO_THROW(eval_into(destinations)) << trial;
    } else {
      EXPECT_REFUSED(ValueError, eval_into(destinations), "eval_into", "overlap", "(2, 3)");
      ++refused;
    }
  }
  EXPECT_GT(refused, 50);
  EXPECT_LT(refused, 250);
}

TEST(SharedFile, AWriteToItsMemoryLeavesTheFileAlone) {
  const TemporaryFolder folder;
  const std::string path = folder.path() / "x.npy";
  save(path, asarray({1, 2}));
  const SharedMemory shared = share(load(path, {.mmap = true}));
  *static_cast<int*>(const_cast<void*>(shared.data)) = 9;
  EXPECT_THAT(load(path).to_vector<int>(), ElementsAre(1, 2));
}

TEST(Streams, TheCpuHasNone) {
  EXPECT_REFUSED(ValueError, stream_of(Device::cpu()), "stream_of", "CPU");
  EXPECT_REFUSED(ValueError, make_stream_wait(nullptr, Device::cpu()), "make_stream_wait", "CPU");
}

}  // namespace
}  // namespace tilery::test
