#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "cli/run.h"
#include "support/data.h"
#include "support/devices.h"
#include "support/process.h"
#include "tilery/tilery.h"

namespace tilery::test {
namespace {

using testing::HasSubstr;

auto near(const std::vector<double>& expected, double error = 1e-14) {
  return testing::Pointwise(testing::NanSensitiveDoubleNear(error), expected);
}

class EighCommand : public OnDevice {
 protected:
  static std::vector<std::string> on_device(const std::string& command,
                                            std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {command, "--device", to_string(device())});
    return arguments;
  }
  static Outcome run_eigh(std::vector<std::string> arguments) {
    return run_tilery(on_device("eigh", std::move(arguments)));
  }
  static std::vector<double> read(const std::string& path) {
    return load(path).to_vector<double>();
  }

  TemporaryFolder folder_;
  const std::string input_ = folder_.path() / "a.npy";
  const std::string values_ = folder_.path() / "w.npy";
  const std::string vectors_ = folder_.path() / "v.npy";
};
TILERY_ON_EACH_DEVICE(EighCommand);

TEST_P(EighCommand, GivesTheKnownAnswersOfARealScan) {
  const auto tensors = shared_data("mri/tensors.npy");
  if (!tensors) GTEST_SKIP() << "the reference data is missing";
  for (const char* method : {"auto", "jacobi"}) {
    const auto outcome = run_eigh({*tensors, "--values", values_, "--method", method});
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_THAT((load(values_)[{5, 5, 5}].to_vector<double>()),
                near({1.7796e-4, 7.3204e-4, 1.05181e-3}, 5e-9));
  }
  const auto outcome = run_tilery(
      on_device("eval", {"w = linalg.eigvalsh(d); mean(sqrt(1.5 * var(w, -1) / mean(w ** 2, -1)))",
                         "d=" + tensors->string()}));
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_NEAR(std::stod(outcome.out), 0.39609183814, 1e-11);
}

TEST_P(EighCommand, SavesWhatIsAskedForFromEitherTriangle) {
  save(input_, asarray({9.0, 12.0, 0.0, 16.0}, {2, 2}));
  const auto outcome =
      run_eigh({input_, "--uplo", "U", "--values", values_, "--vectors", vectors_});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_EQ(outcome.out + outcome.err, "");
  EXPECT_THAT(read(values_), near({0, 25}));
  EXPECT_THAT(read(vectors_), near({0.8, 0.6, -0.6, 0.8}));

  EXPECT_EQ(run_eigh({input_, "--vectors", vectors_}).out, "");
  EXPECT_THAT(read(vectors_), near({1, 0, 0, 1}));
}

TEST_P(EighCommand, PrintsWithoutAnOutputFile) {
  save(input_, asarray({3.0, 0.0, 0.0, 2.0}, {2, 2}));
  EXPECT_EQ(run_eigh({input_}).out, "eigenvalues\n[2. 3.]\neigenvectors\n[[0. 1.]\n [1. 0.]]\n");
}

TEST_P(EighCommand, WritesItsResultsAndFailsIfAMatrixIsNotFinite) {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  save(input_, asarray({1.0, 2.0, 3.0, nan, 5.0, HUGE_VAL}, {2, 3, 1, 1}));
  expect_failure(on_device("eigh", {input_, "--values", values_}), 1,
                 "2 of 6 matrices held NaN or inf (the first at [1, 0])");
  EXPECT_THAT(read(values_), near({1, 2, 3, nan, 5, nan}));

  save(input_, asarray({nan}, {1, 1}));
  const auto outcome = run_eigh({input_});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.out, HasSubstr("[nan]"));
  EXPECT_THAT(outcome.err, HasSubstr("the matrix held NaN or inf"));
}

TEST_P(EighCommand, FailsIfAMatrixDoesNotConverge) {
  const auto hilbert = 1 / (arange(3.0) + reshape(arange(1.0, 4.0), {3, 1}));
  save(input_, stack({eye(3, 3), hilbert}));
  expect_failure(on_device("eigh", {input_, "--values", values_, "--max-sweeps", "1"}), 1,
                 "1 of 2 matrices did not converge (the first at [1])");
  EXPECT_EQ(run_eigh({input_, "--max-sweeps", "1", "--tolerance", "0.99"}).status, 0);
}

TEST_P(EighCommand, TakesAnEmptyBatchAndNamesAWrongShape) {
  save(input_, zeros({0, 3, 3}));
  EXPECT_EQ(run_eigh({input_, "--values", values_}).status, 0);
  EXPECT_EQ(load(values_).shape(), (Shape{0, 3}));
  save(input_, zeros({4, 2, 3}));
  expect_failure(on_device("eigh", {input_}), 1, "(4, 2, 3)");
}

TEST(Command, ReportsWrongUsageOfEigh) {
  expect_failure({"eigh"}, 2, "FILE");
  expect_failure({"eigh", "a.npy", "--method", "qr"}, 2, "'qr'");
  expect_failure({"eigh", "a.npy", "--uplo", "X"}, 2, "'X'");
  expect_failure({"eigh", "a.npy", "--max-sweeps", "many"}, 2, "many");
  expect_failure({"eigh", "a.npy", "--values", "x.npy", "--vectors", "./x.npy"}, 2, "same file");
}

TEST(Functions, DecomposeMatrices) {
  expect_values({{"linalg.eigvalsh(a)", "[ 9. 16.]"},
                 {"round(eigvalsh(a, uplo='U', method='jacobi') + 1)", "[ 1. 26.]"},
                 {"linalg.eigh(a).eigenvalues", "[ 9. 16.]"},
                 {"round(10 * eigh(a, uplo='U').eigenvectors[0])", "[8. 6.]"},
                 {"eigh(a)[1].shape, w.shape, v.shape", "((2, 2), (2,), (2, 2))"}},
                "a = [[9., 12.], [0., 16.]]; w, v = eigh(a)");
  expect_errors({{"eigh(ones((2, 3)))", "(2, 3)"},
                 {"eigh(eye(2), uplo='X')", "uplo must be L or U, not 'X'"},
                 {"eigvalsh(eye(2), method='qr')", "must be auto or jacobi, not 'qr'"},
                 {"eigh(eye(2)).values", "no attribute 'values'"},
                 {"linalg.sum(1)", "expected a function of linalg"},
                 {"a, b, c = eigh(eye(2))", "expected 3 values to unpack, not 2"},
                 {"a, b = 1", "not an integer"}});
}

}  // namespace
}  // namespace tilery::test
