#include "operators.h"

#include "casters.h"
#include "tilery/contraction.h"
#include "tilery/dtype_info.h"
#include "tilery/operators.h"

namespace tilery::python {
namespace {

using Binary = Tensor (*)(const Operand&, const Operand&);
using Self = nb::handle_t<TensorObject>;
using Result = nb::typed<nb::object, TensorObject>;

nb::handle dialect_variable;

struct Operator {
  const char* name;
  Binary function;
};

Tensor matrix_product(const Operand& a, const Operand& b) {
  if (!a.tensor() || !b.tensor()) throw ShapeError("matmul: a number has no axis to sum over");
  return matmul(*a.tensor(), *b.tensor());
}

/// NumPy's `x ** 0.5` is a square root, which differs from `pow` at -0 and -inf.
Tensor power(const Operand& a, const Operand& b) {
  const bool is_root = b.scalar() && b.scalar()->value() == Scalar::Value(0.5) && a.tensor() &&
                       isdtype(a.tensor()->dtype(), "real floating");
  return is_root ? sqrt(*a.tensor()) : pow(a, b);
}

constexpr Operator arithmetic[] = {
    {"add", add},
    {"sub", subtract},
    {"mul", multiply},
    {"matmul", matrix_product},
    {"truediv", divide},
    {"floordiv", floor_divide},
    {"mod", remainder},
    {"pow", power},
    {"and", bitwise_and},
    {"or", bitwise_or},
    {"xor", bitwise_xor},
    {"lshift", bitwise_left_shift},
    {"rshift", bitwise_right_shift},
};

constexpr Operator comparisons[] = {
    {"lt", less},
    {"le", less_equal},
    {"gt", greater},
    {"ge", greater_equal},
};

/// Any other value's class does the operation itself.
bool is_operand(nb::handle value, bool in_place = false) {
  return as_tensor_object(value) != nullptr || is_plain_number(value) ||
         nb::bool_(python_function("tilery._operands", "is_operand")(value, in_place));
}

/// Null if there is no dialect, and so the operator has NumPy's meaning.
nb::object in_dialect(const Operator& op, nb::handle left, nb::handle right) {
  const nb::object dialect = current_dialect();
  return dialect ? dialect.attr("operate")(op.name, left, right) : dialect;
}

auto method(Operator op, bool is_reflected = false) {
  return [=](Self self, OperandArgument other) -> Result {
    const nb::handle left = is_reflected ? nb::handle(other) : self;
    const nb::handle right = is_reflected ? nb::handle(self) : other;
    if (!is_operand(other))
      return python_function("tilery._handover", "operate")(op.name, left, right);
    if (auto result = in_dialect(op, left, right)) return result;
    const auto [a, b] = to_operands(left, right);
    return to_python(op.function(a, b));
  };
}

auto in_place_method(Operator op) {
  return [=](Self self, OperandArgument other) -> Result {
    if (!is_operand(other, true)) return nb::not_implemented();
    const nb::object result = in_dialect(op, self, other);
    const Operand given = to_operand(result ? nb::handle(result) : nb::handle(other), self);
    to_tensor_object(self).modify([&](Tensor& x) {
      Tensor target = x;
      x = update(target, result ? *given.tensor() : op.function(target, given));
    });
    return nb::borrow(self);
  };
}

}  // namespace

nb::object current_dialect() {
  PyObject* value = nullptr;
  if (PyContextVar_Get(dialect_variable.ptr(), nullptr, &value) != 0) throw nb::python_error();
  return nb::steal(value);
}

void bind_operators(nb::module_& module, nb::class_<TensorObject>& tensor) {
  dialect_variable = PyContextVar_New("dialect", nullptr);
  module.def(
      "_dialect_variable", [] { return dialect_variable; },
      nb::sig("def _dialect_variable() -> typing.Any"));
  const auto dunder = [](const char* prefix, const char* name) {
    return std::string("__") + prefix + name + "__";
  };
  for (const Operator& op : arithmetic) {
    tensor.def(dunder("", op.name).c_str(), method(op), nb::is_operator());
    tensor.def(dunder("r", op.name).c_str(), method(op, true), nb::is_operator());
    tensor.def(dunder("i", op.name).c_str(), in_place_method(op), nb::is_operator());
  }
  for (const Operator& op : comparisons) {
    tensor.def(dunder("", op.name).c_str(), method(op), nb::is_operator());
  }
  tensor.def("__eq__", method({"eq", equal}), nb::is_operator(), nb::arg().none(),
             nb::sig("def __eq__(self, other: object, /) -> typing.Any"));
  tensor.def("__ne__", method({"ne", not_equal}), nb::is_operator(), nb::arg().none(),
             nb::sig("def __ne__(self, other: object, /) -> typing.Any"));
  tensor.attr("__hash__") = nb::none();
  tensor.def("__neg__", negative)
      .def("__pos__", positive)
      .def("__abs__", abs)
      .def("__invert__", bitwise_invert);
}

}  // namespace tilery::python
