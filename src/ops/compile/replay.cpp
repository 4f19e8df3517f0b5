#include "ops/compile/replay.h"

#include <bit>
#include <set>

#include "exec/capturing.h"
#include "exec/devices.h"
#include "exec/plan_cache.h"
#include "exec/run.h"
#include "graph/view.h"
#include "plan/rolling.h"

namespace tilery::ops {
namespace {

using graph::NodePtr;
using List = Address::List;

/// A plan has no result twice.
graph::Nodes distinct_values(std::span<const Delivery> deliveries) {
  graph::Nodes values;
  std::set<const graph::Node*> seen;
  for (const Delivery& delivery : deliveries) {
    const NodePtr& value = delivery.value;
    const bool is_new = seen.insert(value.get()).second;
    values.push_back(
        is_new ? value
               : graph::make_view(value, value->shape, index::identity_map(value->shape.size())));
  }
  return values;
}

/// Memory with no address yet, but with the alignment that the delivery will have.
graph::Stored planned_place(const Delivery& delivery) {
  auto buffer = std::make_shared<runtime::Buffer>();
  buffer->device = delivery.value->device;
  buffer->origin = runtime::Buffer::Origin::borrowed;
  return {std::move(buffer), delivery.skew ? Program::alignment + *delivery.skew : 0,
          delivery.strides};
}

graph::Nodes with_loops_rolled(graph::Nodes roots) {
  const graph::Function function(roots);
  transform::Steps steps = transform::find_steps(function);
  const auto rolled = plan::rolled(function, steps);
  return rolled ? graph::Nodes(rolled->roots()) : std::move(roots);
}

/// Kernels take a constant as an argument, where they would load a parameter.
graph::Function with_constants_for(std::span<const NodePtr> numbers,
                                   std::span<const NodePtr> roots) {
  std::vector<graph::DefinitionPtr> own;
  for (const NodePtr& number : numbers) {
    own.push_back(number->definition());
    number->restore(
        std::make_shared<graph::Definition>(graph::Constant{}, graph::Nodes(), float64));
  }
  graph::Function function(roots);
  for (std::size_t i = 0; i < own.size(); ++i) numbers[i]->restore(own[i]);
  return function;
}

}  // namespace

Replay::Replay(const Parameters& parameters, std::span<const Delivery> deliveries)
    : backend_(exec::backend_of(deliveries[0].value->device)) {
  const graph::Function function =
      with_constants_for(parameters.numbers, with_loops_rolled(distinct_values(deliveries)));
  std::vector<graph::Stored> destinations;
  for (const Delivery& delivery : deliveries) destinations.push_back(planned_place(delivery));
  plan::Job job(function, destinations, Program::alignment);
  addresses_.resize(job.buffers.size());

  std::map<const graph::Node*, int> leaves;
  for (int entry = 0; entry < function.size(); ++entry) {
    if (function.is_leaf(entry)) leaves.emplace(&function.node(entry), entry);
  }
  for (const auto& [node, skew] : parameters.inputs) {
    if (leaves.contains(node.get())) job.sources[leaves[node.get()]].placement.byte_offset = skew;
  }
  for (std::size_t i = 0; i < deliveries.size(); ++i) {
    Address place = deliveries[i].place;
    plan::Placement& output = job.outputs[i];
    const auto* input = place.list == List::inputs ? &parameters.inputs[place.number] : nullptr;
    if (input != nullptr && leaves.contains(input->node.get())) {
      output.buffer = job.sources[leaves[input->node.get()]].placement.buffer;
      output.byte_offset = input->skew + place.byte_offset;
    } else {
      place.byte_offset -= output.byte_offset;
      addresses_[output.buffer] = place;
    }
  }
  bind(job, parameters, leaves);
  executable_ =
      exec::load_executable(job, transform::find_steps(function), plan::Results::apart, backend_);
}

void Replay::bind(const plan::Job& job, const Parameters& parameters,
                  const std::map<const graph::Node*, int>& leaves) {
  std::set<int> bound;
  for (int number = 0; const auto& [node, skew] : parameters.inputs) {
    if (const auto found = leaves.find(node.get()); found != leaves.end()) {
      addresses_[job.sources[found->second].placement.buffer] = {List::inputs, number, -skew};
      bound.insert(found->second);
    }
    ++number;
  }
  scalars_.assign(job.scalars.begin(), job.scalars.end());
  for (int number = 0; const NodePtr& node : parameters.numbers) {
    if (const auto found = leaves.find(node.get()); found != leaves.end()) {
      numbers_.emplace_back(job.sources[found->second].first_scalar, number);
    }
    ++number;
  }
  for (const auto& [node, entry] : leaves) {
    // It is left over from another capture.
    if (job.function.definition(entry).is_traced && !bound.contains(entry)) {
      exec::Capturing::refuse_read();
    }
    if (job.function.as<graph::Stored>(entry) == nullptr) continue;
    const int buffer = job.sources[entry].placement.buffer;
    const auto& [memory, byte_offset] = job.buffers[buffer];
    addresses_[buffer].byte_offset = reinterpret_cast<std::intptr_t>((*memory)->data) + byte_offset;
    constants_.push_back(*memory);
  }
}

void Replay::run(const Program::Call& call, void* reports) const {
  static constexpr void* origin = nullptr;
  const std::array<void* const*, 4> lists{&origin, call.inputs.data(), call.outputs.data(),
                                          &reports};
  exec::Pointers pointers;
  for (const auto& [list, number, byte_offset] : addresses_) {
    const auto first = reinterpret_cast<std::intptr_t>(lists[static_cast<int>(list)][number]);
    pointers.push_back(reinterpret_cast<std::byte*>(first + byte_offset));
  }
  plan::Job::List<std::uint64_t> scalars{std::span(scalars_)};
  for (const auto& [place, number] : numbers_) {
    scalars[place] = std::bit_cast<std::uint64_t>(call.numbers[number]);
  }
  exec::run_executable(executable_, backend_, std::move(pointers), {}, scalars);
}

}  // namespace tilery::ops
