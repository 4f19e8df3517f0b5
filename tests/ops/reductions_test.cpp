#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "ops/numbers.h"
#include "support/devices.h"
#include "support/errors.h"

namespace tilery::test {
namespace {

using Reducers = OnDevice;

Wide total(const Numbers& row) { return std::accumulate(row.begin(), row.end(), 0.0L); }
Wide average(const Numbers& row) { return total(row) / row.size(); }

Wide variance(const Numbers& row) {
  const Wide centre = average(row);
  Wide sum = 0;
  for (const Wide x : row) sum += (x - centre) * (x - centre);
  return sum / row.size();
}

/// The first NaN, or else the first of the greatest by `sign`.
std::size_t place_of_extreme(const Numbers& row, int sign) {
  std::size_t best = 0;
  for (std::size_t i = 0; i < row.size() && !std::isnan(row[best]); ++i) {
    if (std::isnan(row[i]) || sign * row[i] > sign * row[best]) best = i;
  }
  return best;
}

struct RowCheck {
  const char* name;
  Tensor result;
  std::function<Wide(const Numbers&)> exact;
  int ulps = 0;
};

void expect_rows(const std::vector<Numbers>& rows, const std::vector<RowCheck>& checks) {
  std::vector<Tensor> results(checks.size());
  std::ranges::transform(checks, results.begin(), &RowCheck::result);
  eval(results);
  for (const RowCheck& check : checks) {
    Numbers wanted(rows.size());
    std::ranges::transform(rows, wanted.begin(), check.exact);
    EXPECT_TRUE(matches(check.result, wanted, check.ulps)) << check.name;
  }
}

Tensor matrix(const std::vector<Numbers>& rows, DType dtype, Device device) {
  Numbers flat;
  for (const Numbers& row : rows) flat.insert(flat.end(), row.begin(), row.end());
  return reshape(store(flat, dtype, device), {std::ssize(rows), -1});
}

const ReduceOptions by_row{.axes = 1};

TEST_P(Reducers, ExtremesTakeTheFirstNaNOrElseTheFirstTie) {
  for (const DType dtype : real_dtypes) {
    SCOPED_TRACE(name(dtype));
    // Each row has two values, so ties are everywhere, and also with each identity.
    Numbers values = landmarks(dtype);
    for (Wide& value : values) value += 0;
    std::mt19937 random(3);
    std::vector<Numbers> rows;
    for (const Wide common : values) {
      for (const Wide rare : values) {
        Numbers& row = rows.emplace_back(83, common);
        for (int i = 0; i < 2; ++i) row[random() % row.size()] = rare;
      }
    }
    const Tensor x = matrix(rows, dtype, device());
    const auto nonzero = [](const Numbers& row) { return 83 - std::ranges::count(row, 0); };
    expect_rows(rows,
                {{"argmax", argmax(x, by_row), [](auto& row) { return place_of_extreme(row, 1); }},
                 {"argmin", argmin(x, by_row), [](auto& row) { return place_of_extreme(row, -1); }},
                 {"max", max(x, by_row), [](auto& row) { return row[place_of_extreme(row, 1)]; }},
                 {"min", min(x, by_row), [](auto& row) { return row[place_of_extreme(row, -1)]; }},
                 {"any", any(x, by_row), [&](auto& row) { return nonzero(row) > 0; }},
                 {"all", all(x, by_row), [&](auto& row) { return nonzero(row) == 83; }}});
  }
}

TEST_P(Reducers, MomentsMatchWiderPrecision) {
  for (const DType dtype : {bool_, int8, uint32, float16, bfloat16, float32, float64}) {
    for (const int length : {1, 5, 83, 1001}) {
      SCOPED_TRACE(testing::Message() << name(dtype) << " x " << length);
      std::mt19937 random(length);
      std::vector<Numbers> rows(7, Numbers(length));
      for (Numbers& row : rows) {
        for (Wide& x : row) x = rounded(random() % 64, dtype);
      }
      const Tensor x = matrix(rows, dtype, device());
      const int ulps = itemsize(dtype) == 2 ? 1 : 16;
      expect_rows(rows, {{"sum", sum(x, {.axes = 1}), total},
                         {"mean", mean(x, by_row), average, 1},
                         {"var", var(x, {.axes = 1}), variance, ulps},
                         {"std", stddev(x, {.axes = 1}),
                          [](auto& row) { return std::sqrt(variance(row)); }, ulps}});
    }
  }
}

TEST_P(Reducers, VarianceSurvivesHugeMeansAndReportsInfinities) {
  const std::vector<Numbers> rows{Numbers(3, greatest(float32)),
                                  Numbers(3, least(float32)),
                                  {1e6, 1e6 + 1, 1e6 + 2},
                                  {1, inf, 2},
                                  {1, 2, not_a_number}};
  const Tensor x = matrix(rows, float32, device());
  EXPECT_TRUE(
      matches(var(x, {.axes = 1, .correction = 1}), {0, 0, 1, not_a_number, not_a_number}, 2));
  EXPECT_TRUE(matches(var(x, {.axes = 1, .correction = 3}), Numbers(5, not_a_number)));
  EXPECT_TRUE(matches(var(x, {.axes = 1, .correction = 4}), Numbers(5, not_a_number)));
  EXPECT_TRUE(matches(var(put({INFINITY})), {not_a_number}));
}

TEST_P(Reducers, SumsAndProductsWiden) {
  const Tensor bytes = put<std::int8_t>({100, 100, -3});
  EXPECT_TRUE(matches(prod(bytes), {-30000}));
  EXPECT_TRUE(matches(sum(bytes, {.dtype = int8}), {197 - 256}));
  EXPECT_TRUE(matches(sum(put({1.9, 1.9}), {.dtype = int32}), {2}));
  EXPECT_TRUE(matches(prod(store({1024, 1024, 0x1p-12}, float16, device())), {256}));
  EXPECT_TRUE(matches(mean(store({60000, 60000}, float16, device())), {60000}));
  EXPECT_TRUE(matches(stddev(store({-1000, 1000}, float16, device())), {1000}));
}

TEST_P(Reducers, ComplexNumbers) {
  for (const DType dtype : {complex64, complex128}) {
    const Tensor z = store({1, 2, 3, -4, -1, 8}, dtype, device());
    EXPECT_TRUE(matches(sum(z), {3, 6}));
    EXPECT_TRUE(matches(mean(z), {1, 2}));
    EXPECT_TRUE(matches(prod(z), {-27, 86}));
    EXPECT_TRUE(matches(var(z, {.correction = 1}), {40}, 4));
    EXPECT_TRUE(matches(prod(store({inf, 0}, dtype, device())), {inf, 0}));
  }
}

TEST_P(Reducers, NoElementsGiveTheIdentityOrNaN) {
  const Tensor x = zeros({0, 2}, as(float32));
  EXPECT_TRUE(matches(sum(x, {.axes = 0}), {0, 0}));
  EXPECT_TRUE(matches(prod(x), {1}));
  EXPECT_TRUE(matches(any(x), Numbers{0}));
  EXPECT_TRUE(matches(all(x), {1}));
  EXPECT_TRUE(matches(mean(x), {not_a_number}));
  EXPECT_TRUE(matches(stddev(x), {not_a_number}));
  EXPECT_EQ(argmax(x, by_row).shape(), Shape{0});
  EXPECT_REFUSED(ValueError, min(x), "min", "(0, 2)");
  EXPECT_REFUSED(ValueError, argmax(x, {.axes = 0}), "argmax", "(0, 2)");
}

TILERY_ON_EACH_DEVICE(Reducers);

TEST(ReductionArguments, DecideDtypeAndShape) {
  const auto of = [](DType dtype) { return zeros({2, 3, 4}, {.dtype = dtype}); };
  EXPECT_EQ(sum(of(bool_)).dtype(), int64);
  EXPECT_EQ(prod(of(uint8)).dtype(), uint64);
  EXPECT_EQ(sum(of(float16)).dtype(), float16);
  EXPECT_EQ(mean(of(int8)).dtype(), float64);
  EXPECT_EQ(mean(of(bfloat16)).dtype(), bfloat16);
  EXPECT_EQ(var(of(float16)).dtype(), float16);
  EXPECT_EQ(stddev(of(complex64)).dtype(), float32);
  EXPECT_EQ(max(of(int16)).dtype(), int16);
  EXPECT_EQ(argmin(of(float32)).dtype(), int64);
  EXPECT_EQ(any(of(complex64)).dtype(), bool_);
  EXPECT_EQ(var(of(float32), {.axes = {0, -1}, .keepdims = true}).shape(), (Shape{1, 3, 1}));
  EXPECT_EQ(sum(of(float32), {.axes = std::vector<int>{}}).shape(), (Shape{2, 3, 4}));
  EXPECT_REFUSED(IndexError, mean(of(float32), {.axes = 3}), "mean", "axis 3");
  EXPECT_REFUSED(ValueError, sum(of(float32), {.axes = {1, -2}}), "sum", "twice");
  EXPECT_REFUSED(TypeError, max(of(complex64)), "max", "complex64");
  EXPECT_REFUSED(TypeError, sum(of(complex64), {.dtype = float32}), "sum", "imaginary");
}

}  // namespace
}  // namespace tilery::test
