#include <gtest/gtest.h>
#include <tilery/tilery.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "support/devices.h"
#include "support/errors.h"
#include "support/thread_count.h"

namespace tilery {
namespace {

using UserReducer = test::OnDevice;
using Longs = std::vector<std::int64_t>;

Tuple add_fields(const Fields& a, const Fields& b) {
  Tuple sums;
  for (std::size_t i = 0; i < a.size(); ++i) sums.emplace_back(a[i] + b[i]);
  return sums;
}

Tuple values_as_they_are(const Fields& values, const Tensor& /*index*/) {
  return {values.begin(), values.end()};
}

const Reducer user_sum{{0}, values_as_they_are, add_fields};

/// The largest value, the last place where it stands, and how often it does.
const Reducer last_peak{{INT32_MIN, -1, 0},
                        [](const Fields& x, const Tensor& index) { return Tuple{x[0], index, 1}; },
                        [](const Fields& a, const Fields& b) {
                          const Tensor takes_a = (a[0] > b[0]) | ((a[0] == b[0]) & (a[1] > b[1]));
                          return Tuple{
                              maximum(a[0], b[0]), where(takes_a, a[1], b[1]),
                              where(a[0] == b[0], a[2] + b[2], where(takes_a, a[2], b[2]))};
                        }};

std::vector<int> small_numbers(std::int64_t count) {
  std::mt19937 random(count);
  std::vector<int> values(count);
  for (int& value : values) value = static_cast<int>(random() % 19) - 9;
  return values;
}

TEST_P(UserReducer, MatchesALoopAlongEitherAxisAtEverySize) {
  Longs lengths(70);
  std::iota(lengths.begin(), lengths.end(), 0);
  // Each tiny length is a kernel of its own.
  std::erase_if(lengths, [](std::int64_t n) { return n > 3 && n < 27; });
  lengths.insert(lengths.end(), {1025, 100'003});
  constexpr std::int64_t rows = 35;
  for (const std::int64_t n : lengths) {
    const auto values = small_numbers(rows * n);
    for (const int axis : {0, 1}) {
      std::vector<Longs> expected{Longs(rows, INT32_MIN), Longs(rows, -1), Longs(rows, 0)};
      for (std::int64_t row = 0; row < rows; ++row) {
        for (std::int64_t i = 0; i < n; ++i) {
          const int value = values[axis == 1 ? row * n + i : i * rows + row];
          if (value < expected[0][row]) continue;
          expected[2][row] = value == expected[0][row] ? expected[2][row] + 1 : 1;
          expected[0][row] = value;
          expected[1][row] = i;
        }
      }
      const auto got =
          reduce(put(values, axis == 1 ? Shape{rows, n} : Shape{n, rows}), last_peak, {axis});
      eval(got);
      for (int field = 0; field < 3; ++field) {
        ASSERT_EQ(got[field].to_vector<std::int64_t>(), expected[field]) << n << " along " << axis;
      }
    }
  }
}

TEST_P(UserReducer, ASumHasTheKernelsAndBitsOfTheBuiltInOne) {
  const Tensor x = sin(arange(1'000'003, as(float32)));
  const auto expected = sum(x).item<float>();
  const auto compiled = [] { return stats().compiles + stats().disk_hits; };
  const auto before = compiled();
  for (const int threads : {1, 3}) {
    const test::ScopedThreadCount scope(threads);
    EXPECT_EQ(reduce(x, user_sum)[0].item<float>(), expected);
  }
  EXPECT_EQ(compiled(), before);
}

TEST_P(UserReducer, BroadcastsInputsAndFusesWithWhatIsAroundIt) {
  const auto weighted_mean = [](double scale) {
    return Reducer{{0, 0},
                   [=](const Fields& x, const Tensor&) { return Tuple{x[0] * x[1] * scale, x[1]}; },
                   add_fields,
                   [](const Fields& state) { return Tuple{state[0] / state[1]}; }};
  };
  const Tensor x = put<double>({1, 2, 3, 4, 5, 6}, {2, 3});
  const Tensor weights = put<int>({1, 0, 3});
  const auto centred = [&](double scale) {
    return (x - reduce({x + 1, weights}, weighted_mean(scale), {1, true})[0]).to_vector<double>();
  };
  const auto launches = stats().launches;
  EXPECT_EQ(centred(1), (std::vector{-2.5, -1.5, -0.5, -2.5, -1.5, -0.5}));
  EXPECT_EQ(stats().launches - launches, 1);
  const auto plans = stats().plans;
  EXPECT_EQ(centred(2), (std::vector<double>{-6, -5, -4, -9, -8, -7}));
  EXPECT_EQ(stats().plans, plans);
}

TEST_P(UserReducer, TheIndexIsRowMajorOverTheReducedAxes) {
  const Reducer found{
      {0},
      [](const Fields& x, const Tensor& i) { return Tuple{where(x[0] == 0, i, 0)}; },
      add_fields};
  const Tensor x = reshape(arange(60, as(int32)), {3, 4, 5}) - 48;
  EXPECT_EQ(reduce(x, found, {{2, 0}})[0].to_vector<std::int64_t>(), (Longs{0, 13, 0, 0}));
}

TEST_P(UserReducer, AStateMayHave32FieldsOfAnyDtype) {
  const Reducer histogram{
      std::vector<Scalar>(32, 0),
      [](const Fields& x, const Tensor&) {
        Tuple bins{astype(x[0] == 0, complex64) * std::complex(0.0, 1.0)};
        for (int bin = 1; bin < 32; ++bin) {
          bins.emplace_back(astype(x[0] == bin, bin % 2 == 0 ? uint8 : float16));
        }
        return bins;
      },
      add_fields};
  const auto bins = reduce(arange(32 * 5 + 7, as(int32)) % 32, histogram);
  eval(bins);
  EXPECT_EQ(bins[0].item<std::complex<float>>(), std::complex<float>(0, 6));
  for (int bin = 1; bin < 32; ++bin) EXPECT_EQ(bins[bin].item<int>(), bin < 7 ? 6 : 5) << bin;
}

TEST_P(UserReducer, ADozenFieldsShareAPass) {
  constexpr int count = 12;
  const auto lift = [](const Fields& x, const Tensor&) {
    Tuple bins;
    for (int bin = 0; bin < count; ++bin) bins.emplace_back(x[0] == bin);
    return bins;
  };
  const auto bins =
      reduce(put(small_numbers(500)), {std::vector<Scalar>(count, 0), lift, add_fields});
  const auto launches = stats().launches;
  eval(bins);
  EXPECT_EQ(stats().launches - launches, 1);
  EXPECT_EQ(bins[7].item<int>(), std::ranges::count(small_numbers(500), 7));
}

TEST_P(UserReducer, FieldsPromoteToWhatMergeGivesAndHalvesToFloat32) {
  EXPECT_EQ(reduce(ones({3000}, as(float16)), user_sum)[0].item<float>(), 3000);
  const Tensor offset = sum(put<double>({0.25, 0.25}));
  const Reducer shifted{{0}, values_as_they_are, [&](const Fields& a, const Fields& b) {
                          return Tuple{a[0] + (b[0] + offset) - 0.5};
                        }};
  const Tensor result = reduce(full({100}, 100, as(int8)), shifted)[0];
  EXPECT_EQ(result.dtype(), float64);
  EXPECT_EQ(result.item<double>(), 10'000);
}

TEST(UserReducerErrors, NameTheCause) {
  const Tensor x = ones({4});
  const auto merging = [&](decltype(Reducer::merge) merge) {
    return reduce(x, {{0}, values_as_they_are, std::move(merge)});
  };
  const auto branching = [](const Fields& a, const Fields& b) {
    return Tuple{(a[0] > b[0]).item<bool>() ? a[0] : b[0]};
  };
  EXPECT_REFUSED(TypeError, merging(branching), "where");
  EXPECT_REFUSED(ShapeError, merging([&](auto a, auto) { return Tuple{a[0] + x}; }), "merge",
                 "(4,)");
  EXPECT_REFUSED(ValueError, merging([](auto a, auto) { return Tuple{sum(a[0])}; }), "reduction");
  EXPECT_REFUSED(ValueError, merging([](auto a, auto b) { return Tuple{a[0], b[0]}; }),
                 "merge returned 2");
  Tensor kept;
  merging([&](auto a, auto) { return Tuple{kept = a[0]}; });
  EXPECT_REFUSED(ValueError, merging([&](auto, auto) { return Tuple{kept}; }), "another call");
  EXPECT_REFUSED(ShapeError, reduce({x, ones({3})}, user_sum), "reduce", "(3,)");
  EXPECT_REFUSED(ValueError, reduce(x, {{}, values_as_they_are, add_fields}), "1 to 32");
  EXPECT_REFUSED(OverflowError, reduce(astype(x, uint8), {{-1}, values_as_they_are, add_fields}),
                 "uint8");
}

TEST(UserReducerErrors, ALongFunctionIsNotMistakenForALoop) {
  const auto lift = [](const Fields& x, const Tensor&) {
    Tensor value = x[0];
    for (int i = 0; i < 600; ++i) value = -value;
    return Tuple{value};
  };
  EXPECT_EQ(reduce(arange(5), {{0}, lift, add_fields})[0].item<int>(), 10);
}

TEST(CheckReducer, AcceptsLawfulOnesAndFindsEachBrokenLaw) {
  check_reducer(user_sum, {complex64});
  check_reducer(last_peak, {int32});
  const auto checking = [](double identity, Tensor (*merge)(const Tensor&, const Tensor&)) {
    check_reducer({{identity}, values_as_they_are, [=](const Fields& a, const Fields& b) {
                     return Tuple{merge(a[0], b[0])};
                   }});
  };
  using X = const Tensor&;
  EXPECT_REFUSED(ValueError, checking(0, [](X a, X b) { return maximum(a, b); }),
                 "identity changes");
  EXPECT_REFUSED(ValueError, checking(0, [](X a, X b) { return where(a == 0, b, a); }),
                 "commutative");
  EXPECT_REFUSED(ValueError, checking(0, [](X a, X b) { return a + b + square(a * b); }),
                 "associative");

  const Reducer running_mean{{0, 0},
                             [](const Fields& x, const Tensor&) { return Tuple{1, x[0]}; },
                             [](const Fields& a, const Fields& b) {
                               const Tensor count = a[0] + b[0];
                               return Tuple{count, (a[0] * a[1] + b[0] * b[1]) / count};
                             }};
  EXPECT_REFUSED(ValueError, check_reducer(running_mean), "two identities", "nan");
}

TILERY_ON_EACH_DEVICE(UserReducer);

}  // namespace
}  // namespace tilery
