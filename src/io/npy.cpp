#include "io/npy.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/dtype.h"
#include "core/shape.h"
#include "exec/streaming/transfer.h"
#include "io/file.h"
#include "ops/build.h"
#include "runtime/host_memory.h"
#include "runtime/supervision.h"

namespace tilery::io {
namespace {

static_assert(std::endian::native == std::endian::little);

Strides strides_of(const NpyHeader& header) {
  if (!header.fortran_order) return row_major_strides(header.shape);
  auto strides = row_major_strides(Shape(header.shape.rbegin(), header.shape.rend()));
  std::ranges::reverse(strides);
  return strides;
}

void swap_byte_order(std::span<char> bytes, DType dtype) {
  const int word = itemsize(dtype) / (kind_of(dtype) == Kind::complex ? 2 : 1);
  for (auto at = bytes.begin(); at != bytes.end(); at += word) std::reverse(at, at + word);
}

}  // namespace

Tensor read_npy(const runtime::Buffer& file) {
  const auto header = parse_npy_header(text_of(file), file.bytes);
  auto offset = header.data_offset;
  return read_npy_data(header, [&](std::span<char> piece) {
    std::memcpy(piece.data(), file.data + offset, piece.size());
    exec::release_pages(file, offset, std::ssize(piece));
    offset += std::ssize(piece);
  });
}

Tensor view_npy(runtime::BufferPtr file) {
  const auto header = parse_npy_header(text_of(*file), file->bytes);
  // Kernels read aligned, little-endian elements.
  if (header.big_endian || header.data_offset % itemsize(header.dtype) != 0) return read_npy(*file);
  return ops::make_stored(std::move(file), header.data_offset, header.dtype, header.shape,
                          strides_of(header));
}

Tensor read_npy_data(const NpyHeader& header, const std::function<void(std::span<char>)>& fill) {
  constexpr std::int64_t piece_bytes = 1 << 20;
  const runtime::Work work;
  const auto bytes = byte_count(header.shape, header.dtype);
  const auto scope = exec::Scope::current(Device::cpu());
  auto copy = scope && bytes > 0 ? scope->allocate_alone(bytes) : runtime::allocate_host(bytes);
  std::string staged(copy->file ? piece_bytes : 0, '\0');
  for (std::int64_t done = 0; done < bytes; done += piece_bytes) {
    runtime::allow_interruption();
    const std::span piece(copy->file ? staged.data() : reinterpret_cast<char*>(copy->data) + done,
                          std::min(piece_bytes, bytes - done));
    fill(piece);
    if (header.big_endian) swap_byte_order(piece, header.dtype);
    if (copy->file) copy->file->write({piece.data(), piece.size()}, done);
  }
  return ops::make_stored(std::move(copy), 0, header.dtype, header.shape, strides_of(header));
}

Draft write_npy(const std::string& path, const Tensor& x) {
  const auto header = format_npy_header(x.dtype(), x.shape());
  const Tensor on_host = x.to(Device::cpu());
  const auto data = bytes_of(on_host);
  return write_draft(path, [&](const runtime::File& file) {
    file.write(header);
    file.write(data);
  });
}

std::string_view bytes_of(const Tensor& x) {
  return {static_cast<const char*>(x.data()),
          static_cast<std::size_t>(byte_count(x.shape(), x.dtype()))};
}

}  // namespace tilery::io
