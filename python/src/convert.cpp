#include "convert.h"

#include "numpy_arrays.h"
#include "tilery/dtype_info.h"
#include "tilery/elementwise.h"
#include "tilery/names.h"

namespace tilery::python {
namespace {

Scalar integer_scalar(nb::handle value, std::optional<DType> target) {
  if (std::int64_t number = 0; nb::try_cast(value, number)) return number;
  if (std::uint64_t number = 0; nb::try_cast(value, number)) return number;
  if (target && is_floating(*target)) {
    return static_cast<double>(nb::float_(value));
  }
  throw OverflowError(std::string("an integer of ") + nb::str(value.attr("bit_length")()).c_str() +
                      " bits is out of range for " + std::string(name(target.value_or(int64))));
}

int checked_axis(std::int64_t number) {
  if (!std::in_range<int>(number)) {
    throw IndexError("axis " + std::to_string(number) + " is out of range");
  }
  return static_cast<int>(number);
}

}  // namespace

void refuse(const std::string& expected, nb::handle value) {
  throw TypeError("expected " + expected + ", not " + nb::inst_name(value).c_str());
}

std::int64_t checked_integer(nb::handle value, PyObject* overflow) {
  const Py_ssize_t number = PyNumber_AsSsize_t(value.ptr(), overflow);
  if (number == -1 && PyErr_Occurred() != nullptr) throw nb::python_error();
  return number;
}

bool is_integer(nb::handle value) {
  return PyLong_Check(value.ptr()) || (PyIndex_Check(value.ptr()) != 0 &&
                                       nb::getattr(value, "ndim", nb::int_(0)).equal(nb::int_(0)));
}

bool is_floating(DType dtype) {
  return isdtype(dtype, "real floating") || isdtype(dtype, "complex floating");
}

std::string_view to_text(nb::handle string) {
  Py_ssize_t size = 0;
  const char* const text = PyUnicode_AsUTF8AndSize(string.ptr(), &size);
  if (text == nullptr) throw nb::python_error();
  return {text, static_cast<std::size_t>(size)};
}

TensorObject& to_tensor_object(nb::handle value) {
  if (TensorObject* object = as_tensor_object(value)) return *object;
  if (value.type().is(tensor_class)) throw TypeError("the Tensor was never initialised");
  refuse("a Tensor", value);
}

Array to_array(nb::handle value) {
  if (value.type().is(tensor_class)) return to_tensor_object(value).array;
  if (auto copy = small_numpy_copy(value)) return *std::move(copy);
  return to_array(python_function("tilery._arrays", "asarray")(value));
}

Tensor to_tensor(nb::handle value) {
  const TensorObject* object = as_tensor_object(value);
  return object != nullptr ? object->array.value() : to_array(value).value();
}

std::vector<Tensor> to_tensors(nb::handle sequence) {
  std::vector<Tensor> tensors;
  for (const nb::handle item : sequence) tensors.push_back(to_tensor(item));
  return tensors;
}

// NumPy's float64 and complex128 are subclasses, and keep their width as NumPy's other scalars do.
bool is_plain_number(nb::handle value) {
  PyObject* object = value.ptr();
  return PyFloat_CheckExact(object) || PyLong_Check(object) || PyComplex_CheckExact(object);
}

Scalar to_scalar(nb::handle value, std::optional<DType> target) {
  PyObject* object = value.ptr();
  if (PyBool_Check(object)) return object == Py_True;
  if (PyLong_Check(object)) return integer_scalar(value, target);
  if (PyFloat_Check(object)) return PyFloat_AsDouble(object);
  if (PyComplex_Check(object)) {
    return std::complex(PyComplex_RealAsDouble(object), PyComplex_ImagAsDouble(object));
  }
  if (nb::hasattr(value, "item")) {
    if (const nb::object item = value.attr("item")(); is_plain_number(item)) {
      return to_scalar(item, target);
    }
  }
  refuse("a number", value);
}

std::optional<DType> try_dtype(nb::handle value) {
  if (nb::isinstance<DTypeObject>(value)) return nb::cast<const DTypeObject&>(value).dtype;
  return dtype_from_name(nb::str(python_function("tilery._dtypes", "name_of")(value)).c_str());
}

DType to_dtype(nb::handle value) {
  if (const auto dtype = try_dtype(value)) return *dtype;
  throw TypeError(std::string(nb::repr(value).c_str()) + " is not a dtype that Tilery has");
}

Device to_device(nb::handle value) {
  if (nb::isinstance<DeviceObject>(value)) return nb::cast<const DeviceObject&>(value).device;
  return to_choice(device_from_name, nb::str(value).c_str(), "a device", "cpu, cuda or cuda:N");
}

std::int64_t to_integer(nb::handle value) { return checked_integer(value, PyExc_OverflowError); }

std::vector<std::int64_t> to_integers(nb::handle value) {
  if (PyTuple_Check(value.ptr())) {
    std::vector<std::int64_t> numbers(Py_SIZE(value.ptr()));
    for (std::size_t i = 0; i < numbers.size(); ++i) {
      numbers[i] = to_integer(PyTuple_GetItem(value.ptr(), i));
    }
    return numbers;
  }
  if (is_integer(value)) return {to_integer(value)};
  if (PySequence_Check(value.ptr()) == 0) refuse("an integer or a sequence of integers", value);
  std::vector<std::int64_t> numbers;
  for (const nb::handle item : value) numbers.push_back(to_integer(item));
  return numbers;
}

int to_axis(nb::handle value) { return checked_axis(checked_integer(value, PyExc_IndexError)); }

Axes to_axes(nb::handle value) {
  if (value.is_none()) return {};
  std::vector<int> axes;
  for (const std::int64_t number : to_integers(value)) axes.push_back(checked_axis(number));
  return axes;
}

Array to_index_array(nb::handle value) {
  Array indices = to_array(value);
  if (indices.layout().size() > 0 || nb::hasattr(value, "dtype")) return indices;
  return Array(astype(indices.value(), int64));
}

std::string to_path(nb::handle value) {
  PyObject* bytes = nullptr;
  if (PyUnicode_FSConverter(value.ptr(), &bytes) == 0) throw nb::python_error();
  return nb::steal<nb::bytes>(bytes).c_str();
}

}  // namespace tilery::python
