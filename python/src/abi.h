#pragma once

#include <dlfcn.h>
#include <nanobind/nanobind.h>

#include <span>

#include "few.h"

// What CPython's stable ABI lacks, made of what it has. One module so serves 3.12 and all later.
namespace tilery::python {

namespace nb = nanobind;

/// Raises Python's error if `result` is null.
inline nb::object checked(PyObject* result) {
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

/// Borrowed from a tuple or a list.
inline PyObject* item_of(PyObject* sequence, Py_ssize_t place) {
  return PyTuple_CheckExact(sequence) || PyTuple_Check(sequence) ? PyTuple_GetItem(sequence, place)
                                                                 : PyList_GetItem(sequence, place);
}

inline Few<PyObject*> items_of(nb::handle sequence) {
  Few<PyObject*> items;
  for (Py_ssize_t i = 0; i < Py_SIZE(sequence.ptr()); ++i) {
    items.push_back(item_of(sequence.ptr(), i));
  }
  return items;
}

/// A class's own dictionary. Unlike `setattr`, a change to it reaches an immutable class or the
/// name `__class__`, and leaves the slots alone.
inline nb::object members_of(nb::handle type) {
  return checked(PyObject_GenericGetDict(type.ptr(), nullptr));
}

inline void set_member(nb::handle type, const char* name, nb::handle value) {
  members_of(type)[name] = value;
  PyType_Modified(reinterpret_cast<PyTypeObject*>(type.ptr()));
}

/// A public function that some version of CPython may lack, and is then null.
template <class Function>
Function* unstable_function(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_DEFAULT, name));
}

/// A `contextvars.ContextVar` that lives as long as the process.
class ContextVariable {
 public:
  void create(const char* name) {
    variable_ = nb::module_::import_("contextvars").attr("ContextVar")(name).release();
    get_ = nb::getattr(variable_, "get").release();
    set_ = nb::getattr(variable_, "set").release();
    reset_ = nb::getattr(variable_, "reset").release();
  }

  nb::handle object() const { return variable_; }
  /// None if it has no value.
  nb::object get() const { return checked(call(get_, Py_None)); }
  /// Gives the token for `reset`.
  nb::object set(nb::handle value) const { return checked(call(set_, value.ptr())); }
  void reset(nb::handle token) const { Py_XDECREF(call(reset_, token.ptr())); }

 private:
  static PyObject* call(nb::handle method, PyObject* argument) {
    return PyObject_Vectorcall(method.ptr(), &argument, 1, nullptr);
  }

  nb::handle variable_, get_, set_, reset_;
};

}  // namespace tilery::python
