#include <gmock/gmock.h>

#include "cli/run.h"
#include "support/data.h"
#include "support/devices.h"
#include "support/process.h"
#include "tilery/tilery.h"

namespace tilery::test {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class EvalCommand : public OnDevice {
 protected:
  static Outcome run_eval(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"eval", "--device", to_string(device())});
    return run_tilery(arguments);
  }

  TemporaryFolder folder_;
  const std::string file_ = folder_.path() / "x=1.npy";
};
TILERY_ON_EACH_DEVICE(EvalCommand);

TEST_P(EvalCommand, FitsTensorsToARealScan) {
  const auto mri = shared_data("mri");
  if (!mri) GTEST_SKIP() << "the reference data is missing";
  const std::string scan = *mri / "dwi.npy";
  const std::string fit = *mri / "fit.npy";
  const auto outcome =
      run_eval({"sum(log(maximum(astype(s, float64), 1))[..., None, None, :] * f, axis=-1)",
                "s=" + scan, "f=" + fit, "-o", file_});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const auto expected = load(*mri / "tensors.npy");
  ASSERT_EQ(load(file_).shape(), expected.shape());
  // Terms of 1e-2 cancel to 1e-3.
  EXPECT_THAT(load(file_).to_vector<double>(),
              testing::Pointwise(testing::DoubleNear(1e-16), expected.to_vector<double>()));

  const auto s = load(scan).to(device());
  const auto f = load(fit).to(device());
  const auto products =
      log(maximum(astype(s, float64), 1))[{ellipsis, newaxis, newaxis, Slice{}}] * f;
  reset_peak_bytes();
  const auto before = stats().bytes_in_use;
  eval(sum(products, {.axes = -1}));
  // Less than the products would take at two bytes each; they are float64.
  EXPECT_LT(stats().peak_bytes - before, products.size() * 2);
}

TEST_P(EvalCommand, MixesFilesWithNewTensorsAndSavesOverItsInput) {
  save(file_, asarray({1, 2, 3}));
  const auto outcome = run_eval({"-x + arange(3) * [10, 10, 10]", "x=" + file_, "-o", file_});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out + outcome.err, "");
  EXPECT_THAT(load(file_).to_vector<int>(), ElementsAre(-1, 8, 17));
}

TEST_P(EvalCommand, ExplainsAndThenPrints) {
  const auto outcome = run_eval({"--explain", "sum(arange(5))"});
  EXPECT_THAT(outcome.out, AllOf(HasSubstr("kernel"), testing::EndsWith("\n10\n")));
}

TEST(Command, TakesAnExpressionThatLooksLikeAnOption) {
  EXPECT_EQ(run_tilery({"eval", "-ones(1)"}).out, "[-1.]\n");
  EXPECT_EQ(run_tilery({"eval", "-hypot(3., 4)", "--device=cpu"}).out, "-5.0\n");
  EXPECT_EQ(run_tilery({"eval", "--", "--1"}).out, "1\n");
  EXPECT_EQ(run_tilery({"eval", "[1,2]"}).out, "[1, 2]\n");
}

TEST(Command, SavesANumberOrAList) {
  const TemporaryFolder folder;
  EXPECT_EQ(run_tilery({"eval", "-o", folder.path() / "x.npy", "-1, 2"}).status, 0);
  EXPECT_THAT(load(folder.path() / "x.npy").to_vector<std::int64_t>(), ElementsAre(-1, 2));
}

TEST(Command, PrintsAHugeResultWithoutComputingIt) {
  EXPECT_THAT(run_tilery({"eval", "arange(2 ** 40)"}).out, HasSubstr("1099511627775]"));
}

TEST(Command, ReportsAFailureInOneLine) {
  const TemporaryFolder folder;
  expect_failure({"eval", "ones((2, 3)) + ones(4)"}, 1, "(2, 3) and (4,)");
  expect_failure({"eval", "x"}, 1, "pass x=FILE");
  expect_failure({"eval", "x", "x=" + (folder.path() / "no\nfile.npy").string()}, 1,
                 "No such file");
  expect_failure({"eval", "1", "-o", folder.path() / "absent/x.npy"}, 1, "cannot write");
  expect_failure({"eval", "1", "--device", "cuda:99"}, 1, describe(Device::cuda(99)));
}

TEST(Command, ReportsWrongUsage) {
  expect_failure({}, 2, "command is required");
  expect_failure({"evil"}, 2, "evil");
  expect_failure({"eval"}, 2, "EXPR");
  expect_failure({"eval", "1", "--fast"}, 2, "--fast");
  expect_failure({"eval", "1", "--device", "tpu"}, 2, "tpu");
  expect_failure({"eval", "x", "x.npy"}, 2, "NAME=FILE");
  expect_failure({"eval", "x", "x=a", "x=b"}, 2, "twice");
  expect_failure({"info", "extra"}, 2, "extra");
}

TEST(Command, SuggestsTheNearestName) {
  expect_errors({{"sqtr(2)", "did you mean 'sqrt'?"},
                 {"Mean([1])", "did you mean 'mean'?"},
                 {"cumsum([1])", "did you mean 'cumulative_sum'?"},
                 {"linalg.egih(eye(2))", "did you mean 'eigh'?"},
                 {"sum([1], keepdim=True)", "did you mean 'keepdims'?"},
                 {"total = 1; totl", "did you mean 'total'?"},
                 {"frobnicate(1)", "'frobnicate' (at"}});
  expect_failure({"evla", "1"}, 2, "did you mean 'eval'?");
}

TEST(Command, RefusesAnExpressionPastItsLimit) {
  expect_failure({"eval", std::string(120'001, '1')}, 1, "120001 bytes; the limit is 120000");
}

TEST(Command, DescribesItself) {
  EXPECT_THAT(run_tilery({"info"}).out,
              AllOf(HasSubstr(version()), HasSubstr(describe(Device::cpu())),
                    HasSubstr(describe(Device::cuda())), HasSubstr(cache_directory())));
  EXPECT_EQ(run_tilery({"--version"}).out, version() + "\n");
  EXPECT_THAT(run_tilery({"eval", "-h"}).out, HasSubstr("--explain"));
}

}  // namespace
}  // namespace tilery::test
