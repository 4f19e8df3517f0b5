#pragma once

#include "ops/kinks/jets.h"
#include "ops/transforms/substitution.h"

// What the steps to a value show of its sign and its scale.
namespace tilery::ops {

/// That of its function, reducer or annotation, or "view". Other operations have none.
std::string_view name_of(const graph::Definition& definition);

Sign sign_of_constant(const graph::Node& node);
Sign sign_of(const Step& step, const Jets& operands);
/// The operand that is the result, if the step only guards a sign that is known.
const Jet* passed_on(const Step& step, const Jets& operands);

/// That of the only operand that varies.
std::optional<Tensor> scale_among(const Jets& operands);
std::optional<Tensor> scale_of(std::string_view name, const Jets& operands);

}  // namespace tilery::ops
