#pragma once

#include <cstdint>

#include "scalar/tracer.h"

// Random numbers as functions of an int64 position and a uint64 seed, which are their first two
// arguments. They use only exact and correctly rounded primitives, so all devices agree.
namespace tilery::scalar::random {

std::uint64_t derive_seed(std::uint64_t seed, std::uint64_t stream);

Values uniform(DType dtype, const Values& args);
Values normal(DType dtype, const Values& args);

/// These take two more uint64, `low` and `span`, and give the uint64 low + [0, span], wrapping. The
/// first is for a span below 2^32 - 1.
Values integers(DType dtype, const Values& args);
Values wide_integers(DType dtype, const Values& args);

}  // namespace tilery::scalar::random
