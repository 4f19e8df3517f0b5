#include <algorithm>
#include <optional>
#include <utility>

#include "core/shape.h"
#include "exec/devices.h"
#include "exec/evaluate.h"
#include "exec/streaming/scope.h"
#include "tilery/interop.h"

namespace tilery {
namespace {

using graph::Handle;

/// Whether writes to the memory of a stored node would be seen through this pointer alone.
bool may_lend(const graph::NodePtr& node, bool lender_allows_writes) {
  const graph::DefinitionPtr definition = node->definition();
  const auto& [buffer, byte_offset, strides] = *definition->as<graph::Stored>();
  // PyTorch ends the process at a negative stride, and CuPy reads outside the array.
  if (std::ranges::any_of(strides, [](std::int64_t stride) { return stride < 0; })) return false;
  if (buffer->origin != runtime::Buffer::Origin::borrowed) return graph::is_sole_holder(node);
  return lender_allows_writes && node.use_count() == 1 && buffer.use_count() == 1 &&
         !may_overlap_itself(node->shape, strides);
}

/// Streaming would put the copy in a file, whose pages forget what is written to them.
Tensor copy_in_memory(const Tensor& x) {
  const auto scope = exec::Scope::current(x.device());
  std::optional<exec::Scope::Pause> in_memory;
  if (scope) in_memory.emplace(*scope);
  return unshared({x})[0];
}

}  // namespace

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

Tensor SharedTensor::value(const std::function<Tensor(const Tensor&)>& pick) {
  const bool must_copy = is_lent();
  const Tensor part = pick(Tensor(tensor_));
  return must_copy ? snapshot(part) : part;
}

Tensor SharedTensor::glance() {
  if (lent_ != nullptr) exec::backend_of(tensor_.device()).follow_other_libraries();
  return tensor_;
}

WritableMemory SharedTensor::lend() {
  if (tensor_.size() == 0) return {nullptr, row_major_strides(tensor_.shape()), nullptr};
  if (lent_ == nullptr || lent_->data != exec::stored_in_place(Handle::node(tensor_)).first()) {
    exec::stored_in_place(Handle::node(tensor_));
    // Dropping a borrowed tensor runs the user's code, which must find the new memory lent.
    Tensor old;
    if (!may_lend(Handle::node(tensor_), lender_allows_writes_))
      old = std::exchange(tensor_, copy_in_memory(tensor_));
    lent_ = std::make_shared<SharedMemory>(share(tensor_));
  }
  return {const_cast<void*>(lent_->data), lent_->strides, lent_};
}

Tensor& SharedTensor::withdraw() {
  if (is_lent()) tensor_ = snapshot(tensor_);
  lent_.reset();
  lender_allows_writes_ = false;
  return tensor_;
}

Tensor SharedTensor::snapshot(const Tensor& x) {
  Tensor copy = unshared({x})[0];
  // The other library's next write would not wait for our stream.
  synchronize(copy.device());
  return copy;
}

bool SharedTensor::is_still_lent() {
  const bool has_owners = lent_.use_count() > 1;
  // An owner may be dropped while its writes are queued.
  exec::backend_of(tensor_.device()).follow_other_libraries();
  if (!has_owners) lent_.reset();
  return has_owners;
}

}  // namespace tilery
