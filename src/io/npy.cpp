#include <algorithm>
#include <bit>
#include <cstring>

#include "core/dtype.h"
#include "core/shape.h"
#include "exec/streaming/evaluate.h"
#include "exec/streaming/transfer.h"
#include "io/draft.h"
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

void swap_byte_order(std::string& bytes, DType dtype) {
  const int word = itemsize(dtype) / (kind_of(dtype) == Kind::complex ? 2 : 1);
  for (auto at = bytes.begin(); at != bytes.end(); at += word) std::reverse(at, at + word);
}

runtime::BufferPtr normalized_copy(const runtime::Buffer& file, const io::NpyHeader& header) {
  const auto bytes = byte_count(header.shape, header.dtype);
  const auto scope = exec::Scope::current(Device::cpu());
  auto copy = scope ? scope->allocate_alone(bytes) : runtime::allocate_host(bytes);
  std::string piece;
  exec::read_in_pieces(file, header.data_offset, bytes,
                       [&](std::string_view stored, std::int64_t done) {
                         piece = stored;
                         if (header.big_endian) swap_byte_order(piece, header.dtype);
                         if (copy->file) return copy->file->write(piece, done);
                         std::memcpy(copy->data + done, piece.data(), piece.size());
                       });
  return copy;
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
    buffer = normalized_copy(*buffer, header);
    offset = 0;
  }
  return ops::make_stored(
      std::move(buffer), offset, header.dtype, header.shape,
      header.fortran_order ? column_major_strides(header.shape) : row_major_strides(header.shape));
}

void save(const std::string& path, const Tensor& x) {
  if (const auto scope = exec::Scope::current(x.device())) {
    const graph::NodePtr node = graph::Handle::node(x);
    const runtime::Work work;
    io::Draft draft(*scope, path, node->dtype, node->shape);
    if (node->size > 0) exec::stream(*scope, node, draft.home());
    return draft.publish();
  }
  const auto header = io::format_npy_header(x.dtype(), x.shape());
  const Tensor on_host = x.to(Device::cpu());
  const std::string_view data(static_cast<const char*>(on_host.data()),
                              byte_count(on_host.shape(), on_host.dtype()));
  io::write_file(path, {header, data});
}

}  // namespace tilery
