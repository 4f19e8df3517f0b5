#include "exec/evaluate.h"

#include <algorithm>

#include "core/shape.h"
#include "exec/calls.h"
#include "exec/devices.h"
#include "exec/run.h"
#include "exec/streaming/evaluate.h"
#include "plan/plan.h"
#include "runtime/mapping.h"
#include "runtime/supervision.h"

namespace tilery::exec {
namespace {

using graph::NodePtr;
using graph::Stored;

const runtime::Backend& running_backend(const Scope* scope, std::span<const NodePtr> roots) {
  return scope != nullptr ? scope->backend() : backend_of(roots[0]->device);
}

struct Result {
  /// What the root was when it was traced.
  graph::DefinitionPtr definition;
  Stored values;
};

using Results = SmallVector<Result, 2>;

/// The roots are distinct, not empty, and on one device.
Results compute(std::span<const NodePtr> roots) {
  const runtime::Work work;
  run_calls(roots);
  const auto scope = Scope::current(roots[0]->device);
  const runtime::Backend& backend = running_backend(scope.get(), roots);
  plan::Job job(roots, {}, backend.pointer_alignment());
  Results results;
  std::vector<Home> homes;
  for (std::size_t i = 0; i < roots.size(); ++i) {
    const graph::Node& root = *roots[i];
    const auto bytes = byte_count(root.shape, root.dtype);
    auto buffer =
        scope ? homes.emplace_back(scope->allocate(bytes)).buffer : backend.allocate(bytes);
    job.buffers[job.outputs[i].buffer] = buffer->data;
    results.push_back({job.trace.entries[job.trace.roots[i]].definition,
                       {std::move(buffer), 0, row_major_strides(root.shape)}});
  }
  if (scope) {
    stream(*scope, job, homes);
  } else {
    run(job, backend, {});
  }
  return results;
}

/// The roots are as for `compute`.
void write_distinct(std::span<const NodePtr> roots, std::span<const Stored> destinations) {
  const runtime::Work work;
  run_calls(roots);
  const auto scope = Scope::current(roots[0]->device);
  const runtime::Backend& backend = running_backend(scope.get(), roots);
  plan::Job job(roots, destinations, backend.pointer_alignment());
  if (!scope) return run(job, backend, destinations);
  std::vector<Home> homes;
  for (const Stored& destination : destinations)
    homes.push_back({destination.buffer, destination.byte_offset});
  stream(*scope, job, homes);
}

bool is_settled(const graph::Definition& definition) {
  const auto* stored = definition.as<Stored>();
  return stored != nullptr && stored->buffer->origin != runtime::Buffer::Origin::borrowed;
}

/// The nodes that `evaluate` has work for, each once, by device.
SmallVector<graph::Nodes, 1> unsettled_by_device(std::span<const NodePtr> nodes) {
  SmallVector<graph::Nodes, 1> batches;
  for (const NodePtr& node : nodes) {
    if (node->size == 0 || node->peek(is_settled)) continue;
    const auto found = std::ranges::find(batches, node->device,
                                         [](const auto& batch) { return batch[0]->device; });
    auto& batch = found == batches.end() ? batches.emplace_back() : *found;
    if (std::ranges::count(batch, node) == 0) batch.emplace_back(node);
  }
  return batches;
}

/// Calls `visit` for each device with the nodes there, made distinct, and their places in `nodes`.
template <class Visit>
void for_each_device(std::span<const NodePtr> nodes, const Visit& visit) {
  run_calls(nodes);
  std::vector<bool> is_done(nodes.size());
  for (std::size_t first = 0; first < nodes.size(); ++first) {
    if (is_done[first]) continue;
    std::vector<NodePtr> roots;
    std::vector<std::size_t> places;
    for (std::size_t i = first; i < nodes.size(); ++i) {
      NodePtr node = nodes[i];
      if (node->device != nodes[first]->device) continue;
      if (std::ranges::count(roots, node) > 0) node = graph::twin_of(*node);
      roots.push_back(std::move(node));
      places.push_back(i);
      is_done[i] = true;
    }
    visit(roots, places);
  }
}

}  // namespace

void evaluate(std::span<const NodePtr> nodes) {
  run_calls(nodes);
  for (const auto& roots : unsettled_by_device(nodes)) {
    auto results = compute(roots);
    for (std::size_t i = 0; i < roots.size(); ++i) {
      auto& [definition, values] = results[i];
      // Another thread may have been first, and have handed out a pointer to its result.
      if (!is_settled(*definition)) roots[i]->redefine(definition, std::move(values));
    }
  }
}

Stored stored_in_place(NodePtr node) {
  if (node->definition()->as<Stored>() == nullptr) evaluate({&node, 1});
  return *node->definition()->as<Stored>();
}

Stored stored(NodePtr node) {
  Stored values = stored_in_place(node);
  if (runtime::is_users_file(*values.buffer)) return copy_of(std::move(node));
  return values;
}

Stored stored_row_major(NodePtr node) {
  const auto will_do = [&](const Stored& values) {
    return is_row_major(node->shape, values.strides) && !runtime::is_users_file(*values.buffer);
  };
  while (true) {
    if (Stored now = stored_in_place(node); will_do(now)) return now;
    auto [definition, values] = std::move(compute({&node, 1})[0]);
    if (!will_do(*definition->as<Stored>())) node->redefine(definition, std::move(values));
  }
}

Stored copy_of(NodePtr node) { return std::move(compute({&node, 1})[0].values); }

void detach(NodePtr node) {
  auto [definition, values] = std::move(compute({&node, 1})[0]);
  node->redefine(definition, std::move(values));
}

std::vector<NodePtr> copies_of(std::span<const NodePtr> nodes) {
  std::vector<NodePtr> copies(nodes.size());
  for_each_device(nodes, [&](const auto& roots, const auto& places) {
    auto results = compute(roots);
    for (std::size_t i = 0; i < roots.size(); ++i) {
      const graph::Node& root = *roots[i];
      copies[places[i]] =
          graph::make_node(root.shape, root.dtype, root.device, std::move(results[i].values));
    }
  });
  return copies;
}

bool is_sole_holder(const NodePtr& node) {
  const graph::DefinitionPtr definition = node->definition();
  const auto* stored = definition->as<Stored>();
  return stored != nullptr && node.use_count() == 1 && stored->buffer.use_count() == 1 &&
         stored->buffer->origin == runtime::Buffer::Origin::allocated &&
         !may_overlap_itself(node->shape, stored->strides);
}

void write(std::span<const NodePtr> nodes, std::span<const Stored> destinations) {
  for_each_device(nodes, [&](const auto& roots, const auto& places) {
    std::vector<Stored> targets;
    targets.reserve(places.size());
    for (const std::size_t place : places) targets.push_back(destinations[place]);
    write_distinct(roots, targets);
  });
}

void write(NodePtr node, const Stored& destination) {
  write_distinct({&node, 1}, {&destination, 1});
}

std::string explain(std::span<const NodePtr> nodes, bool with_code) {
  const runtime::Work work;
  std::string text;
  for (const auto& batch : unsettled_by_device(nodes)) {
    const auto [calls, roots] = preview_calls(batch);
    text += calls;
    if (roots.empty()) continue;
    const runtime::Backend& backend =
        running_backend(Scope::current(roots[0]->device).get(), roots);
    const plan::Job job(roots, {}, backend.pointer_alignment());
    text += plan::describe(plan::make_plan(job, backend), job, with_code);
  }
  return text.empty() ? "nothing to compute\n" : text;
}

}  // namespace tilery::exec
