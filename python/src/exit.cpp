#include <nanobind/nanobind.h>
#include <unistd.h>

#include <atomic>
#include <exception>
#include <thread>

#include "interpreter.h"
#include "tilery/supervisor.h"

// Before 3.14, an exiting Python ends any other thread that wants the GIL by unwinding its stack.
// That would release objects without the GIL, and abort at the first `noexcept`. So each way from
// here into Python is `noexcept` itself, and the abort becomes the sleep of later versions.
namespace tilery::python {
namespace {

std::atomic<std::thread::id> exiting_thread;
std::terminate_handler earlier_handler = nullptr;

void sleep_if_ended_by_python() {
  const bool is_ended = Py_IsInitialized() == 0 && !std::current_exception() &&
                        std::this_thread::get_id() != exiting_thread;
  if (!is_ended) return earlier_handler();
  while (true) pause();
}

void begin_exit() {
  exiting_thread = std::this_thread::get_id();
  earlier_handler = std::set_terminate(sleep_if_ended_by_python);
  // Another library's thread may already be waiting for the GIL, to release an array.
  const nanobind::gil_scoped_release turn;
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
}

bool may_release_arrays() {
  const std::thread::id exiting = exiting_thread;
  return Py_IsInitialized() != 0 &&
         (exiting == std::thread::id() || exiting == std::this_thread::get_id());
}

}  // namespace

void prepare_for_exit() {
  nanobind::module_::import_("atexit").attr("register")(nanobind::cpp_function(begin_exit));
  Py_AtExit(halt_other_threads);
}

}  // namespace tilery::python

// The linker's --wrap puts these in the place of functions that nanobind calls.
extern "C" {

/// `nanobind::is_alive`, which decides whether an array is released or left to the system. Its own
/// answer is yes until the exit is over, so another library's thread would sleep, and never join.
bool __wrap__ZN8nanobind6detail8is_aliveEv() noexcept {
  return tilery::python::may_release_arrays();
}

#define AS_NOEXCEPT(Result, name, parameters, ...) \
  Result __real_##name parameters;                 \
  Result __wrap_##name parameters noexcept { return __real_##name(__VA_ARGS__); }

// clang-format off
#if PY_VERSION_HEX >= 0x030B0000  // It is inline in 3.10.
AS_NOEXCEPT(PyObject*, PyObject_Vectorcall,
            (PyObject* f, PyObject* const* a, size_t n, PyObject* k), f, a, n, k)
#endif
AS_NOEXCEPT(PyObject*, PyObject_VectorcallMethod,
            (PyObject* f, PyObject* const* a, size_t n, PyObject* k), f, a, n, k)
AS_NOEXCEPT(PyObject*, PyObject_CallObject, (PyObject* f, PyObject* a), f, a)
AS_NOEXCEPT(PyObject*, PyObject_GetAttr, (PyObject* x, PyObject* name), x, name)
AS_NOEXCEPT(PyObject*, PyObject_GetIter, (PyObject* x), x)
AS_NOEXCEPT(PyObject*, PyIter_Next, (PyObject* x), x)
AS_NOEXCEPT(PyObject*, PyNumber_Index, (PyObject* x), x)
AS_NOEXCEPT(Py_ssize_t, PyNumber_AsSsize_t, (PyObject* x, PyObject* error), x, error)
AS_NOEXCEPT(int, PyUnicode_FSConverter, (PyObject* x, void* out), x, out)
// clang-format on
}
