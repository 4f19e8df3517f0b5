#include <utility>

#include "core/fail.h"
#include "core/shape.h"
#include "exec/evaluate.h"
#include "graph/trace.h"
#include "ops/build.h"
#include "ops/selection.h"
#include "tilery/creation.h"
#include "tilery/operators.h"
#include "tilery/views.h"

namespace tilery {
namespace {

using graph::Handle;

/// The value of an assignment as a tensor of the dtype of `target` that broadcasts to `shape`.
Tensor fitted(const Operand& value, const Tensor& target, const Shape& shape) {
  if (const Scalar* number = value.scalar()) {
    return ops::make_constant(to_bits("assign", *number, target.dtype()), target.dtype(), {},
                              target.device());
  }
  const Tensor& given = *value.tensor();
  if (given.device() != target.device()) {
    fail<ValueError>("assign: the target is on {} and the value on {}; move one with to()",
                     to_string(target.device()), to_string(given.device()));
  }
  Shape trimmed = given.shape();
  while (trimmed.size() > shape.size() && trimmed[0] == 1) trimmed.erase(trimmed.begin());
  if (!broadcasts_to(trimmed, shape)) {
    fail<ShapeError>("assign: shape {} does not broadcast to {}", to_string(given.shape()),
                     to_string(shape));
  }
  return astype(reshape(given, trimmed), target.dtype());
}

Tensor private_copy(const Tensor& x) {
  return Handle::wrap(exec::copies_of(std::vector{Handle::node(x)})[0]);
}

}  // namespace

Index::Index(const Tensor& tensor) : entry_(std::make_shared<const Tensor>(tensor)) {}

void assign(Tensor& target, const Indices& indices, Operand value) {
  auto [shape, map] = ops::select(target.shape(), indices);
  Tensor source = fitted(value, target, shape);
  if (element_count(shape) == 0) return;

  {
    const Operand given(std::move(value));
    const runtime::BufferPtr buffer = exec::stored(Handle::node(target)).buffer;
    const auto reads_target = [&] { return graph::reads(Handle::node(source), *buffer); };
    // In `x[i] = x[i - 1] + 1` only the value holds on to x, and it is the smaller thing to copy.
    // Its own node gets the copy, since an interpreter keeps a handle to it.
    if (source.size() <= target.size() / 2 && reads_target()) {
      exec::detach(Handle::node(*given.tensor()));
      source = fitted(given, target, shape);
      if (reads_target()) source = private_copy(source);
    }
  }
  if (!exec::is_sole_holder(Handle::node(target))) target = private_copy(target);
  const Tensor part = ops::make_view(target, shape, std::move(map));
  exec::write(Handle::node(broadcast_to(source, shape)), exec::stored(Handle::node(part)));
}

Tensor Tensor::operator[](const Indices& indices) const& {
  auto [shape, map] = ops::select(this->shape(), indices);
  return ops::make_view(*this, std::move(shape), std::move(map));
}

Tensor Tensor::operator[](const Indices& indices) && { return std::as_const(*this)[indices]; }
Subscript Tensor::operator[](const Indices& indices) & { return {*this, indices}; }

Subscript::Subscript(Tensor& parent, Indices indices)
    : Tensor(std::as_const(parent)[indices]), parent_(&parent), indices_(std::move(indices)) {}

Subscript& Subscript::operator=(Tensor other) & {
  Tensor::operator=(std::move(other));
  parent_ = nullptr;
  return *this;
}

void Subscript::write_back(Operand value) {
  if (parent_ == nullptr) {
    *this = value.tensor() != nullptr ? *value.tensor() : full_like(*this, *value.scalar());
    return;
  }
  // This view would otherwise keep the parent's buffer from being written in place.
  Tensor::operator=(Tensor());
  assign(*parent_, indices_, std::move(value));
}

void Subscript::update_with(Tensor (*operation)(const Operand&, const Operand&), Operand value) && {
  Tensor part = *this;
  update(part, operation(part, Operand(std::move(value))));
  write_back(std::move(part));
}

}  // namespace tilery
