#include <nanobind/stl/complex.h>

#include "casters.h"
#include "dialect.h"
#include "module.h"
#include "operands.h"
#include "operators.h"
#include "selected.h"
#include "subscript.h"
#include "tape.h"
#include "tilery/dtype_info.h"
#include "tilery/elementwise.h"
#include "tilery/reductions.h"
#include "tilery/transforms.h"
#include "tilery/views.h"
#include "weak.h"

namespace tilery::python {
namespace {

using Class = nb::class_<TensorObject>;
using Self = nb::handle_t<TensorObject>;
using Any = nb::typed<nb::object, nb::any>;

constexpr const char* tensor_doc =
    R"(An n-dimensional array. Make one with `asarray`, `from_dlpack`, `zeros` and the like.

Operations record what to compute and return at once; the work is done, fused, when values are
read or `eval` is called. As in NumPy, a view writes through. Pending results keep the values that
they were written with.)";

const Array& array_of(nb::handle self) { return to_tensor_object(self).array; }

nb::object item(nb::handle self) {
  if (may_have_formula(self)) {
    if (nb::object value = python_function(formulas, "read")(self); !value.is_none()) return value;
  }
  const Array& x = array_of(self);
  const Scalar number =
      pausing_threads > 0 && current_dialect() ? Tape::for_reading(x).item() : x.item();
  return std::visit([](auto value) { return nb::cast(value); }, number.value());
}

/// What `int` or `bool` is to convert. In a capture, only their answer joins the signature.
nb::object item_for(const char* type, nb::handle self) {
  // A whole number or a truth has no derivative to lose.
  if (Capture::is_running() && detail::is_differentiated(array_of(self).glance())) {
    return item(to_python(stop_gradient(array_of(self).glance())));
  }
  if (!may_have_formula(self)) return item(self);
  nb::object answer =
      python_function(formulas, "computed")(python_function("builtins", type), self);
  return answer.is_none() ? item(self) : answer;
}

int truth(PyObject* self) noexcept {
  const nb::object number = nb::steal(entered([&] {
    const Layout& layout = array_of(self).layout();
    if (layout.size() == 1) return item_for("bool", self);
    throw ValueError("the truth of a tensor of shape " + to_string(layout.shape()) +
                     " is ambiguous; use any(), all() or where()");
  }));
  return number ? PyObject_IsTrue(number.ptr()) : -1;
}

PyObject* as_index(PyObject* self) noexcept {
  return entered([&] {
    const Array& x = array_of(self);
    if (x.layout().rank() == 0 && x.dtype() != bool_ && !is_floating(x.dtype())) return item(self);
    throw TypeError("only an integer tensor of shape () is an index, not " +
                    std::string(name(x.dtype())) + " of shape " + to_string(x.layout().shape()));
  });
}

Py_ssize_t length(PyObject* self) noexcept {
  Py_ssize_t extent = -1;
  Py_XDECREF(entered([&] {
    const Layout& layout = array_of(self).layout();
    if (layout.rank() == 0) throw TypeError("a tensor of shape () has no length");
    extent = layout.axes()[0].extent;
    return nb::none();
  }));
  return extent;
}

PyObject* iterator(PyObject* self) noexcept {
  return length(self) < 0 ? nullptr : PySeqIter_New(self);
}

PyObject* method_of_arrays(PyObject* self, void* method) noexcept {
  return entered([&] {
    if (array_of(self).is_scalar()) {
      PyErr_SetString(PyExc_AttributeError, "a scalar is no sequence");
      return nb::object();
    }
    return nb::handle(static_cast<PyObject*>(method)).attr("__get__")(nb::handle(self));
  });
}

/// Libraries tell a number from an array by whether it has such a method. The slot stays.
void hide_from_scalars(const char* name) {
  auto* const type = reinterpret_cast<PyTypeObject*>(tensor_class.ptr());
  auto* const getter = new PyGetSetDef{name, method_of_arrays, nullptr, nullptr,
                                       nb::object(members_of(tensor_class)[name]).release().ptr()};
  set_member(tensor_class, name, checked(PyDescr_NewGetSet(type, getter)));
}

std::string representation(const Tensor& x) {
  std::string text = "Tensor(";
  const std::string indent(text.size(), ' ');
  for (const char letter : to_string(x)) {
    if (text.back() == '\n' && letter != '\n') text += indent;
    text += letter;
  }
  text += ", shape=" + to_string(x.shape()) + ", dtype=" + std::string(name(x.dtype()));
  if (x.device().is_cuda()) text += ", device='" + to_string(x.device()) + "'";
  return text + ")";
}

/// For values that are read at once, which need no copy of memory that is lent.
Tensor glance(Self self) { return array_of(self).glance(); }

using Integers = nb::typed<nb::tuple, int, nb::ellipsis>;

nb::object shape_of(Self self) {
  const Layout& layout = array_of(self).layout();
  nb::object shape = checked(PyTuple_New(layout.rank()));
  for (int axis = 0; axis < layout.rank(); ++axis) {
    PyTuple_SetItem(shape.ptr(), axis, nb::int_(layout.axes()[axis].extent).release().ptr());
  }
  return shape;
}

/// `value`, or what the dialect makes of it.
nb::object in_dialect(const char* attribute, nb::object value) {
  const nb::object dialect = current_dialect();
  return dialect ? dialect.attr("attribute")(attribute, value) : std::move(value);
}

void set_shape(Self self, const Shape& shape) {
  Array& x = to_tensor_object(self).array;
  const Tensor stand_in = x.stand_in();
  auto view = x.view_like(stand_in, reshape(stand_in, shape));
  if (!view) throw nb::attribute_error("these strides allow no view of that shape; use reshape()");
  x = *std::move(view);
}

Integers byte_strides_of(Self self) {
  const Array& x = array_of(self);
  nb::list steps;
  for (const Layout::Axis& axis : x.layout().axes()) {
    steps.append(nb::int_(axis.stride) * nb::int_(itemsize(x.dtype())));
  }
  return nb::tuple(steps);
}

void bind_part(Class& tensor, const char* name, Array (Array::*part)() const) {
  tensor.def_prop_rw(
      name,
      [=](Self x) -> nb::typed<nb::object, TensorObject> {
        if (is_weak(x)) return weak_tensor((array_of(x).*part)().value());
        const nb::object uncounted = uncounted_part(x, part);
        return uncounted ? uncounted : to_python((array_of(x).*part)());
      },
      [=](Self x, OperandArgument value) {
        to_python((array_of(x).*part)())[nb::ellipsis()] = nb::borrow(value);
      });
}

void bind_attributes(Class& tensor) {
  bind_part(tensor, "real", &Array::real);
  bind_part(tensor, "imag", &Array::imag);
  tensor
      .def_prop_rw(
          "shape",
          [](Self x) { return Integers(nb::borrow<nb::tuple>(in_dialect("shape", shape_of(x)))); },
          set_shape)
      .def_prop_ro("strides", byte_strides_of, "In bytes: those that NumPy's array would have.")
      .def_prop_ro("ndim", [](Self x) { return array_of(x).layout().rank(); })
      .def_prop_ro("size",
                   [](Self x) {
                     return current_dialect()
                                ? nb::borrow<nb::int_>(in_dialect("size", shape_of(x)))
                                : nb::int_(array_of(x).layout().size());
                   })
      .def_prop_ro("dtype",
                   [](Self x) -> nb::typed<nb::object, DTypeObject> {
                     return in_dialect("dtype", to_python(array_of(x).dtype()));
                   })
      .def_prop_ro("device",
                   [](Self x) -> nb::typed<nb::object, DeviceObject> {
                     return in_dialect("device", to_python(array_of(x).device()));
                   })
      .def_prop_ro(
          "T", [](Self x) { return array_of(x).transposed(); }, "With the axes reversed.")
      .def_prop_ro(
          "mT",
          [](Self x) -> nb::typed<nb::object, TensorObject> {
            return python_function("tilery._core", "matrix_transpose")(x);
          },
          "With the last two axes swapped.")
      .def(
          "to_device",
          [](Self self, Device device, nb::handle stream) -> Array {
            if (!stream.is_none()) throw ValueError("to_device: Tilery uses its own stream");
            const Array& x = array_of(self);
            if (device == x.device()) return x;
            Array moved(x.value().to(device), x.layout().order());
            return x.is_scalar() && !current_dialect() ? moved.scalar() : moved;
          },
          "device"_a, nb::kw_only(), "stream"_a = nb::none(), "The same values on `device`.");
}

void bind_conversions(Class& tensor) {
  const auto built_in = [](const char* name) { return python_function("builtins", name); };
  tensor.def(
            "item", [](Self x) -> Any { return item(x); }, "The one element, as a Python number.")
      .def("__int__", [](Self x) { return nb::int_(item_for("int", x)); })
      .def("__float__", [](Self x) { return nb::float_(item(x)); })
      .def(
          "__complex__", [=](Self x) { return built_in("complex")(item(x)); },
          nb::sig("def __complex__(self) -> complex"))
      .def("__str__", [](Self x) { return to_string(glance(x)); })
      .def("__repr__", [](Self x) { return representation(glance(x)); })
      .def("__format__",
           [=](Self self, const nb::str& style) {
             const Tensor x = glance(self);
             return nb::str(
                 built_in("format")(x.ndim() == 0 ? item(self) : nb::cast(to_string(x)), style));
           })
      .def("__contains__", [](Self self, OperandArgument value) {
        Operands operands;
        return operands.lent_for([&] {
          return any(equal(glance(self), operands.operand(value, &array_of(self)))).item<bool>();
        });
      });
}

/// A method whose body is a function of the Python side. It is looked up late, as that side
/// imports this one.
void forward(Class& tensor, const char* module, const char* function,
             const std::string& signature) {
  tensor.def(
      signature.substr(0, signature.find('(')).c_str(),
      [=](nb::handle self, const nb::args& args, const nb::kwargs& kwargs) {
        return python_function(module, function)(self, *args, **kwargs);
      },
      nb::sig(("def " + signature).c_str()));
}

void bind_protocols(Class& tensor) {
  forward(tensor, "tilery._arrays", "to_list", "tolist(self) -> typing.Any");
  forward(tensor, "tilery._handover", "export_to_numpy",
          "__array__(self, dtype: typing.Any = None, copy: bool | None = None) -> "
          "NDArray[typing.Any]");
  forward(
      tensor, "tilery._handover", "export_by_dlpack",
      "__dlpack__(self, *, stream: typing.Any = None, max_version: tuple[int, int] | None = None, "
      "dl_device: tuple[int, int] | None = None, copy: bool | None = None) -> typing.Any");
  forward(tensor, "tilery._dlpack", "device_of", "__dlpack_device__(self) -> tuple[int, int]");
  forward(tensor, "tilery._inspection", "namespace",
          "__array_namespace__(self, *, api_version: str | None = None) -> typing.Any");
  forward(tensor, "tilery._pickling", "reduce", "__reduce__(self) -> tuple[typing.Any, ...]");
}

}  // namespace

void bind_tensor(nb::module_& module) {
  // Slots, since a method of nanobind's would cost more than a small operation.
  std::vector<PyType_Slot> slots{{Py_nb_bool, reinterpret_cast<void*>(truth)},
                                 {Py_nb_index, reinterpret_cast<void*>(as_index)},
                                 {Py_sq_length, reinterpret_cast<void*>(length)},
                                 {Py_mp_length, reinterpret_cast<void*>(length)},
                                 {Py_tp_iter, reinterpret_cast<void*>(iterator)}};
  add_operator_slots(slots);
  add_subscript_slots(slots);
  slots.push_back({0, nullptr});
  Class tensor(module, "Tensor", tensor_doc, nb::is_final(), nb::is_weak_referenceable(),
               nb::pooled(), nb::type_slots(slots.data()));
  tensor_class = tensor;
  hide_from_scalars("__len__");
  hide_from_scalars("__iter__");
  bind_attributes(tensor);
  bind_conversions(tensor);
  bind_protocols(tensor);
}

}  // namespace tilery::python
