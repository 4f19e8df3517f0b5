#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "tilery/dtype.h"
#include "tilery/scalar.h"

// The array API standard's questions about dtypes.
namespace tilery {

/// `kind` is "bool", "signed integer", "unsigned integer", "integral", "real floating",
/// "complex floating" or "numeric".
TILERY_API bool isdtype(DType dtype, std::string_view kind);

/// Whether promotion takes `from` to `to`.
TILERY_API bool can_cast(DType from, DType to);

/// What an operation on tensors of `dtypes`, at least one, and on plain numbers promotes to.
TILERY_API DType result_type(const std::vector<DType>& dtypes, const std::vector<Scalar>& numbers);

struct FloatInfo {
  int bits;
  double eps;
  double max;
  double min;
  double smallest_normal;
  DType dtype;
};

/// Of a floating dtype, or of the parts of a complex one.
TILERY_API FloatInfo finfo(DType dtype);

struct IntegerInfo {
  int bits;
  std::uint64_t max;
  std::int64_t min;
  DType dtype;
};

TILERY_API IntegerInfo iinfo(DType dtype);

}  // namespace tilery
