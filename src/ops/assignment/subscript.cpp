#include <utility>

#include "ops/assignment/assignment.h"
#include "ops/indexing/places.h"
#include "tilery/creation.h"
#include "tilery/operators.h"

namespace tilery {

Index::Index(const Tensor& tensor)
    : entry_(Data{}), tensor_(std::make_shared<const Tensor>(tensor)) {}

void assign(Tensor& target, const Indices& indices, Operand value) {
  ops::assign("assign", target, indices, std::move(value));
}

Tensor Tensor::operator[](const Indices& indices) const& {
  return ops::subscript("index", *this, indices);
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
