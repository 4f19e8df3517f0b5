#include "graph/view.h"

#include <algorithm>

#include "core/shape.h"
#include "index/simplify.h"

namespace tilery::graph {

NodePtr make_view(const NodePtr& input, Shape shape, index::Map map) {
  const DefinitionPtr definition = input->definition();
  if (const auto* constant = definition->as<Constant>()) {
    return make_node(std::move(shape), input->dtype, input->device, *constant);
  }
  const auto* stored = definition->as<Stored>();
  if (stored != nullptr && element_count(shape) > 0 &&
      std::ranges::all_of(map, &index::Expr::is_affine)) {
    Stored place = *strided_view(*stored, input->dtype, shape, map);
    return make_alias(*input, std::move(shape), std::move(place));
  }
  return make_node(std::move(shape), input->dtype, input->device, View{std::move(map)},
                   Nodes({&input, 1}));
}

NodePtr make_alias(const Node& node, Shape shape, Stored place) {
  return std::make_shared<Node>(std::move(shape), node.dtype, node.device,
                                std::make_shared<Definition>(std::move(place), Nodes(), node.dtype),
                                node.signature);
}

NodePtr rebuilt(const Node& node, const Definition& definition, Nodes&& inputs) {
  if (const auto* view = definition.as<View>()) return make_view(inputs[0], node.shape, view->map);
  Operation operation = definition.operation;
  // They are the results of the other call.
  if (auto* call = std::get_if<Call>(&operation)) call->results.reset();
  return make_node(node.shape, node.dtype, node.device, std::move(operation), std::move(inputs));
}

NodePtr base_of(NodePtr node) {
  for (DefinitionPtr how; (how = node->definition())->as<View>() != nullptr;) node = how->inputs[0];
  return node;
}

std::optional<Stored> place_of(const NodePtr& node, const Stored* supposed) {
  SmallVector<std::pair<const Node*, DefinitionPtr>, 4> chain;
  chain.emplace_back(node.get(), node->definition());
  while (chain.back().second->as<View>() != nullptr) {
    const Node* input = chain.back().second->inputs[0].get();
    chain.emplace_back(input, input->definition());
  }
  const auto* stored = chain.back().second->as<Stored>();
  if (stored == nullptr && supposed == nullptr) return std::nullopt;
  std::optional place = stored != nullptr ? *stored : *supposed;
  for (chain.pop_back(); place && !chain.empty(); chain.pop_back()) {
    const auto& [view, definition] = chain.back();
    place = strided_view(*place, view->dtype, view->shape, definition->as<View>()->map);
  }
  return place;
}

std::optional<Stored> strided_view(const Stored& stored, DType dtype, const Shape& shape,
                                   const index::Map& map) {
  index::Expr address = index::dot(map, stored.strides);
  // The divisions of a reshape cancel where axes follow each other.
  if (!address.is_affine()) address = index::simplify(address, shape);
  if (!address.is_affine()) return std::nullopt;
  Strides strides(shape.size());
  for (const auto& [coefficient, atom] : address.terms()) {
    if (shape[atom->var] > 1) strides[atom->var] = coefficient;
  }
  return Stored{stored.buffer, stored.byte_offset + address.constant() * itemsize(dtype),
                std::move(strides)};
}

std::optional<std::vector<index::Range>> large_box_of(const Update& update, const Shape& shape,
                                                      const Node& base) {
  if (element_count(shape) <= base.size / 2) return std::nullopt;
  std::vector<index::Range> box;
  std::int64_t volume = 1;
  for (const index::Expr& expr : update.region) {
    const auto [low, high] = box.emplace_back(index::range(expr, shape));
    volume *= high - low + 1;
  }
  return volume == element_count(shape) ? std::optional(std::move(box)) : std::nullopt;
}

}  // namespace tilery::graph
