#include "guards.h"

#include <algorithm>
#include <bit>

#include "convert.h"
#include "numpy_arrays.h"
#include "tilery/program.h"

namespace tilery::python {
namespace {

/// An ordinary error only means that the call is not like the capture's.
bool fail_quietly() {
  if (PyErr_Occurred() != nullptr && PyErr_ExceptionMatches(PyExc_Exception) == 0) {
    throw nb::python_error();
  }
  PyErr_Clear();
  return false;
}

bool have_same_bits(double a, double b) {
  return std::bit_cast<std::uint64_t>(a) == std::bit_cast<std::uint64_t>(b);
}

/// Python's own test takes 1 for 1.0 and 0.0 for -0.0, and no NaN for another.
bool are_equal(PyObject* value, PyObject* expected) {
  if (value == expected) return true;
  if (Py_TYPE(value) != Py_TYPE(expected)) return false;
  if (PyFloat_Check(value)) {
    return have_same_bits(PyFloat_AsDouble(value), PyFloat_AsDouble(expected));
  }
  if (PyComplex_Check(value)) {
    return have_same_bits(PyComplex_RealAsDouble(value), PyComplex_RealAsDouble(expected)) &&
           have_same_bits(PyComplex_ImagAsDouble(value), PyComplex_ImagAsDouble(expected));
  }
  if (PyList_Check(value) || PyTuple_Check(value)) {
    // A comparison may let another thread change a list.
    for (Py_ssize_t i = 0; i < Py_SIZE(expected) && i < Py_SIZE(value); ++i) {
      PyObject* const item = item_of(value, i);
      PyObject* const other = item_of(expected, i);
      if (item != other && !are_equal(nb::borrow(item).ptr(), other)) return false;
    }
    return Py_SIZE(value) == Py_SIZE(expected);
  }
  return PyObject_RichCompareBool(value, expected, Py_EQ) > 0 || fail_quietly();
}

bool has_keys(PyObject* dict, PyObject* keys) {
  if (PyDict_Size(dict) != Py_SIZE(keys)) return false;
  PyObject* key = nullptr;
  for (Py_ssize_t place = 0, i = 0;
       i < Py_SIZE(keys) && PyDict_Next(dict, &place, &key, nullptr) != 0; ++i) {
    if (!are_equal(nb::borrow(key).ptr(), PyTuple_GetItem(keys, i))) return false;
  }
  return true;
}

/// `recipe` has a function, and then the numbers of the values that it gets.
nb::object applied(PyObject* recipe, const Findings& findings) {
  Few<PyObject*> operands;
  for (Py_ssize_t i = 1; i < Py_SIZE(recipe); ++i) {
    operands.push_back(findings.values[PyLong_AsSize_t(PyTuple_GetItem(recipe, i))].ptr());
  }
  return nb::steal(
      PyObject_Vectorcall(PyTuple_GetItem(recipe, 0), operands.begin(), operands.size(), nullptr));
}

template <class Choice, std::size_t Count>
Choice choice_of(nb::handle name, const std::array<std::string_view, Count>& names) {
  return static_cast<Choice>(&names.at(std::ranges::find(names, to_text(name)) - names.begin()) -
                             names.data());
}

}  // namespace

Guards::Guards(const nb::list& guards, const nb::list& inputs) {
  using Names = std::string_view;
  constexpr auto sources =
      std::to_array<Names>({"constant", "item", "attribute", "call", "apply", "again"});
  constexpr auto tests =
      std::to_array<Names>({"identical", "equal", "absent", "same_as", "distinct", "of_type",
                            "sized", "keyed", "number", "numpy", "tensor", "address"});
  constexpr auto accesses = std::to_array<Names>({"writable", "read_only", "immutable"});
  for (const nb::handle item : guards) {
    Guard& guard = guards_.emplace_back(
        Guard{choice_of<Source>(item[0], sources), choice_of<Test>(item[3], tests),
              nb::cast<int>(item[1]), nb::object(item[2]), nb::object(item[4])});
    if (guard.source == Source::item && PyLong_CheckExact(guard.key.ptr())) {
      nb::try_cast(guard.key, guard.position);
    }
    const nb::object detail = item[5];
    if (guard.test >= Test::numpy) {
      guard.count = std::ssize(members_);
      members_.push_back({nb::cast<int>(detail[0]), to_integer(detail[1]), to_dtype(detail[2]),
                          to_device(detail[3]),
                          Layout(to_integers(detail[4]), to_integers(detail[5])),
                          choice_of<Array::Access>(detail[6], accesses)});
    } else if (guard.test == Test::keyed) {
      guard.keys = detail;
    } else {
      guard.count = to_integer(detail);
    }
  }
  for (const nb::handle item : inputs) {
    inputs_.push_back({to_integer(item[0]),
                       Program::skew_of(PyLong_AsVoidPtr(nb::object(item[1]).ptr())),
                       nb::cast<bool>(item[2])});
  }
}

bool Guards::hold(Findings& findings) const {
  for (const Guard& guard : guards_) {
    const nb::handle value = findings.values.emplace_back(fetch(guard, findings));
    if (!value) fail_quietly();
    if (value ? !passes(guard, value, findings) : guard.test != Test::absent) return false;
  }
  std::ranges::sort(findings.distinct);
  return std::ranges::adjacent_find(findings.distinct) == findings.distinct.end() &&
         are_apart(findings);
}

nb::object Guards::fetch(const Guard& guard, const Findings& findings) {
  PyObject* const key = guard.key.ptr();
  PyObject* const holder = guard.holder < 0 ? nullptr : findings.values[guard.holder].ptr();
  switch (guard.source) {
    case Source::constant: return nb::borrow(key);
    case Source::again: return nb::borrow(holder);
    case Source::attribute: return nb::steal(PyObject_GenericGetAttr(holder, key));
    case Source::call:
      return nb::steal(PyObject_Vectorcall(key, &holder, holder != nullptr ? 1 : 0, nullptr));
    case Source::apply: return applied(key, findings);
    case Source::item: break;
  }
  // The exact types are quicker to test for.
  const bool is_tuple = PyTuple_CheckExact(holder);
  if (!is_tuple && (PyDict_CheckExact(holder) || PyDict_Check(holder))) {
    return nb::borrow(PyDict_GetItemWithError(holder, key));
  }
  if (is_tuple || PyList_Check(holder) || PyTuple_Check(holder)) {
    const bool is_there = guard.position >= 0 && guard.position < Py_SIZE(holder);
    return nb::borrow(is_there ? item_of(holder, guard.position) : nullptr);
  }
  return nb::steal(PyObject_GetItem(holder, key));
}

bool Guards::passes(const Guard& guard, nb::handle value, Findings& findings) const {
  PyObject* const object = value.ptr();
  switch (guard.test) {
    case Test::identical: return value.is(guard.expected);
    case Test::equal: return are_equal(object, guard.expected.ptr());
    case Test::absent: return false;
    case Test::same_as: return value.is(findings.values[guard.count]);
    case Test::distinct: findings.distinct.push_back(object); return true;
    default: break;
  }
  if (!value.type().is(guard.expected)) return false;
  switch (guard.test) {
    case Test::sized: return PyObject_Size(object) == guard.count || fail_quietly();
    case Test::keyed: return has_keys(object, guard.keys.ptr());
    case Test::number: findings.numbers.push_back(PyFloat_AsDouble(object)); return true;
    case Test::address:
      return lies_at(members_[guard.count], PyLong_AsVoidPtr(object), nullptr, findings);
    case Test::tensor:
      return has_tensor(members_[guard.count], to_tensor_object(value).array, findings);
    case Test::numpy: {
      const Member& member = members_[guard.count];
      const auto memory = memory_of_numpy(value);
      return memory && memory->dtype == member.dtype && memory->layout == member.layout &&
             memory->is_writable == (member.access == Array::Access::writable) &&
             lies_at(member, memory->first, nullptr, findings);
    }
    default: return true;
  }
}

bool Guards::has_tensor(const Member& member, Array& x, Findings& findings) const {
  if (x.dtype() != member.dtype || x.device() != member.device || x.access() != member.access ||
      !x.layout().has_shape_of(member.layout)) {
    return false;
  }
  if (member.input < 0) return true;
  const bool is_first = std::cmp_equal(member.input, findings.inputs.size());
  auto place = x.place(is_first && inputs_[member.input].is_written);
  if (!place || !std::ranges::equal(x.layout().axes(), member.layout.axes())) return false;
  findings.holders.push_back(std::move(place->first));
  return lies_at(member, place->second, x.identity(), findings);
}

bool Guards::lies_at(const Member& member, void* first, const void* base,
                     Findings& findings) const {
  if (member.input < 0) return true;
  void* const start = static_cast<std::byte*>(first) - member.byte_offset;
  if (std::cmp_less(member.input, findings.inputs.size())) {
    return findings.inputs[member.input] == start;
  }
  findings.inputs.push_back(start);
  findings.bases.push_back(base);
  return Program::skew_of(start) == inputs_[member.input].skew;
}

bool Guards::are_apart(const Findings& findings) const {
  const auto end_of = [&](std::size_t i) -> const void* {
    return static_cast<const std::byte*>(findings.inputs[i]) + inputs_[i].bytes;
  };
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    for (std::size_t j = 0; inputs_[i].is_written && j < inputs_.size(); ++j) {
      const bool has_one_base =
          findings.bases[i] != nullptr && findings.bases[i] == findings.bases[j];
      const bool overlaps = findings.inputs[i] < end_of(j) && findings.inputs[j] < end_of(i);
      if (i != j && (has_one_base || overlaps)) return false;
    }
  }
  return true;
}

}  // namespace tilery::python
