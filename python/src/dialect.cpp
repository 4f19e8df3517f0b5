#include "dialect.h"

namespace tilery::python {
namespace {

namespace nb = nanobind;

nb::handle variable;

}  // namespace

nb::object current_dialect() {
  PyObject* value = nullptr;
  if (PyContextVar_Get(variable.ptr(), nullptr, &value) != 0) throw nb::python_error();
  return nb::steal(value);
}

void bind_dialect(nb::module_& module) {
  variable = PyContextVar_New("dialect", nullptr);
  module.def(
      "_dialect_variable", [] { return variable; },
      nb::sig("def _dialect_variable() -> typing.Any"));
}

}  // namespace tilery::python
