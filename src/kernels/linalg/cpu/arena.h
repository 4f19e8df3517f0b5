#pragma once

#include <cstddef>
#include <cstdint>

#include "runtime/scratch.h"
#include "tilery/kernel/partition.h"

namespace tilery::linalg {

/// Cuts arrays from one block of memory. Given none, it only adds up their sizes.
class Arena {
 public:
  explicit Arena(std::byte* memory = nullptr) : memory_(memory) {}

  template <class T>
  T* take(std::int64_t count) {
    constexpr std::int64_t line = runtime::buffer_alignment;
    std::byte* const start = memory_ == nullptr ? nullptr : memory_ + bytes_;
    bytes_ += kernel::tile_count(count * std::int64_t{sizeof(T)}, line) * line;
    return reinterpret_cast<T*>(start);
  }

  std::int64_t bytes() const { return bytes_; }

 private:
  std::byte* memory_;
  std::int64_t bytes_ = 0;
};

/// The arrays that `Scratch(arena, size)` takes, in the calling thread's memory.
template <class Scratch>
Scratch scratch_for(int size) {
  Arena sizes;
  Scratch(sizes, size);
  Arena arena(runtime::thread_scratch(sizes.bytes()));
  return Scratch(arena, size);
}

}  // namespace tilery::linalg
