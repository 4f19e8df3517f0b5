#include "exec/streaming/call.h"

#include <algorithm>

#include "core/checked.h"
#include "core/fail.h"
#include "core/shape.h"
#include "exec/run.h"

namespace tilery::exec {
namespace {

void check_fits_whole(const Scope& scope, const plan::StreamedCall& call) {
  std::int64_t bytes = 0;
  for (const auto* list : {&call.operands, &call.results}) {
    for (const auto& [type, first, strides] : *list) {
      bytes =
          saturating_add(bytes, saturating_mul(element_count(type.shape), itemsize(type.dtype)));
    }
  }
  // As much again is left for the call's own use.
  const auto needed = saturating_mul(bytes, 2);
  const auto limit = scope.options().memory_limit.value_or(INT64_MAX);
  if (needed <= limit) return;
  fail<MemoryError>(
      "streaming: {} works on whole tensors, and needs a memory limit of {} bytes ({}M), not {}",
      call.op->name(), needed, ceil_div(needed, std::int64_t{1} << 20), limit);
}

}  // namespace

void stream(Scope& scope, const plan::StreamedCall& call, std::span<Home> slots) {
  check_fits_whole(scope, call);
  graph::Nodes operands;
  for (const auto& [type, first, strides] : call.operands) {
    graph::Operation place = graph::Constant{};
    if (first.slot >= 0) {
      const Home& home = slots[first.slot];
      place = graph::Stored{home.buffer, home.origin + first.byte_offset, strides};
    }
    operands.push_back(graph::make_node(type.shape, type.dtype, Device::cpu(), std::move(place)));
  }
  const auto node =
      graph::make_node({}, bool_, Device::cpu(), graph::Call{call.op}, std::move(operands));
  graph::Nodes results;
  std::vector<int> result_slots;
  for (int number = 0; number < std::ssize(call.results); ++number) {
    const auto& [type, first, strides] = call.results[number];
    if (first.slot < 0) continue;
    results.push_back(graph::make_node(type.shape, type.dtype, Device::cpu(), graph::Result{number},
                                       graph::Nodes({&node, 1})));
    result_slots.push_back(first.slot);
  }
  const Scope::Pause whole(scope);
  const Outputs outputs = run(graph::Function(results), {}, {}, plan::Results::apart);
  for (std::size_t i = 0; i < outputs.size(); ++i) slots[result_slots[i]] = {outputs[i].buffer};
}

}  // namespace tilery::exec
