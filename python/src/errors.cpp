#include <nanobind/nanobind.h>

#include "interpreter.h"
#include "tilery/error.h"

namespace nb = nanobind;

namespace tilery::python {
namespace {

/// A message may quote a path, which need not be UTF-8.
nb::object message_of(const std::exception& error) {
  return nb::steal(PyUnicode_DecodeFSDefault(error.what()));
}

}  // namespace

void raise_in_python(const std::exception_ptr& thrown) {
  const auto raise = [](PyObject* type, const std::exception& error) {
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
  } catch (nb::python_error& error) {
    error.restore();
  } catch (const std::bad_alloc& error) {
    raise(PyExc_MemoryError, error);
  } catch (const std::exception& error) {
    raise(PyExc_RuntimeError, error);
  }
}

}  // namespace tilery::python
