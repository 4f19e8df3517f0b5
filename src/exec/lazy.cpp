#include "exec/lazy.h"

#include <algorithm>
#include <bit>
#include <unordered_map>

#include "exec/evaluate.h"
#include "exec/streaming/scope.h"
#include "exec/tape.h"

namespace tilery::exec {
namespace {

using graph::Function;
using graph::NodePtr;
using transform::Loop;
using transform::Steps;

/// A graph is looked at when it is this deep, and again at twice the depth.
constexpr std::int64_t first_review_depth = 32;
/// Elementwise steps wait until they fill several kernels.
constexpr std::int64_t max_elementwise_depth = 256;
/// What does not repeat is evaluated at this depth.
constexpr std::int64_t max_depth = 4096;
/// The last step stays pending, since its temporaries may still have names.
constexpr int min_steps_to_run = 5;

/// Its definition's may count what has been evaluated since.
std::int64_t depth_of(const Function& function) {
  std::vector<std::int64_t> depths(function.size());
  for (int entry = 0; entry < function.size(); ++entry) {
    for (const int input : function.inputs(entry)) {
      depths[entry] = std::max(depths[entry], depths[input] + 1);
    }
  }
  return depths.back();
}

const Loop* latest_loop(const Steps& steps, int min_steps) {
  const Loop* latest = nullptr;
  for (const Loop& loop : steps.loops) {
    if (loop.step_count() < min_steps) continue;
    if (latest == nullptr || loop.bounds.back() > latest->bounds.back()) latest = &loop;
  }
  return latest;
}

/// Whether its state may be too large for memory. A file may be meant to be streamed later.
bool is_vast(const Function& function, const Loop& loop) {
  const bool reads_file = std::ranges::any_of(
      function.entries, &graph::Definition::is_in_users_file, &Function::Entry::definition);
  return (reads_file && !Scope::current(function.device())) ||
         graph::is_vast(loop.state_size, function.definition(function.size() - 1));
}

/// Whether something outside `function` holds a value from before the last two steps.
bool is_shared(const Function& function, const Steps& steps, const Loop& loop) {
  const auto order = steps.order.begin();
  return std::any_of(order + loop.bounds[0], order + loop.bounds.end()[-3], [&](int entry) {
    return function.holders[entry] > 0 && steps.last_use[entry] < std::ssize(steps.order);
  });
}

/// The results of `function`, and the ends of all else that is built on its loop: other states, and
/// what each step logs.
std::vector<NodePtr> with_dependents(const Function& function, const Steps& steps,
                                     const Loop& loop) {
  std::unordered_map<const graph::Node*, bool> is_end;
  for (const int entry : std::span(steps.order).subspan(loop.bounds[0])) {
    is_end[&function.node(entry)] = false;
  }
  const auto read_anyway = function.buffers();
  const auto is_safe = [&](const NodePtr& input) {
    if (is_end.contains(input.get()) || !input->definition()->reads_foreign_memory) return true;
    return std::ranges::all_of(Function({&input, 1}).buffers(), [&](const runtime::Buffer* buffer) {
      return is_safe_to_read(*buffer) || std::ranges::binary_search(read_anyway, buffer);
    });
  };
  auto nodes = tape::pending_since(function.node(steps.order[loop.bounds[0]]).serial);
  for (const NodePtr& node : nodes) {
    if (is_end.contains(node.get())) continue;
    const graph::DefinitionPtr definition = node->definition();
    if (!std::ranges::all_of(definition->inputs, is_safe)) continue;
    for (const NodePtr& input : definition->inputs) {
      const auto found = is_end.find(input.get());
      if (found == is_end.end()) continue;
      found->second = false;
      is_end[node.get()] = true;
    }
  }
  std::erase_if(nodes, [&](const NodePtr& node) { return !is_end[node.get()]; });
  for (const int result : function.results) nodes.push_back(function.share(result));
  return nodes;
}

/// What to evaluate for some steps of a loop.
struct Stretch {
  std::vector<NodePtr> states;
  int steps = 0;
};

Stretch finished_steps(const Function& function, const Steps& steps, const Loop& loop) {
  Stretch stretch;
  // Round counts come again, and so do their plans.
  const auto finished = static_cast<unsigned>(loop.step_count() - 1);
  stretch.steps =
      static_cast<int>(finished - finished % std::max(std::bit_floor(finished) / 4, 1U));
  for (const int entry : states_of(function, steps, loop, loop.bounds[0],
                                   loop.bounds[stretch.steps], transform::Holders::served)) {
    stretch.states.push_back(function.share(entry));
  }
  return stretch;
}

Stretch finished_steps_of_all(const Function& function, const Steps& steps, const Loop& loop) {
  if (is_shared(function, steps, loop)) {
    const Function all(with_dependents(function, steps, loop));
    const Steps its_steps = transform::find_steps(all);
    if (const Loop* same = latest_loop(its_steps, 2)) return finished_steps(all, its_steps, *same);
  }
  return finished_steps(function, steps, loop);
}

void review(const NodePtr& node) {
  std::vector<NodePtr> due;
  double uses = 1;
  {
    const Function function({&node, 1});
    const Steps steps = transform::find_steps(function);
    const Loop* loop = latest_loop(steps, min_steps_to_run);
    const std::int64_t depth = depth_of(function);
    const graph::Definition& own = function.definition(function.results[0]);
    std::int64_t wait = depth;
    if (loop != nullptr &&
        (depth >= max_elementwise_depth || (!loop->is_elementwise && !is_vast(function, *loop)))) {
      Stretch stretch = finished_steps_of_all(function, steps, *loop);
      due = std::move(stretch.states);
      if (!loop->is_elementwise) uses = stretch.steps;
      wait = std::min(depth, depth * stretch.steps / loop->step_count());
    } else if (depth >= max_depth) {
      if (!graph::is_expanding(node->size, own.source_size) || depth >= 2 * max_depth) due = {node};
      wait = depth / 16;
    }
    const std::int64_t next = own.depth + std::max(wait, first_review_depth);
    for (const auto& entry : function.entries) {
      if (!entry.definition->inputs.empty()) entry.definition->review_depth = next;
    }
  }
  evaluate_ahead(due, uses);
}

}  // namespace

void record(const NodePtr& node) {
  bool is_real = false;
  const bool is_due = node->peek([&](const graph::Definition& definition) {
    is_real = !definition.is_traced;
    // A view is no smaller for being stored, and what is computed from it has its own turn.
    return definition.depth >= std::max(definition.review_depth.load(), first_review_depth) &&
           definition.as<graph::View>() == nullptr && definition.as<graph::Call>() == nullptr;
  });
  if (!is_real || !tape::add(node)) return;
  release_pinned_memory(*node);
  if (is_due) review(node);
}

bool run_shared_steps(const Function& function, const Steps& steps) {
  const Loop* loop = latest_loop(steps, 3);
  if (loop == nullptr || !is_shared(function, steps, *loop) || is_vast(function, *loop))
    return false;
  evaluate_ahead(finished_steps_of_all(function, steps, *loop).states, 1);
  return true;
}

}  // namespace tilery::exec
