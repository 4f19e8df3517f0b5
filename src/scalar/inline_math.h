#pragma once

#include "scalar/program.h"

namespace tilery::scalar {

/// A library call rewritten in exact primitives (fma among them), for the few functions where a
/// call costs a CPU more than the arithmetic. Null for the rest.
const Program* inline_math(Primitive primitive, Type type);

}  // namespace tilery::scalar
