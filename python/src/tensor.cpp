#include "casters.h"
#include "module.h"
#include "operators.h"
#include "tilery/dtype_info.h"
#include "tilery/elementwise.h"
#include "tilery/reductions.h"
#include "tilery/views.h"

namespace tilery::python {
namespace {

using Class = nb::class_<TensorObject>;
using Self = nb::handle_t<TensorObject>;
using Any = nb::typed<nb::object, nb::any>;

constexpr const char* tensor_doc =
    R"(An n-dimensional value. Make one with `asarray`, `from_dlpack`, `zeros` and the like.

Operations record what to compute and return at once; the work is done, fused, when values are
read or `eval` is called. Assignment changes this tensor alone: views and pending results that
were made from it keep the old values.)";

/// NumPy's, with NumPy's arguments.
constexpr const char* array_methods[] = {
    "all",     "any", "argmax", "argmin",   "astype",    "clip",  "conj",    "copy",
    "flatten", "max", "mean",   "min",      "prod",      "ravel", "reshape", "round",
    "squeeze", "std", "sum",    "swapaxes", "transpose", "var",   "argsort", "cumprod",
    "cumsum",  "dot", "repeat", "take",     "trace"};

nb::object item(const Tensor& x) {
  const DType dtype = x.dtype();
  if (dtype == bool_) return nb::bool_(x.item<bool>());
  if (dtype == uint64) return nb::int_(x.item<std::uint64_t>());
  if (isdtype(dtype, "integral")) return nb::int_(x.item<std::int64_t>());
  if (isdtype(dtype, "real floating")) return nb::float_(x.item<double>());
  const auto z = x.item<std::complex<double>>();
  return nb::steal(PyComplex_FromDoubles(z.real(), z.imag()));
}

bool truth(const Tensor& x) {
  if (x.size() == 1) return x.item<bool>();
  throw ValueError("the truth of a tensor of shape " + to_string(x.shape()) +
                   " is ambiguous; use any(), all() or where()");
}

nb::int_ as_index(const Tensor& x) {
  if (x.ndim() == 0 && isdtype(x.dtype(), "integral")) return nb::int_(item(x));
  throw TypeError("only an integer tensor of shape () is an index, not " +
                  std::string(name(x.dtype())) + " of shape " + to_string(x.shape()));
}

std::int64_t length(const Tensor& x) {
  if (x.ndim() == 0) throw TypeError("a tensor of shape () has no length");
  return x.shape()[0];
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

/// For what needs no values, and so no copy of memory that is lent.
const Tensor& peek(Self self) { return to_tensor_object(self).shared.peek(); }
/// For values that are read at once, which need none either.
Tensor glance(Self self) { return to_tensor_object(self).settled().glance(); }

/// The dialect, if it reads `key` otherwise than NumPy does.
nb::object dialect_for(Key key) {
  const nb::object dialect = current_dialect();
  return dialect && nb::bool_(dialect.attr("reads_otherwise")(key)) ? dialect : nb::object();
}

nb::typed<nb::object, TensorObject> get_item(Self self, Key key) {
  if (const nb::object dialect = dialect_for(key)) return dialect.attr("get_item")(self, key);
  const Indices indices = to_indices(key);
  return to_python(
      to_tensor_object(self).settled().value([&](const Tensor& x) { return x[indices]; }));
}

void set_item(Self self, Key key, OperandArgument value) {
  if (const nb::object dialect = dialect_for(key)) {
    dialect.attr("set_item")(self, key, value);
    return;
  }
  const Indices indices = to_indices(key);
  Operand source = to_operand(value, self);
  to_tensor_object(self).modify([&](Tensor& x) { assign(x, indices, std::move(source)); });
}

nb::int_ size_attribute(Self self) {
  const Tensor x = peek(self);
  const nb::object dialect = current_dialect();
  return dialect ? nb::borrow<nb::int_>(dialect.attr("Size")(x.shape())) : nb::int_(x.size());
}

void bind_attributes(Class& tensor) {
  tensor.def_prop_ro("shape", [](Self x) { return peek(x).shape(); })
      .def_prop_ro("ndim", [](Self x) { return peek(x).ndim(); })
      .def_prop_ro("size", size_attribute)
      .def_prop_ro("dtype", [](Self x) { return peek(x).dtype(); })
      .def_prop_ro("device", [](Self x) { return peek(x).device(); })
      .def_prop_ro(
          "T", [](const Tensor& x) { return permute_dims(x); }, "With the axes reversed.")
      .def_prop_ro("mT", matrix_transpose, "With the last two axes swapped.")
      .def_prop_ro("real", real)
      .def_prop_ro("imag", imag)
      .def(
          "to_device",
          [](const Tensor& x, Device device, nb::handle stream) {
            if (!stream.is_none()) throw ValueError("to_device: Tilery uses its own stream");
            return x.to(device);
          },
          "device"_a, nb::kw_only(), "stream"_a = nb::none(), "The same values on `device`.");
}

void bind_conversions(Class& tensor) {
  const auto built_in = [](const char* name) { return python_function("builtins", name); };
  tensor
      .def(
          "item", [](const Tensor& x) -> Any { return item(x); },
          "The one element, as a Python number.")
      .def("__bool__", truth)
      .def("__index__", as_index)
      .def("__int__", [](const Tensor& x) { return nb::int_(item(x)); })
      .def("__float__", [](const Tensor& x) { return nb::float_(item(x)); })
      .def(
          "__complex__", [=](const Tensor& x) { return built_in("complex")(item(x)); },
          nb::sig("def __complex__(self) -> complex"))
      .def("__str__", [](Self x) { return to_string(glance(x)); })
      .def("__repr__", [](Self x) { return representation(glance(x)); })
      .def("__format__",
           [=](Self self, const nb::str& style) {
             const Tensor x = glance(self);
             return nb::str(
                 built_in("format")(x.ndim() == 0 ? item(x) : nb::cast(to_string(x)), style));
           })
      .def("__len__", [](Self x) { return length(peek(x)); })
      .def("__contains__",
           [](Self self, OperandArgument value) {
             return any(equal(glance(self), to_operand(value, self))).item<bool>();
           })
      .def("__iter__",
           [=](const Tensor& x) -> nb::typed<nb::iterator, TensorObject> {
             return nb::iter(
                 built_in("map")(to_python(x).attr("__getitem__"), built_in("range")(length(x))));
           })
      .def("__getitem__", get_item, nb::arg().none())
      .def("__setitem__", set_item, nb::arg().none(), nb::arg());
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
  forward(tensor, "tilery._arrays", "to_numpy",
          "__array__(self, dtype: typing.Any = None, copy: bool | None = None) -> "
          "NDArray[typing.Any]");
  forward(
      tensor, "tilery._dlpack", "export",
      "__dlpack__(self, *, stream: typing.Any = None, max_version: tuple[int, int] | None = None, "
      "dl_device: tuple[int, int] | None = None, copy: bool | None = None) -> typing.Any");
  forward(tensor, "tilery._dlpack", "device_of", "__dlpack_device__(self) -> tuple[int, int]");
  forward(tensor, "tilery._inspection", "namespace",
          "__array_namespace__(self, *, api_version: str | None = None) -> typing.Any");
  forward(tensor, "tilery._pickling", "reduce", "__reduce__(self) -> tuple[typing.Any, ...]");
  for (const char* name : array_methods) {
    tensor.def(
        name,
        [=](nb::handle self, const nb::args& args, const nb::kwargs& kwargs) {
          return python_function("tilery._dialects", "method")(self, name)(*args, **kwargs);
        },
        nb::sig((std::string("def ") + name +
                 "(self, *args: typing.Any, **kwargs: typing.Any) -> Tensor")
                    .c_str()),
        "As NumPy's method of this name.");
  }
}

}  // namespace

void bind_tensor(nb::module_& module) {
  Class tensor(module, "Tensor", tensor_doc, nb::is_final(), nb::is_weak_referenceable());
  tensor_class = tensor;
  bind_attributes(tensor);
  bind_conversions(tensor);
  bind_operators(module, tensor);
  bind_protocols(tensor);
}

}  // namespace tilery::python
