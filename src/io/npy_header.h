#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "tilery/dtype.h"
#include "tilery/shape.h"

namespace tilery::io {

struct NpyHeader {
  DType dtype = float64;
  bool big_endian = false;
  bool fortran_order = false;
  Shape shape;
  std::int64_t data_offset = 0;
};

/// Reads the start of a .npy file of version 1, 2 or 3. Its shape is sound and `file` holds all of
/// its data, or else this throws a FileError that names `path`.
NpyHeader parse_npy_header(std::string_view file, std::string_view path);

/// All that precedes the data of a little-endian, row-major array.
std::string format_npy_header(DType dtype, const Shape& shape);

}  // namespace tilery::io
