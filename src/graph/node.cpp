#include "graph/node.h"

#include <algorithm>
#include <mutex>

#include "core/checked.h"
#include "core/interned.h"
#include "core/shape.h"
#include "runtime/fork.h"
#include "runtime/mapping.h"

namespace tilery::graph {

namespace {

constinit std::atomic<std::uint64_t> operations_written = 0;

std::uint64_t signature_of(const Definition& definition, DType dtype) {
  if (definition.as<View>() != nullptr) return definition.inputs[0]->signature;
  std::string_view name;
  if (const auto* elementwise = definition.as<Elementwise>()) name = elementwise->function->name;
  if (const auto* reduce = definition.as<Reduce>()) name = reduce->reducer->name;
  if (const auto* call = definition.as<Call>()) name = call->op->name();
  // No address goes in, since what it decides must be the same in every run.
  std::uint64_t own = definition.operation.index() * dtype_count + static_cast<std::size_t>(dtype);
  for (const char letter : name) own = own * 131 + static_cast<unsigned char>(letter);
  std::uint64_t below = 0;
  for (const NodePtr& input : definition.inputs) below = below * 8191 + input->signature;
  return below << 16U | (own & UINT16_MAX);
}

}  // namespace

Definition::Definition(Operation&& operation, Nodes&& inputs, DType dtype)
    : operation(std::move(operation)), inputs(std::move(inputs)) {
  is_traced = as<Parameter>() != nullptr;
  if (const auto* stored = as<Stored>()) {
    source_size = stored->buffer->bytes / itemsize(dtype);
    is_traced = stored->is_planned();
    reads_foreign_memory = stored->buffer->origin != runtime::Buffer::Origin::allocated;
  }
  if (const auto* call = as<Call>()) {
    is_item_program = call->op->is_item_program(types_of(this->inputs));
  }
  std::int64_t next_review = 0;
  const auto build_on = [&](const Definition& below) {
    depth = std::max(depth, below.depth + 1);
    if (as<Result>() != nullptr) is_item_program = below.is_item_program;
    if (below.is_traced) is_traced = true;
    if (below.reads_foreign_memory) reads_foreign_memory = true;
    source_size = as<Concat>() != nullptr ? saturating_add(source_size, below.source_size)
                                          : std::max(source_size, below.source_size);
    next_review = std::max(next_review, below.review_depth.load(std::memory_order_relaxed));
  };
  for (const NodePtr& input : this->inputs) input->peek(build_on);
  review_depth.store(next_review, std::memory_order_relaxed);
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

Node::Node(Shape shape, DType dtype, Device device, DefinitionPtr definition,
           std::uint64_t signature)
    : shape(std::move(shape)),
      size(element_count(this->shape)),
      dtype(dtype),
      device(device),
      serial(definition->inputs.empty() ? 0 : ++operations_written),
      signature(signature),
      definition_(std::move(definition)) {}

std::int64_t Node::bytes() const { return saturating_mul(size, itemsize(dtype)); }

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
  const bool is_stored_result = definition->as<Result>() != nullptr && !definition->is_item_program;
  if (is_stored_result || definition->as<Parameter>() != nullptr) {
    // It will be a buffer before anything reads it.
    definition->source_size = std::max(definition->source_size, element_count(shape));
  }
  const std::uint64_t signature = signature_of(*definition, dtype);
  return std::make_shared<Node>(std::move(shape), dtype, device, std::move(definition), signature);
}

Types types_of(std::span<const NodePtr> nodes) {
  Types types;
  types.reserve(nodes.size());
  for (const NodePtr& node : nodes) types.push_back(node->type());
  return types;
}

Nodes make_call(OperatorPtr op, Nodes&& operands, Types types) {
  const Device device = operands[0]->device;
  const auto all =
      types.size() > 1 ? std::make_shared<std::vector<std::weak_ptr<Node>>>() : nullptr;
  const NodePtr call = make_node({}, bool_, device, Call{std::move(op), all}, std::move(operands));
  Nodes nodes({&call, 1});
  for (auto& [shape, dtype] : types) {
    const Result result{static_cast<int>(nodes.size() - 1)};
    nodes.push_back(make_node(std::move(shape), dtype, device, result, Nodes({&call, 1})));
    if (all) all->emplace_back(nodes.back());
  }
  return nodes;
}

NodePtr twin_of(const Node& node) {
  return std::make_shared<Node>(node.shape, node.dtype, node.device, node.definition(),
                                node.signature);
}

std::uint64_t latest_serial() { return operations_written; }

bool is_own_memory(const Node& node) {
  const DefinitionPtr definition = node.definition();
  const auto* stored = definition->as<Stored>();
  return stored != nullptr && stored->buffer->origin == runtime::Buffer::Origin::allocated &&
         !may_overlap_itself(node.shape, stored->strides);
}

bool is_sole_holder(const NodePtr& node) {
  return node.use_count() == 1 && is_own_memory(*node) &&
         node->definition()->as<Stored>()->buffer.use_count() == 1;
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
