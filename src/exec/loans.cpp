#include "exec/loans.h"

#include <algorithm>

namespace tilery::exec {

void use_buffers(const runtime::Backend& backend, std::vector<runtime::BufferPtr> buffers,
                 const std::function<void()>& launch) {
  std::erase_if(buffers, [](const runtime::BufferPtr& buffer) {
    return buffer->origin != runtime::Buffer::Origin::borrowed;
  });
  if (buffers.empty()) return launch();
  std::ranges::sort(buffers);
  buffers.erase(std::ranges::unique(buffers).begin(), buffers.end());
  const bool must_wait = !std::ranges::all_of(buffers, &runtime::Buffer::is_stream_ordered);
  if (!must_wait) backend.limit_held();
  try {
    launch();
    if (must_wait) return backend.synchronize();
  } catch (...) {
    backend.hold_until_done(std::move(buffers));
    throw;
  }
  backend.hold_until_done(std::move(buffers));
}

}  // namespace tilery::exec
