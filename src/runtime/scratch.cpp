#include "runtime/scratch.h"

namespace tilery::runtime {
namespace {

thread_local std::vector<ScratchLine> lines;

}  // namespace

std::byte* thread_scratch(std::int64_t bytes) {
  const auto count = static_cast<std::size_t>(bytes) / sizeof(ScratchLine) + 1;
  if (lines.size() < count) lines.resize(count);
  return lines[0].bytes.data();
}

ScratchAside::ScratchAside() { kept_.swap(lines); }
ScratchAside::~ScratchAside() { kept_.swap(lines); }

}  // namespace tilery::runtime
