#include "operators.h"

#include "convert.h"
#include "dialect.h"
#include "numpy_arrays.h"
#include "operands.h"
#include "results.h"
#include "selected.h"
#include "tilery/contraction.h"
#include "tilery/dtype_info.h"
#include "tilery/operators.h"
#include "weak.h"

namespace tilery::python {
namespace {

struct Operator {
  /// That of its special method, as "add" for `__add__`, and that of its function.
  const char* name;
  const char* function_name;
  Tensor (*function)(const Operand&, const Operand&);
  int slot;
  int in_place_slot = 0;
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

/// The comparisons come first, in the order of `Py_LT` and the rest.
constexpr Operator operators[] = {
    {"lt", "less", less, 0},
    {"le", "less_equal", less_equal, 0},
    {"eq", "equal", equal, 0},
    {"ne", "not_equal", not_equal, 0},
    {"gt", "greater", greater, 0},
    {"ge", "greater_equal", greater_equal, 0},
    {"add", "add", add, Py_nb_add, Py_nb_inplace_add},
    {"sub", "subtract", subtract, Py_nb_subtract, Py_nb_inplace_subtract},
    {"mul", "multiply", multiply, Py_nb_multiply, Py_nb_inplace_multiply},
    {"matmul", "matmul", matrix_product, Py_nb_matrix_multiply, Py_nb_inplace_matrix_multiply},
    {"truediv", "divide", divide, Py_nb_true_divide, Py_nb_inplace_true_divide},
    {"floordiv", "floor_divide", floor_divide, Py_nb_floor_divide, Py_nb_inplace_floor_divide},
    {"mod", "remainder", remainder, Py_nb_remainder, Py_nb_inplace_remainder},
    {"pow", "pow", power, Py_nb_power, Py_nb_inplace_power},
    {"and", "bitwise_and", bitwise_and, Py_nb_and, Py_nb_inplace_and},
    {"or", "bitwise_or", bitwise_or, Py_nb_or, Py_nb_inplace_or},
    {"xor", "bitwise_xor", bitwise_xor, Py_nb_xor, Py_nb_inplace_xor},
    {"lshift", "bitwise_left_shift", bitwise_left_shift, Py_nb_lshift, Py_nb_inplace_lshift},
    {"rshift", "bitwise_right_shift", bitwise_right_shift, Py_nb_rshift, Py_nb_inplace_rshift},
};
constexpr std::size_t operator_count = std::size(operators);

struct UnaryOperator {
  const char* name;
  const char* function_name;
  int slot;
};

constexpr UnaryOperator unary_operators[] = {{"neg", "negative", Py_nb_negative},
                                             {"pos", "positive", Py_nb_positive},
                                             {"abs", "abs", Py_nb_absolute},
                                             {"invert", "bitwise_invert", Py_nb_invert}};

/// Filled by `add_operator_slots`.
std::vector<SmallFunction> small_functions;

/// Any other value's class does the operation itself.
bool is_operand(nb::handle value, bool in_place = false) {
  return as_tensor_object(value) != nullptr || is_plain_number(value) || is_numpy_array(value) ||
         small_numpy_copy(value) ||
         nb::bool_(python_function("tilery._operands", "is_operand")(value, in_place));
}

const Array* array_in(nb::handle value) {
  const TensorObject* object = as_tensor_object(value);
  return object != nullptr ? &object->array : nullptr;
}

/// Whether PyTorch's operator means what NumPy's does. It divides a number by way of a reciprocal.
bool is_common(const Operator& op, PyObject* left, PyObject* right) {
  const bool is_plain = op.slot == 0 || op.slot == Py_nb_add || op.slot == Py_nb_subtract ||
                        op.slot == Py_nb_multiply ||
                        (op.slot == Py_nb_true_divide && array_in(left) != nullptr);
  return is_plain && are_ordinary(std::array{left, right});
}

/// Whether none of PyTorch's checks could refuse `target op= other`.
bool is_unchecked(const Array& target, const Array* other) {
  return other == nullptr ||
         (other->identity() != target.identity() &&
          (other->layout().rank() == 0 ||
           std::ranges::equal(other->layout().axes(), target.layout().axes(), {},
                              &Layout::Axis::extent, &Layout::Axis::extent)));
}

/// Null stands for a number. PyTorch has errors and rules of its own for the rest.
bool have_one_shape(const Array* a, const Array* b) {
  const Layout& layout = (a != nullptr ? a : b)->layout();
  return layout.rank() > 0 && (a == nullptr || b == nullptr || b->layout().has_shape_of(layout));
}

bool is_number(nb::handle value) { return is_weak(value) || is_plain_number(value); }

Operand operand_of(Operands& operands, nb::handle value, nb::handle other) {
  if (is_weak(value)) return fitted_to(value, std::array{other.ptr()});
  return operands.operand(value, array_in(other));
}

nb::object pending_result(const Operator& op, nb::handle a, nb::handle b) {
  Operands operands;
  return operands.lent_for([&] {
    const Operand first = operand_of(operands, a, b);
    Tensor result = op.function(first, operand_of(operands, b, a));
    const auto gives =
        op.function == matrix_product ? api::Gives::values : api::Gives::ordered_values;
    return to_python(new_array(std::move(result), gives, operands.arrays()));
  });
}

/// For dtypes that Tilery refuses. Null unless a fused call would have had NumPy's arrays here.
nb::object numpys_result(const Operator& op, nb::handle a, nb::handle b) {
  nb::object result = python_function("tilery._handover", "operate_in_numpy")(op.name, a, b);
  return result.is_none() ? nb::object() : result;
}

/// Null unless an operand is uncounted, and the result can stay so.
nb::object operate_uncounted(nb::object (*operate)(std::size_t, PyObject*, PyObject*),
                             std::size_t number, PyObject* left, PyObject* right) {
  if ((!is_uncounted(left) && !is_uncounted(right)) ||
      operators[number].function == matrix_product) {
    return {};
  }
  return on_uncounted(std::array{left, right}, [&](PyObject* const* wholes) {
    return operate(number, wholes[0], wholes[1]);
  });
}

nb::object result_of(std::size_t number, PyObject* left, PyObject* right) {
  const Operator& op = operators[number];
  if (nb::object result = operate_uncounted(result_of, number, left, right)) return result;
  const bool has_weak = is_weak(left) || is_weak(right);
  if (has_weak && is_number(left) && is_number(right)) {
    return weak_tensor(to_tensor(pending_result(op, left, right)));
  }
  const nb::object dialect = current_dialect();
  const bool is_numpys = !dialect || is_common(op, left, right);
  if (!has_weak && is_numpys) {
    if (auto result = at_once(small_functions[number], std::array{left, right})) {
      return result_to_python(*std::move(result));
    }
  }
  const nb::handle a = left;
  const nb::handle b = right;
  const bool is_reflected = !a.type().is(tensor_class);
  if (!is_operand(is_reflected ? a : b)) {
    return python_function("tilery._handover", "operate")(op.name, a, b);
  }
  if (dialect) {
    const bool is_plain = is_numpys && have_one_shape(array_in(a), array_in(b));
    return is_plain ? pending_result(op, a, b) : dialect.attr("operate")(op.name, a, b);
  }
  try {
    return pending_result(op, a, b);
  } catch (const TypeError&) {
    if (nb::object result = numpys_result(op, a, b)) return result;
    throw;
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_TypeError)) throw;
    if (nb::object result = numpys_result(op, a, b)) return result;
    throw;
  }
}

/// Tells a capture how `result` follows from scalars, by the name of an operator.
nb::object noted(const char* name, nb::handle result, auto... operands) {
  const nb::object function = python_function("operator", nb::str("__{}__").format(name).c_str());
  return python_function(formulas, "noted")(function, result, nb::handle(operands)...);
}

nb::object operate(std::size_t number, PyObject* left, PyObject* right) {
  nb::object result = result_of(number, left, right);
  if (!may_have_formula(left) && !may_have_formula(right)) return result;
  return noted(operators[number].name, result, left, right);
}

nb::object operate_in_place(std::size_t number, PyObject* self, PyObject* other) {
  const Operator& op = operators[number];
  if (is_uncounted(self)) {
    if (nb::object result = operate_uncounted(operate_in_place, number, self, other)) return result;
  }
  Array& target = to_tensor_object(self).array;
  if (target.access() == Array::Access::immutable || call_rules.has_values) {
    return operate(number, self, other);
  }
  const nb::object dialect = current_dialect();
  const bool reaches_exports = call_rules.exports_are_views;
  if (!dialect || (is_common(op, self, other) && is_unchecked(target, array_in(other)))) {
    if (const auto result = at_once(small_functions[number], std::array{self, other})) {
      target.update(*result, reaches_exports);
      return nb::borrow(self);
    }
  }
  if (!is_operand(other, true)) {
    return python_function("tilery._handover", "operate_in_place")(op.name, nb::handle(self),
                                                                   nb::handle(other));
  }
  if (dialect) {
    return dialect.attr("operate")(std::string("i").append(op.name).c_str(), nb::handle(self),
                                   nb::handle(other));
  }
  Operands operands;
  return operands.lent_for([&] {
    const Operand given = operand_of(operands, other, self);
    target.update([&](const Tensor& x) { return op.function(x, given); }, reaches_exports);
    return nb::borrow(self);
  });
}

template <auto Operate, std::size_t Number>
PyObject* binary_slot(PyObject* left, PyObject* right) noexcept {
  return entered([&] { return Operate(Number, left, right); });
}

template <auto Operate, std::size_t Number>
PyObject* power_slot(PyObject* left, PyObject* right, PyObject* modulus) noexcept {
  if (modulus != Py_None) Py_RETURN_NOTIMPLEMENTED;
  return binary_slot<Operate, Number>(left, right);
}

template <auto Operate, std::size_t Number>
void* slot_function() {
  if constexpr (operators[Number].slot == Py_nb_power) {
    return reinterpret_cast<void*>(power_slot<Operate, Number>);
  }
  return reinterpret_cast<void*>(binary_slot<Operate, Number>);
}

PyObject* compare(PyObject* self, PyObject* other, int comparison) noexcept {
  return entered([&] { return operate(comparison, self, other); });
}

template <std::size_t Number>
PyObject* unary_slot(PyObject* self) noexcept {
  return entered([&] {
    if constexpr (unary_operators[Number].slot == Py_nb_absolute) {
      // PyTorch's has another derivative at NaN.
      const nb::object dialect = current_dialect();
      if (dialect && !is_weak(self) && !may_have_formula(self)) {
        return dialect.attr("absolute")(nb::handle(self));
      }
    }
    static PyObject* function = nullptr;
    if (function == nullptr) {
      function =
          python_function("tilery._core", unary_operators[Number].function_name).release().ptr();
    }
    nb::object result = nb::handle(function)(nb::handle(self));
    if (is_weak(self)) result = weak_tensor(to_tensor(result));
    return may_have_formula(self) ? noted(unary_operators[Number].name, result, self) : result;
  });
}

}  // namespace

void add_operator_slots(std::vector<PyType_Slot>& slots) {
  for (const Operator& op : operators) {
    small_functions.push_back(*SmallFunction::named(op.function_name));
  }
  slots.push_back({Py_tp_richcompare, reinterpret_cast<void*>(compare)});
  const auto add = [&]<std::size_t Number>() {
    if (operators[Number].slot == 0) return;
    slots.push_back({operators[Number].slot, slot_function<operate, Number>()});
    slots.push_back({operators[Number].in_place_slot, slot_function<operate_in_place, Number>()});
  };
  [&]<std::size_t... Numbers>(std::index_sequence<Numbers...>) {
    (add.template operator()<Numbers>(), ...);
  }(std::make_index_sequence<operator_count>());
  [&]<std::size_t... Numbers>(std::index_sequence<Numbers...>) {
    (slots.push_back({unary_operators[Numbers].slot, reinterpret_cast<void*>(unary_slot<Numbers>)}),
     ...);
  }(std::make_index_sequence<std::size(unary_operators)>());
}

}  // namespace tilery::python
