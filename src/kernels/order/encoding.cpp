#include <limits>

#include "core/dtype.h"
#include "kernels/order/kernels.h"

namespace tilery::order {

Encoding encoding_of(DType dtype, bool descending) {
  Encoding encoding;
  if (kind_of(dtype) >= Kind::real) {
    const ElementBits infinity =
        to_bits("sort", std::numeric_limits<double>::infinity(), real_dtype(dtype));
    encoding.infinity = static_cast<long long>(infinity[0]);
  } else if (kind_of(dtype) != Kind::signed_integer) {
    encoding.flip = static_cast<long long>(1ULL << (8 * itemsize(dtype) - 1));
  }
  if (descending) encoding.flip = ~encoding.flip;
  return encoding;
}

}  // namespace tilery::order
