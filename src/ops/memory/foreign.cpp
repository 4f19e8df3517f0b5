#include "ops/memory/foreign.h"

#include "core/fail.h"
#include "core/shape.h"
#include "exec/devices.h"
#include "runtime/supervision.h"

namespace tilery::ops {
namespace {

struct BorrowedBuffer : runtime::Buffer {
  explicit BorrowedBuffer(runtime::Buffer buffer) : Buffer(std::move(buffer)) {}
  BorrowedBuffer(const BorrowedBuffer&) = delete;
  BorrowedBuffer& operator=(const BorrowedBuffer&) = delete;

  /// The owner's destructor is the user's code, and may call Tilery.
  ~BorrowedBuffer() {
    const runtime::OutsideWork outside;
    owner.reset();
  }
};

}  // namespace

graph::Stored foreign_memory(std::string_view operation, const void* data, DType dtype,
                             const Shape& shape, const BorrowOptions& options) {
  const auto& [strides, device, owner, stream_ordered] = options;
  if (strides && strides->size() != shape.size()) {
    fail<ShapeError>("{}: strides {} do not match shape {}", operation, to_string(*strides),
                     to_string(shape));
  }
  if (data == nullptr) {
    fail<ValueError>("{}: the pointer for shape {} is null", operation, to_string(shape));
  }
  const int alignment = size_of(scalar::part_type(dtype));
  if (reinterpret_cast<std::uintptr_t>(data) % alignment != 0 &&
      exec::backend_of(device).needs_alignment()) {
    fail<ValueError>("{}: a GPU needs {} data aligned to {} bytes", operation, name(dtype),
                     alignment);
  }
  Strides steps = strides ? *strides : row_major_strides(shape);
  const auto [before, bytes] = byte_span(shape, steps, dtype);
  auto* const lowest = static_cast<std::byte*>(const_cast<void*>(data)) - before;
  return {std::make_shared<BorrowedBuffer>(runtime::Buffer{
              lowest, bytes, device, runtime::Buffer::Origin::borrowed, owner, stream_ordered}),
          before, std::move(steps)};
}

}  // namespace tilery::ops
