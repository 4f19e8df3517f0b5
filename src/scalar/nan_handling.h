#pragma once

#include "scalar/reducers.h"

namespace tilery::scalar {

/// Like `reducer`, but it passes over NaN. For a floating `dtype`. If no element is left, min and
/// max give NaN, and argmin and argmax a position of at least `count`.
const Reducer& reducer_skipping_nan(Reduction reduction, DType dtype, std::int64_t count);

/// Of (nan, posinf, neginf, x).
Values replace_nonfinite(DType dtype, const Values& args);

}  // namespace tilery::scalar
