// Calls as stages of an executable for streaming.
#include <algorithm>

#include "core/checked.h"
#include "core/shape.h"
#include "kernels/library.h"
#include "plan/stager.h"

namespace tilery::plan {
namespace {

using graph::NodePtr;
using graph::Stored;

/// The stages that `function` would have in memory, without their kernels.
Executable rehearse(const graph::Function& function) {
  const runtime::Backend& backend = kernels::library_of(function.device()).backend;
  const Job job(function, {}, slot_alignment(backend));
  return make_executable(job, {}, Results::unmoved, {backend, nullptr});
}

/// Without the results that can be written straight to their destinations.
std::int64_t peak_bytes_of(const Executable& executable) {
  std::vector<std::int64_t> sizes = executable.slot_bytes;
  for (const auto& [type, first, strides] : executable.results) {
    if (sizes[first.slot] == byte_count(type.shape, type.dtype)) sizes[first.slot] = 0;
  }
  std::int64_t held = 0;
  std::int64_t peak = 0;
  for (const Stage& stage : executable.stages) {
    for (const int slot : stage.allocated) held = saturating_add(held, sizes[slot]);
    peak = std::max(peak, held);
    for (const int slot : stage.released) held -= sizes[slot];
  }
  return peak;
}

}  // namespace

graph::Function StreamedCall::function_of(const Shape& part, Device device,
                                          std::span<const Stored> places) const {
  const auto node_of = [&](graph::Type type, graph::Operation&& operation, graph::Nodes&& inputs) {
    std::ranges::copy(part, type.shape.begin());
    return graph::make_node(std::move(type.shape), type.dtype, device, std::move(operation),
                            std::move(inputs));
  };
  graph::Nodes inputs;
  auto place = places.begin();
  for (const auto& [type, first, strides] : operands) {
    inputs.push_back(
        node_of(type, first.slot < 0 ? graph::Constant{} : graph::Operation(*place++), {}));
  }
  const NodePtr call = graph::make_node({}, bool_, device, graph::Call{op}, std::move(inputs));
  graph::Nodes roots;
  for (int number = 0; number < std::ssize(results); ++number) {
    if (results[number].first.slot < 0) continue;
    roots.push_back(node_of(results[number].type, graph::Result{number}, graph::Nodes({&call, 1})));
  }
  return graph::Function(roots);
}

graph::Nodes Stager::streamed_call(const graph::OperatorPtr& op, const graph::Nodes& operands,
                                   const graph::Types& types) {
  StreamedCall call{op};
  graph::Types operand_types;
  std::vector<Stored> places;
  const auto add_to = [&](std::vector<Operand>& list, const graph::Type& type, const auto& place) {
    list.push_back({type, {}, {}});
    if (element_count(type.shape) == 0) return;
    places.push_back(place());
    list.back() = {type, place_in_slot(places.back()), places.back().strides};
  };
  for (const NodePtr& operand : operands) {
    add_to(call.operands, operand_types.emplace_back(operand->type()),
           [&] { return read(operand); });
  }
  auto result_number = places.size();
  for (const graph::Type& type : types) add_to(call.results, type, [&] { return allocate(type); });

  const bool has_batch = op->has_batch(operand_types);
  const Device device = has_batch ? *target_.streamed_on : device_;
  const Executable in_memory = rehearse(call.function_of({}, device, places));
  if (has_batch) {
    const auto first = types[0].shape.begin();
    call.batch.emplace(first, first + op->batch_rank(operand_types));
    call.working_bytes = saturating_add(
        peak_bytes_of(in_memory),
        saturating_mul(element_count(*call.batch), op->working_bytes(operand_types, device)));
  }

  graph::Nodes results;
  auto usual = in_memory.results.begin();
  for (auto& [type, first, strides] : call.results) {
    graph::Operation value = graph::Constant{};
    if (first.slot >= 0) {
      // The order of a sum over it follows its layout.
      strides = usual++->strides;
      value = Stored{places[result_number++].buffer, 0, strides};
    }
    results.push_back(graph::make_node(type.shape, type.dtype, device_, std::move(value)));
  }
  std::vector<int> slots;
  slots.reserve(places.size());
  for (const Stored& place : places) slots.push_back(place_in_slot(place).slot);
  add(std::move(call), slots);
  return results;
}

void Stager::drop_unread_results() {
  for (std::size_t i = 0; i < executable_.stages.size(); ++i) {
    Stage& stage = executable_.stages[i];
    auto* const call = std::get_if<StreamedCall>(&stage.action);
    if (call == nullptr) continue;
    for (auto& [type, first, strides] : call->results) {
      if (first.slot < 0 || last_use_[first.slot] != i) continue;
      call->working_bytes = saturating_add(call->working_bytes, executable_.slot_bytes[first.slot]);
      std::erase(stage.allocated, std::exchange(first, {}).slot);
    }
  }
}

}  // namespace tilery::plan
