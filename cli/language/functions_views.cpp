#include "convert.h"
#include "functions.h"
#include "padding.h"
#include "tilery/views.h"

namespace tilery::cli {
namespace {

Value call_pad(const Arguments& a) {
  return pad(a.tensor("x"), pad_widths(a, "pad_width"),
             {pad_mode(a), a.scalar("constant_values", 0)});
}

Value call_roll(const Arguments& a) {
  const auto shifts = a.integers("shift");
  if (shifts.size() == 1) return roll(a.tensor("x"), shifts.front(), a.axes("axis"));
  return roll(a.tensor("x"), shifts, a.axes("axis"));
}

Value call_concat(const Arguments& a) {
  return concat(a.tensors("arrays"), a.passed("axis") ? a.optional_axis("axis") : 0);
}

Value call_diagonal(const Arguments& a) {
  return diagonal(a.tensor("x"),
                  {a.integer("offset", 0), a.axis("axis1", -2), a.axis("axis2", -1)});
}

Value call_broadcast_shapes(const Arguments& a) {
  Shape shape;
  for (const auto& item : a.items("shapes")) shape = broadcast_shapes(shape, to_integers(item));
  return tuple_of(shape);
}

Value call_moveaxis(const Arguments& a) {
  return moveaxis(a.tensor("x"), a.axes("source"), a.axes("destination"));
}

Value call_repeat(const Arguments& a) {
  const auto axis = a.optional_axis("axis");
  return std::holds_alternative<Scalar>(a.value("repeats"))
             ? repeat(a.tensor("x"), a.integer("repeats"), axis)
             : repeat(a.tensor("x"), a.indices("repeats"), axis);
}

Value call_sliding_window_view(const Arguments& a) {
  return sliding_window_view(a.tensor("x"), a.integers("window_shape"), a.axes("axis"));
}

}  // namespace

FunctionTable view_functions() {
  using A = const Arguments&;
  return {
      {"reshape",
       {"x shape * copy?", [](A a) { return reshape(a.tensor("x"), a.integers("shape")); }}},
      {"expand_dims",
       {"x axis?", [](A a) { return expand_dims(a.tensor("x"), a.axis("axis", 0)); }}},
      {"squeeze", {"x axis?", [](A a) { return squeeze(a.tensor("x"), a.axes("axis")); }}},
      {"broadcast_to",
       {"x shape", [](A a) { return broadcast_to(a.tensor("x"), a.integers("shape")); }}},
      {"broadcast_arrays",
       {"*arrays", [](A a) { return tuple_of(broadcast_arrays(a.tensors("arrays"))); }}},
      {"broadcast_shapes", {"*shapes", call_broadcast_shapes}},
      {"permute_dims",
       {"x axes?", [](A a) { return permute_dims(a.tensor("x"), a.axes("axes")); }}},
      {"matrix_transpose", {"x", [](A a) { return matrix_transpose(a.tensor("x")); }}},
      {"moveaxis", {"x source destination", call_moveaxis}},
      {"flip", {"x axis?", [](A a) { return flip(a.tensor("x"), a.axes("axis")); }}},
      {"roll", {"x shift axis?", call_roll}},
      {"repeat", {"x repeats axis?", call_repeat}},
      {"tile",
       {"x repetitions", [](A a) { return tile(a.tensor("x"), a.integers("repetitions")); }}},
      {"pad", {"x pad_width mode? * constant_values?", call_pad}},
      {"concat", {"arrays axis?", call_concat}},
      {"stack",
       {"arrays axis?", [](A a) { return stack(a.tensors("arrays"), a.axis("axis", 0)); }}},
      {"unstack",
       {"x axis?", [](A a) { return tuple_of(unstack(a.tensor("x"), a.axis("axis", 0))); }}},
      {"diagonal", {"x offset? axis1? axis2?", call_diagonal}},
      {"sliding_window_view", {"x window_shape axis?", call_sliding_window_view}},
  };
}

}  // namespace tilery::cli
