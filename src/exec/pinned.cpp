// Memory that nobody holds but pending results, such as the frames under a list of their means.
#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "core/checked.h"
#include "exec/devices.h"
#include "exec/evaluate.h"
#include "exec/lazy.h"
#include "exec/streaming/scope.h"
#include "exec/tape.h"
#include "graph/function.h"
#include "plan/estimate.h"
#include "runtime/mapping.h"

namespace tilery::exec {
namespace {

using graph::Function;
using graph::NodePtr;

/// Pinned memory is looked for after so much that is new, and let go of if there is as much.
constexpr std::int64_t notable_bytes = 2 << 20;
/// Fewer are an expression's inputs, which the program may be about to reduce in one pass.
constexpr std::size_t min_pinned_buffers = 3;

/// Past this it is let go of at any cost, and below only for so many additions a byte.
constexpr std::int64_t max_pinned_bytes = std::int64_t{256} << 20;
constexpr double max_cost_per_byte = 256;

/// Since the last look.
constinit thread_local std::int64_t new_bytes = 0;
/// The nodes that it went through, less those that the time spent on new memory has paid for.
constinit thread_local std::int64_t unpaid_nodes = 0;

/// The buffers that only `function` holds, and did at the last look too. So the state of a loop,
/// which its next steps hold for a while, does not count.
std::set<const runtime::Buffer*> long_pinned_buffers(const Function& function) {
  using Pinned = std::set<std::weak_ptr<const runtime::Buffer>, std::owner_less<>>;
  thread_local Pinned pinned;
  const Pinned pinned_before = std::exchange(pinned, {});
  std::map<const runtime::Buffer*, int> holders_inside;
  std::set<const runtime::Buffer*> long_pinned;
  for (int entry = 0; entry < function.size(); ++entry) {
    const auto* stored = function.as<graph::Stored>(entry);
    if (stored == nullptr || function.holders[entry] > 0) continue;
    if (++holders_inside[stored->buffer.get()] < stored->buffer.use_count()) continue;
    pinned.insert(stored->buffer);
    if (pinned_before.contains(stored->buffer)) long_pinned.insert(stored->buffer.get());
  }
  return long_pinned;
}

std::vector<NodePtr> results_that_pin_memory(std::vector<NodePtr> pending) {
  if (pending.empty()) return pending;
  const Function function(pending);
  unpaid_nodes = function.size();
  const auto pinned = long_pinned_buffers(function);
  std::int64_t total = 0;
  for (const runtime::Buffer* buffer : pinned) total = saturating_add(total, buffer->bytes);
  if (total < notable_bytes || pinned.size() < min_pinned_buffers) return {};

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
  const auto estimates = plan::estimate(function, backend_of(function.device()).tuning());
  std::vector<NodePtr> results;
  for (const int entry : function.results) {
    const double cost = estimates[entry].cost * static_cast<double>(function.node(entry).size);
    if (total < max_pinned_bytes &&
        cost > max_cost_per_byte * static_cast<double>(bytes_below[entry]))
      continue;
    // `pending` is one holder.
    if (function.holders[entry] > 1 && is_safe[entry] && !function.as<graph::Call>(entry) &&
        function.node(entry).bytes() <= bytes_below[entry] / 2) {
      results.push_back(function.share(entry));
    }
  }
  return results;
}

}  // namespace

void note_new_memory(const runtime::Buffer& buffer) {
  new_bytes = saturating_add(new_bytes, buffer.bytes);
  // A node takes about as long as a page, and borrowing as long as a few.
  unpaid_nodes -= buffer.origin == runtime::Buffer::Origin::allocated ? buffer.bytes >> 12 : 16;
}

bool is_safe_to_read(const runtime::Buffer& buffer) {
  return !runtime::is_users_file(buffer) &&
         (buffer.origin != runtime::Buffer::Origin::borrowed || buffer.owner);
}

void release_pinned_memory(const graph::Node& newest) {
  const Device device = newest.device;
  if (new_bytes < notable_bytes || unpaid_nodes > 0) return;
  new_bytes = unpaid_nodes = 0;
  // The members of a team must all evaluate the same.
  if (const auto scope = Scope::current(device); scope && scope->team() != nullptr) return;
  auto pending = tape::pending_since(0);
  std::erase_if(pending, [&](const NodePtr& node) {
    return node->device != device || node.get() == &newest;
  });
  // One by one, they have the plans and the bits that reading them would.
  for (const NodePtr& result : results_that_pin_memory(std::move(pending))) evaluate({&result, 1});
}

}  // namespace tilery::exec
