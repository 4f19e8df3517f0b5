#include "ops/foreign.h"

#include "core/checked.h"
#include "core/shape.h"

namespace tilery::ops {

graph::Stored foreign_memory(std::string_view operation, const void* data, DType dtype,
                             const Shape& shape, const std::optional<Strides>& strides,
                             Device device, std::shared_ptr<const void> owner) {
  if (strides && strides->size() != shape.size()) {
    fail<ShapeError>("{}: strides {} do not match shape {}", operation, to_string(*strides),
                     to_string(shape));
  }
  if (data == nullptr) {
    fail<ValueError>("{}: the pointer for shape {} is null", operation, to_string(shape));
  }
  const int alignment = size_of(scalar::part_type(dtype));
  if (device.is_cuda() && reinterpret_cast<std::uintptr_t>(data) % alignment != 0) {
    fail<ValueError>("{}: a GPU needs {} data aligned to {} bytes", operation, name(dtype),
                     alignment);
  }
  Strides steps = strides ? *strides : row_major_strides(shape);
  const auto [before, bytes] = byte_span(shape, steps, dtype);
  auto* const lowest = static_cast<std::byte*>(const_cast<void*>(data)) - before;
  return {std::make_shared<runtime::Buffer>(runtime::Buffer{
              lowest, bytes, device, runtime::Buffer::Origin::borrowed, std::move(owner)}),
          before, std::move(steps)};
}

}  // namespace tilery::ops
