#include "tilery/transforms.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>
#include <nanobind/typing.h>

#include "casters.h"
#include "memory.h"
#include "module.h"
#include "tilery/program.h"

// tilery/_transforms takes nested values apart, so these get lists.
namespace tilery::python {
namespace {

/// It may be called and dropped after `function` has returned, and without the GIL.
auto held(nb::handle function) {
  return [function, owner = owner_of(function)](const auto&... lists) {
    const nb::gil_scoped_acquire gil;
    return to_tensors(function(to_python(lists)...));
  };
}

detail::Auxiliary counter(nb::handle function) {
  return [function] { return nb::cast<std::size_t>(function()); };
}

}  // namespace

void bind_transforms(nb::module_& module) {
  module.def("_jvp", [](nb::handle f, const Tensors& primals, const Tensors& tangents,
                        nb::handle auxiliary) {
    const JvpResult result = detail::jvp(held(f), primals, tangents, counter(auxiliary));
    return std::pair(result.values, result.tangents);
  });
  module.def("_vjp", [](nb::handle f, const Tensors& primals, nb::handle auxiliary) {
    const VjpResult result = detail::vjp(held(f), primals, counter(auxiliary));
    const auto pullback = [back = result.pullback](const Tensors& given) { return back(given); };
    return std::tuple(result.values, nb::steal<nb::any>(nb::cpp_function(pullback).release()),
                      result.residuals);
  });
  module.def("_gradients", [](nb::handle f, const Tensors& primals) {
    const auto [values, gradients] = detail::gradients(held(f), primals);
    return std::pair(values, gradients);
  });
  module.def("_mapped", [](nb::handle f, const Tensors& operands, nb::handle given) {
    std::vector<MaybeAxis> axes;
    for (const nb::handle axis : given) axes.emplace_back(to_axis(axis));
    return detail::mapped(held(f), operands, axes);
  });
  module.def("_with_rule",
             [](nb::handle f, nb::handle rule, bool is_forward, const Tensors& operands) {
               return (is_forward ? custom_jvp : custom_vjp)(held(f), held(rule))(operands);
             });
  module.def("_is_differentiated", [](nb::handle all) {
    // To take the value of a tensor that is lent would copy it.
    return Capture::is_running() && std::ranges::any_of(to_tensors(all), detail::is_differentiated);
  });
}

}  // namespace tilery::python
