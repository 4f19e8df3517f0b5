#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "io/contents.h"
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

inline constexpr std::string_view npy_magic = "\x93NUMPY";
inline constexpr std::int64_t max_npy_header_bytes = 1 << 20;

/// Reads the start of a .npy file of version 1, 2 or 3. Its shape is sound and `file_bytes` hold
/// all of its data, or else this throws BadContents.
NpyHeader parse_npy_header(std::string_view start, std::int64_t file_bytes);

/// All that precedes the data of a little-endian, row-major array.
std::string format_npy_header(DType dtype, const Shape& shape);

}  // namespace tilery::io
