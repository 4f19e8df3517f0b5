#pragma once

#include "core/dtype.h"

namespace tilery::cuda {

/// The cudaDataType of float32, float64, complex64 or complex128.
inline int type_code(DType dtype) {
  if (dtype == real_dtype(dtype)) return dtype == float32 ? 0 : 1;
  return dtype == complex64 ? 4 : 5;
}

}  // namespace tilery::cuda
