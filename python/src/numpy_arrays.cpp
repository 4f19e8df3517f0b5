#include "numpy_arrays.h"

#include <nanobind/ndarray.h>

#include "tilery/creation.h"

namespace tilery::python {
namespace {

/// It is looked up late, and kept, since the stubs are written with no NumPy.
template <const char* Name>
PyTypeObject* numpy_type() {
  static PyObject* known = nullptr;
  if (known == nullptr) known = python_function("numpy", Name).release().ptr();
  return reinterpret_cast<PyTypeObject*>(known);
}

constexpr char array_name[] = "ndarray";
constexpr char scalar_name[] = "generic";

/// By its letter in the buffer protocol. Nothing for another byte order.
std::optional<DType> dtype_in_buffer(std::string_view format) {
  constexpr std::string_view letters = "?bhilqBHILQefd";
  constexpr std::array dtypes{bool_,  int8,   int16,  int32,  int64,   int64,   uint8,
                              uint16, uint32, uint64, uint64, float16, float32, float64};
  if (format == "Zf") return complex64;
  if (format == "Zd") return complex128;
  const std::size_t place = format.size() == 1 ? letters.find(format[0]) : letters.npos;
  return place != letters.npos ? std::optional(dtypes[place]) : std::nullopt;
}

/// It is good while its array lives.
struct HostMemory {
  void* first;
  DType dtype;
  Layout layout;
  bool is_writable;
};

std::optional<HostMemory> host_memory_of(nb::handle value) {
  std::optional<HostMemory> memory;
  Py_buffer buffer;
  if (PyObject_GetBuffer(value.ptr(), &buffer, PyBUF_RECORDS_RO) != 0) {
    PyErr_Clear();
    return memory;
  }
  const std::unique_ptr<Py_buffer, decltype(&PyBuffer_Release)> held(&buffer, PyBuffer_Release);
  // A date shows its bytes, and no strides.
  if (buffer.format == nullptr || (buffer.ndim > 0 && buffer.strides == nullptr)) return memory;
  const auto dtype = dtype_in_buffer(buffer.format);
  if (!dtype || buffer.ndim > max_rank) return memory;
  memory = {buffer.buf, *dtype, {}, buffer.readonly == 0};
  for (int axis = 0; axis < buffer.ndim; ++axis) {
    if (buffer.strides[axis] % buffer.itemsize != 0) return std::nullopt;
    memory->layout.add({buffer.shape[axis], buffer.strides[axis] / buffer.itemsize});
  }
  return memory;
}

}  // namespace

bool is_numpy_array(nb::handle value) { return Py_TYPE(value.ptr()) == numpy_type<array_name>(); }

std::optional<Array> small_numpy_copy(nb::handle value) {
  const bool is_scalar = !is_numpy_array(value);
  if (is_scalar && PyObject_TypeCheck(value.ptr(), numpy_type<scalar_name>()) == 0) {
    return std::nullopt;
  }
  const auto memory = host_memory_of(value);
  // A `bytes_` shows its letters.
  if (!memory || (is_scalar && memory->layout.rank() > 0)) return std::nullopt;
  return Array::small_copy(memory->first, memory->dtype, memory->layout);
}

std::optional<Loan::Lent> lent_by_numpy(nb::handle array) {
  const auto memory = is_numpy_array(array) ? host_memory_of(array) : std::nullopt;
  if (!memory) return std::nullopt;
  // nanobind's kind of owner may be dropped on any thread, even while Python exits.
  auto owner = std::make_shared<nb::ndarray<nb::ro>>(memory->first, 0, nullptr, array);
  return Loan::Lent{borrow(memory->first, memory->dtype, memory->layout.shape(),
                           {memory->layout.strides(), Device::cpu(), std::move(owner)}),
                    memory->is_writable ? Array::Access::writable : Array::Access::read_only};
}

nb::object numpy_copy(const Array& x) {
  static std::array<PyObject*, dtype_count> dtypes{};
  PyObject*& dtype = dtypes[static_cast<std::size_t>(x.dtype())];
  if (dtype == nullptr) dtype = nb::object(to_python(x.dtype()).attr("dtype")).release().ptr();
  const Layout& layout = x.layout();
  const std::vector<int> order = layout.reordering();
  nb::object array = nb::handle(numpy_type<array_name>())(
      to_python((order.empty() ? layout : layout.permuted(order)).shape()), nb::handle(dtype));
  Py_buffer buffer;
  if (PyObject_GetBuffer(array.ptr(), &buffer, PyBUF_WRITABLE) != 0) throw nb::python_error();
  x.copy_to(buffer.buf);
  PyBuffer_Release(&buffer);
  Shape inverse(order.size());
  for (std::size_t place = 0; place < order.size(); ++place) {
    inverse[order[place]] = static_cast<std::int64_t>(place);
  }
  return order.empty() ? array : array.attr("transpose")(to_python(inverse));
}

}  // namespace tilery::python
