#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ops/numbers.h"
#include "support/devices.h"

namespace tilery::test {
namespace {

using Z = std::complex<Wide>;
using ComplexFunctions = OnDevice;

constexpr std::array complex_dtypes{std::pair(complex64, float32), std::pair(complex128, float64)};

Z at(const Numbers& parts, std::size_t i) { return {parts[2 * i], parts[2 * i + 1]}; }
bool is_finite(Z z) { return std::isfinite(z.real()) && std::isfinite(z.imag()); }
std::string text(Z z) { return fmt::format("({:.17g}, {:.17g})", z.real(), z.imag()); }

Numbers interleave(const Pairs& pairs) {
  Numbers parts;
  for (std::size_t i = 0; i < pairs.a.size(); ++i)
    parts.insert(parts.end(), {pairs.a[i], pairs.b[i]});
  return parts;
}

/// In ULPs of `size`. NaN and overflow must match, and so must the sign of a zero if `is_signed`.
Wide part_error(Wide actual, Wide exact, Wide size, DType part, bool is_signed) {
  if (std::isnan(actual) || std::isnan(exact)) {
    return std::isnan(actual) && std::isnan(exact) ? 0 : inf;
  }
  if (!is_signed) std::tie(actual, exact) = std::pair(std::abs(actual), std::abs(exact));
  if (exact == 0 && std::signbit(actual) != std::signbit(exact)) return inf;
  if (actual == rounded(exact, part)) return 0;
  // An infinity counts as the float after the greatest.
  if (std::isinf(actual))
    actual = std::copysign(greatest(part) + spacing(greatest(part), part), actual);
  return std::abs(actual - exact) / spacing(std::isfinite(size) ? size : exact, part);
}

struct Check {
  const char* name;
  Tensor result;
  std::function<Z(Z, Z)> exact;
  std::function<bool(Z, Z)> applies = [](Z, Z) { return true; };
  Wide ulps = 8;
};

/// Errors are relative to the result's modulus.
void run_checks(const Numbers& a, const Numbers& b, DType part, const std::vector<Check>& checks) {
  std::vector<Tensor> results(checks.size());
  std::ranges::transform(checks, results.begin(), &Check::result);
  eval(results);
  for (const Check& check : checks) {
    const Numbers actual = read(check.result);
    int checked = 0;
    int wrong = 0;
    for (std::size_t i = 0; i < a.size() / 2 && wrong < 4; ++i) {
      const Z z = at(a, i);
      if (!check.applies(z, at(b, i))) continue;
      ++checked;
      const Z exact = check.exact(z, at(b, i));
      const Z got = at(actual, i);
      // The standard leaves most signs open where a part is infinite or NaN.
      const bool is_signed = is_finite(z);
      const Wide error =
          std::max(part_error(got.real(), exact.real(), std::abs(exact), part, is_signed),
                   part_error(got.imag(), exact.imag(), std::abs(exact), part, is_signed));
      if (error <= check.ulps) continue;
      ++wrong;
      ADD_FAILURE() << check.name << text(z) << " in " << name(part) << " is " << text(got)
                    << ", not " << text(exact) << "; second operand " << text(at(b, i));
    }
    EXPECT_GT(checked, 0) << check.name;
  }
}

// The C library's functions follow Annex G of C, from which the array API takes its special cases.
TEST_P(ComplexFunctions, MatchTheCLibraryOnCutsPolesAndExtremes) {
  for (const auto& [dtype, part] : complex_dtypes) {
    const Numbers parts = interleave(sample_pairs(part));
    const Tensor x = store(parts, dtype, device());
    // Past this, only a subnormal sine keeps a part finite, and the root of e^x overflows.
    const Wide limit = 2 * std::log(greatest(part)) - 2;
    const auto in_reach = [=](Wide size) { return !(size > limit && size < 2 * limit); };
    const auto by_real = [=](Z z, Z) { return in_reach(std::abs(z.real())); };
    const auto by_imag = [=](Z z, Z) { return in_reach(std::abs(z.imag())); };
    run_checks(
        parts, parts, part,
        {{"sqrt", sqrt(x), [](Z z, Z) { return std::sqrt(z); }},
         {"exp", exp(x), [](Z z, Z) { return std::exp(z); }, by_real},
         {"log", log(x), [](Z z, Z) { return std::log(z); }},
         {"log2", log2(x), [](Z z, Z) { return std::log(z) / logl(2); }},
         {"log10", log10(x), [](Z z, Z) { return std::log(z) / logl(10); }},
         {"sin", sin(x), [](Z z, Z) { return std::sin(z); }, by_imag},
         {"cos", cos(x), [](Z z, Z) { return std::cos(z); }, by_imag},
         {"tan", tan(x), [](Z z, Z) { return std::tan(z); }, [](Z, Z) { return true; }, 16},
         {"sinh", sinh(x), [](Z z, Z) { return std::sinh(z); }, by_real},
         {"cosh", cosh(x), [](Z z, Z) { return std::cosh(z); }, by_real},
         {"tanh", tanh(x), [](Z z, Z) { return std::tanh(z); }, [](Z, Z) { return true; }, 16},
         {"asin", asin(x), [](Z z, Z) { return std::asin(z); }},
         {"acos", acos(x), [](Z z, Z) { return std::acos(z); }},
         {"atan", atan(x), [](Z z, Z) { return std::atan(z); }},
         {"asinh", asinh(x), [](Z z, Z) { return std::asinh(z); }},
         {"acosh", acosh(x), [](Z z, Z) { return std::acosh(z); }},
         {"atanh", atanh(x), [](Z z, Z) { return std::atanh(z); }}});
  }
}

TEST_P(ComplexFunctions, DerivedOnesMatchTheirDefinitions) {
  for (const auto& [dtype, part] : complex_dtypes) {
    const Pairs pairs = sample_pairs(part);
    const Numbers a = interleave(pairs);
    const Numbers b(a.rbegin(), a.rend());
    const Tensor x = store(a, dtype, device());
    const Tensor y = store(b, dtype, device());
    const auto off_axes = [](Z z) { return is_finite(z) && z.real() != 0 && z.imag() != 0; };
    const auto first = [&](Z z, Z) { return off_axes(z); };
    const auto both = [&](Z z, Z w) { return off_axes(z) && off_axes(w); };
    const auto moderate = [&](Z z, Z) { return off_axes(z) && std::abs(z) < 2.5; };
    const auto tame = [&](Z z, Z w) {
      return moderate(z, w) && moderate(w, z) && std::abs(z) > 0.1;
    };
    // These two identities have no cancellation near 0.
    const auto exact_expm1 = [](Z z, Z) { return 2.0L * std::exp(z / 2.0L) * std::sinh(z / 2.0L); };
    const auto exact_log1p = [](Z z, Z) {
      return std::abs(z) < 0.5 ? 2.0L * std::atanh(z / (2.0L + z)) : std::log(1.0L + z);
    };
    run_checks(
        a, b, part,
        {{"divide", x / y, std::divides(), both},
         {"reciprocal", reciprocal(x), [](Z z, Z) { return 1.0L / z; }, first},
         {"rsqrt", rsqrt(x), [](Z z, Z) { return 1.0L / std::sqrt(z); }, first},
         {"sign", sign(x), [](Z z, Z) { return z / std::abs(z); }, first},
         {"log1p", log1p(x), exact_log1p, first},
         {"expm1", expm1(x), exact_expm1, moderate},
         {"exp2", exp2(x), [](Z z, Z) { return std::exp(z * logl(2)); }, moderate},
         {"sigmoid", sigmoid(x), [](Z z, Z) { return 1.0L / (1.0L + std::exp(-z)); }, moderate},
         {"pow", pow(x, y), [](Z z, Z w) { return std::pow(z, w); }, tame, 32}});
  }
}

TEST_P(ComplexFunctions, ExactOnesWorkPartByPart) {
  for (const auto& [dtype, part] : complex_dtypes) {
    const Pairs pairs = sample_pairs(part);
    const Tensor z = store(interleave(pairs), dtype, device());
    const Tensor w = store(interleave({pairs.b, pairs.a}), dtype, device());
    const auto times = [&](Wide a, Wide b) -> Wide {
      return dtype == complex64 ? rounded(a * b, float32) : double(a) * double(b);
    };
    expect_all(
        pairs,
        {{"real", real(-z), [](Wide a, Wide) { return -a; }},
         {"conj", imag(conj(+z)), [](Wide, Wide b) { return -b; }},
         {"round", imag(round(z)), [](Wide, Wide b) { return std::rint(b); }},
         {"add", imag(z + w), [](Wide a, Wide b) { return double(a) + double(b); }},
         {"subtract", real(z - w), [](Wide a, Wide b) { return double(a) - double(b); }},
         {"multiply", real(z * w), [&](Wide a, Wide b) { return times(a, b) - times(b, a); }},
         {"square", imag(square(z)), [&](Wide a, Wide b) { return 2 * times(a, b); }},
         {"abs", abs(z), hypotl, 3},
         {"equal", z == w, std::equal_to()},
         {"not_equal", z != w, std::not_equal_to()},
         {"where", imag(where(real(z), z, w)), [](Wide a, Wide b) { return a != 0 ? b : a; }},
         {"isnan", isnan(z), [](Wide a, Wide b) { return std::isunordered(a, b); }},
         {"isinf", isinf(z), [](Wide a, Wide b) { return std::isinf(a) || std::isinf(b); }},
         {"isfinite", isfinite(z), [](Wide a, Wide b) { return is_finite({a, b}); }}});
  }
}

TEST_P(ComplexFunctions, SpecialCasesThatCLeavesOut) {
  const auto z = [](const Numbers& parts) { return store(parts, complex128, device()); };
  constexpr Wide nan = not_a_number;
  constexpr Wide pi = std::numbers::pi_v<Wide>;
  EXPECT_TRUE(matches(expm1(z({0, 0, inf, 0, -inf, 1, -inf, nan, nan, 0, 1, inf})),
                      {0, 0, inf, 0, -1, 0, -1, 0, nan, 0, nan, nan}));
  EXPECT_TRUE(matches(log1p(z({-1, 0, 1, inf, -inf, 1, inf, nan, nan, 1})),
                      {-inf, 0, inf, pi / 2, inf, pi, inf, nan, nan, nan}, 2));
  EXPECT_TRUE(matches(sign(z({0, 0, -inf, 1, 1, nan})), {0, 0, -1, 0, nan, nan}));
  EXPECT_TRUE(matches(z({1, -1, 6, 3, 1, 1}) / z({0, 0, 3, 0, inf, 0}), {inf, -inf, 2, 1, 0, 0}));
  EXPECT_TRUE(matches(pow(z({0, 0, 0, 0, nan, 1}), z({0, 0, 3, 1, 0, 0})), {1, 0, 0, 0, 1, 0}));
  EXPECT_TRUE(matches(pow(z({0, 1}), 2), {-1, 0}));
}

TILERY_ON_EACH_DEVICE(ComplexFunctions);

}  // namespace
}  // namespace tilery::test
