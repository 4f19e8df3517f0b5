#include "cuda/memory.h"

#include <algorithm>
#include <utility>

#include "runtime/counters.h"

namespace tilery::cuda {
namespace {

/// By default each synchronisation gives all freed memory back, and mapping it again is slow. The
/// pool keeps up to `spare_steps` beyond what tensors hold, in steps of a part of the GPU's memory.
constexpr std::uint64_t steps_in_gpu = 32;
constexpr std::uint64_t spare_steps = 4;

// Taking memory back spoils any graph that is being captured, and with an old driver it waits. So a
// small return calls no driver, and is left to a later allocation.
constexpr std::int64_t max_returned_bytes = std::int64_t{256} << 20;
constexpr std::int64_t returned_bytes_worth_reusing = std::int64_t{2} << 20;
/// A small buffer counts as this much, which bounds their number.
constexpr std::int64_t min_counted_bytes = 1 << 16;

constexpr std::int64_t max_spare_block_bytes = std::int64_t{16} << 20;
constexpr std::int64_t max_spare_bytes = std::int64_t{256} << 20;

}  // namespace

Memory::Memory(int index, int device, const Queue& queue, HeldBuffers& held)
    : index_(index), queue_(queue), held_(held) {
  const ContextScope scope(queue.context);
  const PoolProperties properties{.device = device};
  if (attribute_of(device, DeviceAttribute::has_memory_pools) != 0) {
    driver().create_pool(&pool_, &properties);
  }
  driver().total_memory(&total_bytes_, device);
}

runtime::BufferPtr Memory::allocate(std::int64_t bytes) {
  if (driver().record_context != nullptr && !queue_.is_on_detour()) {
    take_back(returned_bytes_worth_reusing);
  }
  void* data = take_spare(bytes);
  if (data == nullptr) data = take(bytes);
  std::shared_ptr<void> owner(data, [this, bytes, stream = queue_.current()](void* spent) {
    runtime::counters().note_allocation(-bytes);
    if (!keep_spare(spent, bytes, stream)) give_back(spent, bytes, stream);
  });
  runtime::counters().note_allocation(bytes);
  return std::make_shared<runtime::Buffer>(runtime::Buffer{.data = static_cast<std::byte*>(data),
                                                           .bytes = bytes,
                                                           .device = Device::cuda(index_),
                                                           .owner = std::move(owner)});
}

void* Memory::take(std::int64_t bytes) {
  const auto size = static_cast<std::size_t>(std::max<std::int64_t>(bytes, 1));
  void* data = nullptr;
  const auto attempt = [&] {
    const ContextScope scope(queue_.context);
    queue_.refuse_capture();
    const Status status = pool_ != nullptr
                              ? driver().allocate.attempt(&data, size, pool_, queue_.current())
                              : driver().allocate_plain.attempt(&data, size);
    if (status == Status::success) note_allocation(bytes);
    return status;
  };
  Status status = attempt();
  if (status == Status::out_of_memory) {
    release_cached();
    status = attempt();
  }
  if (status == Status::success) return data;

  const ContextScope scope(queue_.context);
  std::size_t free = 0;
  std::size_t total = 0;
  driver().free_and_total_memory(&free, &total);
  // The driver may call an absurd size an invalid value.
  if (status != Status::out_of_memory && size <= total) check(status, "allocating GPU memory");
  fail<MemoryError>(
      "cannot allocate {} bytes on cuda:{}; tensors hold {} bytes there, and {} of {} are free",
      bytes, index_, bytes_in_use_.load(), free, total);
}

void Memory::give_back(void* data, std::int64_t bytes, Stream stream) {
  release_in(queue_.context, [&](const Driver& api) {
    if (pool_ != nullptr) {
      api.free.attempt(data, stream);
    } else {
      api.synchronize.attempt(stream);
      api.free_plain.attempt(data);
    }
    note_allocation(-bytes);
  });
}

void* Memory::take_spare(std::int64_t bytes) {
  if (!queue_.is_in_order_with(queue_.current())) return nullptr;
  const std::lock_guard lock(spare_mutex_);
  const auto found = spares_.lower_bound(bytes);
  if (found == spares_.end() || found->first != bytes) return nullptr;
  spare_bytes_ -= std::max(bytes, min_counted_bytes);
  return spares_.extract(found).mapped();
}

bool Memory::keep_spare(void* data, std::int64_t bytes, Stream stream) {
  if (bytes > max_spare_block_bytes || !queue_.is_in_order_with(stream)) return false;
  std::unique_lock lock(spare_mutex_);
  // The newest is the likeliest to be in the GPU's cache.
  spares_.emplace_hint(spares_.lower_bound(bytes), bytes, data);
  spare_bytes_ += std::max(bytes, min_counted_bytes);
  const bool is_full = spare_bytes_ > max_spare_bytes;
  lock.unlock();
  if (is_full) give_back_spares();
  return true;
}

void Memory::give_back_spares() {
  std::unique_lock lock(spare_mutex_);
  const auto spares = std::exchange(spares_, {});
  spare_bytes_ = 0;
  lock.unlock();
  for (const auto& [bytes, data] : spares) give_back(data, bytes, queue_.stream);
}

void Memory::note_allocation(std::int64_t bytes) {
  const std::uint64_t step = total_bytes_ / steps_in_gpu;
  const auto in_use = static_cast<std::uint64_t>(bytes_in_use_ += bytes);
  std::uint64_t threshold = (in_use / step + spare_steps) * step;
  if (pool_ == nullptr || release_threshold_.exchange(threshold) == threshold) return;
  driver().set_pool_attribute.attempt(pool_, PoolAttribute::release_threshold, &threshold);
}

std::shared_ptr<const void> Memory::lend(runtime::BufferPtr buffer) {
  const void* data = buffer->data;
  return {data, [this, buffer = std::move(buffer)](const void*) mutable {
            note_return(std::move(buffer));
          }};
}

void Memory::note_return(runtime::BufferPtr buffer) {
  if (driver_lost_to_fork()) return;
  if (buffer->origin == runtime::Buffer::Origin::borrowed) {
    // Its lender knows nothing of our stream, and must not be kept waiting for our next call.
    queue_.follow_all_streams();
    return held_.add({std::move(buffer)});
  }
  {
    const std::lock_guard lock(mutex_);
    returned_bytes_ += std::max(buffer->bytes, min_counted_bytes);
    returned_.push_back(std::move(buffer));
  }
  take_back(max_returned_bytes);
}

void Memory::take_back(std::int64_t if_more_than_bytes) {
  if (returned_bytes_ <= if_more_than_bytes) return;
  const std::lock_guard lock(mutex_);
  if (!queue_.follow_all_streams()) return;
  returned_.clear();
  returned_bytes_ = 0;
}

void Memory::release_cached() {
  // A held buffer may be one that we lent, and a free takes effect only once the host has seen it.
  if (!queue_.is_on_detour()) held_.mark();
  queue_.wait();
  held_.drop_finished();
  take_back_returned();
  give_back_spares();
  queue_.wait();
  const ContextScope scope(queue_.context);
  if (pool_ != nullptr) driver().trim_pool(pool_, 0);
}

}  // namespace tilery::cuda
