#include "runtime/host_memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <vector>

#include "core/checked.h"
#include "core/fail.h"
#include "runtime/counters.h"
#include "runtime/fork.h"
#include "runtime/guard_pages.h"
#include "runtime/immortal.h"
#include "runtime/linux/machine_memory.h"
#include "runtime/linux/system.h"

namespace tilery::runtime {
namespace {

constexpr std::int64_t mib = 1 << 20;
constexpr std::int64_t huge_page = 2 * mib;

/// Smaller buffers come from malloc.
constexpr std::int64_t large_bytes = mib;
constexpr std::int64_t cache_capacity = 1024 * mib;
/// What the cache keeps when the process needs fresh memory.
constexpr std::int64_t cache_kept_on_growth = 32 * mib;
/// How far the buffers and the cache together may exceed the buffers' peak.
constexpr std::int64_t peak_allowance = 64 * mib;
/// Asking the system what is free costs little beside the page faults of so much fresh memory.
constexpr std::int64_t bytes_between_measurements = 64 * mib;

// Arrays that all start on a huge page would compete for the same cache sets, element by element.
constexpr std::int64_t stagger_step = 4096 + std::int64_t{17} * buffer_alignment;
constexpr unsigned stagger_count = 8;

struct Block {
  std::byte* start = nullptr;
  std::int64_t bytes = 0;
};

std::int64_t padding_to(std::int64_t alignment, const void* pointer) {
  return floor_mod(-reinterpret_cast<std::intptr_t>(pointer), alignment);
}

void unmap(std::byte* start, std::int64_t bytes) {
  if (bytes > 0) munmap(start, static_cast<std::size_t>(bytes));
}

/// Null on failure.
std::byte* map_huge_pages(std::int64_t bytes) {
  void* mapped = mmap(nullptr, static_cast<std::size_t>(bytes + huge_page), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) return nullptr;
  const std::int64_t padding = padding_to(huge_page, mapped);
  std::byte* start = static_cast<std::byte*>(mapped) + padding;
  unmap(start - padding, padding);
  unmap(start + bytes, huge_page - padding);
  advise_pages(start, bytes, PageAdvice::huge);
  return start;
}

/// Freed large blocks, and the bookkeeping that keeps them from raising the process's peak.
class BlockCache {
 public:
  /// The smallest block that is large enough, cut to `bytes`; null if that would waste half of it.
  std::byte* take(std::int64_t bytes) {
    const std::lock_guard lock(mutex_);
    auto best = blocks_.end();
    for (auto block = blocks_.begin(); block != blocks_.end(); ++block) {
      if (block->bytes < bytes || block->bytes / 2 >= bytes) continue;
      if (best == blocks_.end() || block->bytes <= best->bytes) best = block;
    }
    if (best == blocks_.end()) return nullptr;
    const Block found = *best;
    blocks_.erase(best);
    cached_ -= found.bytes;
    live_ += bytes;
    unmap(found.start + bytes, found.bytes - bytes);
    return found.start;
  }

  void put(Block block) {
    note_release(block.bytes);
    if (block.bytes > cache_capacity) return unmap(block.start, block.bytes);
    const std::lock_guard lock(mutex_);
    shrink_to(cache_capacity - block.bytes);
    blocks_.push_back(block);
    cached_ += block.bytes;
  }

  /// Call before taking fresh memory.
  void make_room(std::int64_t bytes) {
    const std::int64_t live = live_ += bytes;
    if (bytes < large_bytes && live + cached_ <= ceiling_) return;
    const std::lock_guard lock(mutex_);
    shrink_to(cache_kept_on_growth);
    ceiling_ = live + peak_allowance;
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    shrink_to(0);
  }

  void note_release(std::int64_t bytes) { live_ -= bytes; }
  std::int64_t live_bytes() const { return live_; }

 private:
  void shrink_to(std::int64_t bytes) {
    auto block = blocks_.begin();
    for (; cached_ > bytes; ++block) {
      unmap(block->start, block->bytes);
      cached_ -= block->bytes;
    }
    blocks_.erase(blocks_.begin(), block);
  }

  Mutex mutex_;
  std::vector<Block> blocks_;  ///< the oldest first
  std::atomic<std::int64_t> cached_ = 0;
  std::atomic<std::int64_t> live_ = 0;
  std::atomic<std::int64_t> ceiling_ = peak_allowance;
};

constinit Immortal<BlockCache> cache;

[[noreturn]] void fail_to_allocate(std::int64_t bytes) {
  fail<MemoryError>("cannot allocate {} bytes of host memory; tensors hold {} bytes of it", bytes,
                    cache->live_bytes());
}

void allocate_large(Buffer& buffer) {
  const std::int64_t bytes = buffer.bytes;
  const std::int64_t most = saturating_add(bytes, stagger_step * (stagger_count - 1));
  Block block{.bytes = saturating_mul(ceil_div(most, page_bytes()), page_bytes())};
  block.start = cache->take(block.bytes);
  if (block.start == nullptr) {
    require_host_memory(bytes);
    cache->make_room(block.bytes);
    block.start = map_huge_pages(block.bytes);
  }
  if (block.start == nullptr) {
    cache->clear();
    block.start = map_huge_pages(block.bytes);
  }
  if (block.start == nullptr) {
    cache->note_release(block.bytes);
    fail_to_allocate(bytes);
  }
  static constinit std::atomic<unsigned> turn = 0;
  buffer.data = block.start + turn++ % stagger_count * stagger_step;
  counters().note_allocation(bytes);
  buffer.owner = std::shared_ptr<const void>(buffer.data, [block, bytes](const void*) {
    counters().note_allocation(-bytes);
    cache->put(block);
  });
}

/// Frees its memory itself, which spares the allocation of an owner.
class SmallBuffer : public Buffer {
 public:
  // Aligning by hand keeps to malloc's per-thread fast path, which aligned_alloc leaves.
  explicit SmallBuffer(std::int64_t size)
      : memory_(std::malloc(static_cast<std::size_t>(size + buffer_alignment))) {
    if (memory_ == nullptr) fail_to_allocate(size);
    bytes = size;
    data = static_cast<std::byte*>(memory_) + padding_to(buffer_alignment, memory_);
    cache->make_room(bytes);
    counters().note_allocation(bytes);
  }

  SmallBuffer(const SmallBuffer&) = delete;
  SmallBuffer& operator=(const SmallBuffer&) = delete;

  ~SmallBuffer() {
    counters().note_allocation(-bytes);
    cache->note_release(bytes);
    std::free(memory_);
  }

 private:
  void* memory_;
};

BufferPtr allocate_guarded(std::int64_t bytes, Guard guard) {
  require_host_memory(bytes);
  auto memory = map_between_guard_pages(bytes, guard);
  if (!memory) fail_to_allocate(bytes);
  counters().note_allocation(bytes);
  const auto release = [memory, bytes](const void*) { counters().note_allocation(-bytes); };
  return std::make_shared<Buffer>(
      Buffer{.data = memory.get(), .bytes = bytes, .device = {}, .owner = {memory.get(), release}});
}

}  // namespace

void require_host_memory(std::int64_t bytes) {
  // Where the system overcommits, mapping more succeeds and using it kills the process.
  if (bytes > usable_memory_bytes() - cache->live_bytes()) fail_to_allocate(bytes);

  static constinit std::atomic<std::int64_t> unmeasured = 0;
  if ((unmeasured += bytes) < bytes_between_measurements) return;
  unmeasured = 0;
  if (bytes <= MachineMemory::get().free_bytes()) return;
  cache->clear();
  if (const std::int64_t free = MachineMemory::get().free_bytes(); bytes > free) {
    fail<MemoryError>(
        "cannot allocate {} bytes of host memory; tensors hold {} bytes of it, and {} are free",
        bytes, cache->live_bytes(), free);
  }
}

std::int64_t spare_host_memory() {
  const MachineMemory& machine = MachineMemory::get();
  return std::min({machine.usable_bytes() - cache->live_bytes(), machine.free_bytes(),
                   machine.available_bytes()});
}

void release_cached_host_memory() { cache->clear(); }

BufferPtr allocate_host(std::int64_t bytes) {
  static const Guard guard = wanted_guard();
  if (guard != Guard::none) return allocate_guarded(bytes, guard);
  if (bytes < large_bytes) return std::make_shared<SmallBuffer>(bytes);
  auto buffer = std::make_shared<Buffer>();
  buffer->bytes = bytes;
  allocate_large(*buffer);
  return buffer;
}

}  // namespace tilery::runtime
