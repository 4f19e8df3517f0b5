#pragma once

#include "ops/transforms/substitution.h"

namespace tilery::ops {

/// How a value depends on one root r, where that is 0: by `rate` r + `curve` r²/2.
struct Expansion {
  /// Roots are numbered from 1 as they are met.
  int root;
  Tensor is_reached;
  /// r², which is smooth. It also tells one root from another.
  Tensor square;
  /// That of the first derivative of the square which may not be 0 there.
  int order;
  Tensor rate;
  Tangent curve{};
  /// Whether the value is `rate` r, up to the third power of r.
  bool is_multiple = false;
  /// Whether r has come only from maxima and minima.
  bool is_of_ties = false;
};
using Expansions = std::vector<std::optional<Expansion>>;

/// What a step makes of operands that are multiples of a root.
enum class Effect : std::uint8_t { multiple, even, other };
Effect effect_of(const Step& step, const Expansions& operands);

/// That of the result of an elementwise step, whose operands have one root.
std::optional<Expansion> expanded(const Step& step, const Tensors& values,
                                  const Expansions& operands);
/// Likewise for a step that moves elements, whose operands may have several.
Expansion moved(const Step& step, const Tensors& values, const Expansions& operands);

}  // namespace tilery::ops
