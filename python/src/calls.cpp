#include <algorithm>
#include <string_view>

#include "module.h"
#include "objects.h"
#include "tilery/program.h"

// The fused call that is running, and the lookups whose answer depends on it: NumPy's
// attributes, and a tensor's `__class__` and buffer. They stay quick here, and ask Python only
// where it may answer otherwise.
namespace tilery::python {
namespace {

ContextVariable call_variable;

struct Hooks {
  nb::handle numpy;
  /// The attributes of NumPy that have substitutes.
  nb::handle names;
  /// These take the frame that looks and the name or tensor. None leaves the answer as it is.
  nb::handle substitute_for;
  nb::handle class_for;
  nb::handle buffer_for;
} hooks;

/// NumPy's class while `calls_in_numpy`, counted over all threads, is not 0.
PyTypeObject* watched_module = nullptr;
getattrofunc module_attribute = nullptr;
int calls_in_numpy = 0;
/// Otherwise a tensor is no buffer: `torch.asarray` would take it for raw bytes.
int calls_with_buffers = 0;
void** tensor_buffer_slot = nullptr;

bool is_in_users_code() {
  static const nb::handle package_key = PyUnicode_InternFromString("__package__");
  PyObject* const globals = PyEval_GetGlobals();
  if (globals == nullptr) return false;
  PyObject* const package = PyDict_GetItem(globals, package_key.ptr());
  if (package == nullptr || !PyUnicode_CheckExact(package)) return true;
  Py_ssize_t length = 0;
  const char* const text = PyUnicode_AsUTF8AndSize(package, &length);
  if (text == nullptr) PyErr_Clear();
  const std::string_view path(text, text != nullptr ? length : 0);
  const std::string_view top = path.substr(0, path.find('.'));
  return top != "tilery" && top != "numpy";
}

/// What `hook` answers to users' code in a fused call, or else `usual()`.
template <class Usual>
PyObject* asked(nb::handle hook, PyObject* subject, Usual usual) noexcept {
  if (!is_in_users_code() || call_variable.get().is_none()) return usual();
  auto* const frame = reinterpret_cast<PyObject*>(PyEval_GetFrame());
  if (frame == nullptr) return usual();
  nb::object answer = nb::steal(PyObject_CallFunctionObjArgs(hook.ptr(), frame, subject, nullptr));
  return answer.is_none() ? usual() : answer.release().ptr();
}

PyObject* numpy_attribute(PyObject* module, PyObject* name) noexcept {
  const auto original = [=] { return module_attribute(module, name); };
  // A capture has more substitutes, and time to ask.
  const bool may_have_one = PySet_Contains(hooks.names.ptr(), name) == 1 || Capture::is_running();
  return may_have_one ? asked(hooks.substitute_for, name, original) : original();
}

PyObject* tensor_class_of(PyObject* tensor, void* /*closure*/) noexcept {
  return asked(hooks.class_for, tensor, [] { return tensor_class.inc_ref().ptr(); });
}

int tensor_buffer(PyObject* tensor, Py_buffer* view, int flags) noexcept {
  const nb::object array = nb::steal(asked(hooks.buffer_for, tensor, [] {
    PyErr_SetString(PyExc_TypeError, "a tensor is no buffer here; pass np.asarray(x)");
    return static_cast<PyObject*>(nullptr);
  }));
  return array ? PyObject_GetBuffer(array.ptr(), view, flags) : -1;
}

/// NumPy keeps a class that another library has given it.
void exchange_class(PyTypeObject* from, PyTypeObject* to) {
  if (Py_TYPE(hooks.numpy.ptr()) == from) Py_SET_TYPE(hooks.numpy.ptr(), to);
}

/// In words from the start of a class. Setting `__buffer__` for each call would empty Python's
/// caches of the class, and the stable ABI hides its layout. So a class that has the slot shows it.
std::ptrdiff_t place_of_buffer_slot() {
  void* const marker = reinterpret_cast<void*>(tensor_buffer);
  PyType_Slot slots[] = {{Py_bf_getbuffer, marker}, {}};
  PyType_Spec spec = {"tilery.probe", 0, 0, Py_TPFLAGS_DEFAULT, slots};
  const nb::object probe = checked(PyType_FromSpec(&spec));
  const std::span words(reinterpret_cast<void**>(probe.ptr()),
                        nb::cast<std::size_t>(probe.type().attr("__basicsize__")) / sizeof marker);
  const auto found = std::ranges::find(words, marker);
  if (found == words.end()) throw nb::import_error("Tilery does not know this Python's classes");
  return found - words.begin();
}

/// Has the hooks in place for as long as some thread needs them.
class Watch {
 public:
  Watch(bool of_numpy, bool of_buffers) : of_numpy_(of_numpy), of_buffers_(of_buffers) {
    if (of_numpy_ && calls_in_numpy++ == 0) exchange_class(&PyModule_Type, watched_module);
    if (of_buffers_ && calls_with_buffers++ == 0)
      *tensor_buffer_slot = reinterpret_cast<void*>(tensor_buffer);
  }
  ~Watch() {
    if (of_numpy_ && --calls_in_numpy == 0) exchange_class(watched_module, &PyModule_Type);
    if (of_buffers_ && --calls_with_buffers == 0) *tensor_buffer_slot = nullptr;
  }
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

 private:
  bool of_numpy_;
  bool of_buffers_;
};

nb::object run_as(nb::handle call, bool speaks_numpy, bool has_buffers, nb::handle function,
                  nb::handle args, const nb::dict& kwargs) {
  const nb::tuple positional(args);
  const nb::object token = call_variable.set(call);
  const Watch watch(speaks_numpy, speaks_numpy && has_buffers);
  // exit.cpp says why this is `noexcept`.
  nb::object result = nb::steal(
      [&]() noexcept { return PyObject_Call(function.ptr(), positional.ptr(), kwargs.ptr()); }());
  {
    const nb::error_scope raised;
    call_variable.reset(token);
  }
  if (!result) throw nb::python_error();
  return result;
}

/// Returns NumPy's watched class, which must live as long as the process.
nb::handle watch_numpy(nb::object numpy, nb::frozenset names, nb::object substitute_for,
                       nb::object class_for, nb::object buffer_for) {
  hooks = {numpy.release(), names.release(), substitute_for.release(), class_for.release(),
           buffer_for.release()};
  static PyType_Slot slots[] = {{Py_tp_getattro, reinterpret_cast<void*>(numpy_attribute)}, {}};
  static PyType_Spec spec = {"tilery.module", 0, 0, Py_TPFLAGS_DEFAULT, slots};
  auto* const type = PyType_FromSpecWithBases(&spec, nb::handle(&PyModule_Type).ptr());
  if (type == nullptr) throw nb::python_error();
  watched_module = reinterpret_cast<PyTypeObject*>(type);
  module_attribute = reinterpret_cast<getattrofunc>(PyType_GetSlot(&PyModule_Type, Py_tp_getattro));
  tensor_buffer_slot = reinterpret_cast<void**>(tensor_class.ptr()) + place_of_buffer_slot();

  static PyGetSetDef getter = {"__class__", tensor_class_of, nullptr, nullptr, nullptr};
  auto* const tensor = reinterpret_cast<PyTypeObject*>(tensor_class.ptr());
  set_member(tensor_class, "__class__", checked(PyDescr_NewGetSet(tensor, &getter)));
  return type;
}

/// None if it is not bound. `f_locals` would keep a frame's other values alive, before 3.13.
nb::object variable_of(nb::handle frame, const nb::str& name) {
  static const auto get = unstable_function<PyObject*(PyObject*, PyObject*)>("PyFrame_GetVar");
  static const nb::handle frame_class = python_function("types", "FrameType").release();
  if (get == nullptr || !frame.type().is(frame_class)) {
    return frame.attr("f_locals").attr("get")(name);
  }
  PyObject* const value = get(frame.ptr(), name.ptr());
  PyErr_Clear();
  return value != nullptr ? nb::steal(value) : nb::none();
}

}  // namespace

void bind_calls(nb::module_& module) {
  call_variable.create("call");
  module.def(
      "_call_variable", [] { return call_variable.object(); },
      nb::sig("def _call_variable() -> typing.Any"));
  module.def("_run_as", run_as,
             nb::sig("def _run_as(call: object, speaks_numpy: bool, has_buffers: bool, function: "
                     "object, args: "
                     "object, kwargs: dict[str, typing.Any], /) -> typing.Any"));
  module.def("_watch_numpy", watch_numpy,
             nb::sig("def _watch_numpy(numpy: object, names: frozenset[str], substitute_for: "
                     "object, class_for: object, buffer_for: object, /) -> typing.Any"));
  module.def("_variable_of", variable_of,
             nb::sig("def _variable_of(frame: object, name: str, /) -> typing.Any"));
}

}  // namespace tilery::python
