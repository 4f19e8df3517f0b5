#include "argument.h"

#include <algorithm>

#include "convert.h"
#include "subscript.h"
#include "tilery/creation.h"
#include "weak.h"

namespace tilery::python {

const Array* CallContext::partner() const {
  const Array* found = operands.arrays().empty() ? nullptr : operands.arrays().back();
  for (const nb::handle value : values) {
    const TensorObject* object = as_tensor_object(value);
    if (object != nullptr && (found == nullptr || !is_floating(found->dtype())))
      found = &object->array;
  }
  return found;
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
  if (!context_.stand_ins) return context_.operands.tensor(value_);
  return context_.stand_ins->emplace_back(context_.operands.add(value_, false).stand_in());
}

Operand Argument::operand() const {
  if (is_weak(value_)) return fitted_to(value_, context_.values);
  if (as_tensor_object(value_) != nullptr) return context_.operands.tensor(value_);
  return context_.operands.operand(value_, context_.partner());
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

std::function<Tensor(const Tensor&)> Argument::function() const {
  if (PyCallable_Check(value_.ptr()) == 0) refuse("a function", value_);
  return [function = value_](const Tensor& x) {
    const nb::object result = function(to_python(x));
    return is_plain_number(result) ? full_like(x, to_scalar(result)) : to_tensor(result);
  };
}

Tensor Argument::prototype() const { return context_.operands.add(value_).prototype(); }

Tensor Argument::part(const std::function<Tensor(const Tensor&)>& pick) const {
  return context_.operands.add(value_).value(pick);
}

std::optional<Tensor> Argument::borrow() const {
  if (value_.type().is(tensor_class)) return std::nullopt;
  return to_tensor(python_function("tilery._arrays", "read")(value_));
}

Tensor Argument::index_tensor() const { return to_index_array(value_).value(); }
Indices Argument::indices() const { return to_indices(Subscript(value_).picks()); }
Scalar Argument::scalar(std::optional<DType> target) const { return to_scalar(value_, target); }
DType Argument::dtype() const { return to_dtype(value_); }
Device Argument::device() const { return value_.is_none() ? home() : to_device(value_); }
std::string Argument::path() const { return to_path(value_); }

void Argument::set_attribute(const char* name, const Tensor& value) const {
  nb::setattr(value_, name, to_python(value));
}

}  // namespace tilery::python
