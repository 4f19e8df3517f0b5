#include "interpreter.h"

#include <nanobind/nanobind.h>

namespace tilery::python {
namespace {

void* release() { return PyEval_SaveThread(); }

/// An exiting Python may end the thread here: see exit.cpp.
void retake(void* state) noexcept { PyEval_RestoreThread(static_cast<PyThreadState*>(state)); }

void run_signal_handlers(void* state) {
  retake(state);
  std::exception_ptr raised;
  if (PyErr_CheckSignals() != 0) raised = std::make_exception_ptr(nanobind::python_error());
  release();
  if (raised) std::rethrow_exception(raised);
}

}  // namespace

const Supervisor interpreter{release, retake, run_signal_handlers};

}  // namespace tilery::python
