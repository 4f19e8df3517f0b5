#pragma once

#include <cstdint>
#include <optional>

#include "tilery/creation.h"

// Counter-based random numbers. An element depends on the seed and its row-major position alone, so
// it has the same bits on every device and for any number of threads. Nothing is stored, and there
// is no state: one seed always gives the same numbers. A seed is an integer in [0, 2^64), or for
// a draw a tensor of rank 0 with one, as under `vmap`. The numbers are not fit for cryptography.
namespace tilery::random {

/// The seed of one of the 2^64 independent streams that belong to `seed`. Give each draw its own:
/// draws from one seed are made of the same bits, whatever their distribution.
TILERY_API std::uint64_t derive_seed(const Scalar& seed, const Scalar& stream);

/// In [0, 1). These two give a real floating dtype, by default float64.
TILERY_API Tensor uniform(const Operand& seed, const Shape& shape, CreationOptions options = {});
/// With mean 0 and variance 1.
TILERY_API Tensor normal(const Operand& seed, const Shape& shape, CreationOptions options = {});

struct IntegerOptions {
  /// By default int64.
  std::optional<DType> dtype{};
  std::optional<Device> device{};
  /// Whether `high` itself may come.
  bool endpoint = false;
};

/// In [low, high), each as likely as any other.
TILERY_API Tensor integers(const Operand& seed, const Shape& shape, const Scalar& low,
                           const Scalar& high, IntegerOptions options = {});

/// The int64 numbers below `count`, in a random order. This one sorts, so it is stored.
TILERY_API Tensor permutation(const Operand& seed, std::int64_t count, Device device = {});

}  // namespace tilery::random
