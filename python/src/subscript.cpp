#include "subscript.h"

#include <algorithm>

#include "convert.h"
#include "dialect.h"
#include "operands.h"
#include "selected.h"
#include "tilery/dtype_info.h"
#include "tilery/program.h"
#include "weak.h"

namespace tilery::python {
namespace {

using enum Pick::Kind;

/// Whether an index is one integer: neither an array of rank 0 nor a boolean, which is a mask.
bool is_position(nb::handle entry) {
  if (PyLong_Check(entry.ptr())) return !PyBool_Check(entry.ptr());
  if (const TensorObject* object = as_tensor_object(entry)) {
    const Array& x = object->array;
    if (Capture::is_running() && !Capture::has_values(x.glance())) return false;
    return x.layout().rank() == 0 && x.dtype() != bool_ && !is_floating(x.dtype()) &&
           (x.is_scalar() || (current_dialect() && x.dtype() != uint8));
  }
  return is_integer(entry) && !nb::hasattr(entry, "__dlpack__") &&
         !nb::getattr(entry, "dtype", nb::none()).equal(nb::str("bool"));
}

PyObject* get_item(PyObject* self, PyObject* key) noexcept {
  return entered([&] {
    const nb::object dialect = current_dialect();
    const auto ask = [&](const char* name) {
      return dialect.attr(name)(nb::handle(self), nb::handle(key));
    };
    if (nb::object selection = uncounted_selection(self, key);
        selection && !(dialect && nb::bool_(ask("needs_count")))) {
      return selection;
    }
    const Subscript subscript(key);
    if (dialect && subscript.has_lookups()) return ask("get_item");
    Array part = to_tensor_object(self).array.pick(subscript.picks(), !dialect);
    // A dialect also has its own way with what has no elements.
    return dialect && part.layout().size() == 0 ? ask("get_item") : to_python(std::move(part));
  });
}

/// Iteration asks for one past the end.
PyObject* get_position(PyObject* self, Py_ssize_t place) noexcept {
  return entered([&] {
    const Array& x = to_tensor_object(self).array;
    if (x.layout().rank() > 0 && place == x.layout().axes()[0].extent) {
      PyErr_SetNone(PyExc_IndexError);
      return nb::object();
    }
    const Pick pick{position, place, 0, 0, nullptr};
    return to_python(x.pick({&pick, 1}, !current_dialect()));
  });
}

/// Python's float must fit an integer dtype, even where a NumPy scalar would be cast.
bool is_unchecked_float(const Array& target, Picks picks, nb::handle value) {
  if (!is_weak(value) || !isdtype(target.dtype(), "integral")) return false;
  return to_tensor_object(value.ptr()).array.dtype() == float64 && may_have_formula(value) &&
         (isdtype(target.dtype(), "unsigned integer") ||
          std::ranges::count(picks, Pick::Kind::lookup, &Pick::kind) > 0);
}

void assign(Array& target, Picks picks, nb::handle value) {
  const bool reaches_exports = call_rules.exports_are_views;
  if (const TensorObject* object = as_tensor_object(value)) {
    if (is_unchecked_float(target, picks, value)) return assign(target, picks, nb::int_(value));
    return target.assign(picks, {&object->array}, reaches_exports);
  }
  if (is_plain_number(value)) {
    return target.assign(picks, {nullptr, to_scalar(value, target.dtype())}, reaches_exports);
  }
  if (PyList_Check(value.ptr()) || PyTuple_Check(value.ptr()) || PyRange_Check(value.ptr())) {
    // Like a plain number, its items must fit the dtype, where an array's would wrap.
    const nb::object items = python_function("tilery._arrays", "asarray")(
        value, nb::arg("dtype") = to_python(target.dtype()),
        nb::arg("device") = to_python(target.device()));
    return assign(target, picks, items);
  }
  Operands operands;
  operands.lent_for([&] {
    target.assign(picks, operands.term(value, &target), reaches_exports);
    return true;
  });
}

int set_item(PyObject* self, PyObject* key, PyObject* value) noexcept {
  const nb::object done = nb::steal(entered([&]() -> nb::object {
    if (value == nullptr) throw ValueError("cannot delete a tensor's elements");
    if (assign_uncounted(self, key, value)) return nb::none();
    const Subscript subscript(key);
    // A dialect reads arrays in a subscript in its own way.
    if (const nb::object dialect = subscript.has_lookups() ? current_dialect() : nb::object()) {
      return dialect.attr("set_item")(nb::handle(self), nb::handle(key), nb::handle(value));
    }
    assign(to_tensor_object(self).array, subscript.picks(), value);
    return nb::none();
  }));
  return done ? 0 : -1;
}

}  // namespace

Subscript::Subscript(nb::handle key) {
  if (!PyTuple_Check(key.ptr())) {
    picks_[count_++] = pick_of(key);
    return;
  }
  const auto count = static_cast<std::size_t>(Py_SIZE(key.ptr()));
  if (count > picks_.size()) throw IndexError(std::to_string(count) + " indices are too many");
  for (; count_ < count; ++count_) picks_[count_] = pick_of(PyTuple_GetItem(key.ptr(), count_));
}

Pick Subscript::pick_of(nb::handle entry) {
  if (PyLong_CheckExact(entry.ptr())) {
    int overflow = 0;
    const std::int64_t place = PyLong_AsLongLongAndOverflow(entry.ptr(), &overflow);
    if (overflow == 0) return {position, place, 0, 0, nullptr};
  }
  if (PySlice_Check(entry.ptr())) {
    Pick pick{slice, 0, 0, 0, nullptr};
    if (PySlice_Unpack(entry.ptr(), &pick.start, &pick.stop, &pick.step) != 0) {
      throw nb::python_error();
    }
    return pick;
  }
  if (entry.is_none()) return {new_axis, 0, 0, 0, nullptr};
  if (entry.is(Py_Ellipsis)) return {Pick::Kind::ellipsis, 0, 0, 0, nullptr};
  if (is_position(entry)) {
    return {position, checked_integer(entry, PyExc_IndexError), 0, 0, nullptr};
  }
  if (as_tensor_object(entry) != nullptr || PyBool_Check(entry.ptr()) ||
      nb::hasattr(entry, "dtype") ||
      (PySequence_Check(entry.ptr()) != 0 && !PyUnicode_Check(entry.ptr()))) {
    return {lookup, 0, 0, 0, &lookups_.emplace_front(to_index_array(entry))};
  }
  throw IndexError(
      std::string("an index must be an integer, a slice, ..., None, or an array of integers or "
                  "booleans, not ") +
      nb::inst_name(entry).c_str());
}

void add_subscript_slots(std::vector<PyType_Slot>& slots) {
  slots.push_back({Py_mp_subscript, reinterpret_cast<void*>(get_item)});
  slots.push_back({Py_mp_ass_subscript, reinterpret_cast<void*>(set_item)});
  slots.push_back({Py_sq_item, reinterpret_cast<void*>(get_position)});
}

}  // namespace tilery::python
