#include "tilery/random.h"

#include "core/fail.h"
#include "core/shape.h"
#include "ops/build.h"
#include "ops/checks.h"
#include "scalar/op_table.h"
#include "scalar/random.h"
#include "tilery/dtype_info.h"
#include "tilery/elementwise.h"
#include "tilery/sorting.h"
#include "tilery/views.h"

namespace tilery::random {
namespace {

using scalar::Op;

/// Holds every int64 and every uint64.
__extension__ using Whole = __int128;

Whole to_whole(std::string_view operation, std::string_view role, const Scalar& number) {
  if (const auto* large = std::get_if<std::uint64_t>(&number.value())) return *large;
  if (const auto* usual = std::get_if<std::int64_t>(&number.value())) return *usual;
  fail<TypeError>("{}: {} must be an integer, not {}", operation, role,
                  name(default_dtype(number)));
}

std::uint64_t to_word(std::string_view operation, std::string_view role, const Scalar& number) {
  const Whole whole = to_whole(operation, role, number);
  if (whole < 0) fail<ValueError>("{}: {} is {}, but must not be negative", operation, role, whole);
  return static_cast<std::uint64_t>(whole);
}

Tensor seed_on(Device device, std::string_view operation, const Operand& seed) {
  const Tensor* const x = seed.tensor();
  if (x == nullptr) {
    return ops::make_constant({to_word(operation, "seed", *seed.scalar())}, uint64, {}, device);
  }
  if (x->ndim() > 0 || !is_integer(x->dtype())) {
    fail<TypeError>("{}: seed must be an integer, not {} of shape {}", operation, name(x->dtype()),
                    to_string(x->shape()));
  }
  if (kind_of(x->dtype()) == Kind::signed_integer) {
    ops::check(less(*x, 0), *x,
               [operation](std::int64_t value) { to_word(operation, "seed", value); });
  }
  return astype(x->to(device), uint64);
}

/// `numbers` are what `function` takes after the seed.
Tensor draw(std::string_view operation, const scalar::Function& function, const Operand& seed,
            const Shape& shape, std::optional<Device> wanted,
            const std::vector<std::uint64_t>& numbers = {}) {
  check_shape(operation, shape);
  const Device device = wanted.value_or(Device::cpu());
  std::vector args{reshape(ops::make_positions(element_count(shape), device), shape)};
  args.push_back(seed_on(device, operation, seed));
  for (const std::uint64_t number : numbers) {
    args.push_back(ops::make_constant({number}, uint64, {}, device));
  }
  return ops::make_elementwise(operation, function, args);
}

DType drawn_float_dtype(std::string_view operation, const CreationOptions& options) {
  const DType dtype = options.dtype.value_or(float64);
  if (kind_of(dtype) != Kind::real) {
    fail<TypeError>("{}: needs a real floating dtype, not {}", operation, name(dtype));
  }
  return dtype;
}

}  // namespace

std::uint64_t derive_seed(const Scalar& seed, const Scalar& stream) {
  return scalar::random::derive_seed(to_word("derive_seed", "seed", seed),
                                     to_word("derive_seed", "stream", stream));
}

Tensor uniform(const Operand& seed, const Shape& shape, CreationOptions options) {
  const DType dtype = drawn_float_dtype("uniform", options);
  return draw("uniform", function(Op::uniform, dtype), seed, shape, options.device);
}

Tensor normal(const Operand& seed, const Shape& shape, CreationOptions options) {
  const DType dtype = drawn_float_dtype("normal", options);
  return draw("normal", function(Op::normal, dtype), seed, shape, options.device);
}

Tensor integers(const Operand& seed, const Shape& shape, const Scalar& low, const Scalar& high,
                IntegerOptions options) {
  const DType dtype = options.dtype.value_or(int64);
  if (!is_integer(dtype)) fail<TypeError>("integers: needs an integer dtype, not {}", name(dtype));
  const Whole first = to_whole("integers", "low", low);
  const Whole end = to_whole("integers", "high", high);
  const Whole last = options.endpoint ? end : end - 1;
  const auto range = [&] {
    return fmt::format("[{}, {}{}", first, end, options.endpoint ? ']' : ')');
  };
  if (last < first) fail<ValueError>("integers: the range {} is empty", range());
  if (first < iinfo(dtype).min || last > iinfo(dtype).max) {
    fail<OverflowError>("integers: the range {} does not fit {}", range(), name(dtype));
  }
  const auto span = static_cast<std::uint64_t>(last - first);
  const Op op = span < UINT32_MAX ? Op::integers : Op::wide_integers;
  return astype(draw("integers", function(op, uint64), seed, shape, options.device,
                     {static_cast<std::uint64_t>(first), span}),
                dtype);
}

Tensor permutation(const Operand& seed, std::int64_t count, Device device) {
  // The generator is one-to-one, so these keys never tie.
  return argsort(draw("permutation", function(Op::wide_integers, uint64), seed, {count}, device,
                      {0, UINT64_MAX}),
                 {.stable = false});
}

}  // namespace tilery::random
