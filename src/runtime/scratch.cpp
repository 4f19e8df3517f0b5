#include "runtime/scratch.h"

#include <array>
#include <vector>

#include "runtime/buffer.h"

namespace tilery::runtime {

std::byte* thread_scratch(std::int64_t bytes) {
  struct alignas(buffer_alignment) Line {
    std::array<std::byte, buffer_alignment> bytes;
  };
  thread_local std::vector<Line> lines;
  const auto count = static_cast<std::size_t>(bytes) / sizeof(Line) + 1;
  if (lines.size() < count) lines.resize(count);
  return lines[0].bytes.data();
}

}  // namespace tilery::runtime
