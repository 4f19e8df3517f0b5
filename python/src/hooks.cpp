// The way from NumPy to a small operation, with no frame of Python's on it.
#include <nanobind/stl/string_view.h>

#include <unordered_map>

#include "dialect.h"
#include "module.h"
#include "operands.h"
#include "selected.h"

namespace tilery::python {
namespace {

/// They live as long as the process, as do the functions that are the keys.
auto* const quick_ways = new std::unordered_map<PyObject*, SmallFunction>;
nb::handle general_ufunc_hook;
nb::handle general_function_hook;

/// Null unless `function` has a quick way for these operands.
nb::object quickly(PyObject* function, std::span<PyObject* const> operands) {
  const auto found = quick_ways->find(function);
  if (found == quick_ways->end() || current_dialect() ||
      std::ranges::any_of(operands, is_uncounted))
    return {};
  auto result = at_once(found->second, operands);
  return result ? to_python(*std::move(result)) : nb::object();
}

nb::object forwarded(nb::handle hook, PyObject* self, PyObject* const* values, Py_ssize_t count,
                     PyObject* names) {
  Few<PyObject*> all;
  all.push_back(self);
  const Py_ssize_t given = count + (names != nullptr ? Py_SIZE(names) : 0);
  for (PyObject* const value : std::span(values, given)) all.push_back(value);
  return checked(PyObject_Vectorcall(hook.ptr(), all.begin(), count + 1, names));
}

/// (ufunc, method, *inputs, **options)
PyObject* ufunc_hook(PyObject* self, PyObject* const* values, Py_ssize_t count,
                     PyObject* names) noexcept {
  return entered([&] {
    const bool is_plain = names == nullptr && count > 2 && PyUnicode_Check(values[1]) &&
                          PyUnicode_CompareWithASCIIString(values[1], "__call__") == 0;
    nb::object result = is_plain ? quickly(values[0], {values + 2, values + count}) : nb::object();
    return result ? result : forwarded(general_ufunc_hook, self, values, count, names);
  });
}

/// (function, types, args, kwargs)
PyObject* function_hook(PyObject* self, PyObject* const* values, Py_ssize_t count,
                        PyObject* names) noexcept {
  return entered([&] {
    nb::object result;
    if (count == 4 && PyTuple_Check(values[2]) && PyDict_Check(values[3]) &&
        PyDict_Size(values[3]) == 0) {
      result = quickly(values[0], items_of(values[2]));
    }
    return result ? result : forwarded(general_function_hook, self, values, count, names);
  });
}

void set_hook(const char* name,
              PyObject* (*hook)(PyObject*, PyObject* const*, Py_ssize_t, PyObject*)) {
  auto* const method =
      new PyMethodDef{name, reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(hook)),
                      METH_FASTCALL | METH_KEYWORDS, nullptr};
  tensor_class.attr(name) =
      nb::steal(PyDescr_NewMethod(reinterpret_cast<PyTypeObject*>(tensor_class.ptr()), method));
}

void speed_up_hooks(const nb::dict& rows) {
  for (const auto& [function, name] : rows) {
    if (const auto small = SmallFunction::named(nb::cast<std::string_view>(name))) {
      quick_ways->emplace(function.inc_ref().ptr(), *small);
    }
  }
  general_ufunc_hook = nb::object(tensor_class.attr("__array_ufunc__")).release();
  general_function_hook = nb::object(tensor_class.attr("__array_function__")).release();
  set_hook("__array_ufunc__", ufunc_hook);
  set_hook("__array_function__", function_hook);
}

}  // namespace

void bind_hooks(nb::module_& module) {
  module.def(
      "_speed_up_hooks", speed_up_hooks,
      nb::sig("def _speed_up_hooks(rows: dict[typing.Any, str], /) -> None"),
      "Puts a quick way before Tensor's hooks, for NumPy's functions that are just these rows.");
}

}  // namespace tilery::python
