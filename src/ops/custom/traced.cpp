#include "ops/custom/traced.h"

#include <cstring>
#include <unordered_map>

#include "core/fail.h"
#include "ops/build.h"
#include "ops/transforms/annotations.h"
#include "scalar/tracer.h"

namespace tilery::ops {
namespace {

using graph::Handle;
using graph::NodePtr;

ElementBits bits_of(const Tensor& element) {
  const graph::DefinitionPtr definition = Handle::node(element)->definition();
  if (const auto* constant = definition->as<graph::Constant>()) return constant->bits;
  const Tensor on_host = element.to(Device::cpu());
  const auto* bytes = static_cast<const std::byte*>(on_host.data());
  const std::size_t part_size = size_of(scalar::part_type(element.dtype()));
  ElementBits bits{};
  for (int i = 0; i < scalar::part_count(element.dtype()); ++i) {
    std::memcpy(&bits[i], bytes + i * part_size, part_size);
  }
  return bits;
}

}  // namespace

Traced::Traced(std::string name, const std::vector<DType>& dtypes, Device device,
               const std::function<Tuple(const Fields&)>& function)
    : name_(std::move(name)) {
  for (const DType dtype : dtypes) {
    placeholders_.push_back(Handle::wrap(graph::make_node({}, dtype, device, graph::Parameter{})));
  }
  results_ = function(placeholders_);
}

template <class T>
std::vector<T> Traced::replay(const std::vector<Tensor>& outputs, const auto& argument,
                              const auto& constant, const auto& call) const {
  std::unordered_map<const graph::Node*, T> values;
  for (std::size_t i = 0; i < placeholders_.size(); ++i) {
    values.emplace(Handle::node(placeholders_[i]).get(), argument(i));
  }
  const auto value_of = [&](const NodePtr& node) -> const T& {
    if (!node->shape.empty()) {
      fail<ShapeError>(
          "{} works on single elements, but uses a tensor of shape {}; pass that as "
          "another input",
          name_, to_string(node->shape));
    }
    const auto known = values.find(node.get());
    if (known != values.end()) return known->second;
    return values.emplace(node.get(), constant(Handle::wrap(node))).first->second;
  };

  std::vector<NodePtr> roots;
  for (const Tensor& output : outputs) roots.push_back(Handle::node(output));
  const graph::Function trace(roots);
  for (const auto& [node, definition, first_edge] : trace.entries) {
    if (!definition->is_traced || values.contains(node)) continue;
    if (definition->inputs.empty()) {
      fail<ValueError>("{} uses a value that was kept from another call", name_);
    }
    if (annotation_in(*definition)) continue;
    const auto* result = definition->template as<graph::Result>();
    const graph::DefinitionPtr source = result ? definition->inputs[0]->definition() : definition;
    std::vector<T> args;
    for (const NodePtr& input : source->inputs) args.push_back(value_of(input));
    if (annotation_in(*source)) {
      // It gives its first operands.
      if constexpr (std::is_same_v<T, Tensor>) {
        if (Differentiating::is_on()) args = make_call(source->as<graph::Call>()->op, args);
      }
      values.emplace(node, args[result->number]);
      continue;
    }
    const auto* elementwise = definition->template as<graph::Elementwise>();
    if (!definition->is_fusable() || definition->is_item_program) {
      fail<ValueError>("{} works on single elements, so it cannot hold a scan, a sort or the like",
                       name_);
    }
    if (definition->template as<graph::Reduce>() != nullptr) {
      fail<ValueError>("{} works on single elements, and cannot hold a reduction", name_);
    }
    values.emplace(node, elementwise != nullptr ? call(*elementwise->function, args) : args[0]);
  }
  std::vector<T> results;
  for (const NodePtr& root : roots) results.push_back(value_of(root));
  return results;
}

std::vector<Tensor> Traced::apply(const std::vector<Tensor>& outputs,
                                  std::span<const Tensor> args) const {
  return replay<Tensor>(
      outputs, [&](std::size_t position) { return args[position]; },
      [](const Tensor& constant) { return constant; },
      [&](const scalar::Function& function, const std::vector<Tensor>& values) {
        return make_elementwise(name_, function, values);
      });
}

scalar::Program Traced::program(const std::vector<Tensor>& outputs) const {
  using scalar::Values;
  const auto flatten = [](const std::vector<Values>& elements) {
    Values parts;
    for (const Values& each : elements) parts.insert(parts.end(), each.begin(), each.end());
    return parts;
  };
  scalar::Tracer tracer;
  const auto results = replay<Values>(
      outputs, [&](std::size_t position) { return tracer.input(placeholders_[position].dtype()); },
      [&](const Tensor& constant) { return tracer.constant(constant.dtype(), bits_of(constant)); },
      [&](const scalar::Function& function, const std::vector<Values>& args) {
        return tracer.call(function.program, flatten(args));
      });
  return tracer.finish(flatten(results));
}

}  // namespace tilery::ops
