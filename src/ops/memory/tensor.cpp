#include "tilery/tensor.h"

#include "core/fail.h"
#include "core/shape.h"
#include "exec/devices.h"
#include "exec/evaluate.h"
#include "ops/build.h"
#include "runtime/mapping.h"
#include "tilery/elementwise.h"

namespace tilery {

using graph::Handle;

const Shape& Tensor::shape() const { return Handle::node(*this)->shape; }
int Tensor::ndim() const { return static_cast<int>(shape().size()); }
std::int64_t Tensor::size() const { return Handle::node(*this)->size; }
DType Tensor::dtype() const { return Handle::node(*this)->dtype; }
Device Tensor::device() const { return Handle::node(*this)->device; }

Tensor Tensor::to(Device target) const {
  if (target == device()) return *this;
  const graph::NodePtr node = Handle::node(*this);
  const graph::DefinitionPtr definition = node->definition();
  if (const auto* constant = definition->as<graph::Constant>()) {
    return ops::make_constant(constant->bits, dtype(), shape(), target);
  }
  const runtime::Backend& here = exec::backend_of(device());
  const runtime::Backend& there = exec::backend_of(target);
  if (!here.has_host_memory() && !there.has_host_memory()) return to(Device::cpu()).to(target);
  there.require();

  // A view travels with its strides, so a broadcast stays small, unless it is mostly gaps.
  graph::Stored source = exec::stored_in_place(node);
  if (byte_span(shape(), source.strides, dtype()).bytes / itemsize(dtype()) / 2 > size()) {
    source = exec::copy_of(node);
  }
  const auto [before, bytes] = byte_span(shape(), source.strides, dtype());
  auto buffer = there.allocate(bytes);
  if (here.has_host_memory()) {
    runtime::read_unchanged(*source.buffer,
                            [&] { there.upload(buffer->data, source.first() - before, bytes); });
  } else {
    here.download(buffer->data, source.first() - before, bytes);
  }
  return ops::make_stored(std::move(buffer), before, dtype(), shape(), source.strides);
}

const void* Tensor::data() const {
  if (size() == 0) return nullptr;
  Handle::node(*this)->pin();
  const std::byte* first = exec::stored_row_major(Handle::node(*this)).first();
  synchronize(device());
  return first;
}

void Tensor::read(void* destination, DType as) const {
  if (size() == 0) return;
  // Values are kept, so that a second read costs no second evaluation.
  graph::Stored source = exec::stored_in_place(Handle::node(*this));
  if (as != dtype() || !is_row_major(shape(), source.strides)) {
    source = exec::copy_of(Handle::node(astype(*this, as)));
  }
  runtime::read_unchanged(*source.buffer, [&] {
    exec::backend_of(device()).download(destination, source.first(), byte_count(shape(), as));
  });
}

void Tensor::read_item(void* destination, DType as) const {
  if (size() != 1) {
    fail<ShapeError>("item: shape {} has {} elements, not one", to_string(shape()), size());
  }
  read(destination, as);
}

}  // namespace tilery
