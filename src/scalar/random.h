#pragma once

#include <cstdint>

#include "scalar/program.h"

// Random numbers as functions of an int64 position and a uint64 seed, which are their first two
// arguments. They use only exact and correctly rounded primitives, so all devices agree.
namespace tilery::scalar::random {

std::uint64_t derive_seed(std::uint64_t seed, std::uint64_t stream);

/// These two give a real floating `dtype`. `digits` is the precision of that.
const Function& uniform_function(DType dtype, int digits);
const Function& normal_function(DType dtype);

/// Takes two more uint64, `low` and `span`, and gives the uint64 low + [0, span], wrapping.
const Function& integer_function(std::uint64_t span);

}  // namespace tilery::scalar::random
