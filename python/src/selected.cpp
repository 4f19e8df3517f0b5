#include "selected.h"

#include "convert.h"
#include "dialect.h"
#include "module.h"

namespace tilery::python {
namespace {

/// Null unless it is an uncounted tensor, and no view of one that has been counted since.
std::shared_ptr<const Uncounted> uncounted_in(nb::handle value) {
  if (!is_uncounted(value)) return nullptr;
  const auto& own = peek_at_tensor_object(value)->uncounted;
  return !own->parent || uncounted_in(own->parent) ? own : nullptr;
}

/// Of the running line. Its frame is a stand-in, since the real one would keep its tensors alive.
nb::object traceback_of_line() {
  PyFrameObject* const frame = PyEval_GetFrame();
  static const auto new_frame =
      unstable_function<PyObject*(PyThreadState*, PyObject*, PyObject*, PyObject*)>("PyFrame_New");
  if (frame == nullptr || new_frame == nullptr) return {};
  const nb::object code = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetCode(frame)));
  const nb::object stand_in =
      checked(new_frame(PyThreadState_Get(), code.ptr(), PyEval_GetGlobals(), nullptr));
  return nb::handle(&PyTraceBack_Type)(nb::none(), stand_in, -1, PyFrame_GetLineNumber(frame));
}

Array counted(const Uncounted& uncounted) {
  if (uncounted.parent) return (to_tensor_object(uncounted.parent).array.*uncounted.part)();
  try {
    return uncounted.selected.array();
  } catch (const TypeError& refusal) {
    if (!uncounted.traceback) throw;
    const nb::object error = nb::handle(PyExc_TypeError)(refusal.what());
    PyErr_SetObject(PyExc_TypeError, error.attr("with_traceback")(uncounted.traceback).ptr());
    throw nb::python_error();
  }
}

nb::object tensor_for(Uncounted uncounted) {
  nb::object object = to_python(Array(uncounted.selected.whole().dtype()));
  peek_at_tensor_object(object)->uncounted =
      std::make_shared<const Uncounted>(std::move(uncounted));
  return object;
}

/// Whether it broadcasts along the first of `rank` axes, whatever their length.
bool has_fewer_axes(nb::handle value, int rank) {
  if (const TensorObject* object = as_tensor_object(value))
    return object->array.layout().rank() < rank;
  if (nb::hasattr(value, "ndim")) {
    int own = 0;
    return nb::try_cast(value.attr("ndim"), own) ? own < rank : try_dtype(value).has_value();
  }
  return value.is_none() || is_plain_number(value) || try_dtype(value).has_value();
}

}  // namespace

void TensorObject::count() {
  const std::shared_ptr<const Uncounted> own = uncounted;
  Array values = counted(*own);
  // Another thread may have been first.
  if (uncounted != own) return;
  array = std::move(values);
  uncounted.reset();
}

nb::object uncounted_selection(nb::handle x, nb::handle key) {
  const TensorObject* const mask = as_tensor_object(key);
  auto selected =
      mask != nullptr ? Selected::of(to_tensor_object(x).array, mask->array) : std::nullopt;
  if (!selected) return {};
  nb::object traceback = selected->is_traced() ? traceback_of_line() : nb::object();
  return tensor_for({.selected = *std::move(selected), .traceback = std::move(traceback)});
}

bool assign_uncounted(nb::handle target, nb::handle key, nb::handle value) {
  if (!is_uncounted(value)) return false;
  Array& array = to_tensor_object(target).array;
  const TensorObject* const mask = as_tensor_object(key);
  const auto source = uncounted_in(value);
  return source && mask != nullptr &&
         source->selected.assign_to(array, mask->array, call_rules.exports_are_views);
}

nb::object uncounted_part(nb::handle x, Array (Array::*part)() const) {
  const auto own = uncounted_in(x);
  if (!own) return {};
  const Selected& whole = own->selected;
  return tensor_for(
      {*Selected::of_result((whole.whole().*part)(), std::array{&whole}), nb::borrow(x), part});
}

nb::object on_uncounted(std::span<PyObject* const> operands, const Elementwise& function) {
  std::vector<std::shared_ptr<const Uncounted>> held;
  std::vector<const Selected*> selected;
  nb::object traceback;
  for (const nb::handle operand : operands) {
    if (!held.emplace_back(uncounted_in(operand))) continue;
    selected.push_back(&held.back()->selected);
    traceback = held.back()->traceback;
    if (!selected.back()->goes_with(*selected[0])) return {};
  }
  if (selected.empty()) return {};
  nb::list wholes;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    if (!held[i] && !has_fewer_axes(operands[i], selected[0]->rank())) return {};
    wholes.append(held[i] ? to_python(Array(held[i]->selected.whole())) : nb::borrow(operands[i]));
  }
  nb::object result;
  // The error will come again, and name the shapes that the user knows.
  try {
    result = function(items_of(wholes).begin());
  } catch (const Error&) {
    return {};
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_Exception)) throw;
    return {};
  }
  const TensorObject* const made = as_tensor_object(result);
  if (made == nullptr) return {};
  auto own = Selected::of_result(made->array, selected);
  if (!own) return {};
  const bool is_costly = own->is_costly();
  nb::object object;
  for (std::size_t i = 0; i < operands.size() && !object; ++i) {
    if (!wholes[i].is(result)) continue;
    // It was written in place, or is unchanged.
    object = nb::borrow(operands[i]);
    if (!held[i]) return object;
  }
  if (!object) object = tensor_for({.selected = *std::move(own), .traceback = traceback});
  if (is_costly) as_tensor_object(object);
  return object;
}

void bind_selected(nb::module_& module) {
  module.def(
      "_on_uncounted",
      [](nb::handle function, const nb::tuple& operands) -> nb::object {
        const auto given = items_of(operands);
        if (std::ranges::none_of(given, is_uncounted)) return nb::none();
        const nb::object result = on_uncounted(given, [&](PyObject* const* wholes) {
          nb::list all;
          for (const nb::handle whole : std::span(wholes, given.size())) all.append(whole);
          return function(*all);
        });
        return result ? result : nb::none();
      },
      nb::sig("def _on_uncounted(function: object, operands: tuple[typing.Any, ...], /) -> Tensor "
              "| None"));
}

}  // namespace tilery::python
