#include "tilery/packed.h"

#include <fmt/core.h>
#include <nanobind/stl/tuple.h>

#include <algorithm>

#include "casters.h"
#include "module.h"

namespace tilery::python {
namespace {

/// The docstrings are put together from the columns of the table.
namespace text {

constexpr auto i8 = "On each of four signed bytes";
constexpr auto u8 = "On each of four unsigned bytes";
constexpr auto i16 = "On each of two signed 16-bit halves";
constexpr auto u16 = "On each of two unsigned 16-bit halves";
constexpr auto i32 = "Signed";
constexpr auto u32 = "Unsigned";

constexpr auto unary = "";
constexpr auto binary = "";
constexpr auto ternary = "";
constexpr auto dot = "";
constexpr auto sum = " Returns their sum.";
constexpr auto choice = " Returns it, and whether it equals `a`.";
constexpr auto pair_choice =
    " Returns it, and whether its high and its low half equal those of `a`.";

constexpr auto absolute = "`abs(a)`, wrapping";
constexpr auto saturating_absolute = "`abs(a)`, saturating";
constexpr auto negate = "`-a`, wrapping";
constexpr auto saturating_negate = "`-a`, saturating";
constexpr auto add = "`a + b`, wrapping";
constexpr auto saturating_add = "`a + b`, saturating";
constexpr auto subtract = "`a - b`, wrapping";
constexpr auto saturating_subtract = "`a - b`, saturating";
constexpr auto rounded_average = "`(a + b) / 2`, with ties away from zero";
constexpr auto floored_average = "`(a + b) // 2`";
constexpr auto absolute_difference = "`abs(a - b)`, as an unsigned number";
constexpr auto larger = "`max(a, b)`";
constexpr auto smaller = "`min(a, b)`";

#define TILERY_COMPARISON(name, op)                                    \
  constexpr auto mask_##name = "all ones if `a " op " b`, and else 0"; \
  constexpr auto flag_##name = "1 if `a " op " b`, and else 0";
TILERY_COMPARISON(eq, "==")
TILERY_COMPARISON(ne, "!=")
TILERY_COMPARISON(ge, ">=")
TILERY_COMPARISON(gt, ">")
TILERY_COMPARISON(le, "<=")
TILERY_COMPARISON(lt, "<")

#define TILERY_DPX(name)                                                    \
  constexpr auto name##_relu = "`max(" #name "(a, b), 0)`";                 \
  constexpr auto name##3 = "`" #name "(a, b, c)`";                          \
  constexpr auto name##3##_relu = "`max(" #name "(a, b, c), 0)`";           \
  constexpr auto add_##name = "`" #name "(a + b, c)`, where the sum wraps"; \
  constexpr auto add_##name##_relu = "`max(" #name "(a + b, c), 0)`, where the sum wraps";
TILERY_DPX(max)
TILERY_DPX(min)

constexpr auto dp4a = "`c` plus the dot product of the bytes of `a` and `b`";
constexpr auto dp2a_lo = "`c` plus the dot product of the halves of `a` and the low bytes of `b`";
constexpr auto dp2a_hi = "`c` plus the dot product of the halves of `a` and the high bytes of `b`";

}  // namespace text

template <class>
using Argument = OperandArgument;

Tensor flattened(Tensor result) { return result; }
auto flattened(const packed::Choice& r) { return std::tuple(r.value, r.is_first); }
auto flattened(const packed::PairChoice& r) {
  return std::tuple(r.value, r.high_is_first, r.low_is_first);
}

template <class Result, class... Operands>
void define(nb::module_& module, const char* name, Result (*function)(Operands...),
            const std::string& doc) {
  const auto call = [function](Argument<Operands>... values) {
    // A NumPy scalar goes to the device of a tensor beside it.
    const nb::handle all[] = {values...};
    const auto partner = *std::ranges::max_element(
        all, {}, [](nb::handle x) { return as_tensor_object(x) != nullptr; });
    return flattened(function(to_operand(values, partner)...));
  };
  if constexpr (sizeof...(Operands) == 1) module.def(name, call, "a"_a, doc.c_str());
  if constexpr (sizeof...(Operands) == 2) module.def(name, call, "a"_a, "b"_a, doc.c_str());
  if constexpr (sizeof...(Operands) == 3) module.def(name, call, "a"_a, "b"_a, "c"_a, doc.c_str());
}

std::string docstring(const char* lane, const char* rule, const char* form) {
  return fmt::format("{}: {}.{}", lane, rule, form);
}

}  // namespace

void bind_packed(nb::module_& core) {
  auto module = core.def_submodule("_packed");
#define TILERY_BIND_ELEMENTS(name) \
  define(module, #name, packed::name, docstring("On 8, 16 or 32-bit integers", text::name, ""))
  TILERY_BIND_ELEMENTS(saturating_add);
  TILERY_BIND_ELEMENTS(saturating_subtract);
  TILERY_BIND_ELEMENTS(rounded_average);
  TILERY_BIND_ELEMENTS(absolute_difference);
#define TILERY_BIND(name, form, rule, lane) \
  define(module, #name, packed::name, docstring(text::lane, text::rule, text::form));
  TILERY_PACKED_OPERATIONS(TILERY_BIND)
}

}  // namespace tilery::python
