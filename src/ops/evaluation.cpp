#include "tilery/evaluation.h"

#include "core/fail.h"
#include "core/shape.h"
#include "exec/evaluate.h"
#include "graph/trace.h"
#include "ops/foreign.h"

namespace tilery {
namespace {

using graph::Handle;

std::vector<graph::NodePtr> nodes_of(const std::vector<Tensor>& tensors) {
  std::vector<graph::NodePtr> nodes;
  nodes.reserve(tensors.size());
  for (const Tensor& tensor : tensors) nodes.push_back(Handle::node(tensor));
  return nodes;
}

}  // namespace

void eval(const std::vector<Tensor>& tensors) { exec::evaluate(nodes_of(tensors)); }

void eval_into(const Tensor& x, void* destination, DType dtype,
               const std::optional<Strides>& strides) {
  if (dtype != x.dtype()) {
    fail<TypeError>("eval_into: the tensor is {} and the destination {}; convert with astype",
                    name(x.dtype()), name(dtype));
  }
  if (x.size() == 0) return;
  const auto target =
      ops::foreign_memory("eval_into", destination, dtype, x.shape(), strides, x.device());
  if (may_overlap_itself(x.shape(), target.strides)) {
    fail<ValueError>("eval_into: with strides {}, elements of shape {} may share a place",
                     to_string(target.strides), to_string(x.shape()));
  }
  graph::NodePtr source = Handle::node(x);
  // Evaluating first also keeps the value of `x` once the memory that it borrows has changed.
  if (graph::reads(source, *target.buffer)) exec::evaluate({&source, 1});
  if (graph::reads(source, *target.buffer)) {
    source = graph::make_node(x.shape(), dtype, x.device(), exec::copy_of(source));
  }
  exec::write(source, target);
  synchronize(x.device());
}

std::string explain(const std::vector<Tensor>& tensors, ExplainOptions options) {
  return exec::explain(nodes_of(tensors), options.code);
}

std::string explain(const Tensor& x, ExplainOptions options) {
  return explain(std::vector{x}, options);
}

}  // namespace tilery
