#pragma once

#include <compare>
#include <cstddef>
#include <span>
#include <vector>

#include "runtime/backend.h"
#include "scalar/program.h"
#include "tilery/device.h"

namespace tilery::scans {

/// A row-major array whose elements are `parts` values of `type`.
struct Field {
  scalar::Type type;
  int parts = 1;

  friend auto operator<=>(const Field&, const Field&) = default;
};

struct Operation {
  /// Its `merge` gets the earlier state first, and its `lift` a position of 0.
  const scalar::Reducer* reducer = nullptr;
  /// Comes before `lift`, if there is one.
  const scalar::Function* cast = nullptr;
  std::vector<Field> inputs;
  std::vector<Field> outputs;
  /// Whether a block's total may be merged in any order.
  bool commutes = false;

  friend auto operator<=>(const Operation&, const Operation&) = default;
};

/// Of arrays that are scanned along their middle axis. None is 0.
struct Extents {
  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;
};

/// An inclusive scan. `arrays` are the inputs and then the outputs.
void run(const Operation& operation, Extents extents, std::span<std::byte* const> arrays,
         Device device, const runtime::Backend& backend);

}  // namespace tilery::scans
