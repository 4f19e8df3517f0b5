#include <algorithm>
#include <bit>
#include <cmath>
#include <fstream>
#include <sstream>

#include "ops/numbers.h"
#include "support/data.h"
#include "support/devices.h"

namespace tilery::test {
namespace {

/// ULPs from the correctly rounded result. The GPU's are those of the CUDA C++ Programming Guide,
/// for the functions that it lists.
struct Bounds {
  int cpu;
  int gpu_float32;
  int gpu_float64;

  int on(Device device, DType dtype) const {
    if (itemsize(dtype) == 2) return std::min(cpu, 1);
    if (!device.is_cuda()) return cpu;
    return dtype == float32 ? gpu_float32 : gpu_float64;
  }
};

struct Function {
  const char* name;
  Tensor (*apply)(const Tensor&);
  Wide (*exact)(Wide);
  Bounds bounds;
};

const std::vector<Function> functions{
    {"sqrt", sqrt, [](Wide x) -> Wide { return std::sqrt(static_cast<double>(x)); }, {0, 0, 0}},
    {"rsqrt", rsqrt, [](Wide x) { return 1 / sqrtl(x); }, {1, 2, 1}},
    {"exp", exp, expl, {1, 2, 1}},
    {"exp2", exp2, exp2l, {1, 2, 1}},
    {"expm1", expm1, expm1l, {1, 1, 1}},
    {"log", log, logl, {1, 1, 1}},
    {"log2", log2, log2l, {1, 1, 1}},
    {"log10", log10, log10l, {1, 2, 1}},
    {"log1p", log1p, log1pl, {1, 1, 1}},
    {"sin", sin, sinl, {1, 2, 2}},
    {"cos", cos, cosl, {1, 2, 2}},
    {"tan", tan, tanl, {1, 4, 2}},
    {"asin", asin, asinl, {1, 2, 2}},
    {"acos", acos, acosl, {1, 2, 2}},
    {"atan", atan, atanl, {1, 2, 2}},
    {"sinh", sinh, sinhl, {1, 3, 2}},
    {"cosh", cosh, coshl, {1, 2, 1}},
    {"tanh", tanh, tanhl, {2, 2, 1}},
    {"asinh", asinh, asinhl, {1, 3, 3}},
    {"acosh", acosh, acoshl, {1, 4, 3}},
    {"atanh", atanh, atanhl, {2, 3, 2}},
    {"erf", erf, erfl, {1, 2, 2}},
    {"sigmoid", sigmoid, [](Wide x) { return 1 / (1 + expl(-x)); }, {3, 4, 3}},
};

using Accuracy = OnDevice;

TEST_P(Accuracy, UnaryFunctionsHoldTheirBoundsOverTheWholeRange) {
  for (const DType dtype : float_dtypes) {
    const Numbers values = samples(dtype, 30000);
    const Tensor x = store(values, dtype, device());
    std::vector<Expectation> expectations;
    for (const Function& function : functions) {
      expectations.push_back({function.name, function.apply(x),
                              [&](Wide a, Wide) { return function.exact(a); },
                              function.bounds.on(device(), dtype)});
    }
    expect_all({values, values}, expectations);
  }
}

TEST_P(Accuracy, BinaryFunctionsHoldTheirBoundsOverTheWholeRange) {
  for (const DType dtype : float_dtypes) {
    const Pairs pairs = sample_pairs(dtype, 30000);
    const Tensor a = store(pairs.a, dtype, device());
    const Tensor b = store(pairs.b, dtype, device());
    expect_all(pairs, {{"atan2", atan2(a, b), atan2l, Bounds{1, 3, 2}.on(device(), dtype)},
                       {"hypot", hypot(a, b), hypotl, Bounds{1, 3, 2}.on(device(), dtype)},
                       {"pow", pow(a, b), powl, Bounds{1, 4, 2}.on(device(), dtype)}});
  }
}

TEST(Hypot, IsExactOnTheCpuForWholeLengths) {
  Numbers a;
  Numbers b;
  Numbers lengths;
  for (Wide m = 2; m < 2800; m += 13) {
    for (Wide n = 1; n < m; n += 37) {
      a.push_back(m * m - n * n);
      b.push_back(2 * m * n);
      lengths.push_back(m * m + n * n);
    }
  }
  for (const DType dtype : {float32, float64}) {
    EXPECT_TRUE(matches(hypot(store(a, dtype, {}), store(b, dtype, {})), lengths));
  }
}

TEST_P(Accuracy, SmallPlainExponentsKeepTheBoundAndTheSpecialCases) {
  for (const DType dtype : float_dtypes) {
    const Numbers values = samples(dtype, 30000);
    const Tensor x = store(values, dtype, device());
    std::vector<Expectation> expectations;
    for (const double y : {0.0, 0.5, 1.0, 1.5, 3.0, 4.0, 7.5, 8.0, -0.5, -1.0, -1.5, -2.0, -7.0}) {
      expectations.push_back({"pow", pow(x, y), [=](Wide a, Wide) { return powl(a, y); },
                              Bounds{1, 1, 2}.on(device(), dtype)});
    }
    expect_all({values, values}, expectations);
  }
  const Tensor bytes = put<std::int8_t>({-3, 0, 2, 7});
  EXPECT_TRUE(matches(pow(bytes, 5), {13, 0, 32, -89}));
  EXPECT_TRUE(matches(pow(bytes, 0), {1, 1, 1, 1}));
}

TEST_P(Accuracy, PowersStayFiniteRightUpToOverflow) {
  for (const DType dtype : {float32, float64}) {
    Pairs pairs;
    for (const Wide exponent : {2.0, 3.0, 2.5, -7.0, 100.0}) {
      for (int digits = 8; digits < 48; ++digits) {
        const Wide base = powl(greatest(dtype) * (1 - ldexpl(1, -digits)), 1 / exponent);
        const Wide below = rounded(base * (1 - copysignl(2 * spacing(1, dtype), exponent)), dtype);
        pairs.a.insert(pairs.a.end(), {below, -below});
        pairs.b.insert(pairs.b.end(), 2, exponent);
      }
    }
    const Tensor power = pow(store(pairs.a, dtype, device()), store(pairs.b, dtype, device()));
    expect_all(pairs, {{"pow", power, powl, Bounds{1, 4, 2}.on(device(), dtype)}});
  }
}

TEST_P(Accuracy, LogaddexpNeitherOverflowsNorLosesInfinities) {
  const Tensor a = put({1e30F, 0.0F, -1000.0F, 1.0F, -INFINITY, INFINITY, INFINITY, NAN, 1.0F});
  const Tensor b = put({1e30F, -20.0F, -1001.0F, 2.0F, -INFINITY, INFINITY, -INFINITY, 1.0F, NAN});
  EXPECT_TRUE(matches(logaddexp(a, b),
                      {1e30F, log1pl(expl(-20)), -1000 + log1pl(expl(-1)), logl(expl(1) + expl(2)),
                       -inf, inf, inf, not_a_number, not_a_number},
                      3));
}

TEST_P(Accuracy, AValueDependsOnNeitherItsPlaceNorItsNeighbours) {
  for (const DType dtype : {float32, float64}) {
    const auto apply_all = [&](const Numbers& values) {
      const Tensor x = store(values, dtype, device());
      std::vector<Tensor> results;
      for (const Function& function : functions) results.push_back(function.apply(x));
      eval(results);
      return results;
    };
    // Sorted, most vectors hold one size of number; as sampled, huge ones stand beside tiny ones.
    Numbers mixed = samples(dtype, 3001);
    std::erase_if(mixed, [](Wide x) { return std::isnan(x) || x == 0; });
    Numbers sorted = mixed;
    std::ranges::sort(sorted);
    const std::vector<Tensor> of_mixed = apply_all(mixed);
    const std::vector<Tensor> of_sorted = apply_all(sorted);
    for (std::size_t f = 0; f < functions.size(); ++f) {
      const Numbers wanted = read(of_sorted[f]);
      const auto same_input = [&](std::size_t i) {
        return wanted[std::ranges::lower_bound(sorted, mixed[i]) - sorted.begin()];
      };
      EXPECT_TRUE(matches(of_mixed[f], same_input, {&mixed})) << functions[f].name;
    }
  }
}

struct Rows {
  Numbers inputs;
  Numbers outputs;
  int ulps = std::numeric_limits<int>::max();
};

/// The rows for `dtype` of a file of "dtype,input bits,output bits,ULPs", with their least bound.
Rows read_rows(const std::filesystem::path& path, DType dtype) {
  const auto number = [&](std::uint64_t bits) -> Wide {
    if (dtype == float64) return std::bit_cast<double>(bits);
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  };
  Rows rows;
  std::ifstream file(path);
  for (std::string line; std::getline(file, line);) {
    std::ranges::replace(line, ',', ' ');
    std::string type;
    std::uint64_t input = 0;
    std::uint64_t output = 0;
    int ulps = 0;
    std::istringstream(line) >> type >> std::hex >> input >> output >> std::dec >> ulps;
    if (type != "np." + std::string(name(dtype))) continue;
    rows.inputs.push_back(number(input));
    rows.outputs.push_back(number(output));
    rows.ulps = std::min(rows.ulps, ulps);
  }
  return rows;
}

TEST_P(Accuracy, PassesNumPysValidationSets) {
  const auto folder = shared_data("math");
  if (!folder) GTEST_SKIP() << "the reference data's math folder is missing";
  for (const std::string set : {"arctan", "cos", "exp", "expm1", "log", "log1p", "sin", "tanh"}) {
    const Function& function =
        *std::ranges::find(functions, set == "arctan" ? "atan" : set, &Function::name);
    for (const DType dtype : {float32, float64}) {
      const Rows rows = read_rows(*folder / ("umath-validation-set-" + set + ".csv"), dtype);
      ASSERT_GT(rows.inputs.size(), 100U) << set;
      // The GPU's bounds are from the correctly rounded result, which the files may miss by a ULP.
      const auto wanted = [&](std::size_t i) {
        return device().is_cuda() ? function.exact(rows.inputs[i]) : rows.outputs[i];
      };
      EXPECT_TRUE(matches(function.apply(store(rows.inputs, dtype, device())), wanted,
                          {&rows.inputs},
                          device().is_cuda() ? function.bounds.on(device(), dtype) : rows.ulps))
          << set;
    }
  }
}

TILERY_ON_EACH_DEVICE(Accuracy);

}  // namespace
}  // namespace tilery::test
