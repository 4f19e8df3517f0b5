#pragma once

#include "api/argument.h"
#include "tilery/views.h"

// The types that a row's call may take. One that only one family needs is defined beside that.
namespace tilery::api {

template <class Read>
struct Kind {
  /// In Python.
  std::string_view annotation;
  /// Takes an `Argument`.
  Read read;
  bool takes_none = false;
};
template <class Read>
Kind(std::string_view, Read, bool = false) -> Kind<Read>;

template <class T>
inline constexpr auto kind = nullptr;

template <class T>
T as(const Argument& argument) {
  return argument.naming_faults([&] { return T{std::invoke(kind<T>.read, argument)}; });
}

/// A tensor of indices.
struct Places : Tensor {};
/// A tensor of which only the shape, the dtype and the device count.
struct Prototype : Tensor {};

/// These three are left for the call to convert, since how depends on other arguments.
struct Array {
  const Argument* operator->() const { return argument; }
  const Argument& operator*() const { return *argument; }

  const Argument* argument;
};
struct Key : Array {};
struct Number {
  /// For elements of `dtype`.
  Scalar in(std::optional<DType> dtype) const;

  const Argument* argument;
};

inline const Argument* unconverted(const Argument& argument) { return &argument; }
Scalar read_scalar(const Argument& argument);
bool read_flag(const Argument& argument);
Tensors read_tensors(const Argument& argument);
/// One integer, or a sequence of them.
Shape read_integers(const Argument& argument);
/// Likewise. As a default, None means all.
Axes read_axes(const Argument& argument);
/// NumPy's forms: one width, one (before, after), or a list of either for the axes.
std::vector<PadWidth> read_widths(const Argument& argument);
PadMode read_pad_mode(const Argument& argument);

/// A ValueError. `choices` is such as "left or right".
[[noreturn]] void refuse_choice(const Argument& argument, std::string_view choices);

template <class Choice>
Choice read_choice(const Argument& argument, std::optional<Choice> (*parse)(std::string_view),
                   std::string_view choices) {
  if (const auto choice = parse(argument.text())) return *choice;
  refuse_choice(argument, choices);
}

template <class T>
std::optional<T> read_optional(const Argument& argument) {
  if (argument.form() == Argument::Form::none) return std::nullopt;
  return T{std::invoke(kind<T>.read, argument)};
}

// clang-format off
template <> inline constexpr auto kind<Tensor> = Kind{"ArrayLike", &Argument::tensor};
template <> inline constexpr auto kind<Places> = Kind{"ArrayLike", &Argument::index_tensor};
template <> inline constexpr auto kind<Prototype> = Kind{"ArrayLike", &Argument::prototype};
template <> inline constexpr auto kind<Operand> = Kind{"ArrayLike", &Argument::operand};
template <> inline constexpr auto kind<Tensors> = Kind{"Sequence[ArrayLike]", read_tensors};
template <> inline constexpr auto kind<Array> = Kind{"ArrayLike", unconverted};
template <> inline constexpr auto kind<Key> = Kind{"Key", unconverted};
template <> inline constexpr auto kind<Number> = Kind{"complex", unconverted};
/// For integers that may be signed or unsigned.
template <> inline constexpr auto kind<Scalar> = Kind{"int", read_scalar};
template <> inline constexpr auto kind<bool> = Kind{"bool", read_flag};
template <> inline constexpr auto kind<double> = Kind{"float", &Argument::real};
template <> inline constexpr auto kind<std::int64_t> = Kind{"int", &Argument::integer};
/// An axis.
template <> inline constexpr auto kind<int> = Kind{"int", &Argument::axis};
template <> inline constexpr auto kind<Axes> = Kind{"Integers", read_axes};
template <> inline constexpr auto kind<Shape> = Kind{"Integers", read_integers};
template <> inline constexpr auto kind<std::string> = Kind{"str", &Argument::text};
template <> inline constexpr auto kind<DType> = Kind{"DTypeLike", &Argument::dtype};
template <> inline constexpr auto kind<Device> = Kind{"Device | str", &Argument::device};
template <> inline constexpr auto kind<PadMode> = Kind{"str", read_pad_mode};
template <> inline constexpr auto kind<std::vector<PadWidth>> =
    Kind{"Integers | Sequence[Integers]", read_widths};
template <class T> inline constexpr auto kind<std::optional<T>> =
    Kind{kind<T>.annotation, read_optional<T>, true};
// clang-format on

}  // namespace tilery::api
