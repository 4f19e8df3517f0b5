#include "numpy_arrays.h"

#include <bit>

#include "memory.h"
#include "module.h"
#include "tilery/creation.h"
#include "tilery/program.h"

namespace tilery::python {
namespace {

// How NumPy's objects begin. Its headers are not needed to build.
struct Descriptor {
  PyObject object;
  PyTypeObject* scalar_type;
  char kind, letter, byte_order, unused;
  int number;
};

struct ArrayFields {
  PyObject object;
  char* data;
  int rank;
  Py_ssize_t* extents;
  Py_ssize_t* strides;
  PyObject* base;
  Descriptor* descriptor;
  unsigned flags;
};

constexpr unsigned writable_flag = 0x400;
/// `broadcast_arrays` sets both.
constexpr unsigned warns_on_write_flag = 1U << 31U;

/// It is looked up late, and kept, since the stubs are written with no NumPy.
template <const char* Name>
PyTypeObject* numpy_type() {
  static PyObject* known = nullptr;
  if (known == nullptr) known = python_function("numpy", Name).release().ptr();
  return reinterpret_cast<PyTypeObject*>(known);
}

constexpr char array_name[] = "ndarray";
constexpr char scalar_name[] = "generic";

/// A function of NumPy's table, by its number there.
template <class Function>
Function* numpy_function(int number) {
  static void** table = nullptr;
  if (table == nullptr) {
    const nb::object api = python_function("numpy._core._multiarray_umath", "_ARRAY_API");
    table = static_cast<void**>(nb::borrow<nb::capsule>(api).data());
  }
  return reinterpret_cast<Function*>(table[number]);
}

/// By NumPy's number for it.
std::optional<DType> dtype_of_descriptor(const Descriptor& descriptor) {
  static constexpr std::array<std::optional<DType>, 16> dtypes{
      bool_,  int8,  uint8,  int16,   uint16,  int32, uint32,    int64,
      uint64, int64, uint64, float32, float64, {},    complex64, complex128};
  constexpr int half_number = 23;
  if (descriptor.byte_order == '>') return std::nullopt;
  if (descriptor.number == half_number) return float16;
  return std::cmp_less(descriptor.number, dtypes.size()) && descriptor.number >= 0
             ? dtypes[descriptor.number]
             : std::nullopt;
}

/// With no `data`, NumPy allocates.
nb::object make_array(DType dtype, const Layout& layout, void* data, bool is_writable) {
  static std::array<PyObject*, dtype_count> descriptors{};
  PyObject*& descriptor = descriptors[static_cast<std::size_t>(dtype)];
  if (descriptor == nullptr)
    descriptor = nb::object(to_python(dtype).attr("dtype")).release().ptr();
  std::array<Py_ssize_t, max_rank> extents;
  std::array<Py_ssize_t, max_rank> strides;
  for (int axis = 0; const auto& [extent, stride] : layout.axes()) {
    extents[axis] = extent;
    strides[axis++] = stride * itemsize(dtype);
  }
  using NewFromDescriptor = PyObject*(PyTypeObject*, PyObject*, int, const Py_ssize_t*,
                                      const Py_ssize_t*, void*, int, PyObject*);
  nb::object array = nb::steal(numpy_function<NewFromDescriptor>(94)(
      numpy_type<array_name>(), Py_NewRef(descriptor), layout.rank(), extents.data(),
      strides.data(), data, data != nullptr && is_writable ? writable_flag : 0, nullptr));
  if (!array) throw nb::python_error();
  return array;
}

/// Keeps the memory of an array alive.
struct ArrayBase {
  SharedMemory memory;
  bool is_writable;
};

/// NumPy asks for one before it lets an array be made writable.
int empty_buffer(PyObject* self, Py_buffer* buffer, int flags) noexcept {
  const ArrayBase& base = *nb::inst_ptr<ArrayBase>(self);
  return PyBuffer_FillInfo(buffer, self, const_cast<void*>(base.memory.data), 0,
                           base.is_writable ? 0 : 1, flags);
}

nb::object array_held_by(SharedMemory memory, DType dtype, const Layout& layout, bool is_writable) {
  nb::object array = make_array(dtype, layout, const_cast<void*>(memory.data), is_writable);
  nb::object base = nb::cast(ArrayBase{std::move(memory), is_writable});
  using SetBase = int(PyObject*, PyObject*);
  if (numpy_function<SetBase>(282)(array.ptr(), base.release().ptr()) != 0)
    throw nb::python_error();
  return array;
}

std::optional<Array> copy_of_scalar(nb::handle scalar) {
  const nb::object descriptor = nb::steal(numpy_function<PyObject*(PyObject*)>(57)(scalar.ptr()));
  if (!descriptor) throw nb::python_error();
  const auto dtype = dtype_of_descriptor(*reinterpret_cast<Descriptor*>(descriptor.ptr()));
  // The number follows the object's head.
  return dtype ? Array::small_copy(scalar.ptr() + 1, *dtype, {}) : std::nullopt;
}

}  // namespace

void bind_numpy_arrays(nb::module_& module) {
  static PyType_Slot slots[] = {{Py_bf_getbuffer, reinterpret_cast<void*>(empty_buffer)}, {}};
  nb::class_<ArrayBase>(module, "_ArrayBase", nb::type_slots(slots));
}

bool is_numpy_array(nb::handle value) { return Py_TYPE(value.ptr()) == numpy_type<array_name>(); }

std::optional<HostMemory> memory_of_numpy(nb::handle array) {
  const auto& fields = *reinterpret_cast<const ArrayFields*>(array.ptr());
  const auto dtype = dtype_of_descriptor(*fields.descriptor);
  std::optional<HostMemory> memory;
  if (!dtype || fields.rank > max_rank) return memory;
  memory.emplace(fields.data, *dtype, Layout(),
                 (fields.flags & (writable_flag | warns_on_write_flag)) == writable_flag);
  const int shift = std::countr_zero(static_cast<unsigned>(itemsize(*dtype)));
  for (int axis = 0; axis < fields.rank; ++axis) {
    const std::int64_t stride = fields.strides[axis] >> shift;
    if (stride << shift != fields.strides[axis] && fields.extents[axis] > 1) {
      memory.reset();
      break;
    }
    memory->layout.add({fields.extents[axis], stride});
  }
  return memory;
}

std::optional<Array> small_numpy_copy(nb::handle value) {
  if (!is_numpy_array(value)) {
    return PyObject_TypeCheck(value.ptr(), numpy_type<scalar_name>()) != 0 ? copy_of_scalar(value)
                                                                           : std::nullopt;
  }
  const auto memory = memory_of_numpy(value);
  return memory ? Array::small_copy(memory->first, memory->dtype, memory->layout) : std::nullopt;
}

std::optional<Loan::Lent> lent_by_numpy(nb::handle array) {
  const auto memory = is_numpy_array(array) ? memory_of_numpy(array) : std::nullopt;
  if (!memory) return std::nullopt;
  return Loan::Lent{borrow(memory->first, memory->dtype, memory->layout.shape(),
                           {memory->layout.strides(), Device::cpu(), owner_of(array)}),
                    memory->is_writable ? Array::Access::writable : Array::Access::read_only};
}

std::pair<nb::object, void*> new_numpy_array(DType dtype, const Layout& layout) {
  if (layout.size() <= max_bytes_from_numpy / itemsize(dtype)) {
    nb::object array = make_array(dtype, layout, nullptr, true);
    void* const data = reinterpret_cast<ArrayFields*>(array.ptr())->data;
    return {std::move(array), data};
  }
  const auto [holder, data] = Program::allocate({layout.size()}, dtype, Device::cpu());
  return {array_held_by(share(holder), dtype, layout, true), data};
}

nb::object numpy_over(const Tensor& memory, bool is_writable) {
  if (memory.size() == 0) {
    return make_array(memory.dtype(), Layout::packed(memory.shape()), nullptr, true);
  }
  SharedMemory shared = share(memory);
  const Layout layout(memory.shape(), shared.strides);
  return array_held_by(std::move(shared), memory.dtype(), layout, is_writable);
}

nb::object numpy_copy(const Array& x) {
  const auto [array, data] = new_numpy_array(x.dtype(), x.layout().packed(x.layout().reordering()));
  x.copy_to(data);
  return array;
}

}  // namespace tilery::python
