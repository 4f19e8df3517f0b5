#include "cuda/gpu.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <functional>
#include <vector>

#include "core/fail.h"
#include "cuda/driver.h"
#include "cuda/nvrtc.h"
#include "runtime/counters.h"
#include "runtime/fork.h"
#include "runtime/immortal.h"
#include "runtime/kernel_cache.h"

namespace tilery::cuda {

struct Function {
  Entry entry = nullptr;
};

namespace {

/// Makes a context current, and then gives the thread its own back.
class ContextScope {
 public:
  explicit ContextScope(Context context) { driver().push_context(context); }
  ~ContextScope() {
    Context popped = nullptr;
    driver().pop_context.attempt(&popped);
  }
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
};

/// For destructors. After a fork or at exit, the driver is gone and so is what it held.
void release_in(Context context, const std::function<void(const Driver&)>& release) {
  if (driver_lost_to_fork() || driver().push_context.attempt(context) != Status::success) return;
  release(driver());
  driver().pop_context.attempt(&context);
}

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
  int architecture = 10 * attribute(DeviceAttribute::capability_major) +
                     attribute(DeviceAttribute::capability_minor);
  int max_shared_bytes = attribute(DeviceAttribute::max_shared_bytes);
  runtime::KernelCache kernels{
      {.identity = compiler_identity(architecture),
       .compile =
           [this](const std::string& source) { return compile_to_cubin(source, architecture); },
       .load = std::bind_front(&State::load, this)}};
  Context context = nullptr;
  Stream stream = nullptr;
  MemoryPool pool = nullptr;
  std::atomic<std::int64_t> bytes_in_use = 0;

  explicit State(int its_index) : index(its_index) {
    const Driver& api = driver();
    api.retain_primary_context(&context, device);
    const ContextScope scope(context);
    // With no flags, the stream's work is ordered with the user's on the legacy default stream.
    api.create_stream(&stream, 0);
    const PoolProperties properties{.device = device};
    api.create_pool(&pool, &properties);
    // By default each synchronisation returns the freed memory, and mapping it again is slow.
    std::uint64_t keep_all = UINT64_MAX;
    api.set_pool_attribute(pool, PoolAttribute::release_threshold, &keep_all);
  }

  int attribute(DeviceAttribute which) const {
    int value = 0;
    driver().device_attribute(&value, which, device);
    return value;
  }

  std::shared_ptr<const Function> load(const std::string& cubin) const {
    const Driver& api = driver();
    const ContextScope scope(context);
    Module module = nullptr;
    api.load_module(&module, cubin.data());
    const std::shared_ptr<Function> function(new Function, [this, module](const Function* spent) {
      delete spent;
      release_in(context, [&](const Driver& still_there) {
        still_there.synchronize.attempt(stream);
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

  void* take_from_pool(std::int64_t bytes) const {
    const Driver& api = driver();
    const ContextScope scope(context);
    const auto size = static_cast<std::size_t>(std::max<std::int64_t>(bytes, 1));
    void* data = nullptr;
    Status status = api.allocate.attempt(&data, size, pool, stream);
    if (status == Status::out_of_memory) {
      api.synchronize(stream);
      api.trim_pool(pool, 0);
      status = api.allocate.attempt(&data, size, pool, stream);
    }
    if (status == Status::success) return data;

    std::size_t free = 0;
    std::size_t total = 0;
    api.free_and_total_memory(&free, &total);
    // The driver may call an absurd size an invalid value.
    if (status != Status::out_of_memory && size <= total) check(status, "cuMemAllocFromPoolAsync");
    fail<MemoryError>(
        "cannot allocate {} bytes on cuda:{}; tensors hold {} bytes there, and {} of {} are free",
        bytes, index, bytes_in_use.load(), free, total);
  }

  void note_allocation(std::int64_t bytes) {
    bytes_in_use += bytes;
    runtime::counters().note_allocation(bytes);
  }
};

Gpu::Gpu(int index) : state_(new State(index)) {}

Gpu& Gpu::get(int index) {
  static constinit runtime::Mutex mutex;
  static constinit runtime::Immortal<std::vector<Gpu*>> opened;
  driver();  // The child of a fork inherits the list but cannot use it.
  const std::lock_guard lock(mutex);
  for (Gpu* gpu : opened.value) {
    if (gpu->state_->index == index) return *gpu;
  }
  return *opened->emplace_back(new Gpu(index));
}

std::string Gpu::description() const {
  std::array<char, 256> name{};
  driver().device_name(name.data(), name.size() - 1, state_->device);
  std::size_t bytes = 0;
  driver().total_memory(&bytes, state_->device);
  return fmt::format("{}, sm_{}, {} multiprocessors, {:.1f} GiB", name.data(), state_->architecture,
                     state_->attribute(DeviceAttribute::multiprocessor_count),
                     static_cast<double>(bytes) / (1 << 30));
}

int Gpu::max_shared_bytes() const { return state_->max_shared_bytes; }

void Gpu::with_stream(const std::function<void(void*)>& work) {
  const ContextScope scope(state_->context);
  work(state_->stream);
}

runtime::BufferPtr Gpu::allocate(std::int64_t bytes) {
  void* data = state_->take_from_pool(bytes);
  state_->note_allocation(bytes);
  std::shared_ptr<void> owner(data, [state = state_, bytes](void* spent) {
    state->note_allocation(-bytes);
    release_in(state->context, [&](const Driver& api) { api.free.attempt(spent, state->stream); });
  });
  return std::make_shared<runtime::Buffer>(runtime::Buffer{.data = static_cast<std::byte*>(data),
                                                           .bytes = bytes,
                                                           .device = Device::cuda(state_->index),
                                                           .owner = std::move(owner)});
}

void Gpu::upload(void* device, const void* host, std::int64_t bytes) {
  if (bytes == 0) return;
  const ContextScope scope(state_->context);
  driver().upload(device, host, static_cast<std::size_t>(bytes), state_->stream);
  driver().synchronize(state_->stream);  // Pinned memory is read after the call has returned.
}

void Gpu::download(void* host, const void* device, std::int64_t bytes) {
  if (bytes == 0) return;
  const ContextScope scope(state_->context);
  driver().download(host, device, static_cast<std::size_t>(bytes), state_->stream);
  driver().synchronize(state_->stream);
}

void Gpu::synchronize() {
  const ContextScope scope(state_->context);
  driver().synchronize(state_->stream);
}

std::shared_ptr<const Function> Gpu::load_kernel(const std::string& source) {
  return std::static_pointer_cast<const Function>(state_->kernels.get(source));
}

void Gpu::launch(const Function& function, LaunchShape shape,
                 std::span<const std::uint64_t> arguments) {
  const ContextScope scope(state_->context);
  std::size_t bytes = arguments.size_bytes();
  // Tags and their values: 1 for the address of the parameters, 2 for that of their size.
  std::array<void*, 5> extra{reinterpret_cast<void*>(1),
                             const_cast<std::uint64_t*>(arguments.data()),
                             reinterpret_cast<void*>(2), &bytes, nullptr};
  driver().launch(function.entry, shape.blocks, 1, 1, shape.threads, 1, 1, shape.shared_bytes,
                  state_->stream, nullptr, arguments.empty() ? nullptr : extra.data());
}

}  // namespace tilery::cuda
