#include "dialect.h"

#include "module.h"

namespace tilery::python {
namespace {

nb::handle dialect_variable;

}  // namespace

nb::object current_dialect() {
  PyObject* value = nullptr;
  if (PyContextVar_Get(dialect_variable.ptr(), nullptr, &value) != 0) throw nb::python_error();
  nb::object dialect = nb::steal(value);
  if (dialect.is_none()) dialect.reset();
  return dialect;
}

void bind_dialect(nb::module_& module) {
  dialect_variable = PyContextVar_New("dialect", nullptr);
  module.def(
      "_dialect_variable", [] { return dialect_variable; },
      nb::sig("def _dialect_variable() -> typing.Any"));
}

}  // namespace tilery::python
