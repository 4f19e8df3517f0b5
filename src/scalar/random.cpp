#include "scalar/random.h"

#include <array>
#include <cmath>

#include "scalar/casts.h"
#include "scalar/special/functions.h"
#include "scalar/value_ops.h"
#include "tilery/dtype_info.h"

namespace tilery::scalar::random {
namespace {

/// 64 bits as two words of 32, on the host or traced.
template <class Word>
struct Block {
  Word high;
  Word low;
};

/// Threefry-2x32 with 20 rounds.
template <class Word>
Block<Word> threefry(Block<Word> key, Block<Word> counter) {
  constexpr std::array rotations{13, 15, 26, 6, 17, 29, 16, 24};
  const std::array<Word, 3> keys{key.high, key.low, key.high ^ key.low ^ 0x1bd11bdaU};
  Word a = counter.high + keys[0];
  Word b = counter.low + keys[1];
  for (unsigned round = 1; round <= 20; ++round) {
    const int rotation = rotations[(round - 1) % 8];
    a = a + b;
    b = ((b << rotation) | (b >> (32 - rotation))) ^ a;
    if (round % 4 != 0) continue;
    a = a + keys[round / 4 % 3];
    b = b + (keys[(round / 4 + 1) % 3] + round / 4);
  }
  return {a, b};
}

Block<Value> split(Value x) { return {convert(x >> 32, Type::u32), convert(x, Type::u32)}; }
Value wide(Value word) { return convert(word, Type::u64); }
Value join(Block<Value> x) { return (wide(x.high) << 32) | wide(x.low); }

/// The high 64 bits of a product.
Value multiply_high(Block<Value> a, Block<Value> b) {
  const Value first = wide(a.high) * wide(b.low) + ((wide(a.low) * wide(b.low)) >> 32);
  const Value second = wide(a.low) * wide(b.high) + (first & UINT32_MAX);
  return wide(a.high) * wide(b.high) + (first >> 32) + (second >> 32);
}

/// The leading `count` bits of a word as a float, exactly or rounded once. At most 31, since vector
/// units convert signed integers.
Value leading(Value word, int count, Type type) {
  return convert(bitcast(word >> (32 - count), Type::i32), type);
}

Block<Value> bits_at(Value position, Value seed) {
  const Block<Value> counter = split(position);
  return threefry(split(seed), counter);
}

/// floor(count * r / 2^64) for 64 random bits favours no value by more than count / 2^64 of its
/// probability. A wide range takes 128 bits.
Value draw_integer(const Values& args, bool is_wide) {
  const Block<Value> counter = split(args[0]);
  const Block<Value> key = split(args[1]);
  const Value low = args[2];
  const Value count = args[3] + 1;
  const Block<Value> first = threefry(key, counter);
  if (!is_wide) return low + multiply_high(first, {key.low.like(0), split(count).low});
  // No position has its top bit set.
  const Block<Value> second = threefry(key, {counter.high | 0x80000000U, counter.low});
  const Value fraction = join(first) * count;
  const Value carries = fraction + multiply_high(second, split(count)) < fraction;
  const Value scaled = multiply_high(first, split(count)) + convert(carries, Type::u64);
  return low + select(count == 0, join(first), scaled);
}

}  // namespace

std::uint64_t derive_seed(std::uint64_t seed, std::uint64_t stream) {
  const auto words = [](std::uint64_t x) {
    return Block{static_cast<std::uint32_t>(x >> 32), static_cast<std::uint32_t>(x)};
  };
  // Under another key, so that a seed's own numbers tell nothing about those derived from it.
  const auto [high, low] = threefry(words(seed ^ 0x9e3779b97f4a7c15U), words(stream));
  return (std::uint64_t{high} << 32) | low;
}

Values uniform(DType dtype, const Values& args) {
  const auto [high, low] = bits_at(args[0], args[1]);
  const int digits = 1 - std::ilogb(finfo(dtype).eps);
  if (dtype != float64) {
    return {narrow(leading(high, digits, Type::f32) * std::ldexp(1, -digits), dtype)};
  }
  const Value rest = (high << 31) | (low >> 1);
  return {fma(leading(high, 31, Type::f64), 0x1p-31, leading(rest, 22, Type::f64) * 0x1p-53)};
}

Values normal(DType dtype, const Values& args) {
  // 31 bits of each word give a probability in (0, 1/2], and one that is left gives the sign.
  const Type type = dtype == float64 ? Type::f64 : Type::f32;
  const auto [high, low] = bits_at(args[0], args[1]);
  const Value fine = fma(leading(low, 31, type), 0x1p-63, 0x1p-64);
  const Value size = special::tail_quantile(fma(leading(high, 31, type), 0x1p-32, fine));
  return {narrow(copysign(size, convert(bitcast(high << 31, Type::i32), type)), dtype)};
}

Values integers(DType /*dtype*/, const Values& args) { return {draw_integer(args, false)}; }
Values wide_integers(DType /*dtype*/, const Values& args) { return {draw_integer(args, true)}; }

}  // namespace tilery::scalar::random
