#include "exec/evaluate.h"

#include <algorithm>

#include "core/shape.h"
#include "exec/devices.h"
#include "exec/plan_cache.h"
#include "runtime/counters.h"

namespace tilery::exec {
namespace {

using graph::NodePtr;
using graph::Stored;

void run(const plan::Plan& plan, plan::Job& job, const runtime::Backend& backend) {
  const auto first_temporary = job.buffers.size();
  std::vector<runtime::BufferPtr> temporaries(plan.temporaries.size());
  job.buffers.resize(first_temporary + temporaries.size());
  for (const plan::Step& step : plan.steps) {
    for (const int number : step.allocated) {
      temporaries[number] = backend.allocate(plan.temporaries[number]);
      job.buffers[first_temporary + number] = temporaries[number]->data;
    }
    for (const auto& launch : step.launches) launch->run(job.buffers, job.scalars);
    runtime::counters().launches += std::ssize(step.launches);
    for (const int number : step.released) temporaries[number].reset();
  }
  for (const auto& entry : job.trace.entries) {
    if (entry.definition->depth > 0) entry.definition->was_computed = true;
  }
  // The lender may change its memory as soon as this returns.
  if (job.reads_borrowed_memory) backend.synchronize();
}

struct Result {
  /// What the root was when it was traced.
  graph::DefinitionPtr definition;
  Stored values;
};

/// The roots are distinct, not empty, and on one device.
std::vector<Result> compute(std::span<const NodePtr> roots) {
  const runtime::Backend& backend = backend_of(roots[0]->device);
  plan::Job job(roots, {}, backend.pointer_alignment());
  std::vector<Result> results;
  results.reserve(roots.size());
  for (std::size_t i = 0; i < roots.size(); ++i) {
    const graph::Node& root = *roots[i];
    auto buffer = backend.allocate(byte_count(root.shape, root.dtype));
    job.buffers[job.outputs[i].buffer] = buffer->data;
    results.push_back({job.trace.entries[job.trace.roots[i]].definition,
                       {std::move(buffer), 0, row_major_strides(root.shape)}});
  }
  run(*loaded_plan(job, backend), job, backend);
  return results;
}

bool is_settled(const graph::DefinitionPtr& definition) {
  const auto* stored = definition->as<Stored>();
  return stored != nullptr && stored->buffer->origin != runtime::Buffer::Origin::borrowed;
}

/// The nodes that `evaluate` has work for, each once, by device.
std::vector<std::vector<NodePtr>> unsettled_by_device(std::span<const NodePtr> nodes) {
  std::vector<std::vector<NodePtr>> batches;
  for (const NodePtr& node : nodes) {
    if (node->size == 0 || is_settled(node->definition())) continue;
    const auto found = std::ranges::find(batches, node->device,
                                         [](const auto& batch) { return batch[0]->device; });
    auto& batch = found == batches.end() ? batches.emplace_back() : *found;
    if (std::ranges::count(batch, node) == 0) batch.push_back(node);
  }
  return batches;
}

}  // namespace

void evaluate(std::span<const NodePtr> nodes) {
  for (const auto& roots : unsettled_by_device(nodes)) {
    auto results = compute(roots);
    for (std::size_t i = 0; i < roots.size(); ++i) {
      auto& [definition, values] = results[i];
      // Another thread may have been first, and have handed out a pointer to its result.
      if (!is_settled(definition)) roots[i]->redefine(definition, std::move(values));
    }
  }
}

Stored stored(const NodePtr& node) {
  if (node->definition()->as<Stored>() == nullptr) evaluate({&node, 1});
  return *node->definition()->as<Stored>();
}

Stored stored_row_major(const NodePtr& node) {
  while (true) {
    Stored now = stored(node);
    if (is_row_major(node->shape, now.strides)) return now;
    auto [definition, values] = std::move(compute({&node, 1})[0]);
    if (!is_row_major(node->shape, definition->as<Stored>()->strides)) {
      node->redefine(definition, std::move(values));
    }
  }
}

Stored copy_of(const NodePtr& node) { return std::move(compute({&node, 1})[0].values); }

void write(const NodePtr& node, const Stored& destination) {
  const runtime::Backend& backend = backend_of(node->device);
  plan::Job job({&node, 1}, {&destination, 1}, backend.pointer_alignment());
  run(*loaded_plan(job, backend), job, backend);
}

std::string explain(std::span<const NodePtr> nodes, bool with_code) {
  std::string text;
  for (const auto& roots : unsettled_by_device(nodes)) {
    const runtime::Backend& backend = backend_of(roots[0]->device);
    const plan::Job job(roots, {}, backend.pointer_alignment());
    text += plan::describe(plan::make_plan(job, backend), job, with_code);
  }
  return text.empty() ? "nothing to compute\n" : text;
}

}  // namespace tilery::exec
