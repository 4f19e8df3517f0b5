#include "scalar/value_ops.h"

namespace tilery::scalar {

Value lowest(Type type) {
  if (is_float(type)) return -infinity;
  return is_signed(type) ? INT64_MIN >> (64 - 8 * size_of(type)) : 0;
}

Value highest(Type type) {
  if (is_float(type)) return infinity;
  return UINT64_MAX >> (64 - 8 * size_of(type) + is_signed(type));
}

Value sum_error(Value a, Value b) {
  const Value sum = a + b;
  const Value b_share = sum - a;
  return (a - (sum - b_share)) + (b - b_share);
}

}  // namespace tilery::scalar
