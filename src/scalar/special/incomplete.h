#pragma once

#include "scalar/tracer.h"

// The regularised incomplete gamma and beta functions.
namespace tilery::scalar::special {

Value igamma(Value a, Value x);
Value igammac(Value a, Value x);
Value betainc(Value a, Value b, Value x);

}  // namespace tilery::scalar::special
