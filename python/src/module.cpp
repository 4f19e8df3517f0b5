#include "module.h"

#include "interpreter.h"
#include "objects.h"
#include "tilery/error.h"

namespace nb = nanobind;

namespace tilery::python {
namespace {

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  // No exception, but an exiting Python that ends this thread: see exit.cpp.
  if (!thrown) std::terminate();
  try {
    std::rethrow_exception(thrown);
  } catch (const Error&) {
    raise_in_python(thrown);
  }
}

/// nanobind's type of functions is immutable to Python, but it is this module's own.
void offer_signatures(nb::handle any_function) {
  const nb::object getter = nb::cpp_function([](nb::handle function) {
    return python_function("tilery._signatures", "signature_of")(function);
  });
  set_member(any_function.type(), "__signature__", nb::handle(&PyProperty_Type)(getter));
}

}  // namespace
}  // namespace tilery::python

NB_MODULE(_core, module) {
  using namespace tilery::python;
  // The dtypes live as long as the process, and so may a tensor that a daemon thread holds.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  tilery::set_supervisor(interpreter);
  prepare_for_exit();
  for (const auto bind :
       {bind_types,      bind_tensor,     bind_functions,  bind_reducer, bind_control,
        bind_transforms, bind_selected,   bind_evaluation, bind_files,   bind_memory,
        bind_hooks,      bind_loan,       bind_views,      bind_dialect, bind_calls,
        bind_streaming,  bind_affine_map, bind_tile_map,   bind_replay,  bind_numpy_arrays,
        bind_tape}) {
    bind(module);
  }
  offer_signatures(module.attr("eval"));
}
