#include "module.h"

#include "exit.h"
#include "interpreter.h"
#include "objects.h"
#include "tilery/error.h"

namespace nb = nanobind;

namespace tilery::python {
namespace {

/// A message may quote a path, which need not be UTF-8.
nb::object message_of(const Error& error) {
  return nb::steal(PyUnicode_DecodeFSDefault(error.what()));
}

void raise_built_in(const std::exception_ptr& thrown, void* /*payload*/) {
  // No exception, but an exiting Python that ends this thread: see exit.cpp.
  if (!thrown) std::terminate();
  const auto raise = [](PyObject* type, const Error& error) {
    PyErr_SetObject(type, message_of(error).ptr());
  };
  try {
    std::rethrow_exception(thrown);
  } catch (const ValueError& error) {
    raise(PyExc_ValueError, error);
  } catch (const TypeError& error) {
    raise(PyExc_TypeError, error);
  } catch (const IndexError& error) {
    raise(PyExc_IndexError, error);
  } catch (const OverflowError& error) {
    raise(PyExc_OverflowError, error);
  } catch (const MemoryError& error) {
    raise(PyExc_MemoryError, error);
  } catch (const FileError& error) {
    if (error.error_number() == 0) return raise(PyExc_OSError, error);
    // From the number, OSError picks a subclass such as FileNotFoundError.
    PyErr_SetObject(PyExc_OSError, nb::make_tuple(error.error_number(), message_of(error)).ptr());
  } catch (const Error& error) {
    raise(PyExc_RuntimeError, error);
  }
}

/// nanobind's type of functions is immutable to Python, but it is this module's own.
void offer_signatures(nb::handle any_function) {
  PyTypeObject* const type = Py_TYPE(any_function.ptr());
  const nb::object getter = nb::cpp_function([](nb::handle function) {
    return python_function("tilery._signatures", "signature_of")(function);
  });
  nb::handle(type->tp_dict)["__signature__"] = nb::handle(&PyProperty_Type)(getter);
  PyType_Modified(type);
}

}  // namespace
}  // namespace tilery::python

NB_MODULE(_core, module) {
  using namespace tilery::python;
  // The dtypes live as long as the process, and so may a tensor that a daemon thread holds.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_built_in);
  tilery::set_supervisor(interpreter);
  prepare_for_exit();
  for (const auto bind :
       {bind_types,       bind_tensor,     bind_elementwise, bind_creation, bind_views,
        bind_indexing,    bind_reductions, bind_scans,       bind_grids,    bind_contraction,
        bind_convolution, bind_special,    bind_statistics,  bind_random,   bind_reducer,
        bind_sorting,     bind_evaluation, bind_files,       bind_memory,   bind_linalg,
        bind_matrices,    bind_streaming,  bind_affine_map,  bind_tile_map, bind_fft,
        bind_packed}) {
    bind(module);
  }
  offer_signatures(module.attr("sum"));
}
