#pragma once

#include <optional>
#include <span>

#include "ops/transforms/substitution.h"

// What the steps to a value show of it.
namespace tilery::ops {

/// That of its function, reducer or annotation, or "view". Other operations have none.
std::string_view name_of(const graph::Definition& definition);

enum class Sign : std::uint8_t {
  any,
  /// Made of squares, so it has no slope where it is 0.
  flat_at_zero,
  positive,
};

Sign sign_of_constant(const graph::Node& node);
inline bool is_zero(const graph::Node& node) {
  return sign_of_constant(node) == Sign::flat_at_zero;
}
Sign sign_of(const Step& step, std::span<const Sign> operands);
/// Which operand is the result, if the step only guards a sign that is known.
std::optional<std::size_t> passed_on(const Step& step, std::span<const Sign> operands);

/// Whether they are computed in the same way from equal tensors.
bool are_twins(const Tensor& x, const Tensor& y);

}  // namespace tilery::ops
