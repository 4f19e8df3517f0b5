#pragma once

#include "ops/control/transforms.h"

namespace tilery::ops {

enum class Sign : std::uint8_t {
  any,
  /// Smooth and never negative, so it has no slope where it is 0.
  flat_at_zero,
  positive,
};

/// A value, and what the mending of kinks knows of it. mending.cpp explains the two tangents.
struct Jet {
  Tensor value;
  bool varies = false;
  Sign sign = Sign::any;
  /// The number by which the last steps have multiplied what varies in it. Nothing stands for 1.
  std::optional<Tensor> scale{};
  /// It has both or neither.
  Tangent rate{};
  Tangent half_square{};
};
using Jets = std::vector<Jet>;

template <class Field>
std::vector<Field> fields_of(const Jets& jets, Field Jet::* field) {
  std::vector<Field> all;
  for (const Jet& x : jets) all.push_back(x.*field);
  return all;
}

/// Records a function on the values of some jets, and gives those of its results.
using JetWalk = std::function<Jets(const TensorFunction&, const Jets&)>;

/// A loop or a branch whose bodies are taken by `walk`, and carry the tangents along.
Jets control_jets(const ControlPtr& control, const Jets& operands, const JetWalk& walk);

}  // namespace tilery::ops
