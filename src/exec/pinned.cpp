// Memory that nobody holds but pending results, such as the frames under a list of their means.
#include <algorithm>
#include <map>
#include <set>

#include "core/checked.h"
#include "exec/evaluate.h"
#include "exec/lazy.h"
#include "exec/streaming/scope.h"
#include "exec/tape.h"

namespace tilery::exec {
namespace {

using graph::Function;
using graph::NodePtr;

/// The buffers that only `function` holds.
std::set<const runtime::Buffer*> pinned_buffers(const Function& function) {
  std::map<const runtime::Buffer*, int> holders_inside;
  std::set<const runtime::Buffer*> pinned;
  for (int entry = 0; entry < function.size(); ++entry) {
    const auto* stored = function.as<graph::Stored>(entry);
    if (stored == nullptr || function.holders[entry] > 0) continue;
    const int count = ++holders_inside[stored->buffer.get()];
    if (count == stored->buffer.use_count()) pinned.insert(stored->buffer.get());
  }
  return pinned;
}

/// Memory without an owner may be gone, if nobody means to read the result. A file may have
/// changed.
bool is_safe_to_read(const runtime::Buffer& buffer) {
  return buffer.origin != runtime::Buffer::Origin::mapped &&
         (buffer.origin != runtime::Buffer::Origin::borrowed || buffer.owner);
}

std::vector<NodePtr> results_that_pin_memory(std::vector<NodePtr> pending) {
  if (pending.empty()) return pending;
  const Function function(pending);
  const auto pinned = pinned_buffers(function);
  std::int64_t total = 0;
  for (const runtime::Buffer* buffer : pinned) total = saturating_add(total, buffer->bytes);
  if (total <= max_pinned_bytes / 2 || pinned.size() < max_pinned_buffers) return {};

  std::vector<std::int64_t> bytes_below(function.size());
  std::vector<bool> is_safe(function.size(), true);
  for (int entry = 0; entry < function.size(); ++entry) {
    if (const auto* stored = function.as<graph::Stored>(entry)) {
      if (pinned.contains(stored->buffer.get())) bytes_below[entry] = stored->buffer->bytes;
      is_safe[entry] = is_safe_to_read(*stored->buffer);
    }
    for (const int input : function.inputs(entry)) {
      bytes_below[entry] = std::min(saturating_add(bytes_below[entry], bytes_below[input]), total);
      if (!is_safe[input]) is_safe[entry] = false;
    }
  }
  std::vector<NodePtr> results;
  for (const int entry : function.results) {
    // `pending` is one holder.
    if (function.holders[entry] > 1 && is_safe[entry] && !function.as<graph::Call>(entry) &&
        function.node(entry).bytes() <= bytes_below[entry] / 2) {
      results.push_back(function.share(entry));
    }
  }
  return results;
}

}  // namespace

void release_pinned_memory(Device device) {
  // The members of a team must all evaluate the same.
  if (const auto scope = Scope::current(device); scope && scope->team() != nullptr) return;
  auto pending = tape::pending_since(0);
  std::erase_if(pending, [&](const NodePtr& node) { return node->device != device; });
  // One by one, they have the plans and the bits that reading them would.
  for (const NodePtr& result : results_that_pin_memory(std::move(pending))) evaluate({&result, 1});
}

}  // namespace tilery::exec
