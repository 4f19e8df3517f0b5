#include "cuda/driver.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <string>
#include <thread>

#include "core/fail.h"
#include "runtime/fork.h"

namespace tilery::cuda {
namespace {

constinit std::atomic<const Driver*> started = nullptr;
constinit std::atomic<bool> lost_to_fork = false;
constinit runtime::Mutex starting;
constinit thread_local bool runs_exit_handlers = false;

/// How long a thread that has outlived the driver waits for the process to end, before it throws
/// what nobody may catch. It cannot be for ever: a static destructor may be joining the thread.
constexpr std::chrono::seconds time_to_exit{10};

[[maybe_unused]] const int registered =
    pthread_atfork(nullptr, nullptr, [] { lost_to_fork = started != nullptr; });

constexpr std::string_view fork_advice =
    "fork earlier, or start a new program, as the 'spawn' method of Python's multiprocessing does";

std::string explain(const Driver& api, Status status) {
  const char* name = nullptr;
  const char* text = nullptr;
  api.error_name.attempt(status, &name);
  api.error_text.attempt(status, &text);
  if (name == nullptr || text == nullptr) return fmt::format("error {}", static_cast<int>(status));
  if (status != Status::not_initialized) return fmt::format("{} ({})", text, name);
  return fmt::format(
      "{} ({}), as it does in a process that was forked after another library started CUDA; {}",
      text, name, fork_advice);
}

}  // namespace

void check(Status status, const char* call) {
  if (status == Status::success) return;
  if (status == Status::shut_down && !runs_exit_handlers) std::this_thread::sleep_for(time_to_exit);
  const std::string message = fmt::format("{} failed: {}", call, explain(driver(), status));
  if (status == Status::out_of_memory) throw MemoryError(message);
  throw DeviceError(message);
}

const Driver& driver() {
  if (lost_to_fork) {
    fail<DeviceError>("no GPU can be used in a process that was forked after CUDA started; {}",
                      fork_advice);
  }
  if (const Driver* api = started) return *api;
  const std::lock_guard lock(starting);
  if (started == nullptr) {
    const Driver api;
    if (const Status status = api.init.attempt(0); status != Status::success) {
      fail<DeviceError>("no GPU can be used: the NVIDIA driver reports: {}", explain(api, status));
    }
    std::atexit([] { runs_exit_handlers = true; });
    started = new Driver(api);
  }
  return *started;
}

int attribute_of(int device, DeviceAttribute which) {
  int value = 0;
  driver().device_attribute(&value, which, device);
  return value;
}

int architecture_of(int device) {
  return 10 * attribute_of(device, DeviceAttribute::capability_major) +
         attribute_of(device, DeviceAttribute::capability_minor);
}

int driver_version() {
  void* const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return 0;
  Status (*const ask)(int*) = runtime::Library::Address{dlsym(library, "cuDriverGetVersion")};
  int version = 0;
  return ask != nullptr && ask(&version) == Status::success ? version : 0;
}

bool driver_lost_to_fork() { return lost_to_fork; }

}  // namespace tilery::cuda
