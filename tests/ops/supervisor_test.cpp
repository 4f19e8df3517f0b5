#include <gmock/gmock.h>
#include <unistd.h>

#include "support/devices.h"
#include "support/errors.h"
#include "support/process.h"
#include "support/supervised.h"
#include "support/thread_count.h"
#include "tilery/tilery.h"

namespace tilery::test {
namespace {

using Supervision = OnDevice;

/// Takes days.
Tensor endless() { return sum(sin(arange(std::int64_t{1} << 50))); }

/// Its tiles keep their states in scratch memory, and poll if `length` is large.
Tensor long_sums(std::int64_t length) {
  return sum(reshape(arange(64 * length), {64, length}) * 0.1, {.axes = {1}});
}

TEST_P(Supervision, SurroundsWorkButNotTheBuildingOfGraphs) {
  Tensor x = put({1.0, 2.0, 3.0, 4.0}, {2, 2});
  const TemporaryFolder folder;
  const Supervised supervised;
  const Tensor pending = sum(sin(x) + matrix_transpose(x));
  EXPECT_EQ(supervised.begun(), 0);
  eval(pending);
  EXPECT_EQ(supervised.begun(), 1);
  eval(pending);
  EXPECT_EQ(supervised.begun(), 1);

  const std::vector<std::function<void()>> all_work{
      [&] { x[0] = 1; }, [&] { eval(linalg::eigvalsh(x + 1)); },
      [&] { save(folder.path() / "x.npy", x); }, [&] { put(std::vector<int>(1 << 20)); },
      [&] {
        for (int i = 0; i < 300; ++i) x = -x;
      }};
  for (const auto& work : all_work) {
    const int before = supervised.begun();
    work();
    EXPECT_GT(supervised.begun(), before) << &work - all_work.data();
  }
}

TEST_P(Supervision, CopiesInPiecesArriveWhole) {
  std::vector<std::int64_t> values((std::int64_t{5} << 20) + 3);
  for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<std::int64_t>(i);
  const Supervised supervised;
  EXPECT_TRUE(put(values).to_vector<std::int64_t>() == values);
}

TILERY_ON_EACH_DEVICE(Supervision);

TEST(Interruption, StopsEveryFormOfLongTile) {
  const Tensor row = arange(std::int64_t{1} << 40, {float32});
  const Tensor columns = reshape(arange(100, {float32}), {1, 100});
  Tensor nested = reshape(arange(std::int64_t{1} << 48, {float32}), Shape(8, 64));
  for (int level = 0; level < 7; ++level) nested = sin(sum(nested, {.axes = {-1}}));
  const Tensor stored = sin(reshape(arange(3200, {float32}), {32, 100}));
  eval(stored);
  const Tensor strips = sum(stored * reshape(row, {-1, 1, 1}), {.axes = {0, 1}});
  for (const int threads : {1, 3}) {
    const ScopedThreadCount count(threads);
    for (const Tensor& x :
         {endless(), sum(expand_dims(row, 1) * columns, {.axes = {0}}), nested, strips}) {
      expect_interrupted([&] { eval(x); });
      EXPECT_NE(explain(x), "nothing to compute\n");
    }
    EXPECT_EQ(sum(arange(1 << 20)).item<std::int64_t>(), ((std::int64_t{1} << 20) - 1) << 19);
  }
}

TEST(Interruption, StopsEighAndFreesItsMemory) {
  const auto bytes = stats().bytes_in_use;
  for (const std::int64_t n : {100, 200}) {
    const Tensor matrix = sin(square(reshape(arange(n * n), {n, n})));
    eval(matrix);
    expect_interrupted([&] { eval(linalg::eigvalsh(broadcast_to(matrix, {100'000, n, n}))); });
  }
  expect_interrupted([] {
    eval(linalg::eigh(sin(square(reshape(arange(4'000'000), {2000, 2000}))),
                      {.method = linalg::EighMethod::jacobi})
             .eigenvectors);
  });
  EXPECT_EQ(stats().bytes_in_use, bytes);
}

TEST(Interruption, LeavesNoAssignmentHalfDone) {
  constexpr std::int64_t n = 1 << 22;
  Tensor costly = arange(n) * 1.0;
  for (int i = 0; i < 40; ++i) costly = sin(costly);
  const Tensor endless_half = concat({ones({n / 2}), broadcast_to(endless(), {n / 2})});
  const std::vector<std::pair<Indices, Tensor>> assignments{
      {Slice{0, n}, costly + 2}, {Slice{0, n}, endless_half}, {arange(n), costly + 2}};
  for (const auto& [indices, value] : assignments) {
    // An assignment to most of it would stay pending.
    Tensor x = zeros({2 * n});
    eval(x);
    bool is_done = false;
    try {
      const Supervised supervised([&, checks = 0]() mutable {
        if (++checks == 2) throw Interrupted();
      });
      assign(x, indices, value);
      is_done = true;
    } catch (const Interrupted&) {
      is_done = false;
    }
    EXPECT_EQ(count_nonzero(x).item<std::int64_t>(), is_done ? n : 0);
  }
}

TEST(Interruption, ACheckMayEvaluateInTheMiddleOfAKernel) {
  const ScopedThreadCount count(2);
  const auto expected = long_sums(1 << 23).to_vector<double>();
  const auto expected_inside = long_sums(1 << 12).to_vector<double>();
  int checks = 0;
  const Supervised supervised([&] {
    ++checks;
    EXPECT_EQ(long_sums(1 << 12).to_vector<double>(), expected_inside);
  });
  while (checks < 3) ASSERT_EQ(long_sums(1 << 23).to_vector<double>(), expected);
}

TEST(Interruption, ACheckMayFork) {
  const ScopedThreadCount count(2);
  pid_t child = -1;
  const Supervised supervised([&, checks = 0]() mutable {
    if (++checks != 3) return;
    child = fork();
    if (child != 0) throw Interrupted();
    alarm(60);
  });
  try {
    eval(endless());
  } catch (const Interrupted&) {
    EXPECT_TRUE(succeeds(child));
  } catch (const DeviceError&) {
    _exit(child == 0 && sum(ones({1 << 20})).item<double>() == 1 << 20 ? 0 : 1);
  }
}

TEST(Interruption, NeedsBothHooksOrNeither) {
  EXPECT_REFUSED(ValueError, set_supervisor({.end_work = [](void*) {}}), "set_supervisor",
                 "begin_work");
}

}  // namespace
}  // namespace tilery::test
