#include "dialect.h"

#include <algorithm>

#include "module.h"

namespace tilery::python {
namespace {

ContextVariable dialect_variable;
/// Until one is spoken, a small operation need not ask.
bool has_dialects = false;

bool advances(const Layout::Axis& axis) { return axis.stride > 0 || axis.extent < 2; }

}  // namespace

bool are_ordinary(std::span<PyObject* const> operands) {
  const Array* first = nullptr;
  for (PyObject* const operand : operands) {
    if (PyFloat_CheckExact(operand) || PyLong_CheckExact(operand)) continue;
    const TensorObject* object = as_tensor_object(operand);
    if (object == nullptr || object->is_weak) return false;
    const Array& x = object->array;
    if (!x.layout().is_ordered() || !std::ranges::all_of(x.layout().axes(), advances)) return false;
    if (first == nullptr) first = &x;
    if (x.dtype() != first->dtype() || x.device() != first->device()) return false;
  }
  return first != nullptr && (first->dtype() == float32 || first->dtype() == float64);
}

nb::object current_dialect() {
  if (!has_dialects) return {};
  nb::object dialect = dialect_variable.get();
  if (dialect.is_none()) dialect.reset();
  return dialect;
}

void bind_dialect(nb::module_& module) {
  dialect_variable.create("dialect");
  module.def(
      "_dialect_variable", [] { return dialect_variable.object(); },
      nb::sig("def _dialect_variable() -> typing.Any"));
  module.def("_expect_dialects", [] { has_dialects = true; });
  module.def("_are_ordinary", [](const nb::typed<nb::tuple, nb::any, nb::ellipsis>& operands) {
    return are_ordinary(items_of(operands));
  });
}

}  // namespace tilery::python
