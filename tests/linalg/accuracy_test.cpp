#include <fmt/core.h>

#include <algorithm>
#include <numbers>
#include <numeric>
#include <span>
#include <thread>

#include "linalg/matrices.h"
#include "support/devices.h"

namespace tilery::test {
namespace {

using linalg::EighMethod;

constexpr std::array both_methods{EighMethod::automatic, EighMethod::jacobi};
constexpr std::array dtypes{float32, float64, complex64, complex128};

void expect_accurate(const Matrices& matrices, DType dtype, Device device,
                     std::span<const EighMethod> methods = both_methods) {
  const Tensor a = matrices.tensor(dtype, device);
  for (const EighMethod method : methods) {
    const auto result = linalg::eigh(a, {.method = method});
    const auto values = result.eigenvalues.to_vector<double>();
    const auto alone = linalg::eigvalsh(a, {.method = method}).to_vector<double>();
    for (std::size_t i = 0; i < values.size(); ++i) {
      const auto first = i - i % matrices.n;
      const double largest = std::max(-values[first], values[first + matrices.n - 1]);
      ASSERT_NEAR(alone[i], values[i], 4 * matrices.n * eps_of(dtype) * largest)
          << "n = " << matrices.n << ", " << matrices.kinds[i / matrices.n];
    }
    const auto check = [&](const Slice& which, const std::vector<std::string>& kinds) {
      const Errors errors =
          measure(a[which], {result.eigenvalues[which], result.eigenvectors[which]}, kinds);
      const auto where =
          fmt::format("n = {}, {}, {}: worst are {}", matrices.n, name(dtype),
                      method == EighMethod::jacobi ? "jacobi" : "automatic", errors.worst_kinds);
      EXPECT_LE(errors.residual, 4) << where;
      EXPECT_LE(errors.orthogonality, 4) << where;
      EXPECT_EQ(errors.broken_rule, "") << where;
    };
    if (matrices.n < 256) {
      check({}, matrices.kinds);
      continue;
    }
    // Plain loops take seconds for each of these.
    std::vector<std::jthread> checkers;
    for (const std::string& kind : matrices.kinds) {
      const auto number = std::ssize(checkers);
      checkers.emplace_back(check, Slice{number, number + 1}, std::vector{kind});
    }
  }
}

/// Each size is a kernel of its own on a GPU, so the sweep is in parts that can run side by side.
class SizeSweep : public testing::TestWithParam<std::tuple<Device, DType, int>> {
 protected:
  void SetUp() override {
    if (!is_available(device())) GTEST_SKIP() << describe(device());
  }

  static Device device() { return std::get<0>(GetParam()); }
  static DType dtype() { return std::get<1>(GetParam()); }
  static int part() { return std::get<2>(GetParam()); }
};

constexpr int sweep_parts = 4;
using EighSizes = SizeSweep;
using HugeEighSizes = SizeSweep;

std::string part_name(const testing::TestParamInfo<SizeSweep::ParamType>& info) {
  const auto [device, dtype, part] = info.param;
  return fmt::format("{}_{}_{}", name(dtype), part, device.is_cuda() ? "cuda" : "cpu");
}

const auto each_device = testing::Values(Device::cpu(), Device::cuda());
INSTANTIATE_TEST_SUITE_P(, EighSizes,
                         testing::Combine(each_device, testing::ValuesIn(dtypes),
                                          testing::Range(0, sweep_parts)),
                         part_name);
INSTANTIATE_TEST_SUITE_P(, HugeEighSizes,
                         testing::Combine(each_device, testing::ValuesIn(dtypes),
                                          testing::Values(256, 1024)),
                         part_name);

TEST_P(EighSizes, HoldTheBounds) {
  for (int n = 1 + part(); n <= 70; n += sweep_parts)
    expect_accurate(hard_matrices(n, dtype()), dtype(), device());
  expect_accurate(hard_matrices(127 + part(), dtype()), dtype(), device());
}

TEST_P(HugeEighSizes, HoldTheBounds) {
  expect_accurate(hard_matrices(part(), dtype()), dtype(), device());
}

/// Solvers change their layout at powers of two and halfway between them.
TEST_P(HugeEighSizes, HoldThemWhereLayoutsChange) {
  for (const int n : {part() * 3 / 8, part() / 2, part() * 3 / 4, part()}) {
    for (const int near : {n - 1, n + 1}) {
      expect_accurate(hard_matrices(near, dtype()), dtype(), device(), {{EighMethod::automatic}});
    }
  }
}

using EighAccuracy = OnDevice;
TILERY_ON_EACH_DEVICE(EighAccuracy);

TEST_P(EighAccuracy, HoldsForTheWorstOfManyTinyMatrices) {
  std::mt19937 random(1);
  for (const DType dtype : dtypes) {
    for (int n = 2; n <= 5; ++n) {
      Matrices many{n};
      while (many.kinds.size() < 20001) many.add("random", random_hermitian(n, dtype, random));
      expect_accurate(many, dtype, device());
    }
  }
}

/// Once their rank is used up, what a reduction has left is rounding noise of low rank itself,
/// which shrinks with each step until its squares underflow.
TEST_P(EighAccuracy, HoldsForExactlyLowRank) {
  for (const DType dtype : dtypes) {
    for (int n = 113; n <= 150; n += device().is_cuda() && eps_of(dtype) > 1e-10 ? 1 : 18) {
      Matrices low{n};
      for (const int period : {1, 2, 3, 5}) {
        for (const double fill : {1.0, 0.3}) {
          low.add(fmt::format("period {} of {}", period, fill),
                  from_function(n, [&](int i, int j) { return (i - j) % period == 0 ? fill : 0; }));
        }
      }
      low.add("ones plus identity", from_function(n, [](int i, int j) { return i == j ? 2 : 1; }));
      low.add("outer product",
              from_function(n, [](int i, int j) { return (i % 4 + 1) * (j % 4 + 1); }));
      expect_accurate(low, dtype, device());
    }
  }
}

/// Each vector of a star's null space has one large component and many equal tiny ones, whose
/// squares all round the same way beside it.
TEST_P(EighAccuracy, TheVectorsOfAStarGraphHaveUnitLength) {
  for (const int n : {1010, 1300}) {
    const auto star = from_function(n, [](int i, int j) { return (i == 0) != (j == 0) ? 1 : 0; });
    const Tensor a = Matrices{n, star, {"star"}}.tensor(float32, device())[0];
    const auto v = linalg::eigh(a).eigenvectors.to_vector<double>();
    double error = 0;
    for (int j = 0; j < n; ++j) {
      double length = 0;
      for (int i = 0; i < n; ++i) length += v[i * n + j] * v[i * n + j];
      error = std::hypot(error, length - 1);
    }
    EXPECT_LE(error, 4 * n * eps_of(float32)) << "n = " << n;
  }
}

TEST_P(EighAccuracy, HoldsWhereAVendorTakesOver) {
  constexpr int n = 1025;
  std::mt19937 random(3);
  for (const DType dtype : {float32, complex64}) {
    const Tensor a =
        Matrices{n, random_hermitian(n, dtype, random), {"random"}}.tensor(dtype, device())[0];
    const auto [w, v] = linalg::eigh(a);
    const auto norm = [](const Tensor& x) { return sqrt(sum(square(abs(x)))).item<double>(); };
    const double bound = 4 * n * eps_of(dtype);
    EXPECT_LE(norm(matmul(a, v) - v * w), bound * norm(a));
    EXPECT_LE(norm(matmul(conj(matrix_transpose(v)), v) - eye(n, n, {.device = device()})), bound);
  }
}

TEST_P(EighAccuracy, TheSecondDifferenceHasItsClosedForm) {
  for (int n = 1; n <= 70; ++n) {
    const auto band = [&](int k) { return eye(n, n, {.k = k, .device = device()}); };
    const Tensor a = 2 * band(0) - band(1) - band(-1);
    for (const EighMethod method : both_methods) {
      const auto values = linalg::eigvalsh(a, {.method = method}).to_vector<double>();
      for (int k = 1; k <= n; ++k) {
        ASSERT_NEAR(values[k - 1], 2 - 2 * std::cos(k * std::numbers::pi / (n + 1)),
                    4 * (n + 4) * eps_of(float64))
            << "n = " << n;
      }
    }
  }
}

TEST_P(EighAccuracy, AVendorTakesOverBeyond1024) {
  constexpr int n = 1025;
  const auto band = [&](int k) { return eye(n, n, {.k = k, .device = device()}); };
  const Tensor a = 2 * band(0) - band(1) - band(-1);
  const auto [values, vectors] = linalg::eigh(a);
  const Tensor angles = arange(1, n + 1, 1, as(float64)) * (std::numbers::pi / (n + 1));
  EXPECT_LT(max(abs(values - (2 - 2 * cos(angles)))).item<double>(), 4 * n * eps_of(float64));
  const Tensor waves = sin(expand_dims(arange(1, n + 1, 1, as(float64)), 1) * angles);
  EXPECT_LT(max(abs(abs(vectors) - abs(waves) * std::sqrt(2.0 / (n + 1)))).item<double>(), 1e-10);
  EXPECT_LT(max(abs(matmul(a, vectors) - vectors * values)).item<double>(), 1e-13);
}

/// How many eigenvalues of `a` lie below `x`, by the signs of the pivots of a - x I in long double.
/// Elimination from the largest diagonal entry down keeps the small pivots accurate.
int count_below(const std::vector<Number>& a, const std::vector<int>& order, long double x) {
  const auto n = order.size();
  std::vector<std::complex<long double>> m;
  for (const int i : order) {
    for (const int j : order)
      m.push_back(std::complex<long double>(a[i * n + j]) - (i == j ? x : 0));
  }
  int count = 0;
  for (std::size_t k = 0; k < n; ++k) {
    const long double pivot = m[k * n + k].real();
    count += pivot < 0 ? 1 : 0;
    for (auto i = k + 1; i < n; ++i) {
      const auto factor = m[i * n + k] / pivot;
      for (auto j = k + 1; j <= i; ++j) m[i * n + j] -= factor * std::conj(m[j * n + k]);
    }
  }
  return count;
}

TEST_P(EighAccuracy, JacobiGetsTheTiniestEigenvaluesOfAGradedMatrix) {
  std::mt19937 random(2);
  for (const DType dtype : dtypes) {
    for (const int n : {2, 3, 6, 15, 32, 50}) {
      std::vector<double> spectrum(n);
      for (int i = 0; i < n; ++i) spectrum[i] = 1 + 3.0 * i / n;
      auto entries = with_spectrum(spectrum, dtype, random);
      std::vector<int> order(n);
      std::iota(order.begin(), order.end(), 0);
      std::ranges::shuffle(order, random);
      // The diagonal spans 2^200 in float32 and 2^464 in float64.
      std::vector<double> d(n);
      const double range = eps_of(dtype) > 1e-10 ? 100 : 232;
      for (int k = 0; k < n; ++k) d[order[k]] = std::exp2(range * (0.5 - k / (n - 1.0)));
      for (int i = 0; i < n * n; ++i) entries[i] *= d[i / n] * d[i % n];
      const Tensor a = Matrices{n, entries, {"graded"}}.tensor(dtype, device());

      const auto rounded = a.to_vector<Number>();
      const auto values = linalg::eigvalsh(a, {.method = EighMethod::jacobi}).to_vector<double>();
      const long double error = 16 * eps_of(dtype);
      for (int k = 0; k < n; ++k) {
        EXPECT_LE(count_below(rounded, order, values[k] * (1 - error)), k) << name(dtype) << n;
        EXPECT_GT(count_below(rounded, order, values[k] * (1 + error)), k) << name(dtype) << n;
      }
    }
  }
}

}  // namespace
}  // namespace tilery::test
