#include "operands.h"

#include "convert.h"
#include "numpy_arrays.h"
#include "tape.h"

namespace tilery::python {

std::optional<Array> at_once(const SmallFunction& function, std::span<PyObject* const> values) {
  constexpr std::size_t most = 2;
  if (values.size() > most) return std::nullopt;
  std::array<Term, most> terms;
  std::optional<Array> copy;
  for (std::size_t i = 0; PyObject* const value : values) {
    Term& term = terms[i++];
    if (const TensorObject* object = as_tensor_object(value)) {
      term.array = &object->array;
    } else if (PyLong_CheckExact(value)) {
      int overflow = 0;
      term.number = PyLong_AsLongLongAndOverflow(value, &overflow);
      if (overflow != 0) return std::nullopt;
    } else if (PyFloat_CheckExact(value)) {
      term.number = PyFloat_AsDouble(value);
    } else if (is_plain_number(value)) {
      term.number = to_scalar(value, float64);
    } else {
      if (copy) return std::nullopt;
      copy = small_numpy_copy(value);
      if (!copy) return std::nullopt;
      term.array = &*copy;
    }
  }
  return function({terms.data(), values.size()});
}

std::optional<Array> joined_at_once(nb::handle pieces, nb::handle axis, bool adds_axis) {
  std::int64_t number = 0;
  const bool is_listed = PyList_CheckExact(pieces.ptr()) || PyTuple_CheckExact(pieces.ptr());
  if (!is_listed || !PyLong_CheckExact(axis.ptr()) || !nb::try_cast(axis, number)) {
    return std::nullopt;
  }
  // Another thread may change a list.
  const nb::tuple held(pieces);
  std::vector<const Array*> arrays;
  for (const nb::handle piece : held) {
    const TensorObject* object = as_tensor_object(piece);
    if (object == nullptr) return std::nullopt;
    arrays.push_back(&object->array);
  }
  return Array::small_join(arrays, number, adds_axis);
}

const Array& Operands::add(nb::handle value, bool may_borrow) {
  const auto added = [&](Array array) -> const Array& {
    return *arrays_.emplace_back(&converted_.emplace_front(std::move(array)));
  };
  if (value.type().is(tensor_class)) {
    objects_.push_back(nb::borrow(value));
    return *arrays_.emplace_back(&to_tensor_object(value).array);
  }
  if (auto copy = small_numpy_copy(value)) return added(*std::move(copy));
  // What is converted during a derivative may become a part of it.
  if (!may_borrow || pausing_threads > 0 || !nb::hasattr(value.type(), "__dlpack__")) {
    return added(to_array(value));
  }
  auto lent = lent_by_numpy(value);
  if (!lent) {
    lent = {to_array(python_function("tilery._arrays", "read")(value)).memory(),
            Array::Access::read_only};
  }
  return added(std::move(loans_.emplace_back().lend({&*lent, 1})[0]));
}

Tensor Operands::tensor(nb::handle value) {
  if (!value.is(last_read_)) {
    last_values_ = add(value).value();
    last_read_ = nb::borrow(value);
  }
  return last_values_;
}

Operand Operands::operand(nb::handle value, const Array* partner) {
  if (value.type().is(tensor_class)) return tensor(value);
  const auto [array, number] = term(value, partner);
  return array != nullptr ? Operand(array->value()) : Operand(number);
}

Term Operands::term(nb::handle value, const Array* partner) {
  if (is_plain_number(value)) {
    return {nullptr,
            to_scalar(value, partner != nullptr ? std::optional(partner->dtype()) : std::nullopt)};
  }
  const Array& array = add(value);
  // A NumPy scalar has a dtype of its own, but no device.
  if (value.type().is(tensor_class) || array.layout().rank() > 0 || partner == nullptr ||
      partner->device() == array.device()) {
    return {&array};
  }
  return {&converted_.emplace_front(array.value().to(partner->device()))};
}

}  // namespace tilery::python
