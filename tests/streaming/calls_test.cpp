#include <algorithm>

#include "programs.h"
#include "support/devices.h"
#include "support/errors.h"
#include "support/files.h"

namespace tilery::test {
namespace {

class StreamedCalls : public OnDevice {
 protected:
  void TearDown() override { std::filesystem::remove_all(folder); }

  StreamingOptions within(std::int64_t limit) const { return {limit, device(), folder.string()}; }

  /// A GPU shares its limit among three tiles.
  static std::int64_t for_device(std::int64_t limit) {
    return limit * (device().is_cuda() ? 6 : 1);
  }

  /// The count is odd.
  void expect_same_results(std::int64_t count, std::int64_t n, std::int64_t cpu_limit) {
    const std::int64_t limit = for_device(cpu_limit);
    const Tensor a = mapped_noise(folder / "a.npy", {count, n, n});
    for (const auto& [name, program, has_vendor] : batch_programs()) {
      SCOPED_TRACE(name);
      const std::vector<Tensor> expected = program(a.to(device()));
      eval(expected);
      reset_peak_bytes();
      const auto before = stats().bytes_in_use;
      {
        const Streaming scope(within(limit));
        save(numbered(folder, program(a)));
      }
      // Its workspace has a size of its own, however small the batch is.
      const bool is_vendors = has_vendor && device().is_cuda();
      EXPECT_LE(stats().peak_bytes - before, limit + (is_vendors ? 64 << 20 : 0));
      for (const auto& [path, wanted] : numbered(folder, expected)) {
        const Tensor got = load(path).to(device());
        ASSERT_EQ(got.shape(), wanted.shape());
        if (is_vendors) {
          // A singular vector's sign is the vendor's choice.
          EXPECT_LE(max(abs(abs(got) - abs(wanted))).item<double>(),
                    1e-3 * max(abs(wanted)).item<double>());
        } else {
          EXPECT_TRUE(bytes_of(got) == bytes_of(wanted)) << path;
        }
      }
    }
  }

  const std::filesystem::path folder = new_folder();
};

TEST_P(StreamedCalls, OfTinyMatricesMatchTheRunInMemory) {
  expect_same_results(20'011, 3, 200'000);
}
TEST_P(StreamedCalls, OfSmallMatricesMatchTheRunInMemory) { expect_same_results(701, 13, 200'000); }
TEST_P(StreamedCalls, OfLargerMatricesMatchTheRunInMemory) { expect_same_results(67, 70, 1 << 20); }

TEST_P(StreamedCalls, KeepToTheLimitWithOperandsInMemory) {
  const Tensor a = mapped_noise(folder / "a.npy", {301, 40, 40}) + 1;
  eval(a);
  const std::string expected = bytes_of(argsort(a.to(device())));
  reset_peak_bytes();
  const auto before = stats().bytes_in_use;
  const Streaming scope(within(100'000));
  EXPECT_TRUE(bytes_of(argsort(a)) == expected);
  EXPECT_LE(stats().peak_bytes - before, 100'000);
}

TEST_P(StreamedCalls, NeedNoScratchForWhatIsOnlySavedOrNotWanted) {
  const Tensor a = mapped_noise(folder / "a.npy", {301, 40, 40});
  StreamingOptions options = within(1 << 20);
  options.scratch_folder = folder / "missing";
  const Streaming scope(options);
  linalg::save_eigh(a, folder / "w.npy", folder / "v.npy");
  const Tensor singular_values = linalg::svd(a).s;
  save(folder / "s.npy", singular_values);
  // In memory its result is a transposition.
  save(folder / "l.npy", linalg::cholesky(a, {.check = false}));
  Tensor updated = arange(300'000);
  updated[Slice{1}] = arange(299'999) * 2;
  save(folder / "u.npy", updated);
  EXPECT_EQ(load(folder / "u.npy")[-1].item<int>(), 599'996);
  EXPECT_REFUSED(FileError, eval(sort(a)), "scratch");
}

TEST_P(StreamedCalls, FindTheFirstSingularMatrixOfAllTiles) {
  Tensor a = broadcast_to(eye(3, 3), {7, 3001, 3, 3}) * 2;
  a[{Slice{5}, 2999}] = 1;
  const Streaming scope(within(for_device(30'000)));
  EXPECT_REFUSED(ValueError, linalg::inv(a), "matrix [5, 2999]", "singular");
  EXPECT_REFUSED(ValueError, linalg::cholesky(a), "matrix [5, 2999]", "positive definite");
}

TEST_P(StreamedCalls, NameTheLeastLimitThatWillDo) {
  const Tensor a = mapped_noise(folder / "a.npy", {3, 100, 100});
  const auto with_limit = [&](std::int64_t limit) {
    const Streaming scope(within(limit));
    save(folder / "q.npy", linalg::qr(a).q);
  };
  EXPECT_REFUSED(MemoryError, with_limit(50'000), "qr of a 100 x 100 matrix", "not 50000");
  try {
    with_limit(50'000);
  } catch (const MemoryError& error) {
    const std::string text = error.what();
    const auto needed = std::stoll(text.substr(text.find("limit of ") + 9));
    with_limit(needed);
    EXPECT_THROW(with_limit(needed - 8), MemoryError);
  }
}

TEST_P(StreamedCalls, ReportOneProgressForAllStagesAndAreRefusedBeforeAny) {
  const Tensor x = mapped_noise(folder / "x.npy", {301, 1000});
  std::vector<double> reports;
  StreamingOptions options = within(200'000);
  options.progress = [&](double done) { reports.push_back(done); };
  const Streaming scope(options);
  EXPECT_REFUSED(MemoryError, eval(sort(reshape(x + 1, {7, -1}))), "sort of 43000 elements");
  EXPECT_REFUSED(MemoryError, eval(sort(reshape(x + 1, {-1}))), "sort works on whole tensors");
  EXPECT_TRUE(reports.empty());

  save(folder / "y.npy", cumulative_sum(sort(x + 1), {.axis = 1}) * 2);
  EXPECT_GT(reports.size(), 20);
  EXPECT_TRUE(std::ranges::is_sorted(reports));
  EXPECT_EQ(std::ranges::count(reports, 1.0), 1);
}

TILERY_ON_EACH_DEVICE(StreamedCalls);

}  // namespace
}  // namespace tilery::test
