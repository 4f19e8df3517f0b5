#pragma once

#include "scalar/program.h"

namespace tilery::scalar {

/// What a CPU runs in place of a library call, or null for the plain call. The hottest functions
/// are rewritten in exact primitives, and those that SLEEF limits are extended to every argument.
/// Library calls inside the program, to the same primitive too, are plain calls.
const Program* inline_math(Primitive primitive, Type type);

}  // namespace tilery::scalar
