#include <algorithm>
#include <bit>
#include <cstring>

#include "core/dtype.h"
#include "core/shape.h"
#include "io/file.h"
#include "io/npy_header.h"
#include "ops/build.h"
#include "runtime/host_memory.h"
#include "runtime/supervision.h"
#include "tilery/io.h"

namespace tilery {
namespace {

static_assert(std::endian::native == std::endian::little);

Strides column_major_strides(Shape shape) {
  std::ranges::reverse(shape);
  auto strides = row_major_strides(shape);
  std::ranges::reverse(strides);
  return strides;
}

void swap_byte_order(std::byte* data, std::int64_t bytes, DType dtype) {
  const int word = itemsize(dtype) / (kind_of(dtype) == Kind::complex ? 2 : 1);
  for (std::int64_t at = 0; at < bytes; at += word) std::reverse(data + at, data + at + word);
}

}  // namespace

Tensor load(const std::string& path) {
  auto buffer = io::map_file(path);
  const std::string_view file(reinterpret_cast<const char*>(buffer->data), buffer->bytes);
  const auto header = io::parse_npy_header(file, path);
  auto offset = header.data_offset;

  // Kernels read aligned, little-endian elements; any other file is copied.
  const auto bytes = byte_count(header.shape, header.dtype);
  if (bytes > 0 && (header.big_endian || offset % itemsize(header.dtype) != 0)) {
    auto copy = runtime::allocate_host(bytes);
    runtime::copy_in_pieces(bytes, [&](std::int64_t done, std::int64_t size) {
      std::memcpy(copy->data + done, buffer->data + offset + done, static_cast<std::size_t>(size));
      if (header.big_endian) swap_byte_order(copy->data + done, size, header.dtype);
    });
    buffer = std::move(copy);
    offset = 0;
  }
  return ops::make_stored(
      std::move(buffer), offset, header.dtype, header.shape,
      header.fortran_order ? column_major_strides(header.shape) : row_major_strides(header.shape));
}

void save(const std::string& path, const Tensor& x) {
  const auto header = io::format_npy_header(x.dtype(), x.shape());
  const Tensor on_host = x.to(Device::cpu());
  const std::string_view data(static_cast<const char*>(on_host.data()),
                              byte_count(on_host.shape(), on_host.dtype()));
  io::write_file(path, {header, data});
}

}  // namespace tilery
