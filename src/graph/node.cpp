#include "graph/node.h"

#include <algorithm>
#include <mutex>

#include "core/checked.h"
#include "core/interned.h"
#include "core/shape.h"
#include "runtime/fork.h"
#include "runtime/mapping.h"

namespace tilery::graph {

Definition::Definition(Operation&& operation, Nodes&& inputs, DType dtype)
    : operation(std::move(operation)), inputs(std::move(inputs)) {
  is_traced = as<Placeholder>() != nullptr;
  has_calls = as<Call>() != nullptr;
  std::int64_t bytes = 0;
  if (const auto* stored = as<Stored>()) {
    bytes = stored->buffer->bytes;
    source_size = bytes / itemsize(dtype);
  }
  const auto build_on = [&](const Definition& below) {
    depth = std::max(depth, below.depth + 1);
    if (below.is_traced) is_traced = true;
    if (below.has_calls) has_calls = true;
    rounds = std::max(rounds, below.rounds + (below.was_computed ? 1 : 0));
    source_size = as<Concat>() != nullptr ? saturating_add(source_size, below.source_size)
                                          : std::max(source_size, below.source_size);
    bytes = saturating_add(bytes, below.held_bytes);
  };
  for (const NodePtr& input : this->inputs) input->peek(build_on);
  held_bytes.store(bytes, std::memory_order_relaxed);
}

Definition::~Definition() {
  constexpr int safe_depth = 32;
  if (depth <= safe_depth) return;
  // The outermost destructor on this thread takes over what the inner ones would free.
  thread_local Nodes* doomed = nullptr;
  if (doomed != nullptr) {
    for (NodePtr& input : inputs) doomed->push_back(std::move(input));
    return;
  }
  doomed = &inputs;
  while (!inputs.empty()) {
    const NodePtr last = std::move(inputs.back());
    inputs.pop_back();
  }
  doomed = nullptr;
}

bool Definition::is_in_users_file() const {
  const auto* stored = as<Stored>();
  return stored != nullptr && runtime::is_users_file(*stored->buffer);
}

Node::Node(Shape shape, DType dtype, Device device, DefinitionPtr definition)
    : shape(std::move(shape)),
      size(element_count(this->shape)),
      dtype(dtype),
      device(device),
      definition_(std::move(definition)) {}

void Node::redefine(const DefinitionPtr& old, Stored stored) {
  DefinitionPtr other = std::make_shared<Definition>(std::move(stored), Nodes(), dtype);
  const runtime::ForkGuard while_writing;
  const std::lock_guard writing(lock_);
  const auto* place = old->as<Stored>();
  const bool must_stay = is_pinned_ && place != nullptr &&
                         place->buffer->origin != runtime::Buffer::Origin::borrowed &&
                         !runtime::is_users_file(*place->buffer) &&
                         is_row_major(shape, place->strides);
  if (definition_ == old && !must_stay) definition_.swap(other);
}

void Node::pin() {
  const std::lock_guard writing(lock_);
  is_pinned_ = true;
}

NodePtr make_node(Shape shape, DType dtype, Device device, Operation&& operation, Nodes&& inputs) {
  if (element_count(shape) == 0) {
    operation = Constant{};
    inputs.resize(0);
  }
  auto definition = std::make_shared<Definition>(std::move(operation), std::move(inputs), dtype);
  if (definition->as<Call>() != nullptr) {
    // It will be a buffer before anything that reads it is planned.
    const std::int64_t size = element_count(shape);
    definition->source_size = std::max(definition->source_size, size);
    definition->held_bytes =
        saturating_add(definition->held_bytes, saturating_mul(size, itemsize(dtype)));
  }
  return std::make_shared<Node>(std::move(shape), dtype, device, std::move(definition));
}

NodePtr twin_of(const Node& node) {
  return std::make_shared<Node>(node.shape, node.dtype, node.device, node.definition());
}

bool is_expanding(std::int64_t size, std::int64_t scale) {
  constexpr std::int64_t always_affordable = 1 << 16;
  return size > always_affordable && size / 2 > scale;
}

const NodePtr& Handle::empty() {
  static constinit Interned<NodePtr> interned;
  return interned.get([] { return make_node({0}, float64, Device::cpu(), Constant{}); });
}

}  // namespace tilery::graph
