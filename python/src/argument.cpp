#include "argument.h"

#include <algorithm>

#include "convert.h"

namespace tilery::python {

nb::handle CallContext::partner() const {
  nb::handle found = converted;
  for (const nb::handle value : values) {
    if (as_tensor_object(value) == nullptr) continue;
    if (!found || !is_floating(as_tensor_object(found)->shared.peek().dtype())) found = value;
  }
  return found ? found : Py_None;
}

api::Argument::Form Argument::form() const {
  if (value_.is_none()) return Form::none;
  if (is_plain_number(value_)) return Form::number;
  if (PyUnicode_Check(value_.ptr())) return Form::text;
  if (as_tensor_object(value_) != nullptr) return Form::tensor;
  return PySequence_Check(value_.ptr()) != 0 && !is_integer(value_) ? Form::sequence : Form::other;
}

void Argument::for_each(const std::function<void(const api::Argument&)>& visit) const {
  for (const nb::handle item : value_) visit(Argument(parameter, item, context_));
}

Tensor Argument::tensor() const {
  if (TensorObject* object = as_tensor_object(value_)) return object->settled().value();
  context_.converted = python_function("tilery._arrays", "asarray")(value_);
  return to_tensor(context_.converted);
}

Operand Argument::operand() const {
  const auto convert = [&] {
    TensorObject* object = as_tensor_object(value_);
    return object != nullptr ? object->settled().value() : to_operand(value_, context_.partner());
  };
  if (std::ranges::count(context_.values, value_.ptr()) < 2) return convert();
  if (!value_.is(context_.repeated)) context_.its_operand = convert();
  context_.repeated = value_;
  return *context_.its_operand;
}

double Argument::real() const {
  if (PyNumber_Check(value_.ptr()) == 0) refuse("a number", value_);
  return static_cast<double>(nb::float_(value_));
}

std::int64_t Argument::integer() const {
  if (PyIndex_Check(value_.ptr()) == 0) refuse("an integer", value_);
  return to_integer(value_);
}

int Argument::axis() const {
  if (PyIndex_Check(value_.ptr()) == 0) refuse("an integer", value_);
  return to_axis(value_);
}

std::string Argument::text() const {
  if (!PyUnicode_Check(value_.ptr())) refuse("a str", value_);
  return std::string(to_text(value_));
}

Tensor Argument::prototype() const {
  const TensorObject* object = as_tensor_object(value_);
  return object != nullptr ? object->shared.peek() : tensor();
}

Tensor Argument::part(const std::function<Tensor(const Tensor&)>& pick) const {
  TensorObject* object = as_tensor_object(value_);
  return object != nullptr ? object->settled().value(pick) : pick(tensor());
}

std::optional<Tensor> Argument::borrow() const {
  if (value_.type().is(tensor_class)) return std::nullopt;
  return to_tensor(python_function("tilery._arrays", "read")(value_));
}

Tensor Argument::index_tensor() const { return to_index_tensor(value_); }
Indices Argument::indices() const { return to_indices(value_); }
Scalar Argument::scalar(std::optional<DType> target) const { return to_scalar(value_, target); }
DType Argument::dtype() const { return to_dtype(value_); }
Device Argument::device() const { return value_.is_none() ? home() : to_device(value_); }
std::string Argument::path() const { return to_path(value_); }

void Argument::set_attribute(const char* name, const Tensor& value) const {
  nb::setattr(value_, name, to_python(value));
}

}  // namespace tilery::python
