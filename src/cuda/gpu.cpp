#include "cuda/gpu.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <mutex>

#include "core/fail.h"
#include "cuda/driver.h"
#include "cuda/held_buffers.h"
#include "cuda/memory.h"
#include "cuda/nvrtc.h"
#include "cuda/queue.h"
#include "runtime/fork.h"
#include "runtime/kernel_cache.h"
#include "runtime/supervision.h"
#include "runtime/threads.h"

namespace tilery::cuda {

struct Function {
  Entry entry = nullptr;
};

namespace {

constexpr std::int64_t mailbox_bytes = 4096;

constinit std::array<std::atomic<Gpu*>, max_gpus> opened{};

int find_device(int index) {
  int count = 0;
  driver().device_count(&count);
  if (index < 0 || index >= count) {
    fail<DeviceError>("there is no device cuda:{}: the NVIDIA driver sees {} GPU{}", index, count,
                      count == 1 ? "" : "s");
  }
  int device = 0;
  driver().get_device(&device, index);
  return device;
}

}  // namespace

struct Gpu::State {
  int index;
  int device = find_device(index);
  int architecture = architecture_of(device);
  int max_shared_bytes = attribute_of(device, DeviceAttribute::max_shared_bytes);
  runtime::KernelCache kernels{
      {.identity = compiler_identity(architecture),
       .compile =
           [this](const std::string& source) { return compile_to_cubin(source, architecture); },
       .load = std::bind_front(&State::load, this)}};
  Queue queue{device};
  HeldBuffers held{queue};
  Memory memory{index, device, queue, held};
  /// Pinned, of `mailbox_bytes` each. There is one for each download that has run at one time.
  std::vector<void*> mailboxes{};
  runtime::Mutex mailbox_mutex{};

  explicit State(int its_index) : index(its_index) {}

  std::shared_ptr<const Function> load(const std::string& cubin) const {
    const Driver& api = driver();
    const ContextScope scope(queue.context);
    Module module = nullptr;
    api.load_module(&module, cubin.data());
    const std::shared_ptr<Function> function(new Function, [this, module](const Function* spent) {
      delete spent;
      release_in(queue.context, [&](const Driver& still_there) {
        still_there.synchronize.attempt(queue.stream);
        still_there.unload_module.attempt(module);
      });
    });
    api.get_function(&function->entry, module, "kernel");
    // A launch may have more than 48 KiB of shared memory only if its function has opted in.
    int fixed = 0;
    api.function_attribute(&fixed, FunctionAttribute::static_shared_bytes, function->entry);
    api.set_function_attribute(function->entry, FunctionAttribute::max_dynamic_shared_bytes,
                               max_shared_bytes - fixed);
    return function;
  }

  /// The copy is queued behind the work, so that one wait does for both.
  void download_few(void* host, const void* from, std::size_t bytes) {
    void* mailbox = nullptr;
    {
      const std::lock_guard lock(mailbox_mutex);
      const ContextScope scope(queue.context);
      if (mailboxes.empty()) {
        driver().allocate_pinned(&mailbox, mailbox_bytes, 0);
      } else {
        mailbox = mailboxes.back();
        mailboxes.pop_back();
      }
      driver().download(mailbox, from, bytes, queue.current());
    }
    // If this is interrupted, the copy is still to come, and its mailbox is not used again.
    queue.wait();
    std::memcpy(host, mailbox, bytes);
    const std::lock_guard lock(mailbox_mutex);
    mailboxes.push_back(mailbox);
  }

  /// A copy of pageable memory waits for the stream inside the driver, out of the supervisor's
  /// reach.
  void copy(std::int64_t bytes,
            const std::function<void(std::int64_t, std::int64_t)>& start_piece) const {
    if (bytes == 0) return;
    runtime::copy_in_pieces(bytes, [&](std::int64_t offset, std::int64_t size) {
      if (runtime::is_interruptible() || queue.is_on_detour()) queue.wait();
      const ContextScope scope(queue.context);
      start_piece(offset, size);
      // Pinned memory is in use after the call has returned.
      driver().synchronize(queue.current());
    });
  }
};

Gpu::Gpu(int index) : state_(new State(index)) {}

Gpu& Gpu::get(int index) {
  const bool is_in_range = index >= 0 && index < max_gpus;
  // The child of a fork inherits the list but cannot use it.
  if (Gpu* gpu = is_in_range && !driver_lost_to_fork() ? opened[index].load() : nullptr)
    return *gpu;
  const runtime::Work starting;
  find_device(index);
  static constinit runtime::Mutex mutex;
  const std::lock_guard lock(mutex);
  if (opened.at(index) == nullptr) opened[index] = new Gpu(index);
  return *opened[index];
}

void Gpu::release_cached_memory() {
  if (driver_lost_to_fork()) return;
  for (Gpu* gpu : opened) {
    if (gpu != nullptr) gpu->state_->memory.release_cached();
  }
}

std::string Gpu::description() const {
  std::array<char, 256> name{};
  driver().device_name(name.data(), name.size() - 1, state_->device);
  std::size_t bytes = 0;
  driver().total_memory(&bytes, state_->device);
  return fmt::format("{}, sm_{}, {} multiprocessors, {:.1f} GiB", name.data(), state_->architecture,
                     attribute_of(state_->device, DeviceAttribute::multiprocessor_count),
                     static_cast<double>(bytes) / (1 << 30));
}

int Gpu::max_shared_bytes() const { return state_->max_shared_bytes; }

bool Gpu::has_clusters() const { return state_->architecture >= 90; }

const Queue& Gpu::queue() const { return state_->queue; }
HeldBuffers& Gpu::held() { return state_->held; }
Memory& Gpu::memory() { return state_->memory; }

void Gpu::with_stream(const std::function<void(void*)>& work) {
  const ContextScope scope(state_->queue.context);
  work(state_->queue.current());
}

runtime::BufferPtr Gpu::allocate(std::int64_t bytes) { return state_->memory.allocate(bytes); }

void Gpu::fill(void* device, std::uint8_t byte, std::int64_t bytes) {
  const ContextScope scope(state_->queue.context);
  driver().fill_bytes(device, byte, static_cast<std::size_t>(bytes), state_->queue.current());
}

void Gpu::upload(void* device, const void* host, std::int64_t bytes) {
  state_->copy(bytes, [&](std::int64_t offset, std::int64_t size) {
    driver().upload(static_cast<std::byte*>(device) + offset,
                    static_cast<const std::byte*>(host) + offset, static_cast<std::size_t>(size),
                    state_->queue.current());
  });
}

void Gpu::download(void* host, const void* device, std::int64_t bytes) {
  if (bytes > 0 && bytes <= mailbox_bytes) {
    return state_->download_few(host, device, static_cast<std::size_t>(bytes));
  }
  state_->copy(bytes, [&](std::int64_t offset, std::int64_t size) {
    driver().download(static_cast<std::byte*>(host) + offset,
                      static_cast<const std::byte*>(device) + offset,
                      static_cast<std::size_t>(size), state_->queue.current());
  });
}

void Gpu::synchronize() {
  if (state_->queue.is_on_detour()) return state_->queue.wait();
  state_->held.mark();
  state_->queue.wait();
  state_->held.drop_finished();
  state_->memory.take_back_returned();
}

std::shared_ptr<const Function> Gpu::load_kernel(const std::string& source) {
  return std::static_pointer_cast<const Function>(state_->kernels.get(source));
}

std::vector<std::shared_ptr<const Function>> Gpu::load_kernels(
    std::span<const std::string> sources) {
  std::vector<std::shared_ptr<const Function>> functions;
  for (const std::string& source : sources)
    functions.push_back(std::static_pointer_cast<const Function>(state_->kernels.find(source)));
  if (std::ranges::count(functions, nullptr) > 0) {
    runtime::parallel_for(std::ssize(sources),
                          [&](std::int64_t i) { functions[i] = load_kernel(sources[i]); });
  }
  return functions;
}

void Gpu::launch(const Function& function, LaunchShape shape,
                 std::span<const std::uint64_t> arguments) {
  if (arguments.size() > max_parameters) {
    const auto rest = arguments.subspan(max_parameters - 1);
    const runtime::BufferPtr spilled = allocate(static_cast<std::int64_t>(rest.size_bytes()));
    upload(spilled->data, rest.data(), spilled->bytes);
    std::vector parameters(arguments.begin(), rest.begin());
    parameters.push_back(reinterpret_cast<std::uintptr_t>(spilled->data));
    return launch(function, shape, parameters);
  }
  const ContextScope scope(state_->queue.context);
  state_->queue.refuse_capture();
  std::size_t bytes = arguments.size_bytes();
  // Tags and their values: 1 for the address of the parameters, 2 for that of their size.
  std::array<void*, 5> extra{reinterpret_cast<void*>(1),
                             const_cast<std::uint64_t*>(arguments.data()),
                             reinterpret_cast<void*>(2), &bytes, nullptr};
  driver().launch(function.entry, shape.blocks, 1, 1, shape.threads, 1, 1, shape.shared_bytes,
                  state_->queue.current(), nullptr, arguments.empty() ? nullptr : extra.data());
}

}  // namespace tilery::cuda
