#include "casters.h"
#include "module.h"
#include "tilery/dtype_info.h"
#include "tilery/names.h"

namespace tilery::python {
namespace {

using Fields = nb::typed<nb::tuple, nb::any, nb::ellipsis>;

std::string name_of(const DTypeObject& self) { return std::string(name(self.dtype)); }
std::string device_name(const DeviceObject& self) { return to_string(self.device); }

/// The dtype that `value` is or has.
DType dtype_in(nb::handle value) {
  const TensorObject* object = as_tensor_object(value);
  return object != nullptr ? object->array.dtype() : to_dtype(value);
}

bool is_of_kind(DType dtype, nb::handle kind) {
  if (nb::isinstance<nb::str>(kind)) return isdtype(dtype, nb::str(kind).c_str());
  if (!nb::isinstance<nb::tuple>(kind)) return dtype == to_dtype(kind);
  bool found = false;
  for (const nb::handle each : kind) found |= is_of_kind(dtype, each);
  return found;
}

const char* kind_letter(const DTypeObject& self) {
  if (self.dtype == bool_) return "b";
  if (isdtype(self.dtype, "signed integer")) return "i";
  if (isdtype(self.dtype, "unsigned integer")) return "u";
  return isdtype(self.dtype, "real floating") ? "f" : "c";
}

nb::object in_numpy(nb::handle self) { return python_function("tilery._dtypes", "to_numpy")(self); }

/// That of the equal dtype of NumPy, so that either finds the other in a dict.
Py_hash_t hash_of(const DTypeObject& self) {
  static std::array<Py_hash_t, dtype_count> hashes{};
  Py_hash_t& hash = hashes[static_cast<std::size_t>(self.dtype)];
  if (hash == 0) hash = nb::hash(python_function("tilery._dtypes", "key_of")(name_of(self)));
  return hash;
}

/// NumPy's dtype answers for these.
constexpr const char* numpy_attributes[] = {
    "alignment",    "base",      "byteorder", "char",     "descr",    "fields",
    "hasobject",    "isbuiltin", "isnative",  "metadata", "names",    "ndim",
    "newbyteorder", "num",       "shape",     "str",      "subdtype", "type"};

/// `np.isdtype` and xarray take only what `isinstance` calls a dtype of NumPy. It asks `__class__`,
/// which `setattr` cannot give to a type.
void pass_for_numpys(nb::handle type) {
  const nb::object getter = nb::cpp_function([](nb::handle self) {
    const bool has_none = nb::cast<const DTypeObject&>(self).dtype == bfloat16;
    return nb::borrow(has_none ? self.type() : in_numpy(self).type());
  });
  set_member(type, "__class__", nb::handle(&PyProperty_Type)(getter));
}

void bind_dtype(nb::module_& module) {
  nb::class_<DTypeObject> dtype(module, "DType", nb::is_final(),
                                "The type of a tensor's elements.");
  dtype.def_prop_ro("name", name_of)
      .def_prop_ro("kind", kind_letter, "As in NumPy: 'b', 'i', 'u', 'f' or 'c'.")
      .def_prop_ro("itemsize", [](const DTypeObject& self) { return itemsize(self.dtype); })
      // NumPy looks for the first from version 2.4, and for the second before.
      .def_prop_ro("__numpy_dtype__", in_numpy)
      .def_prop_ro("dtype", in_numpy, "The same type in NumPy.")
      .def(
          "__eq__",
          [](const DTypeObject& self, nb::handle other) { return try_dtype(other) == self.dtype; },
          "other"_a.none())
      .def("__hash__", hash_of)
      .def("__reduce__",
           [](const DTypeObject& self) -> Fields {
             return nb::make_tuple(python_function("tilery._pickling", "dtype"),
                                   nb::make_tuple(name_of(self)));
           })
      .def("__str__", name_of)
      .def("__repr__", [](const DTypeObject& self) { return "tilery." + name_of(self); });
  for (const char* name : numpy_attributes) {
    dtype.def_prop_ro(name, [=](nb::handle self) -> nb::typed<nb::object, nb::any> {
      return nb::getattr(in_numpy(self), name);
    });
  }
  pass_for_numpys(dtype);
  module.def("_dtype", [](DType given) { return given; });
}

void bind_device(nb::module_& module) {
  nb::class_<DeviceObject>(module, "Device", nb::is_final(),
                           "Where a tensor lives. Its name, such as 'cuda:0', serves as well.")
      .def(
          "__init__", [](DeviceObject* self, Device device) { new (self) DeviceObject{device}; },
          "name"_a)
      .def_prop_ro("is_cuda", [](const DeviceObject& self) { return self.device.is_cuda(); })
      .def_prop_ro("index", [](const DeviceObject& self) { return self.device.index(); })
      .def(
          "__eq__",
          [](const DeviceObject& self, nb::handle other) {
            return device_from_name(nb::str(other).c_str()) == self.device;
          },
          "other"_a.none())
      .def("__hash__",
           [](const DeviceObject& self) { return nb::hash(nb::cast(device_name(self))); })
      .def("__reduce__",
           [](const DeviceObject& self) -> Fields {
             return nb::make_tuple(python_function("tilery._pickling", "device"),
                                   nb::make_tuple(device_name(self)));
           })
      .def("__str__", device_name)
      .def("__repr__",
           [](const DeviceObject& self) { return "Device('" + device_name(self) + "')"; });
}

}  // namespace

void bind_types(nb::module_& module) {
  bind_dtype(module);
  bind_device(module);
  module.def(
      "isdtype", is_of_kind, "dtype"_a, "kind"_a,
      "Whether `dtype` is `kind`: a dtype, a name such as 'real floating', or any in a tuple.");
  module.def(
      "can_cast", [](nb::handle from, DType to) { return can_cast(dtype_in(from), to); }, "from_"_a,
      "to"_a, "Whether promotion takes a dtype, or that of a tensor, to `to`.");
  module.def("_finfo", [](nb::handle type) -> Fields {
    const FloatInfo info = finfo(dtype_in(type));
    return nb::make_tuple(info.bits, info.eps, info.max, info.min, info.smallest_normal,
                          info.dtype);
  });
  module.def("_iinfo", [](nb::handle type) -> Fields {
    const IntegerInfo info = iinfo(dtype_in(type));
    return nb::make_tuple(info.bits, info.max, info.min, info.dtype);
  });
}

}  // namespace tilery::python
