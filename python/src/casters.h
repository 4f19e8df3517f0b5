#pragma once

#include <nanobind/stl/string.h>

#include "convert.h"

// Lets a bound function name the library's types, and gives each its spelling in the type stubs.
namespace tilery::python {

using namespace nb::literals;

/// An argument that the function converts by itself, since the meaning depends on another one.
struct OperandArgument : nb::handle {};

struct Path {
  std::string text;
};

template <class Argument>
Argument unconverted(nb::handle value) {
  return {value};
}

inline Path path_argument(nb::handle value) { return {to_path(value)}; }

template <class T, auto Convert>
std::optional<T> unless_none(nb::handle value) {
  return value.is_none() ? std::nullopt : std::optional<T>(Convert(value));
}

/// Accepts anything and converts it as the call begins, where it can throw a precise error.
template <class T, auto Convert>
struct Caster {
  using Value = T;
  template <class>
  using Cast = T;

  nb::handle source;

  bool from_python(nb::handle value, std::uint32_t /*flags*/, nb::detail::cleanup_list*) noexcept {
    source = value;
    return true;
  }
  template <class>
  static constexpr bool can_cast() {
    return true;
  }
  explicit operator T() const { return Convert(source); }

  static nb::handle from_cpp(T value, nb::rv_policy, nb::detail::cleanup_list*) {
    return to_python(std::move(value)).release();
  }
};

}  // namespace tilery::python

#define TILERY_CASTER(Type, as_argument, as_result, ...)                    \
  template <>                                                               \
  struct nanobind::detail::type_caster<tilery::Type>                        \
      : tilery::python::Caster<tilery::Type, tilery::python::__VA_ARGS__> { \
    static constexpr auto Name = io_name(as_argument, as_result);           \
  }

namespace tilery::python {
using Tensors = std::vector<Tensor>;
using MaybeDType = std::optional<DType>;
using MaybeDevice = std::optional<Device>;
using MaybeAxis = std::optional<int>;
}  // namespace tilery::python

TILERY_CASTER(Tensor, "ArrayLike", "Tensor", to_tensor);
TILERY_CASTER(Array, "ArrayLike", "Tensor", to_array);
TILERY_CASTER(python::Tensors, "collections.abc.Sequence[ArrayLike]", "list[Tensor]", to_tensors);
TILERY_CASTER(DType, "DTypeLike", "DType", to_dtype);
TILERY_CASTER(Device, "Device | str", "Device", to_device);
TILERY_CASTER(Shape, "Integers", "tuple[int, ...]", to_integers);
TILERY_CASTER(Axes, "Integers", "", to_axes);
TILERY_CASTER(python::Path, "Path", "", path_argument);
TILERY_CASTER(python::OperandArgument, "ArrayLike", "",
              unconverted<tilery::python::OperandArgument>);
TILERY_CASTER(python::MaybeDType, "DTypeLike", "",
              unless_none<tilery::DType, tilery::python::to_dtype>);
TILERY_CASTER(python::MaybeDevice, "Device | str", "",
              unless_none<tilery::Device, tilery::python::to_device>);
TILERY_CASTER(python::MaybeAxis, "int", "", unless_none<int, tilery::python::to_axis>);

#undef TILERY_CASTER
