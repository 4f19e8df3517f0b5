#pragma once

#include "scalar/reducers.h"

namespace tilery::scalar {

/// The product of real or complex floats. Its state is a number and an exponent of two, so that no
/// grouping of the factors leaves the range. In range, it rounds as plain multiplications do.
ReducerRules float_product_rules(DType dtype, Type exponent);

}  // namespace tilery::scalar
