#include "scalar/random.h"

#include <array>
#include <cmath>

#include "core/interned.h"
#include "scalar/casts.h"
#include "scalar/special/gaussian.h"
#include "scalar/value_ops.h"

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

/// `draw` gets the key and the counter, and may take more inputs.
template <class Draw>
Function trace_draw(const char* name, DType dtype, Draw draw) {
  Tracer tracer;
  const Block<Value> counter = split(tracer.input(Type::i64));
  const Block<Value> key = split(tracer.input(Type::u64));
  const Program program = tracer.finish({narrow(draw(key, counter), dtype)});
  return {name, dtype, program, cost(program)};
}

/// floor(count * r / 2^64) for 64 random bits favours no value by more than count / 2^64 of its
/// probability. A wide range takes 128 bits.
Value draw_integer(Block<Value> key, Block<Value> counter, bool is_wide) {
  Tracer& tracer = key.low.tracer();
  const Value low = tracer.input(Type::u64);
  const Value count = tracer.input(Type::u64) + 1;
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

const Function& uniform_function(DType dtype, int digits) {
  static std::array<Interned<Function>, dtype_count> functions;
  const auto draw = [&](Block<Value> key, Block<Value> counter) {
    const auto [high, low] = threefry(key, counter);
    if (dtype != float64) return leading(high, digits, Type::f32) * std::ldexp(1, -digits);
    const Value rest = (high << 31) | (low >> 1);
    return fma(leading(high, 31, Type::f64), 0x1p-31, leading(rest, 22, Type::f64) * 0x1p-53);
  };
  return functions[static_cast<std::size_t>(dtype)].get(
      [&] { return trace_draw("uniform", dtype, draw); });
}

const Function& normal_function(DType dtype) {
  static std::array<Interned<Function>, dtype_count> functions;
  const auto draw = [&](Block<Value> key, Block<Value> counter) {
    // 31 bits of each word give a probability in (0, 1/2], and one that is left gives the sign.
    const Type type = dtype == float64 ? Type::f64 : Type::f32;
    const auto [high, low] = threefry(key, counter);
    const Value fine = fma(leading(low, 31, type), 0x1p-63, 0x1p-64);
    const Value size = special::tail_quantile(fma(leading(high, 31, type), 0x1p-32, fine));
    return copysign(size, convert(bitcast(high << 31, Type::i32), type));
  };
  return functions[static_cast<std::size_t>(dtype)].get(
      [&] { return trace_draw("normal", dtype, draw); });
}

const Function& integer_function(std::uint64_t span) {
  static std::array<Interned<Function>, 2> functions;
  const bool is_wide = span >= UINT32_MAX;
  return functions[is_wide].get([&] {
    return trace_draw("integers", uint64, [&](Block<Value> key, Block<Value> counter) {
      return draw_integer(key, counter, is_wide);
    });
  });
}

}  // namespace tilery::scalar::random
