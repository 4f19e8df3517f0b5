#include "interpreter.h"

#include <nanobind/nanobind.h>
#include <unistd.h>

namespace tilery::python {
namespace {

void* release() { return PyEval_SaveThread(); }

void retake(void* state) {
  // Before 3.14, an exiting Python ends a daemon thread here by unwinding, which a destructor
  // further out would turn into an abort. Later versions make it sleep, and so does this.
  struct Sleeper {
    bool is_unwinding = true;
    ~Sleeper() {
      while (is_unwinding) pause();
    }
  } sleeper;
  PyEval_RestoreThread(static_cast<PyThreadState*>(state));
  sleeper.is_unwinding = false;
}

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
