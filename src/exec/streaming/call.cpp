#include "exec/streaming/call.h"

#include <algorithm>
#include <map>

#include "core/checked.h"
#include "core/dtype.h"
#include "core/fail.h"
#include "core/shape.h"
#include "exec/run.h"
#include "exec/streaming/team.h"

namespace tilery::exec {
namespace {

/// A call takes about so many times as long for an element as a fused kernel does.
constexpr double call_work = 4;

struct Array {
  const plan::Operand& operand;
  bool is_result;
};

std::vector<Array> arrays_of(const plan::StreamedCall& call) {
  std::vector<Array> arrays;
  for (const auto* list : {&call.operands, &call.results}) {
    for (const plan::Operand& operand : *list) {
      if (operand.first.slot >= 0) arrays.push_back({operand, list == &call.results});
    }
  }
  return arrays;
}

/// `places` has one for each of the call's arrays.
void run_part(const plan::StreamedCall& call, const Shape& part, Device device,
              std::span<const graph::Stored> places) {
  const graph::Function function = call.function_of(part, device, places);
  run(function, {}, places.last(function.results.size()), plan::Results::apart);
}

std::string item_of(const plan::StreamedCall& call) {
  const Shape& shape = call.operands[0].type.shape;
  const Shape item(shape.begin() + std::ssize(*call.batch), shape.end());
  if (item.size() == 2) return fmt::format("a {} x {} matrix", item[0], item[1]);
  return fmt::format("{} elements", element_count(item));
}

/// For each axis of an array, its variable in the footprint.
using Variables = std::vector<index::Var>;

graph::Stored staged(const tiles::Tile& tile, std::size_t touch, const Variables& variables,
                     std::span<std::byte* const> pointers, Device device) {
  const auto& [slot, address] = tile.places[touch];
  const tiles::Region& region = tile.regions[slot - tile.places.size()];
  Strides strides(variables.size());
  for (const auto& [stride, atom] : address.terms()) {
    strides[std::ranges::find(variables, atom->var) - variables.begin()] = stride;
  }
  const runtime::Buffer memory{
      pointers[slot], region.bytes(), device, runtime::Buffer::Origin::allocated, {}};
  return {std::make_shared<runtime::Buffer>(memory), address.constant() * region.value_bytes,
          std::move(strides)};
}

}  // namespace

std::vector<plan::Place> places_of(const plan::StreamedCall& call) {
  std::vector<plan::Place> places;
  for (const Array& array : arrays_of(call)) places.push_back(array.operand.first);
  return places;
}

Sweep sweep_of(const Scope& scope, const plan::StreamedCall& call) {
  Sweep sweep{fmt::format("{} of {}", call.op->name(), item_of(call)), {}};
  tiles::Footprint& footprint = sweep.footprint;
  // Arrays share the variable of an axis on which they agree, as they do on the batch.
  std::map<std::pair<std::size_t, std::int64_t>, index::Var> known;
  const auto variables_of = [&](const Shape& shape) {
    Variables variables;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      const auto [found, is_new] = known.emplace(std::pair(axis, shape[axis]), known.size());
      if (is_new) footprint.extents.push_back(shape[axis]);
      variables.push_back(found->second);
    }
    return variables;
  };
  footprint.loops = variables_of(*call.batch);

  std::vector<Variables> variables;
  // The operands of `a @ a.T` are staged once, so that its kernel still knows them for one.
  std::map<std::tuple<int, std::int64_t, DType>, int> buffers;
  for (const auto& [operand, is_result] : arrays_of(call)) {
    const auto& [shape, dtype] = operand.type;
    const std::tuple start(operand.first.slot, operand.first.byte_offset, dtype);
    const int number = buffers.emplace(start, variables.size()).first->second;
    index::Map at;
    for (const index::Var var : variables.emplace_back(variables_of(shape))) {
      at.push_back(footprint.extents[var] > 1 ? index::Expr::variable(var) : index::Expr());
    }
    footprint.touches.push_back(
        {number, itemsize(dtype), is_result, index::dot(at, operand.strides)});
    // Only in a stage is a part of a result laid out and aligned as the call would allocate it.
    footprint.is_staged.push_back(true);
    // A kernel trusts the indices and masks that it has checked or counted, and a file may change.
    if (!is_result && kind_of(dtype) < Kind::real) sweep.may_read_in_place = false;
    sweep.work += call_work * static_cast<double>(element_count(shape));
  }
  sweep.working_bytes = ceil_div(call.working_bytes, element_count(*call.batch));
  sweep.launch = [&call, variables, device = scope.options().device](
                     const tiles::Tile& tile, std::span<std::byte* const> pointers) {
    Shape part;
    for (const tiles::Piece& piece : tile.box) part.push_back(piece.size);
    std::vector<graph::Stored> places;
    places.reserve(variables.size());
    for (std::size_t i = 0; i < variables.size(); ++i) {
      places.push_back(staged(tile, i, variables[i], pointers, device));
    }
    run_part(call, part, device, places);
  };
  return sweep;
}

void check_fits_whole(const Scope& scope, const plan::StreamedCall& call) {
  std::int64_t bytes = 0;
  for (const auto& [operand, is_result] : arrays_of(call)) {
    const auto& [shape, dtype] = operand.type;
    bytes = saturating_add(bytes, saturating_mul(element_count(shape), itemsize(dtype)));
  }
  // As much again is left for the call's own use.
  const auto needed = saturating_mul(bytes, 2);
  const auto limit = scope.options().memory_limit.value_or(INT64_MAX);
  if (needed <= limit) return;
  fail<MemoryError>(
      "streaming: {} works on whole tensors, and needs a memory limit of {} bytes ({}M), not {}",
      call.op->name(), needed, ceil_div(needed, std::int64_t{1} << 20), limit);
}

void run_whole(Scope& scope, const plan::StreamedCall& call, std::span<const Home> homes) {
  std::vector<graph::Stored> places;
  for (const Array& array : arrays_of(call)) {
    const Home& home = homes[places.size()];
    places.push_back({home.buffer, home.origin, array.operand.strides});
  }
  const Scope::Pause in_memory(scope);
  // They would count against the limit.
  scope.drop_stages();
  together(scope.team(), [&] { run_part(call, {}, Device::cpu(), places); });
}

}  // namespace tilery::exec
