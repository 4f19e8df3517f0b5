#include "tilery/evaluation.h"

#include <algorithm>

#include "core/fail.h"
#include "core/shape.h"
#include "exec/evaluate.h"
#include "graph/function.h"
#include "ops/build.h"
#include "ops/memory/foreign.h"
#include "ops/memory/overlap.h"
#include "ops/transforms/rules.h"
#include "runtime/supervision.h"

namespace tilery {
namespace {

using graph::Handle;
using ops::nodes_of;

graph::Stored checked_memory(const Destination& destination) {
  const Tensor& x = destination.source;
  auto target = ops::foreign_memory("eval_into", destination.data, x.dtype(), x.shape(),
                                    {destination.strides, x.device(), destination.owner});
  if (may_overlap_itself(x.shape(), target.strides)) {
    fail<ValueError>("eval_into: with strides {}, elements of shape {} may share a place",
                     to_string(target.strides), to_string(x.shape()));
  }
  return target;
}

/// Makes every source one that reads none of the targets, and says whether any did.
bool detach(std::vector<graph::NodePtr>& sources, const std::vector<graph::Stored>& targets) {
  const auto reads_a_target = [&](const graph::NodePtr& source) {
    return std::ranges::any_of(
        targets, [&](const graph::Stored& target) { return graph::reads(source, *target.buffer); });
  };
  std::vector<graph::NodePtr> readers;
  std::ranges::copy_if(sources, std::back_inserter(readers), reads_a_target);
  if (readers.empty()) return false;
  // Evaluating also keeps a tensor's value once the memory that it borrows has changed.
  exec::evaluate(readers);
  for (graph::NodePtr& source : sources) {
    if (reads_a_target(source)) source = exec::copies_of({&source, 1})[0];
  }
  return true;
}

}  // namespace

void eval(const std::vector<Tensor>& tensors) {
  graph::Nodes nodes;
  for (const Tensor& x : tensors) {
    if (!ops::is_differentiated(x)) nodes.push_back(Handle::node(x));
  }
  exec::evaluate(nodes);
}

void eval_into(const Tensor& x, void* destination, DType dtype,
               const std::optional<Strides>& strides) {
  eval_into({{.source = x, .data = destination, .dtype = dtype, .strides = strides}});
}

void eval_into(const std::vector<Destination>& destinations) {
  std::vector<graph::NodePtr> sources;
  std::vector<graph::Stored> targets;
  for (const Destination& destination : destinations) {
    const graph::NodePtr& source = Handle::node(destination.source);
    if (destination.dtype != source->dtype) {
      fail<TypeError>("eval_into: the tensor is {} and the destination {}; convert with astype",
                      name(source->dtype), name(destination.dtype));
    }
    if (source->size == 0) continue;
    graph::Stored target = checked_memory(destination);
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (!ops::may_share_bytes(sources[i]->type(), targets[i], source->type(), target)) continue;
      fail<ValueError>(
          "eval_into: two destinations overlap: shape {} with strides {}, and shape {} with "
          "strides {}",
          to_string(sources[i]->shape), to_string(targets[i].strides), to_string(source->shape),
          to_string(target.strides));
    }
    sources.push_back(source);
    targets.push_back(std::move(target));
  }
  // An update in place that stopped half way would lose both the old values and the new.
  std::optional<runtime::Uninterrupted> in_place;
  if (detach(sources, targets)) in_place.emplace();
  exec::write(sources, targets);
}

std::string explain(const std::vector<Tensor>& tensors, ExplainOptions options) {
  return exec::explain(nodes_of(tensors), options.code);
}

std::string explain(const Tensor& x, ExplainOptions options) {
  return explain(std::vector{x}, options);
}

}  // namespace tilery
