#include <gmock/gmock.h>

#include <cstring>

#include "linalg/matrices.h"
#include "support/data.h"
#include "support/devices.h"
#include "support/errors.h"
#include "support/thread_count.h"

namespace tilery::test {
namespace {

using linalg::EighMethod;
using linalg::EighOptions;
using linalg::EighReport;
using linalg::EighStatus;
using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::Pointwise;

constexpr std::array methods{EighMethod::automatic, EighMethod::jacobi};

class Eigh : public OnDevice {
 protected:
  static Tensor random_batch(int count, int n, DType dtype = float32) {
    std::mt19937 random(n);
    Matrices batch{n};
    while (count-- > 0) batch.add("random", random_hermitian(n, dtype, random));
    return batch.tensor(dtype, device());
  }

  static void expect_values(const Tensor& a, const std::vector<double>& expected, double error,
                            linalg::Triangle uplo = linalg::Triangle::lower) {
    for (const EighMethod method : methods) {
      const EighOptions options{.uplo = uplo, .method = method};
      const auto result = linalg::eigh(a, options);
      EXPECT_THAT(result.eigenvalues.to_vector<double>(), Pointwise(DoubleNear(error), expected));
      EXPECT_THAT(linalg::eigvalsh(a, options).to_vector<double>(),
                  Pointwise(DoubleNear(error), expected));
      EXPECT_LE(measure(a, result).orthogonality, 4);
    }
  }

  static bool same_bits(const Tensor& a, const Tensor& b) {
    const auto x = a.to_vector<Number>();
    const auto y = b.to_vector<Number>();
    return a.shape() == b.shape() &&
           std::memcmp(x.data(), y.data(), x.size() * sizeof(Number)) == 0;
  }

  static bool same_bits(const linalg::EighResult& a, const linalg::EighResult& b) {
    return same_bits(a.eigenvalues, b.eigenvalues) && same_bits(a.eigenvectors, b.eigenvectors);
  }

  static linalg::EighResult part(const linalg::EighResult& all, const Indices& which) {
    return {all.eigenvalues[which], all.eigenvectors[which]};
  }

  static int code(EighStatus status) { return static_cast<int>(status); }
};
TILERY_ON_EACH_DEVICE(Eigh);

TEST_P(Eigh, ExtremeScalesNeitherOverflowNorVanish) {
  expect_values(full({2, 2}, 1e19, as(float32)), {0, 2e19}, 1e13);
  for (const double s : {1e-30, 1e30, 1e38, 1e-41}) {
    expect_values(astype(put({2.0, 1.0, 1.0, 1.0}, {2, 2}) * s, float32),
                  {0.381966011 * s, 2.618033989 * s}, 1e-6 * s + 3e-45);
  }
  for (const double s : {1e307, 1e-315}) {
    expect_values(full({6, 6}, s, as(float64)), {0, 0, 0, 0, 0, 6 * s}, 1e-14 * s + 1e-323);
  }
}

TEST_P(Eigh, JacobiSeparatesValuesAtTheFarEndOfTheRange) {
  const auto a = put<float>({2e-35F, 1e-35F, 0, 1e-35F, 2e-35F, 0, 0, 0, 1e35F}, {3, 3});
  const Tensor values = linalg::eigvalsh(a, {.method = EighMethod::jacobi});
  EXPECT_THAT((values / put<double>({1e-35, 3e-35, 1e35})).to_vector<double>(),
              Each(DoubleNear(1, 1e-6)));
}

TEST_P(Eigh, AToleranceOfZeroStillConverges) {
  const Tensor a = 1 - eye(8, 8, {.dtype = float32, .device = device()});
  EXPECT_THAT(linalg::eigvalsh(a, {.tolerance = 0}).to_vector<double>(),
              Pointwise(DoubleNear(1e-5), {-1, -1, -1, -1, -1, -1, -1, 7}));
}

TEST_P(Eigh, DiagonalMatricesGiveTheirSortedDiagonal) {
  for (const int n : {3, 8, 40, 130}) {
    expect_values(zeros({n, n}, as(float32)), std::vector<double>(n, 0), 0);
    expect_values(eye(n, n, {.dtype = float32, .device = device()}), std::vector<double>(n, 1), 0);
  }
  expect_values(put<float>({0, 0, 0, 0, 0, 0, 0, 0, 1}, {3, 3}), {0, 0, 1}, 0);
  const auto result = linalg::eigh(put<float>({5, 0, 0, 0, -1, 0, 0, 0, 2}, {3, 3}));
  EXPECT_THAT(result.eigenvectors.to_vector<float>(), ElementsAre(0, 0, 1, 1, 0, 0, 0, 1, 0));
}

TEST_P(Eigh, RepeatedEigenvalues) {
  expect_values(put<double>({0, -1, -1, 1, -1, 0, 1, -1, -1, 1, 0, -1, 1, -1, -1, 0}, {4, 4}),
                {-1, -1, -1, 3}, 1e-14);
  const Tensor v = arange(1, 9, 1, as(float32));
  for (const int n : {8, 64}) {
    std::vector<double> expected(n, 0);
    expected.back() = 204;
    expect_values(pad(expand_dims(v, 1) * v, {{0, n - 8}}), expected, 2e-4);
  }
}

TEST_P(Eigh, ReadsOneTriangle) {
  const Number garbage(NAN, 7);
  const Number two(2, NAN);
  expect_values(put<Number>({two, garbage, {0, 1}, two}, {2, 2}), {1, 3}, 1e-15);
  expect_values(put<Number>({two, {0, -1}, garbage, two}, {2, 2}), {1, 3}, 1e-15,
                linalg::Triangle::upper);
  for (const int n : {3, 9, 40, 130}) {
    const Tensor a = random_batch(3, n, complex64);
    const Tensor rows = expand_dims(arange(n, as(int32)), 1);
    const Tensor upper = where(rows <= permute_dims(rows), a, NAN);
    for (const EighMethod method : methods) {
      EXPECT_TRUE(same_bits(linalg::eigh(upper, {linalg::Triangle::upper, method}),
                            linalg::eigh(a, {.method = method})))
          << n;
    }
  }
}

TEST_P(Eigh, TiesInMagnitudeGoToTheFirstComponent) {
  const auto vectors = linalg::eigh(put<double>({2, 1, 1, 2}, {2, 2})).eigenvectors * std::sqrt(2);
  EXPECT_THAT(vectors.to_vector<double>(), Pointwise(DoubleNear(1e-15), {1, 1, -1, 1}));
}

TEST_P(Eigh, BothDevicesGiveTheSameVectors) {
  for (const int n : {3, 20, 130}) {
    const Tensor a = random_batch(5, n, complex128);
    const Tensor reference =
        linalg::eigh(a.to(Device::cpu()), {.method = EighMethod::jacobi}).eigenvectors;
    EXPECT_LT(max(abs(linalg::eigh(a).eigenvectors - reference.to(device()))).item<double>(),
              1e-10);
  }
}

TEST_P(Eigh, ABadMatrixIsNaNAndHarmsNoNeighbour) {
  for (const int n : {1, 3, 9, 20, 40, 130}) {
    const Tensor good = random_batch(5, n);
    Tensor bad = good;
    bad[{1, -1, 0}] = NAN;
    bad[{3, 0, 0}] = INFINITY;
    for (const EighMethod method : methods) {
      EighReport report;
      const auto result = linalg::eigh(bad, {.method = method, .report = &report});
      const auto failed = part(result, Slice{1, 4, 2});
      EXPECT_TRUE((all(isnan(failed.eigenvalues)) & all(isnan(failed.eigenvectors))).item<bool>())
          << n;
      const int flag = code(EighStatus::not_finite);
      EXPECT_THAT(report.status.to_vector<int>(), ElementsAre(0, flag, 0, flag, 0));
      const Slice others{.step = 2};
      EXPECT_TRUE(
          same_bits(part(result, others), part(linalg::eigh(good, {.method = method}), others)))
          << n;
    }
  }
}

TEST_P(Eigh, AResultDependsNeitherOnTheBatchNorOnThreads) {
  for (const DType dtype : {float32, complex128}) {
    for (const int n : {2, 3, 7, 26, 40}) {
      const Tensor a = tile(hard_matrices(n, dtype).tensor(dtype, device()), {3, 1, 1});
      for (const EighMethod method : methods) {
        const auto together = linalg::eigh(a, {.method = method});
        eval(together.eigenvalues, together.eigenvectors);
        const ScopedThreadCount one(1);
        for (int i = 0; i < a.shape()[0]; i += 2) {
          ASSERT_TRUE(same_bits(linalg::eigh(a[i], {.method = method}), part(together, i)))
              << n << " " << i;
        }
      }
    }
  }
}

/// The CPU's threads share a matrix that comes alone, and a GPU's blocks share any that is large.
TEST_P(Eigh, NorDoesThatOfALargeMatrix) {
  for (const DType dtype : {float32, complex128}) {
    for (const int n : {131, device().is_cuda() ? 533 : 333}) {
      const Tensor a = random_batch(3, n, dtype);
      const ScopedThreadCount one(1);
      const auto together = linalg::eigh(a);
      const Tensor values = linalg::eigvalsh(a);
      eval(together.eigenvalues, together.eigenvectors, values);
      const ScopedThreadCount three(3);
      EXPECT_TRUE(same_bits(linalg::eigh(a), together)) << n;
      EXPECT_TRUE(same_bits(linalg::eigh(a[2]), part(together, 2))) << n;
      EXPECT_TRUE(same_bits(linalg::eigvalsh(a[2]), values[2])) << n;
      EXPECT_LE(measure(a[2], part(together, 2)).residual, 4) << n;
      EXPECT_LT(max(abs(values - together.eigenvalues)).item<double>(), 100 * n * eps_of(dtype));
    }
  }
}

TEST_P(Eigh, StopsAtTheToleranceOrTheSweepLimit) {
  for (const int n : {4, 9, 40}) {
    const Tensor a = concat(
        {random_batch(1, n), expand_dims(eye(n, n, {.dtype = float32, .device = device()}))});
    EighReport report;
    const auto exact = linalg::eigh(a, {.method = EighMethod::jacobi, .report = &report});
    const auto sweeps = report.sweeps.to_vector<int>();
    EXPECT_THAT(sweeps, ElementsAre(testing::AllOf(testing::Gt(1), testing::Lt(12)), 0));
    EXPECT_TRUE(same_bits(linalg::eigh(a, {.max_sweeps = sweeps[0]}), exact));

    const Tensor cut_short = linalg::eigvalsh(a, {.max_sweeps = sweeps[0] - 1, .report = &report});
    EXPECT_THAT(report.status.to_vector<int>(), ElementsAre(code(EighStatus::not_converged), 0));
    EXPECT_THAT(report.sweeps.to_vector<int>(), ElementsAre(sweeps[0] - 1, 0));
    EXPECT_THAT(cut_short[0].to_vector<float>(), Each(testing::IsNan()));
    EXPECT_THAT(cut_short[1].to_vector<float>(), Each(1));

    const Tensor rough = linalg::eigvalsh(a, {.tolerance = 0.03, .report = &report});
    EXPECT_LT(report.sweeps[0].item<int>(), sweeps[0]);
    EXPECT_LT(max(abs(rough - exact.eigenvalues)).item<double>(), 0.03 * n);
  }
}

TEST_P(Eigh, TakesAnyViewOrExpression) {
  for (const int n : {3, 9, 130}) {
    const Tensor a = reshape(random_batch(6, n), {2, 3, n, n});
    for (const Tensor& view :
         {a[{1, Slice{.step = -2}}], flip(a, {2, 3}), permute_dims(a, {1, 0, 3, 2}),
          broadcast_to(a[{0, 0}], {4, n, n}), a * 2 + 1, roll(a, 1, {-1, -2})}) {
      const auto direct = linalg::eigh(view);
      const Tensor values = linalg::eigvalsh(view);
      eval(direct.eigenvectors);
      eval(values);
      const Tensor copy = put(view.to_vector<float>(), view.shape());
      EXPECT_TRUE(same_bits(direct, linalg::eigh(copy))) << n;
      EXPECT_TRUE(same_bits(values, linalg::eigvalsh(copy))) << n;
    }
  }
}

TEST_P(Eigh, EmptyBatchesAndEmptyMatrices) {
  EighReport report;
  const auto none = linalg::eigh(zeros({0, 5, 3, 3}, as(complex64)), {.report = &report});
  EXPECT_EQ(none.eigenvalues.shape(), Shape({0, 5, 3}));
  EXPECT_EQ(none.eigenvalues.dtype(), float32);
  EXPECT_EQ(none.eigenvectors.shape(), Shape({0, 5, 3, 3}));
  EXPECT_EQ(report.status.shape(), Shape({0, 5}));
  EXPECT_EQ(linalg::eigvalsh(zeros({2, 0, 0}, as(float32)), {.report = &report}).shape(),
            Shape({2, 0}));
  EXPECT_THAT(report.status.to_vector<int>(), ElementsAre(0, 0));
}

TEST_P(Eigh, IntegersAndHalvesAreWidened) {
  const Tensor a = put({2, 1, 1, 2}, {2, 2});
  EXPECT_EQ(linalg::eigh(a).eigenvectors.dtype(), float64);
  EXPECT_EQ(linalg::eigvalsh(astype(a, float16)).dtype(), float32);
  expect_values(a, {1, 3}, 1e-15);
}

TEST_P(Eigh, RefusesWhatItCannotDo) {
  EXPECT_REFUSED(ShapeError, linalg::eigh(zeros({5, 2, 3}, as(float32))), "eigh", "(5, 2, 3)");
  EXPECT_REFUSED(ShapeError, linalg::eigvalsh(zeros({4}, as(float32))), "eigvalsh", "(4,)");
  EXPECT_REFUSED(ShapeError, linalg::eigh(zeros({1 << 20, 1 << 20}, as(float32))), "limited");
  const Tensor a = zeros({2, 2}, as(float32));
  EXPECT_REFUSED(ValueError, linalg::eigh(a, {.tolerance = NAN}), "tolerance");
  EXPECT_REFUSED(ValueError, linalg::eigh(a, {.max_sweeps = -1}), "max_sweeps", "-1");
}

TEST_P(Eigh, NeedsOnlyTheMemoryOfInputAndOutput) {
  constexpr int count = 1 << 20;
  const Tensor scales = reshape(arange(1, count + 1, 1, as(float32)), {count, 1, 1});
  const Tensor a = scales * put<float>({2, 1, 0, 1, 2, 0, 0, 0, 5}, {3, 3});
  const auto before = stats().bytes_in_use;
  reset_peak_bytes();
  const auto result = linalg::eigh(a);
  eval(result.eigenvalues, result.eigenvectors);
  EXPECT_LE(stats().peak_bytes - before, count * (9 + 3) * 4 + 4096);
  for (const Tensor& values : {result.eigenvalues, linalg::eigvalsh(a)}) {
    EXPECT_LT(max(abs(values / scales[{ellipsis, 0}] - put<float>({1, 3, 5}))).item<double>(),
              2e-6);
  }
}

TEST_P(Eigh, ComputesACostlyInputStraightIntoTheVectors) {
  const Tensor stored = reshape(tile(random_batch(4, 3), {1 << 14, 1, 1}), {256, 256, 3, 3});
  eval(stored);
  const auto before = stats().bytes_in_use;
  reset_peak_bytes();
  const auto [values, vectors] = linalg::eigh(sin(stored) * exp(stored));
  eval(values, vectors);
  EXPECT_LE(stats().peak_bytes - before, values.size() * 4 + vectors.size() * 4 + 4096);
}

TEST_P(Eigh, ReadsAStoredInputWhereItLies) {
  constexpr int count = 1 << 16;
  const Tensor stored = tile(random_batch(2, 3), {count, 1, 1});
  eval(stored);
  const Tensor a = matrix_transpose(reshape(stored, {2, count, 3, 3}))[1];
  const auto before = stats().bytes_in_use;
  reset_peak_bytes();
  eval(linalg::eigvalsh(a));
  EXPECT_LE(stats().peak_bytes - before, count * 3 * 4 + 4096);
  const auto launches = stats().launches;
  eval(linalg::eigh(a).eigenvectors);
  EXPECT_EQ(stats().launches, launches + 1);
}

TEST_P(Eigh, IsPendingAndRunsOnceForAllItsResults) {
  Tensor a = put<double>({2, 1, 1, 2}, {2, 2});
  EighReport report;
  auto launches = stats().launches;
  const auto [values, vectors] = linalg::eigh(a * 2, {.report = &report});
  EXPECT_THAT(explain({values + 1}), testing::HasSubstr("eigh"));
  EXPECT_EQ(stats().launches, launches);

  a[{1, 0}] = 7;
  EXPECT_THAT(values.to_vector<double>(), Pointwise(DoubleNear(1e-14), {2, 6}));
  launches = stats().launches;
  eval(vectors, report.status, report.sweeps);
  EXPECT_EQ(stats().launches, launches);
  EXPECT_EQ(report.status.item<int>(), code(EighStatus::converged));
}

TEST_P(Eigh, GivesTheKnownAnswersForARealScan) {
  const auto path = shared_data("mri/tensors.npy");
  if (!path) GTEST_SKIP() << "the reference data is missing";
  for (const EighMethod method : methods) {
    const Tensor w = linalg::eigh(load(*path).to(device()), {.method = method}).eigenvalues;
    EXPECT_THAT((w[{5, 5, 5}].to_vector<double>()),
                Pointwise(DoubleNear(1e-8), {1.7796e-4, 7.3204e-4, 1.05181e-3}));
    const Tensor spread = sum(square(w - mean(w, {.axes = -1, .keepdims = true})), {.axes = -1});
    EXPECT_NEAR(mean(sqrt(1.5 * spread / sum(square(w), {.axes = -1}))).item<double>(),
                0.39609183814, 1e-11);
  }
}

using HugeEigh = Eigh;
TILERY_ON_EACH_DEVICE(HugeEigh);

TEST_P(HugeEigh, MoreThanTwoToThe31Elements) {
  constexpr std::int64_t count = (1 << 29) + 3;
  const Tensor scales = reshape(astype(arange(count, as(int64)) % 1000 + 1, float32), {count, 1});
  const auto [w, v] = linalg::eigh(expand_dims(scales, 2) * put<float>({2, 1, 1, 2}, {2, 2}));
  EXPECT_LT(max(abs(w / scales - put<float>({1, 3}))).item<double>(), 1e-6);
  EXPECT_LT(max(abs(v * std::sqrt(2) - put<float>({1, 1, -1, 1}, {2, 2}))).item<double>(), 1e-6);
}

TEST_P(HugeEigh, WorkingMemoryIsWithinTwiceTheOutputOr256MiB) {
  for (const auto& [count, n] : {std::pair{30000, 65}, {200, 513}}) {
    const Tensor a = tile(random_batch(1, n), {count, 1, 1});
    eval(a);
    const auto before = stats().bytes_in_use;
    const auto value_bytes = std::int64_t{count} * n * 4;
    constexpr std::int64_t allowed = 256 << 20;
    reset_peak_bytes();
    eval(linalg::eigvalsh(a));
    EXPECT_LE(stats().peak_bytes - before, value_bytes + allowed + 4096) << n;
    const auto result = linalg::eigh(a);
    eval(result.eigenvalues, result.eigenvectors);
    EXPECT_LE(stats().peak_bytes - before, 3 * value_bytes * (n + 1)) << n;
    EXPECT_TRUE(same_bits(part(result, -1), part(result, 0))) << n;
  }
}

TEST_P(HugeEigh, LargeMatricesGoInChunks) {
  constexpr int count = 2501;
  const Tensor scales = reshape(arange(1, count + 1, 1, as(float64)), {count, 1});
  const Tensor one = random_batch(1, 130, float64);
  const Tensor a = expand_dims(scales, 2) * one;
  eval(a);
  for (const EighMethod method : methods) {
    const auto expected = linalg::eigh(one, {.method = method});
    const auto [w, v] = linalg::eigh(a, {.method = method});
    EXPECT_LT(max(abs(w / scales - expected.eigenvalues)).item<double>(), 1e-11);
    EXPECT_LT(max(abs(v - expected.eigenvectors)).item<double>(), 1e-10);
  }
}

}  // namespace
}  // namespace tilery::test
