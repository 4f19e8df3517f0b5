#include "ops/numbers.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>
#include <random>

namespace tilery::test {
namespace {

DType part_dtype(DType dtype) {
  if (dtype == complex64) return float32;
  return dtype == complex128 ? float64 : dtype;
}

int width(DType dtype) { return 8 * itemsize(dtype); }

int fraction_bits(DType dtype) {
  if (width(dtype) == 16) return dtype == float16 ? 10 : 7;
  return dtype == float32 ? 23 : 52;
}

int exponent_bias(DType dtype) { return (1 << (width(dtype) - fraction_bits(dtype) - 2)) - 1; }

Wide decode(std::uint64_t bits, DType dtype) {
  if (dtype == float64) return std::bit_cast<double>(bits);
  if (dtype == float32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  if (dtype == bfloat16) return decode(bits << 16, float32);
  if (dtype != float16) return rounded(bits, dtype);
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const Wide fraction = bits & 1023;
  Wide size = std::ldexp(fraction + (exponent > 0 ? 1024 : 0), std::max(exponent, 1) - 25);
  if (exponent == 31) size = fraction == 0 ? inf : not_a_number;
  return (bits & 0x8000) != 0 ? -size : size;
}

std::uint64_t encode(Wide value, DType dtype) {
  if (dtype == float64) return std::bit_cast<std::uint64_t>(static_cast<double>(value));
  if (dtype == float32) return std::bit_cast<std::uint32_t>(static_cast<float>(value));
  if (dtype == bfloat16) return encode(value, float32) >> 16;
  if (dtype != float16) return static_cast<std::uint64_t>(rounded(value, uint64));
  const std::uint64_t sign = std::signbit(value) ? 0x8000 : 0;
  if (!std::isfinite(value)) return sign | (std::isinf(value) ? 0x7c00 : 0x7e00);
  const Wide gap = spacing(value, dtype);
  return sign | static_cast<std::uint64_t>(std::abs(value) / gap + (std::ilogb(gap) + 24) * 1024);
}

Wide random_value(std::mt19937_64& random, DType dtype) {
  const std::uint64_t choice = random() % 8;
  if (!is_floating(dtype)) {
    const Wide size = random() >> (64 - width(dtype)) >> (choice < 4 ? 0 : random() % width(dtype));
    return rounded(choice % 2 == 0 ? size : -size, dtype);
  }
  if (choice < 3) return decode(random() >> (64 - width(dtype)), dtype);
  const Wide unit = std::uniform_real_distribution(-1.0, 1.0)(random);
  const Wide small = std::ldexp(unit, -static_cast<int>(random() % fraction_bits(dtype)));
  const Wide sign = random() % 2 == 0 ? 1 : -1;
  const std::array<Wide, 5> values{unit * 2, unit * 12, unit * 1.1 * std::log(greatest(dtype)),
                                   sign + small, sign * std::log(greatest(dtype)) + unit};
  return rounded(values[choice - 3], dtype);
}

/// How many floats lie between the two.
Wide distance(Wide actual, Wide wanted, DType dtype) {
  if (std::isnan(actual) || std::isnan(wanted)) {
    return std::isnan(actual) && std::isnan(wanted) ? 0 : inf;
  }
  if (!is_floating(dtype)) return actual == wanted ? 0 : inf;
  if (std::signbit(actual) != std::signbit(wanted)) return inf;
  if (std::isinf(actual) != std::isinf(wanted)) return inf;
  return std::abs(static_cast<Wide>(encode(actual, dtype)) - encode(wanted, dtype));
}

}  // namespace

bool is_floating(DType dtype) { return std::ranges::count(float_dtypes, dtype) > 0; }

Wide least(DType dtype) {
  if (is_floating(dtype)) return -greatest(dtype);
  return name(dtype).starts_with("int") ? -std::ldexp(1.0L, width(dtype) - 1) : 0;
}

Wide greatest(DType dtype) {
  if (dtype == bool_) return 1;
  if (!is_floating(dtype)) return least(dtype) + (std::ldexp(1.0L, width(dtype)) - 1);
  return std::ldexp(2 - std::ldexp(1.0L, -fraction_bits(dtype)), exponent_bias(dtype));
}

Wide spacing(Wide value, DType dtype) {
  const int exponent = std::max(std::ilogb(value), 1 - exponent_bias(dtype));
  return std::ldexp(1.0L, exponent - fraction_bits(dtype));
}

Wide rounded(Wide value, DType dtype) {
  if (dtype == bool_) return value != 0;
  if (dtype == float32) return static_cast<float>(value);
  if (dtype == float64) return static_cast<double>(value);
  if (!is_floating(dtype)) {
    const Wide period = std::ldexp(1.0L, width(dtype));
    const Wide rest = std::fmod(value, period);
    if (rest < least(dtype)) return rest + period;
    return rest > greatest(dtype) ? rest - period : rest;
  }
  if (!std::isfinite(value)) return value;
  const Wide nearest = std::rint(value / spacing(value, dtype)) * spacing(value, dtype);
  return std::abs(nearest) > greatest(dtype) ? nearest * inf : nearest;
}

Numbers landmarks(DType dtype) {
  Numbers sizes{0, 1, 2, 3, 7, greatest(dtype)};
  if (is_floating(dtype)) {
    const Wide tiniest = spacing(0, dtype);
    sizes.insert(sizes.end(), {0.1, 0.5, 1.5, 2.5, 1 + spacing(1, dtype), 1 - spacing(0.5, dtype),
                               std::numbers::pi / 2, tiniest, tiniest / spacing(1, dtype),
                               1 / spacing(1, dtype) + 1, std::sqrt(greatest(dtype)) * 2, inf});
  } else {
    sizes.insert(sizes.end(), {least(dtype), width(dtype) - 1.0L, width(dtype) + 0.0L});
  }
  Numbers values;
  for (const Wide size : sizes) {
    values.insert(values.end(), {rounded(size, dtype), rounded(-size, dtype)});
  }
  if (is_floating(dtype)) values.push_back(not_a_number);
  return values;
}

Numbers samples(DType dtype, int count) {
  Numbers values = landmarks(dtype);
  if (width(dtype) <= 16) {
    for (int bits = 0; bits < 1 << width(dtype); ++bits) values.push_back(decode(bits, dtype));
    return values;
  }
  std::mt19937_64 random(1);
  for (int i = 0; i < count; ++i) values.push_back(random_value(random, dtype));
  return values;
}

Pairs sample_pairs(DType dtype, int count) {
  Pairs pairs;
  const bool is_exhaustive = width(dtype) == 8 && dtype != bool_;
  const Numbers grid = is_exhaustive ? samples(dtype) : landmarks(dtype);
  for (const Wide a : grid) {
    pairs.a.insert(pairs.a.end(), grid.size(), a);
    pairs.b.insert(pairs.b.end(), grid.begin(), grid.end());
  }
  std::mt19937_64 random(2);
  for (int i = 0; i < count && width(dtype) > 8; ++i) {
    pairs.a.push_back(random_value(random, dtype));
    pairs.b.push_back(random_value(random, dtype));
  }
  return pairs;
}

Tensor store(const Numbers& values, DType dtype, Device device) {
  const DType part = part_dtype(dtype);
  const std::size_t size = itemsize(part);
  std::vector<std::byte> bytes(values.size() * size);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const std::uint64_t bits = encode(rounded(values[i], part), part);
    std::memcpy(&bytes[i * size], &bits, size);
  }
  return asarray(bytes.data(), std::ssize(bytes) / itemsize(dtype), dtype, {-1},
                 {.device = device});
}

Numbers read(const Tensor& x) {
  const DType part = part_dtype(x.dtype());
  const std::size_t size = itemsize(part);
  const Tensor on_host = x.to(Device::cpu());
  const auto* bytes = static_cast<const std::byte*>(on_host.data());
  Numbers values(x.size() * itemsize(x.dtype()) / size);
  for (std::size_t i = 0; i < values.size(); ++i) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, bytes + i * size, size);
    // A bool must be stored as exactly 0 or 1.
    values[i] = decode(bits, part == bool_ ? uint8 : part);
  }
  return values;
}

testing::AssertionResult matches(const Tensor& x, const std::function<Wide(std::size_t)>& exact,
                                 const std::vector<const Numbers*>& inputs, int ulps) {
  const DType dtype = part_dtype(x.dtype());
  const Numbers actual = read(x);
  std::size_t worst = 0;
  Wide worst_error = 0;
  int wrong = 0;
  for (std::size_t i = 0; i < actual.size(); ++i) {
    const Wide error = distance(actual[i], rounded(exact(i), dtype), dtype);
    wrong += error > ulps;
    if (error > worst_error) std::tie(worst, worst_error) = std::pair(i, error);
  }
  if (wrong == 0) return testing::AssertionSuccess();
  auto failure = testing::AssertionFailure();
  failure << fmt::format("{} of {} {} values are wrong; [{}] is {:.20g}, {} ULP from {:.20g}",
                         wrong, actual.size(), name(dtype), worst, actual[worst], worst_error,
                         exact(worst));
  for (const Numbers* input : inputs) failure << fmt::format(", input {:.20g}", (*input)[worst]);
  return failure;
}

testing::AssertionResult matches(const Tensor& x, const Numbers& exact, int ulps) {
  if (read(x).size() != exact.size()) {
    return testing::AssertionFailure() << "unexpected shape " << to_string(x.shape());
  }
  return matches(x, [&](std::size_t i) { return exact[i]; }, {}, ulps);
}

void expect_all(const Pairs& operands, const std::vector<Expectation>& expectations) {
  std::vector<Tensor> results(expectations.size());
  std::ranges::transform(expectations, results.begin(), &Expectation::result);
  eval(results);
  for (const Expectation& expected : expectations) {
    const auto exact = [&](std::size_t i) { return expected.exact(operands.a[i], operands.b[i]); };
    ASSERT_EQ(expected.result.size(), std::ssize(operands.a)) << expected.name;
    EXPECT_TRUE(matches(expected.result, exact, {&operands.a, &operands.b}, expected.ulps))
        << expected.name;
  }
}

}  // namespace tilery::test
