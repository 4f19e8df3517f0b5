// What tilery/_torch/autograd needs of the engine.
#include "tape.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "casters.h"
#include "module.h"

namespace tilery::python {
namespace {

using Flags = Recording::Flags;

/// A function that lives as long as the process, or null.
constinit thread_local PyObject* is_recording = nullptr;

bool is_paused() { return !nb::bool_(nb::handle(is_recording)()); }

nb::object record_only_while(nb::handle function) {
  PyObject* const old = std::exchange(is_recording, function.is_none() ? nullptr : function.ptr());
  pausing_threads += static_cast<int>(is_recording != nullptr) - static_cast<int>(old != nullptr);
  Tape::pause_when(is_recording != nullptr ? is_paused : nullptr);
  return old != nullptr ? nb::borrow(old) : nb::none();
}

std::vector<Array> arrays_in(nb::handle tensors) {
  std::vector<Array> arrays;
  for (const nb::handle x : tensors) arrays.push_back(to_array(x));
  return arrays;
}

void bind_recording(nb::module_& module) {
  nb::class_<Recording>(module, "_Recording")
      .def(
          "__call__",
          [](const Recording& self, const nb::args& operands) {
            return nb::tuple(to_python(self(to_tensors(operands))));
          },
          nb::sig("def __call__(self, *operands: typing.Any) -> tuple[Tensor, ...]"))
      .def("results_of", &Recording::results_of)
      .def("operands_of", &Recording::operands_of)
      .def("pullback", &Recording::pullback)
      .def("split", &Recording::split);
  nb::class_<Recording::Split>(module, "_Split")
      .def_prop_ro("forward", [](const Recording::Split& self) { return self.forward; })
      .def("backward", [](const Recording::Split& self, const Flags& wanted, const Flags& given) {
        return self.backward(wanted, given);
      });
}

}  // namespace

void bind_tape(nb::module_& module) {
  bind_recording(module);
  nb::class_<Tape>(module, "_Tape")
      .def(nb::init())
      .def("add_input", &Tape::add_input)
      .def("input_in", &Tape::input_in)
      .def("input_behind", &Tape::input_behind)
      .def("varies", &Tape::varies)
      .def("is_innermost", &Tape::is_innermost)
      .def(
          "pending",
          [](const Tape& self) {
            nb::list wholes;
            for (Array& x : self.pending()) wholes.append(to_python(std::move(x)));
            return wholes;
          },
          nb::sig("def pending(self) -> list[Tensor]"))
      .def(
          "record", [](Tape& self, nb::handle results) { return self.record(arrays_in(results)); },
          nb::sig("def record(self, results: list[Tensor], /) -> tuple[_Recording, list[int]]"))
      .def("check", &Tape::check)
      .def("stop", &Tape::stop)
      .def("release", &Tape::release)
      .def_static(
          "whole",
          [](const Array& x) {
            auto whole = Tape::whole(x);
            return whole ? to_python(*std::move(whole)) : nb::none();
          },
          nb::sig("def whole(x: Tensor, /) -> Tensor | None"))
      .def_static("was_written", &Tape::was_written)
      .def_static("replace", &Tape::replace)
      .def_static("detached", &Tape::detached)
      .def_static("is_detached_from", &Tape::is_detached_from)
      .def_static(
          "origin_of",
          [](nb::handle x) -> nb::object {
            auto origin = Tape::origin_of(to_array(x));
            if (!origin) return nb::none();
            nb::list integers;
            for (Array& each : origin->integers) integers.append(to_python(std::move(each)));
            return nb::make_tuple(to_python(std::move(origin->view)), integers,
                                  origin->is_detached);
          },
          nb::sig("def origin_of(x: Tensor, /) -> tuple[Tensor, list[Tensor], bool] | None"))
      .def_static("sloped_as", &Tape::sloped_as)
      .def_static("for_reading", &Tape::for_reading);
  module.def("_record_only_while", record_only_while, "function"_a.none(),
             nb::sig("def _record_only_while(function: object) -> object"),
             "Pauses this thread's derivatives while `function()` is false. Gives the last one.");
}

}  // namespace tilery::python
