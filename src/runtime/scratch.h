#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "runtime/buffer.h"

namespace tilery::runtime {

/// Memory of the calling thread's own, aligned like a buffer and valid until its next call.
std::byte* thread_scratch(std::int64_t bytes);

struct alignas(buffer_alignment) ScratchLine {
  std::array<std::byte, buffer_alignment> bytes;
};

/// While one exists, `thread_scratch` leaves the memory that it gave before alone.
class ScratchAside {
 public:
  ScratchAside();
  ~ScratchAside();
  ScratchAside(const ScratchAside&) = delete;
  ScratchAside& operator=(const ScratchAside&) = delete;

 private:
  std::vector<ScratchLine> kept_;
};

}  // namespace tilery::runtime
