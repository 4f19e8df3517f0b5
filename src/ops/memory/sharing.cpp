#include <utility>

#include "core/shape.h"
#include "exec/devices.h"
#include "exec/evaluate.h"
#include "tilery/interop.h"

namespace tilery {

using graph::Handle;

SharedMemory share(const Tensor& x) {
  if (x.size() == 0) return {.strides = row_major_strides(x.shape()), .owner = nullptr};
  const runtime::Backend& backend = exec::backend_of(x.device());
  graph::Stored stored = exec::stored(Handle::node(x));
  return {stored.first(), std::move(stored.strides), backend.lend(std::move(stored.buffer))};
}

std::vector<Tensor> unshared(std::vector<Tensor> tensors) {
  std::vector<Tensor*> copied;
  for (Tensor& x : tensors) {
    const graph::NodePtr& node = Handle::node(x);
    const bool is_ready =
        x.size() == 0 ||
        (graph::is_sole_holder(node) &&
         is_row_major(x.shape(), node->definition()->as<graph::Stored>()->strides));
    if (!is_ready) copied.push_back(&x);
  }
  std::vector<graph::NodePtr> nodes;
  nodes.reserve(copied.size());
  for (const Tensor* x : copied) nodes.push_back(Handle::node(*x));
  auto copies = exec::copies_of(nodes);
  for (std::size_t i = 0; i < copied.size(); ++i) *copied[i] = Handle::wrap(std::move(copies[i]));
  return tensors;
}

}  // namespace tilery
