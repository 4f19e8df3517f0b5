#include <string_view>

#include "module.h"
#include "objects.h"

// The fused call that is running, and the two lookups whose answer depends on it: NumPy's
// attributes and a tensor's `__class__`. Both stay quick here, and ask Python only where it may
// answer otherwise.
namespace tilery::python {
namespace {

nb::handle call_variable;

struct Hooks {
  nb::handle numpy;
  /// The attributes of NumPy that have substitutes.
  nb::handle names;
  /// These take the frame that looks and the name or tensor. None leaves the answer as it is.
  nb::handle substitute_for;
  nb::handle class_for;
} hooks;

/// NumPy's class while `calls_in_numpy`, counted over all threads, is not 0.
PyTypeObject* watched_module = nullptr;
int calls_in_numpy = 0;

bool is_in_users_code() {
  static const nb::handle package_key = PyUnicode_InternFromString("__package__");
  PyObject* const globals = PyEval_GetGlobals();
  if (globals == nullptr) return false;
  PyObject* const package = PyDict_GetItem(globals, package_key.ptr());
  if (package == nullptr || !PyUnicode_Check(package) || !PyUnicode_IS_ASCII(package)) return true;
  const std::string_view path = static_cast<const char*>(PyUnicode_DATA(package));
  const std::string_view top = path.substr(0, path.find('.'));
  return top != "tilery" && top != "numpy";
}

bool is_in_call() {
  PyObject* call = nullptr;
  PyContextVar_Get(call_variable.ptr(), nullptr, &call);
  return nb::steal(call).is_valid();
}

/// What `hook` answers to users' code in a fused call, or else `usual()`.
template <class Usual>
PyObject* asked(nb::handle hook, PyObject* subject, Usual usual) noexcept {
  if (calls_in_numpy == 0 || !is_in_users_code() || !is_in_call()) return usual();
  auto* const frame = reinterpret_cast<PyObject*>(PyEval_GetFrame());
  if (frame == nullptr) return usual();
  nb::object answer = nb::steal(PyObject_CallFunctionObjArgs(hook.ptr(), frame, subject, nullptr));
  return answer.is_none() ? usual() : answer.release().ptr();
}

PyObject* numpy_attribute(PyObject* module, PyObject* name) noexcept {
  const auto original = [=] { return PyModule_Type.tp_getattro(module, name); };
  return PySet_Contains(hooks.names.ptr(), name) == 1 ? asked(hooks.substitute_for, name, original)
                                                      : original();
}

PyObject* tensor_class_of(PyObject* tensor, void* /*closure*/) noexcept {
  return asked(hooks.class_for, tensor, [] { return tensor_class.inc_ref().ptr(); });
}

/// Gives NumPy its watched class for a while, unless another library has given it one.
class NumPyWatch {
 public:
  explicit NumPyWatch(bool is_wanted) : is_on_(is_wanted) {
    if (is_on_ && calls_in_numpy++ == 0) exchange(&PyModule_Type, watched_module);
  }
  ~NumPyWatch() {
    if (is_on_ && --calls_in_numpy == 0) exchange(watched_module, &PyModule_Type);
  }
  NumPyWatch(const NumPyWatch&) = delete;
  NumPyWatch& operator=(const NumPyWatch&) = delete;

 private:
  static void exchange(PyTypeObject* from, PyTypeObject* to) {
    if (Py_TYPE(hooks.numpy.ptr()) == from) Py_SET_TYPE(hooks.numpy.ptr(), to);
  }

  bool is_on_;
};

nb::object run_as(nb::handle call, bool speaks_numpy, nb::handle function, nb::handle args,
                  const nb::dict& kwargs) {
  const nb::tuple positional(args);
  const nb::object token = nb::steal(PyContextVar_Set(call_variable.ptr(), call.ptr()));
  if (!token) throw nb::python_error();
  const NumPyWatch watch(speaks_numpy);
  // exit.cpp says why this is `noexcept`.
  nb::object result = nb::steal(
      [&]() noexcept { return PyObject_Call(function.ptr(), positional.ptr(), kwargs.ptr()); }());
  {
    const nb::error_scope raised;
    PyContextVar_Reset(call_variable.ptr(), token.ptr());
  }
  if (!result) throw nb::python_error();
  return result;
}

/// Returns NumPy's watched class, which must live as long as the process.
nb::handle watch_numpy(nb::object numpy, nb::frozenset names, nb::object substitute_for,
                       nb::object class_for) {
  hooks = {numpy.release(), names.release(), substitute_for.release(), class_for.release()};
  static PyType_Slot slots[] = {{Py_tp_getattro, reinterpret_cast<void*>(numpy_attribute)}, {}};
  static PyType_Spec spec = {"tilery.module", 0, 0, Py_TPFLAGS_DEFAULT, slots};
  auto* const type = PyType_FromSpecWithBases(&spec, nb::handle(&PyModule_Type).ptr());
  if (type == nullptr) throw nb::python_error();
  watched_module = reinterpret_cast<PyTypeObject*>(type);

  static PyGetSetDef getter = {"__class__", tensor_class_of, nullptr, nullptr, nullptr};
  auto* const tensor = reinterpret_cast<PyTypeObject*>(tensor_class.ptr());
  nb::handle(tensor->tp_dict)["__class__"] = nb::steal(PyDescr_NewGetSet(tensor, &getter));
  PyType_Modified(tensor);
  return type;
}

/// None if it is not bound. `f_locals` would keep a frame's other values alive, before 3.13.
nb::object variable_of(nb::handle frame, const nb::str& name) {
#if PY_VERSION_HEX >= 0x030C0000
  PyObject* const value =
      PyFrame_Check(frame.ptr())
          ? PyFrame_GetVar(reinterpret_cast<PyFrameObject*>(frame.ptr()), name.ptr())
          : nullptr;
  PyErr_Clear();
  return value != nullptr ? nb::steal(value) : nb::none();
#else
  return frame.attr("f_locals").attr("get")(name);
#endif
}

}  // namespace

void bind_calls(nb::module_& module) {
  call_variable = PyContextVar_New("call", nullptr);
  module.def(
      "_call_variable", [] { return call_variable; },
      nb::sig("def _call_variable() -> typing.Any"));
  module.def("_run_as", run_as,
             nb::sig("def _run_as(call: object, speaks_numpy: bool, function: object, args: "
                     "object, kwargs: dict[str, typing.Any], /) -> typing.Any"));
  module.def("_watch_numpy", watch_numpy,
             nb::sig("def _watch_numpy(numpy: object, names: frozenset[str], substitute_for: "
                     "object, class_for: object, /) -> typing.Any"));
  module.def("_variable_of", variable_of,
             nb::sig("def _variable_of(frame: object, name: str, /) -> typing.Any"));
}

}  // namespace tilery::python
