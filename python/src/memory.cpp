#include <nanobind/ndarray.h>

#include <algorithm>

#include "casters.h"
#include "dialect.h"
#include "memory.h"
#include "module.h"
#include "tilery/creation.h"
#include "tilery/dtype_info.h"
#include "tilery/evaluation.h"
#include "tilery/interop.h"
#include "tilery/operators.h"

// Memory on its way to and from other libraries. The Python side decides when to copy.
namespace tilery::python {
namespace {

using Foreign = nb::ndarray<nb::ro>;

constexpr const char* versioned_name = "dltensor_versioned";
constexpr std::uint64_t read_only_flag = 1;
constexpr std::uint64_t is_copied_flag = 2;

/// What every version of a DLManagedTensorVersioned starts with. nanobind does not show it.
struct VersionedHead {
  std::uint32_t major, minor;
  void* context;
  void* deleter;
  std::uint64_t flags;
};

/// Null unless `source` is an unused, versioned capsule.
const VersionedHead* head_of(nb::handle source) {
  if (PyCapsule_IsValid(source.ptr(), versioned_name) == 0) return nullptr;
  return static_cast<const VersionedHead*>(PyCapsule_GetPointer(source.ptr(), versioned_name));
}

const std::array<nb::dlpack::dtype, dtype_count>& dlpack_dtypes() {
  static const auto table = [] {
    using enum nb::dlpack::dtype_code;
    std::array<nb::dlpack::dtype, dtype_count> made;
    for (std::size_t i = 0; i < dtype_count; ++i) {
      const auto dtype = static_cast<DType>(i);
      auto code = dtype == bfloat16 ? Bfloat : Float;
      if (dtype == bool_) code = Bool;
      if (isdtype(dtype, "signed integer")) code = Int;
      if (isdtype(dtype, "unsigned integer")) code = UInt;
      if (isdtype(dtype, "complex floating")) code = Complex;
      made[i] = {static_cast<std::uint8_t>(code), static_cast<std::uint8_t>(8 * itemsize(dtype)),
                 1};
    }
    return made;
  }();
  return table;
}

DType dtype_of_foreign(const Foreign& array) {
  const auto& known = dlpack_dtypes();
  const auto* found = std::ranges::find(known, array.dtype());
  if (found != known.end()) return static_cast<DType>(found - known.begin());
  throw TypeError("Tilery has no dtype of " + std::to_string(array.dtype().bits) +
                  " bits with DLPack's code " + std::to_string(array.dtype().code));
}

Device device_of_foreign(const Foreign& array) {
  switch (array.device_type()) {
    case nb::device::cpu::value:
    case nb::device::cuda_host::value: return Device::cpu();
    case nb::device::cuda::value:
    case nb::device::cuda_managed::value: return Device::cuda(array.device_id());
    default: throw nb::buffer_error("the array is neither in host memory nor on a CUDA GPU");
  }
}

Shape shape_of(const Foreign& array) {
  return {array.shape_ptr(), array.shape_ptr() + array.ndim()};
}
Strides strides_of(const Foreign& array) {
  return {array.stride_ptr(), array.stride_ptr() + array.ndim()};
}

/// `source` is a DLPack capsule or a host array. None if it cannot be read where it lies.
/// `dtype` is what its bits mean, for a type that NumPy cannot hand over.
nb::object borrowed(nb::handle source, MaybeDType dtype, bool stream_ordered, bool writable) {
  // Another major version has another layout, and nanobind does not look.
  if (const VersionedHead* head = head_of(source); head != nullptr && head->major != 1) {
    const std::string message =
        "the array came in version " + std::to_string(head->major) + " of DLPack, not 1";
    throw nb::buffer_error(message.c_str());
  }
  const auto array = std::make_shared<Foreign>();
  if (!nb::try_cast(source, *array, false)) return nb::none();
  const Tensor memory =
      borrow(array->data(), dtype ? *dtype : dtype_of_foreign(*array), shape_of(*array),
             {strides_of(*array), device_of_foreign(*array), array, stream_ordered});
  return to_python(Array::borrowed(memory, writable));
}

/// Each target is a borrowed tensor that the Python side has found to be writable.
void write(const Tensors& sources, const nb::list& targets) {
  std::vector<Destination> destinations;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    Tensor fitted = to_tensor_object(targets[i]).array.memory();
    if (sources.at(i).device() != fitted.device()) {
      throw ValueError("out: the result is on " + to_string(sources[i].device()) +
                       " and the array on " + to_string(fitted.device()));
    }
    const SharedMemory memory = share(fitted);
    update(fitted, sources[i]);
    destinations.push_back(
        {fitted, const_cast<void*>(memory.data), fitted.dtype(), memory.strides, memory.owner});
  }
  eval_into(destinations);
}

/// `x` gives the shape and device.
template <class... Traits>
nb::object array_over(SharedMemory place, const Tensor& x, MaybeDType bits_as) {
  auto memory = std::make_unique<SharedMemory>(std::move(place));
  const SharedMemory& held = *memory;
  const nb::capsule owner(memory.release(),
                          [](void* spent) noexcept { delete static_cast<SharedMemory*>(spent); });
  // Consumers refuse a null pointer even where there is nothing to read.
  alignas(64) static std::byte nothing;
  const bool is_cuda = x.device().is_cuda();
  void* data = held.data != nullptr || is_cuda ? const_cast<void*>(held.data) : &nothing;
  const std::vector<std::size_t> shape(x.shape().begin(), x.shape().end());
  return nb::ndarray<nb::array_api, Traits...>(
             data, shape.size(), shape.data(), owner, held.strides.data(),
             dlpack_dtypes()[static_cast<std::size_t>(bits_as.value_or(x.dtype()))],
             is_cuda ? nb::device::cuda::value : nb::device::cpu::value, x.device().index())
      .cast();
}

nb::object lent(nb::handle tensor, MaybeDType bits_as, bool may_be_reversed, bool stays_view) {
  TensorObject& x = to_tensor_object(tensor);
  auto [data, strides, owner] =
      x.array.lend(may_be_reversed, stays_view || call_rules.exports_are_views);
  return array_over<>({data, std::move(strides), std::move(owner)}, x.array.prototype(), bits_as);
}

void mark_as_copy(const nb::capsule& capsule) {
  static_cast<VersionedHead*>(capsule.data(versioned_name))->flags |= is_copied_flag;
}

/// Whether the producer forbids writes, or would never see them.
bool is_unwritable(nb::handle capsule) {
  const VersionedHead* head = head_of(capsule);
  return head != nullptr && (head->flags & (read_only_flag | is_copied_flag)) != 0;
}

}  // namespace

std::shared_ptr<const void> owner_of(nb::handle array) {
  // nanobind's kind of owner may be dropped on any thread, even while Python exits.
  return std::make_shared<Foreign>(nullptr, 0, nullptr, array);
}

static nb::object exported(const Tensor& x, bool writable, MaybeDType bits_as) {
  return writable ? array_over<>(share(x), x, bits_as) : array_over<nb::ro>(share(x), x, bits_as);
}

void bind_memory(nb::module_& module) {
  module.def("_borrow", borrowed, "source"_a, "dtype"_a = nb::none(), "stream_ordered"_a = false,
             "writable"_a = false,
             nb::sig("def _borrow(source: object, dtype: DType | None = None, stream_ordered: bool "
                     "= False, writable: bool = False) -> Tensor | None"));
  module.def("_lend", lent, "x"_a, "bits_as"_a = nb::none(), "may_be_reversed"_a = false,
             "stays_view"_a = false,
             nb::sig("def _lend(x: Tensor, bits_as: DType | None = None, may_be_reversed: bool = "
                     "False, stays_view: bool = False) -> typing.Any"));
  module.def("_write", write,
             nb::sig("def _write(sources: list[Tensor], targets: list[Tensor], /) -> None"));
  module.def(
      "_export",
      [](nb::handle x, bool writable, MaybeDType bits_as) {
        return exported(to_tensor_object(x).array.memory(), writable, bits_as);
      },
      "x"_a, "writable"_a, "bits_as"_a = nb::none(),
      nb::sig(
          "def _export(x: Tensor, writable: bool, bits_as: DType | None = None) -> typing.Any"));
  module.def("_mark_as_copy", mark_as_copy,
             nb::sig("def _mark_as_copy(capsule: object, /) -> None"));
  module.def("_is_unwritable", is_unwritable);
  module.def("_stream_of",
             [](Device gpu) { return reinterpret_cast<std::uintptr_t>(stream_of(gpu)); });
  module.def("_make_stream_wait", [](std::uintptr_t stream, Device gpu) {
    make_stream_wait(reinterpret_cast<void*>(stream), gpu);
  });
}

}  // namespace tilery::python
