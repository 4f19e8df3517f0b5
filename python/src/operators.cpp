#include "operators.h"

#include "casters.h"
#include "dialect.h"
#include "tilery/contraction.h"
#include "tilery/operators.h"

namespace tilery::python {
namespace {

using Binary = Tensor (*)(const Operand&, const Operand&);
using Self = nb::handle_t<TensorObject>;
using Result = nb::typed<nb::object, TensorObject>;

struct Operator {
  const char* name;
  Binary function;
};

Tensor matrix_product(const Operand& a, const Operand& b) {
  if (!a.tensor() || !b.tensor()) throw ShapeError("matmul: a number has no axis to sum over");
  return matmul(*a.tensor(), *b.tensor());
}

constexpr Operator arithmetic[] = {
    {"add", add},
    {"sub", subtract},
    {"mul", multiply},
    {"matmul", matrix_product},
    {"truediv", divide},
    {"floordiv", floor_divide},
    {"mod", remainder},
    {"pow", pow},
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

/// For any other value, Python gives that value's class its turn.
bool is_operand(nb::handle value) {
  if (as_tensor_object(value) != nullptr || is_plain_number(value)) return true;
  if (nb::getattr(value, "__array_ufunc__", value).is_none()) return false;
  return PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()) ||
         nb::hasattr(value, "__dlpack__") || nb::hasattr(value, "__array__");
}

std::pair<Operand, Operand> operands(Binary function, nb::handle self, nb::handle other) {
  const nb::object dialect = current_dialect();
  if (!dialect) return {to_tensor(self), to_operand(other, self)};
  const nb::object both =
      dialect.attr("promoted")(self, other, "to_floating"_a = function == Binary{divide});
  return {to_tensor(both[0]), to_operand(both[1], both[0])};
}

auto method(Binary function, bool is_reflected = false) {
  return [=](Self self, OperandArgument other) -> Result {
    if (!is_operand(other)) return nb::not_implemented();
    const auto [own, theirs] = operands(function, self, other);
    return to_python(is_reflected ? function(theirs, own) : function(own, theirs));
  };
}

auto in_place_method(Binary function) {
  return [=](Self self, OperandArgument other) -> Result {
    if (!is_operand(other)) return nb::not_implemented();
    const Operand theirs = to_operand(other, self);
    nb::cast<TensorObject&>(self).modify([&](Tensor& x) {
      Tensor target = x;
      x = update(target, function(target, theirs));
    });
    return nb::borrow(self);
  };
}

}  // namespace

void bind_operators(nb::class_<TensorObject>& tensor) {
  const auto dunder = [](const char* prefix, const char* name) {
    return std::string("__") + prefix + name + "__";
  };
  for (const auto& [name, function] : arithmetic) {
    tensor.def(dunder("", name).c_str(), method(function), nb::is_operator());
    tensor.def(dunder("r", name).c_str(), method(function, true), nb::is_operator());
    tensor.def(dunder("i", name).c_str(), in_place_method(function), nb::is_operator());
  }
  for (const auto& [name, function] : comparisons) {
    tensor.def(dunder("", name).c_str(), method(function), nb::is_operator());
  }
  tensor.def("__eq__", method(equal), nb::is_operator(),
             nb::sig("def __eq__(self, other: object, /) -> typing.Any"));
  tensor.def("__ne__", method(not_equal), nb::is_operator(),
             nb::sig("def __ne__(self, other: object, /) -> typing.Any"));
  tensor.attr("__hash__") = nb::none();
  tensor.def("__neg__", negative)
      .def("__pos__", positive)
      .def("__abs__", abs)
      .def("__invert__", bitwise_invert);
}

}  // namespace tilery::python
