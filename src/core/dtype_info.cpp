#include "tilery/dtype_info.h"

#include <cmath>

#include "core/dtype.h"
#include "core/fail.h"

namespace tilery {

bool isdtype(DType dtype, std::string_view kind) {
  const Kind its = kind_of(dtype);
  if (kind == "bool") return its == Kind::boolean;
  if (kind == "signed integer") return its == Kind::signed_integer;
  if (kind == "unsigned integer") return its == Kind::unsigned_integer;
  if (kind == "integral") return is_integer(dtype);
  if (kind == "real floating") return its == Kind::real;
  if (kind == "complex floating") return its == Kind::complex;
  if (kind == "numeric") return its != Kind::boolean;
  fail<ValueError>(
      "isdtype: '{}' is none of 'bool', 'signed integer', 'unsigned integer', 'integral', "
      "'real floating', 'complex floating' and 'numeric'",
      kind);
}

bool can_cast(DType from, DType to) { return result_type(from, to) == to; }

DType result_type(const std::vector<DType>& dtypes, const std::vector<Scalar>& numbers) {
  if (dtypes.empty()) fail<ValueError>("result_type: at least one tensor or dtype is needed");
  DType result = bool_;
  // The highest kind goes first, as promotion is not associative across kinds.
  for (const DType dtype : dtypes) {
    if (kind_of(dtype) >= Kind::real) result = result_type(result, dtype);
  }
  for (const DType dtype : dtypes) result = result_type(result, dtype);
  for (const Scalar& number : numbers) result = result_type(result, number);
  return result;
}

FloatInfo finfo(DType dtype) {
  if (kind_of(dtype) < Kind::real) fail<ValueError>("finfo: {} is not floating", name(dtype));
  const auto of_format = [part = real_dtype(dtype)](int exponent_bits, int fraction_bits) {
    const int bias = (1 << (exponent_bits - 1)) - 1;
    const double eps = std::ldexp(1.0, -fraction_bits);
    const double largest = std::ldexp(2 - eps, bias);
    return FloatInfo{8 * itemsize(part), eps, largest, -largest, std::ldexp(1.0, 1 - bias), part};
  };
  switch (real_dtype(dtype)) {
    case float16: return of_format(5, 10);
    case bfloat16: return of_format(8, 7);
    case float32: return of_format(8, 23);
    default: return of_format(11, 52);
  }
}

IntegerInfo iinfo(DType dtype) {
  if (!is_integer(dtype)) fail<ValueError>("iinfo: {} is not an integer dtype", name(dtype));
  const int bits = 8 * itemsize(dtype);
  const std::uint64_t ones = UINT64_MAX >> (64 - bits);
  if (kind_of(dtype) == Kind::unsigned_integer) return {bits, ones, 0, dtype};
  return {bits, ones / 2, -static_cast<std::int64_t>(ones / 2) - 1, dtype};
}

}  // namespace tilery
