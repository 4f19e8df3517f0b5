#pragma once

#include <optional>

#include "objects.h"

// NumPy's own arrays and scalars, through its stable binary interface, which calls no Python.
namespace tilery::python {

/// It is good while its array lives.
struct HostMemory {
  void* first;
  DType dtype;
  Layout layout;
  bool is_writable;
};

/// Larger arrays get Tilery's memory, which is aligned and keeps its pages.
inline constexpr std::int64_t max_bytes_from_numpy = 32 << 10;

/// Of exactly that class.
bool is_numpy_array(nb::handle value);

/// Of an array of any subclass. Nothing unless it can be read where it lies.
std::optional<HostMemory> memory_of_numpy(nb::handle array);

/// A copy of a scalar, or of a small array.
std::optional<Array> small_numpy_copy(nb::handle value);

/// The memory of an array, if that can be read where it lies.
std::optional<Loan::Lent> lent_by_numpy(nb::handle array);

/// A new array, not initialised, and its memory. The layout is packed in some order.
std::pair<nb::object, void*> new_numpy_array(DType dtype, const Layout& layout);

/// An array over a stored tensor on the host, which it keeps alive.
nb::object numpy_over(const Tensor& memory, bool is_writable);

/// A new array for `x`, which is small and at hand.
nb::object numpy_copy(const Array& x);

}  // namespace tilery::python
