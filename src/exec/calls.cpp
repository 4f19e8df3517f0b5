#include "exec/calls.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <set>

#include "core/checked.h"
#include "core/shape.h"
#include "exec/evaluate.h"
#include "exec/streaming/scope.h"
#include "graph/function.h"
#include "graph/view.h"
#include "runtime/supervision.h"

namespace tilery::exec {
namespace {

using graph::Handle;
using graph::NodePtr;

bool has_calls(const graph::Node& node) {
  return node.peek([](const graph::Definition& definition) { return definition.has_calls; });
}

/// A result of each call, weakly held, so that it is freed once the calls that read it have run.
std::vector<std::weak_ptr<graph::Node>> pending_calls(std::span<const NodePtr> roots) {
  std::vector<std::weak_ptr<graph::Node>> calls;
  for (const auto& entry : graph::Function(roots).entries) {
    const auto* call = entry.definition->as<graph::Closure>();
    if (call == nullptr) continue;
    calls.push_back(*std::ranges::find(call->invocation->results, entry.node,
                                       [](const auto& result) { return result.lock().get(); }));
  }
  return calls;
}

void check_fits_whole(const Scope& scope, const graph::Definition& call) {
  const graph::Invocation& invocation = *call.as<graph::Closure>()->invocation;
  std::int64_t bytes = 0;
  const auto count = [&](const NodePtr& node) {
    if (node) bytes = saturating_add(bytes, saturating_mul(node->size, itemsize(node->dtype)));
  };
  std::ranges::for_each(call.inputs, count);
  for (const auto& result : invocation.results) count(result.lock());
  // As much again is left for the routine's own use.
  const auto needed = saturating_mul(bytes, 2);
  const auto limit = scope.options().memory_limit.value_or(INT64_MAX);
  if (needed <= limit) return;
  fail<MemoryError>(
      "streaming: {} works on whole tensors, and needs a memory limit of {} bytes ({}M), not {}",
      invocation.operation, needed, ceil_div(needed, std::int64_t{1} << 20), limit);
}

void run_call(const graph::Definition& call) {
  const graph::Invocation& invocation = *call.as<graph::Closure>()->invocation;
  std::optional<Scope::Pause> whole;
  const auto scope = Scope::current(call.inputs[0]->device);
  if (scope) {
    check_fits_whole(*scope, call);
    evaluate(call.inputs);
    whole.emplace(*scope);
  }
  std::vector<Tensor> inputs;
  inputs.reserve(call.inputs.size());
  for (const NodePtr& input : call.inputs) inputs.push_back(Handle::wrap(input));
  const std::vector<Tensor> given = invocation.run(inputs);

  std::vector<NodePtr> wanted;
  std::vector<NodePtr> values;
  for (std::size_t i = 0; i < given.size(); ++i) {
    NodePtr result = invocation.results[i].lock();
    if (!result || result->size == 0) continue;
    wanted.push_back(std::move(result));
    values.push_back(Handle::node(given[i]));
  }
  run_calls(values);
  // The routine may have handed back a tensor that borrows, which must go on doing so.
  for (NodePtr& value : values) value = graph::twin_of(*value);
  evaluate(values);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const graph::DefinitionPtr old = wanted[i]->definition();
    if (old->as<graph::Closure>() != nullptr) wanted[i]->redefine(old, stored(values[i]));
  }
}

/// The memory of `root`, if that is stored or only rearranges a stored tensor. A part of one is
/// better copied, so that the rest can be freed.
std::optional<graph::Stored> rearranged_result(const NodePtr& root) {
  std::vector<std::pair<NodePtr, graph::DefinitionPtr>> chain{{root, root->definition()}};
  while (chain.back().second->as<graph::View>() != nullptr) {
    const NodePtr input = chain.back().second->inputs[0];
    chain.emplace_back(input, input->definition());
  }
  const auto* bottom = chain.back().second->as<graph::Stored>();
  if (bottom == nullptr || chain.back().first->size != root->size) return std::nullopt;
  std::optional values = *bottom;
  for (chain.pop_back(); values && !chain.empty(); chain.pop_back()) {
    const auto& [node, view] = chain.back();
    values = graph::strided_view(*values, node->dtype, node->shape, view->as<graph::View>()->map);
  }
  return values;
}

std::string describe_call(const graph::Definition& call) {
  std::vector<std::string> operands;
  for (const NodePtr& input : call.inputs) {
    operands.push_back(fmt::format("{} {}", name(input->dtype), to_string(input->shape)));
  }
  return fmt::format("call {}: {}\n", call.as<graph::Closure>()->invocation->operation,
                     fmt::join(operands, ", "));
}

NodePtr stand_in_for(const graph::Node& result) {
  auto nowhere = std::make_shared<runtime::Buffer>();
  static std::byte somewhere;
  nowhere->data = &somewhere;
  nowhere->device = result.device;
  return graph::make_node(result.shape, result.dtype, result.device,
                          graph::Stored{std::move(nowhere), 0, row_major_strides(result.shape)});
}

}  // namespace

void run_calls(std::span<const NodePtr> roots) {
  if (std::ranges::none_of(roots, [](const NodePtr& root) { return has_calls(*root); })) return;
  const runtime::Work work;
  for (const auto& pending : pending_calls(roots)) {
    const NodePtr result = pending.lock();
    // Another result of the call, or another thread, may have been first.
    const graph::DefinitionPtr call = result ? result->definition() : nullptr;
    if (call && call->as<graph::Closure>() != nullptr) run_call(*call);
  }
  for (const NodePtr& root : roots) {
    const graph::DefinitionPtr old = root->definition();
    if (!old->has_calls) continue;
    if (auto values = rearranged_result(root)) root->redefine(old, std::move(*values));
  }
}

CallPreview preview_calls(std::span<const NodePtr> roots) {
  const graph::Function trace(roots);
  CallPreview preview;
  std::set<const graph::Invocation*> described;
  std::vector<NodePtr> copies;
  for (int i = 0; i < std::ssize(trace.entries); ++i) {
    const auto& [node, definition, first_edge] = trace.entries[i];
    if (const auto* call = definition->as<graph::Closure>()) {
      if (described.insert(call->invocation.get()).second)
        preview.text += describe_call(*definition);
      copies.push_back(stand_in_for(*node));
      continue;
    }
    graph::Nodes inputs;
    for (const int input : trace.inputs(i)) inputs.push_back(copies[input]);
    copies.push_back(graph::make_node(node->shape, node->dtype, node->device,
                                      graph::Operation(definition->operation), std::move(inputs)));
  }
  for (const int root : trace.results) {
    const graph::Definition& definition = *trace.entries[root].definition;
    if (!definition.has_calls || !rearranged_result(copies[root]))
      preview.roots.push_back(copies[root]);
  }
  return preview;
}

}  // namespace tilery::exec
