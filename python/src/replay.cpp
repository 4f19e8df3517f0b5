// The warm call of a compiled function. tilery/_compile makes the replays.
#include <nanobind/stl/string_view.h>

#include <algorithm>

#include "casters.h"
#include "dialect.h"
#include "guards.h"
#include "module.h"
#include "numpy_arrays.h"
#include "tilery/program.h"
#include "weak.h"

namespace tilery::python {
namespace {

struct Output {
  /// Makes an array, and gives the address of one. NumPy's need neither.
  nb::handle make;
  nb::handle address_of;
  DType dtype;
  Layout layout;
};

/// One capture. It borrows its objects from `held`, where the collector can see them.
class Replay {
 public:
  Replay(const nb::list& guards, const nb::list& inputs) : guards_(guards, inputs) {}

  void set_program(const Program& program, const nb::list& outputs, nb::handle stream,
                   nb::handle finish) {
    program_ = program;
    for (const nb::handle output : outputs) {
      outputs_.push_back({nb::object(output[0]), nb::object(output[1]), to_dtype(output[2]),
                          Layout(to_integers(output[3]), to_integers(output[4]))});
    }
    stream_ = stream;
    finish_ = finish;
  }

  bool matches(Findings& findings) const { return guards_.hold(findings); }

  bool has_program() const { return program_.has_value(); }

  /// Null if the function raises an error.
  nb::object run(const Findings& findings) const {
    Few<nb::object> arrays;
    Few<void*> addresses;
    for (const auto& [make, address_of, dtype, layout] : outputs_) {
      if (make.is_none()) {
        auto [array, data] = new_numpy_array(dtype, layout);
        arrays.push_back(std::move(array));
        addresses.push_back(data);
      } else {
        addresses.push_back(PyLong_AsVoidPtr(address_of(arrays.emplace_back(make())).ptr()));
      }
    }
    Program::Call call{findings.inputs, findings.numbers, addresses, findings.holders};
    if (!stream_.is_none()) call.stream = PyLong_AsVoidPtr(stream_().ptr());
    if (!program_->run(call)) return {};
    return finish_.is_none() ? arrays[0] : finish_(tuple_of(arrays), tuple_of(findings.values));
  }

 private:
  static nb::object tuple_of(std::span<const nb::object> items) {
    nb::object tuple = checked(PyTuple_New(std::ssize(items)));
    for (Py_ssize_t i = 0; const nb::object& item : items) {
      PyTuple_SetItem(tuple.ptr(), i++, Py_NewRef(item ? item.ptr() : Py_None));
    }
    return tuple;
  }

  Guards guards_;
  std::optional<Program> program_;
  std::vector<Output> outputs_;
  nb::handle stream_;
  nb::handle finish_;
};

/// It frees nothing, so no other thread can come between its steps.
void move_to_front(PyObject* list, Py_ssize_t place) {
  for (; place > 0; --place) {
    PyObject* const earlier = Py_NewRef(PyList_GetItem(list, place - 1));
    PyList_SetItem(list, place - 1, Py_NewRef(PyList_GetItem(list, place)));
    PyList_SetItem(list, place, earlier);
  }
}

nb::object replay_first_match(nb::handle replays, nb::handle args, nb::handle kwargs,
                              nb::handle captures) {
  const auto run_plainly = [&] { return captures.attr("run_plainly")(args, kwargs); };
  if (call_rules.exports_are_views || !Program::can_replay()) return run_plainly();
  PyObject* const list = replays.ptr();
  // Other threads may change the list at any guard.
  for (Py_ssize_t i = 0; i < Py_SIZE(list); ++i) {
    const nb::object held = nb::borrow(PyList_GetItem(list, i));
    const Replay& replay = *nb::inst_ptr<Replay>(held);
    nb::object result;
    {
      Findings findings(args, kwargs);
      if (!replay.matches(findings)) continue;
      if (i < Py_SIZE(list)) move_to_front(list, i);
      if (replay.has_program()) result = replay.run(findings);
    }
    if (!replay.has_program()) {
      return captures.attr("run_uncaptured")(held.attr("cause"), args, kwargs);
    }
    return result ? result : run_plainly();
  }
  return captures.attr("capture")(args, kwargs);
}

PyObject* enter_replay(PyObject* /*module*/, PyObject* const* values, Py_ssize_t count) noexcept {
  return entered([&] {
    if (count != 4 || !PyList_CheckExact(values[0])) throw TypeError("_replay: wrong arguments");
    return replay_first_match(values[0], values[1], values[2], values[3]);
  });
}

/// It ends at `finish` or `close`, which the collector might do on another thread.
class OpenCapture {
 public:
  Capture& operator*() { return capture_.value(); }
  void close() { capture_.reset(); }

 private:
  std::optional<Capture> capture_{std::in_place};
};

void bind_capture(nb::module_& module) {
  nb::class_<Program>(module, "_Program").def_prop_ro("device", &Program::device);
  nb::class_<OpenCapture>(module, "_Capture")
      .def(nb::init())
      .def("add_input",
           [](OpenCapture& self, const Shape& shape, DType dtype, Device device,
              std::uintptr_t address) {
             return (*self).add_input(shape, dtype, device,
                                      static_cast<int>(address % Program::alignment));
           })
      .def("add_number",
           [](OpenCapture& self, Device device) -> nb::typed<nb::object, TensorObject> {
             return weak_tensor((*self).add_number(device));
           })
      .def("add_output",
           [](OpenCapture& self, const Tensor& value, bool is_aligned) {
             (*self).add_output(value, is_aligned ? std::nullopt : std::optional(0));
           })
      .def("add_write",
           [](OpenCapture& self, int input, const TensorObject& region, const Tensor& whole) {
             (*self).add_write(input, region.array.layout(), whole);
           })
      .def("is_input",
           [](OpenCapture& self, const Tensor& x, int input) { return (*self).is_input(x, input); })
      .def("has_refused_read", [](OpenCapture& self) { return (*self).has_refused_read(); })
      .def(
          "finish",
          [](OpenCapture& self) {
            const auto program = (*self).finish();
            return program ? nb::cast(*program) : nb::none();
          },
          nb::sig("def finish(self) -> _Program | None"))
      .def("close", &OpenCapture::close);
  module.def("_is_capturing", Capture::is_running);
  module.def("_has_values", [](nb::handle_t<TensorObject> x) {
    return Capture::has_values(to_tensor_object(x).array.glance());
  });
  module.def("_happens", Capture::happens);
}

}  // namespace

void bind_replay(nb::module_& module) {
  bind_capture(module);
  nb::class_<Replay>(module, "_Replay", nb::dynamic_attr())
      .def(nb::init<const nb::list&, const nb::list&>(),
           nb::sig("def __init__(self, guards: list[typing.Any], inputs: list[typing.Any], /) -> "
                   "None"))
      .def("set_program", &Replay::set_program, "program"_a, "outputs"_a, "stream"_a.none(),
           "finish"_a.none(),
           nb::sig("def set_program(self, program: _Program, outputs: list[typing.Any], stream: "
                   "object, finish: object) -> None"));
  static PyMethodDef method{
      "_replay", reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(enter_replay)),
      METH_FASTCALL, nullptr};
  module.def(
      "_replayer", [] { return nb::steal(PyCFunction_New(&method, nullptr)); },
      nb::sig("def _replayer() -> collections.abc.Callable[..., typing.Any]"),
      "A function of (replays, args, kwargs, captures), which runs the first that matches.");
  module.def("_allocate", [](const Shape& shape, DType dtype, Device device) {
    return Program::allocate(shape, dtype, device).first;
  });
  module.def(
      "_address",
      [](nb::handle_t<TensorObject> x) {
        const auto place = to_tensor_object(x).array.place(false);
        return place ? reinterpret_cast<std::uintptr_t>(place->second) : 0;
      },
      "Stores its base. 0 if that cannot be replayed on.");
  module.attr("_max_bytes_from_numpy") = max_bytes_from_numpy;
}

}  // namespace tilery::python
