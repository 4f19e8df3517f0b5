#include "tilery/reducer.h"

#include "casters.h"
#include "module.h"
#include "tilery/creation.h"
#include "tilery/dtype_info.h"
#include "tilery/elementwise.h"
#include "tilery/scans.h"

namespace tilery::python {
namespace {

nb::tuple as_tuple(const Fields& fields) { return nb::tuple(to_python(fields)); }

bool is_sequence(nb::handle value) {
  return PyTuple_Check(value.ptr()) || PyList_Check(value.ptr());
}

nb::tuple checked_tuple(nb::handle value, const std::string& what) {
  if (is_sequence(value)) return nb::tuple(value);
  throw TypeError("reduce: " + what + " a tuple, not " + nb::inst_name(value).c_str());
}

Tuple to_operands(const nb::tuple& values, const std::string& function) {
  Tuple operands;
  for (const nb::handle value : values) {
    if (PyNumber_Check(value.ptr()) == 0) {
      throw TypeError("reduce: " + function + " must give tensors or numbers, not " +
                      nb::inst_name(value).c_str());
    }
    operands.push_back(is_plain_number(value) ? Operand(to_scalar(value))
                                              : Operand(to_tensor(value)));
  }
  return operands;
}

Tuple to_state(nb::handle value, const std::string& function) {
  return to_operands(checked_tuple(value, function + " must return"), function);
}

/// The library's identity is weak, so the dtype of a NumPy scalar there reaches it through `lift`.
Tuple widened(Tuple state, const nb::tuple& identity) {
  for (std::size_t i = 0; i < state.size() && i < identity.size(); ++i) {
    if (is_plain_number(identity[i])) continue;
    const DType dtype = to_tensor(identity[i]).dtype();
    const Tensor* field = state[i].tensor();
    const Scalar* number = state[i].scalar();
    state[i] = field != nullptr ? astype(*field, result_type(dtype, field->dtype()))
                                : full({}, *number, {.dtype = result_type({dtype}, {*number})});
  }
  return state;
}

/// A `tilery.Reducer`, for one call. The library calls its functions with the GIL held.
struct Adapter {
  Adapter(nb::handle source, bool has_several_inputs) {
    if (!nb::hasattr(source, "merge")) {
      throw TypeError(std::string("reduce: expected a Reducer, not ") +
                      nb::inst_name(source).c_str());
    }
    const nb::tuple identity = checked_tuple(source.attr("identity"), "the identity must be");
    for (const nb::handle number : identity) reducer.identity.push_back(to_scalar(number));
    reducer.lift = [=](const Fields& values, const Tensor& index) {
      const nb::object value = has_several_inputs ? as_tuple(values) : to_python(values[0]);
      return widened(to_state(source.attr("lift")(value, index), "lift"), identity);
    };
    reducer.merge = [=](const Fields& a, const Fields& b) {
      return to_state(source.attr("merge")(as_tuple(a), as_tuple(b)), "merge");
    };
    if (source.attr("finish").is_none()) return;
    reducer.finish = [this, source](const Fields& state) {
      const nb::object result = source.attr("finish")(as_tuple(state));
      has_several_results = is_sequence(result);
      return to_operands(has_several_results ? nb::tuple(result) : nb::make_tuple(result),
                         "finish");
    };
  }
  Adapter(const Adapter&) = delete;
  Adapter& operator=(const Adapter&) = delete;

  Reducer reducer;
  bool has_several_results = true;
};

template <class Apply>
nb::object with_reducer(nb::handle x, nb::handle reducer, const Apply& apply) {
  const bool has_several_inputs = PyTuple_Check(x.ptr());
  Adapter adapter(reducer, has_several_inputs);
  const Tensors inputs = has_several_inputs ? to_tensors(x) : Tensors{to_tensor(x)};
  const Tensors results = apply(inputs, adapter.reducer);
  return adapter.has_several_results ? as_tuple(results) : to_python(results[0]);
}

nb::object reduced(nb::handle x, nb::handle reducer, const Axes& axes, bool keepdims) {
  return with_reducer(x, reducer, [&](const Tensors& inputs, const Reducer& adapted) {
    return reduce(inputs, adapted, {axes, keepdims});
  });
}

nb::object scanned(nb::handle x, nb::handle reducer, MaybeAxis axis, bool exclusive,
                   bool include_initial) {
  return with_reducer(x, reducer, [&](const Tensors& inputs, const Reducer& adapted) {
    return scan(inputs, adapted, {axis, exclusive, include_initial});
  });
}

void check(nb::handle reducer, nb::handle dtype, std::uint64_t seed) {
  const bool has_several_inputs = PyTuple_Check(dtype.ptr());
  std::vector<DType> dtypes;
  for (const nb::handle each : has_several_inputs ? nb::tuple(dtype) : nb::make_tuple(dtype)) {
    dtypes.push_back(to_dtype(each));
  }
  Adapter adapter(reducer, has_several_inputs);
  check_reducer(adapter.reducer, dtypes, seed);
}

}  // namespace

void bind_reducer(nb::module_& module) {
  module.def("_reduce", reduced, "x"_a, "reducer"_a, "axis"_a.none(), "keepdims"_a);
  module.def("_scan", scanned, "x"_a, "reducer"_a, "axis"_a.none(), "exclusive"_a,
             "include_initial"_a);
  module.def("_check_reducer", check);
}

}  // namespace tilery::python
