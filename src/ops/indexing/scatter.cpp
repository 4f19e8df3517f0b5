// From tensors to the loops that the scatter kernels run.
#include "ops/indexing/places.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>
#include <ranges>
#include <tuple>

#include "core/shape.h"
#include "kernels/library.h"
#include "ops/build.h"
#include "ops/reductions/derivatives.h"
#include "ops/transforms/batching.h"
#include "ops/transforms/lists.h"
#include "ops/transforms/rules.h"
#include "scalar/primitive.h"
#include "tilery/creation.h"
#include "tilery/elementwise.h"
#include "tilery/operators.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

using indexing::Combine;
using indexing::Loop;

/// The places as positions along one evenly spaced axis through the target's memory.
struct PlaceAxis {
  Tensor positions;
  std::int64_t extent = 1;
  std::int64_t step = 0;
  /// Where position 0 lies, from the view's first element.
  std::int64_t origin = 0;
};

Tensor from_start(const Tensor& indices, std::int64_t extent) {
  return where(indices < 0, indices + extent, indices);
}

PlaceAxis place_axis(const Tensor& view, const Strides& strides, const Places& places) {
  if (places.axes.size() == 1) {
    return {places.indices[0], view.shape()[places.axes[0]], strides[places.axes[0]]};
  }
  PlaceAxis joined{make_constant({}, int64, places.shape, view.device())};
  for (const int axis : places.axes) joined.step = std::gcd(joined.step, strides[axis]);
  for (std::size_t i = 0; i < places.axes.size() && joined.step != 0; ++i) {
    const auto extent = view.shape()[places.axes[i]];
    const auto steps = strides[places.axes[i]] / joined.step;
    const auto lowest = std::min<std::int64_t>(steps * (extent - 1), 0);
    joined.positions = joined.positions + (from_start(places.indices[i], extent) * steps - lowest);
    joined.extent += std::abs(steps) * (extent - 1);
    joined.origin += lowest * joined.step;
  }
  return joined;
}

/// Fastest first, with those joined that continue each other. None has extent 1.
std::vector<Loop> joined_loops(const std::vector<Loop>& slowest_first) {
  std::vector<Loop> joined;
  for (const Loop& loop : slowest_first | std::views::reverse) {
    if (loop.extent == 1) continue;
    Loop* const faster = joined.empty() ? nullptr : &joined.back();
    if (faster != nullptr && loop.target_step == faster->extent * faster->target_step &&
        loop.value_step == faster->extent * faster->value_step) {
      faster->extent *= loop.extent;
    } else {
      joined.push_back(loop);
    }
  }
  return joined;
}

/// `values` has the rank of the picked shape; so have the strides, which are 0 where it broadcasts.
plan::Array read_broadcast(plan::Lowering& lowering, const Tensor& values) {
  plan::Array input = lowering.read(values);
  for (int axis = 0; axis < values.ndim(); ++axis) {
    if (values.shape()[axis] == 1) input.strides[axis] = 0;
  }
  return input;
}

/// The step from one entry to the next, if it is always the same. `strides` begin with those of the
/// entries' axes.
std::optional<std::int64_t> even_step(const Shape& entries, const std::int64_t* strides) {
  std::vector<Loop> loops;
  for (std::size_t i = 0; i < entries.size(); ++i) loops.push_back({entries[i], 0, strides[i]});
  loops = joined_loops(loops);
  if (loops.size() > 1) return std::nullopt;
  return loops.empty() ? 0 : loops[0].value_step;
}

std::optional<std::int64_t> entry_step(const Strides& strides, const Places& places) {
  return even_step(places.shape, strides.data() + places.axes_before);
}

/// The first position, and the step to the next. One column of a table is read where it lies.
std::pair<plan::Place, std::int64_t> read_positions(plan::Lowering& lowering,
                                                    const Tensor& positions) {
  if (plan::Lowering::is_in_memory(positions)) {
    const plan::Array input = lowering.read(positions);
    const auto step = even_step(positions.shape(), input.strides.data());
    if (step) return {input.first, *step};
  }
  return {lowering.read_row_major(positions).first, 1};
}

/// As `read_broadcast`, in a layout that has an `entry_step`.
plan::Array read_values(plan::Lowering& lowering, const Tensor& values, const Places& places,
                        std::size_t rank) {
  Shape shape = values.shape();
  shape.insert(shape.begin(), rank - shape.size(), 1);
  plan::Array input = read_broadcast(lowering, reshape(values, shape));
  if (entry_step(input.strides, places)) return input;
  std::ranges::copy(places.shape, shape.begin() + places.axes_before);
  return read_broadcast(lowering, lowering.copy(broadcast_to(values, shape)).tensor);
}

/// The loop that lies closest in the target is the run, if it is closer than the places are.
void set_loops(indexing::Scatter& job, const std::vector<Loop>& slowest_first) {
  std::vector<Loop> loops = joined_loops(slowest_first);
  const auto closest = std::ranges::min_element(
      loops, {}, [](const Loop& loop) { return std::abs(loop.target_step); });
  job.run = {1, 0, 0};
  // One that fits a few cache lines is a run in any case: each line costs a pass over the places.
  constexpr std::int64_t short_span = 16;
  if (closest != loops.end() &&
      (job.count == 1 || std::abs(closest->target_step) < std::abs(job.place_step) ||
       std::abs(closest->target_step) * closest->extent <= short_span)) {
    job.run = *closest;
    loops.erase(closest);
  }
  job.lines = 1;
  for (const Loop& loop : loops) {
    job.outer[job.outer_count++] = loop;
    job.lines *= loop.extent;
  }
}

Tensor keys_of(const PlaceAxis& axis) {
  const Tensor places = astype(from_start(axis.positions, axis.extent), uint64);
  return astype(minimum(places, axis.extent), indexing::key_dtype(axis.extent));
}

/// How a scatter is computed.
struct Method {
  Combine combine;
  DType dtype;
};

Method method_for(DType dtype, Combine combine) {
  if (combine == Combine::assign || itemsize(dtype) >= 4) return {combine, dtype};
  if (dtype == bool_ && combine == Combine::add) return {Combine::max, int32};
  return {combine, is_half(dtype) ? float32 : int32};
}

void scatter_into(plan::Lowering& lowering, const plan::Array& target, const Places& places,
                  const Tensor& values, Method method) {
  const kernels::Library& library = kernels::library_of(lowering.device());
  const Tensor& view = target.tensor;
  const std::vector<int> view_axes = places.view_axes(view.ndim());
  const plan::Array source =
      read_values(lowering, astype(values, method.dtype), places, view_axes.size());
  const PlaceAxis axis = place_axis(view, target.strides, places);
  const int parts = scalar::part_count(method.dtype);

  indexing::Scatter unplaced{};
  unplaced.count = axis.positions.size();
  unplaced.extent = axis.extent;
  unplaced.place_step = axis.step * parts;
  unplaced.entry_step = entry_step(source.strides, places).value_or(0) * parts;
  std::vector<Loop> loops;
  for (std::size_t i = 0; i < view_axes.size(); ++i) {
    if (view_axes[i] < 0) continue;
    loops.push_back({view.shape()[view_axes[i]], target.strides[view_axes[i]] * parts,
                     source.strides[i] * parts});
  }
  loops.push_back({parts, 1, 1});
  set_loops(unplaced, loops);

  plan::Place origin = target.first;
  origin.byte_offset += axis.origin * itemsize(method.dtype);
  const indexing::ScatterForm form{method.combine, real_dtype(method.dtype), places.are_distinct};
  const bool sorts = library.sorts(unplaced, form);
  plan::Place positions;
  if (sorts) {
    positions = lowering.read_row_major(keys_of(axis)).first;
  } else {
    std::tie(positions, unplaced.index_step) = read_positions(lowering, axis.positions);
  }
  lowering.launch("scatter", [=, &library, first_value = source.first](const plan::Frame& frame) {
    indexing::Scatter job = unplaced;
    job.target = frame.at(origin);
    job.values = frame.at(first_value);
    if (sorts) {
      job.keys = frame.at(positions);
    } else {
      job.places = frame.at<long long>(positions);
    }
    library.scatter(job, form);
  });
}

/// Takes a target, values and then indices. Gives the target with the values combined into the
/// places that the indices pick.
struct Scatter final : ops::Operator {
  std::string_view operation;
  Combine combine;
  /// Without their indices.
  Places places;
  /// Without its lookups. With none, the places are in the target itself.
  std::optional<Selection> view;

  Scatter(std::string_view operation, Combine combine, Places picked, const Selection* selection)
      : operation(operation), combine(combine), places(std::move(picked)) {
    places.indices.clear();
    if (selection != nullptr) view = Selection{selection->shape, selection->map};
  }

  std::string_view name() const override { return operation; }
  void show(graph::Attributes& attributes) const override {
    constexpr std::array names{"assign", "add", "min", "max"};
    attributes.add("combine", names[static_cast<std::size_t>(combine)]);
    attributes.add("axes", places.axes);
    attributes.add("axes_before", places.axes_before);
    attributes.add("distinct", places.are_distinct);
    if (!view) return;
    const std::size_t rank = view->shape.size();
    Shape starts;
    Shape steps(view->map.size() * rank);
    for (const index::Expr& expr : view->map) {
      for (const auto& [step, atom] : expr.terms()) steps[starts.size() * rank + atom->var] = step;
      starts.push_back(expr.constant());
    }
    attributes.add("view", view->shape);
    attributes.add("starts", starts);
    attributes.add("steps", steps);
  }
  graph::Types result_types(std::span<const graph::Type> operands) const override {
    return {operands[0]};
  }

  std::vector<Tensor> lower(plan::Lowering& lowering,
                            const std::vector<Tensor>& operands) const override {
    const Tensor& x = operands[0];
    const Method method = method_for(x.dtype(), combine);
    const plan::Array target =
        method.dtype == x.dtype() ? lowering.take(x) : lowering.copy(astype(x, method.dtype));
    scatter_into(lowering,
                 view ? lowering.read(make_view(target.tensor, view->shape, view->map)) : target,
                 places_in(operands), operands[1], method);
    return {lowering.read(astype(target.tensor, x.dtype())).tensor};
  }

  Tangents tangents(Forward& call) const override {
    const Tensors& operands = call.operands;
    if (combine == Combine::assign || combine == Combine::add) {
      return {again(combine, operands, call.tangent(0), call.tangent(1))};
    }
    // Equal elements share the derivative.
    const Tensor stays = is_chosen(operands[0], call.results[0]);
    const Tensor enters = is_chosen(operands[1], picked(operands, call.results[0]));
    const auto sum_of = [&](const Tensor& old, const Tensor& values) {
      return again(Combine::add, operands, where(stays, old, 0), where(enters, values, 0));
    };
    const Tensor one = ones({}, {operands[0].dtype(), stays.device()});
    return {sum_of(call.tangent(0), call.tangent(1)) / sum_of(one, one)};
  }

  Tangents cotangents(const Backward& call) const override {
    const Tensors& operands = call.operands;
    const Tensor& given = call.cotangent(0);
    Tensor of_values = picked(operands, given);
    if (combine == Combine::add) return {given, of_values};
    const std::int64_t count = element_count(places.shape);
    if (!places.are_distinct && count > 1) {
      // Of several values for one place, only the last counts.
      const auto axes_after = of_values.ndim() - places.axes_before - places.shape.size();
      const Tensor numbers = reshape(make_positions(count, given.device()),
                                     joined(places.shape, Shape(axes_after, 1)));
      const Tensor last = again(combine, operands, zeros_like(given, {.dtype = int64}), numbers);
      of_values = where(picked(operands, last) == numbers, of_values, 0);
    }
    return {again(combine, operands, given, zeros({}, {given.dtype(), given.device()})), of_values};
  }

  Tensors batched(const Batch& call) const override {
    const Tensor x = call.whole(0);
    const Shape item = view ? view->shape : after(1, x.shape());
    const Selection part{joined(Shape{call.size}, item),
                         view ? behind_batch(view->map, item.size()) : index::Map()};
    Tensor values = with_item_rank(call.whole(1), places.picked_shape(item).size());
    Places all = places_in(call.operands);
    for (int& axis : all.axes) ++axis;
    if (std::ranges::count(after(2, call.is_batched), true) == 0) {
      ++all.axes_before;
    } else {
      // The batch is looked up too.
      for (std::size_t i = 0; i < all.indices.size(); ++i) {
        if (call.is_batched[2 + i])
          all.indices[i] = with_item_rank(all.indices[i], places.shape.size());
      }
      all.axes.insert(all.axes.begin(), 0);
      all.indices.insert(all.indices.begin(), with_item_rank(make_positions(call.size, x.device()),
                                                             places.shape.size()));
      all.shape.insert(all.shape.begin(), call.size);
      values = moveaxis(values, 0, all.axes_before);
    }
    return {scattered(operation, x, all, values, combine, view ? &part : nullptr)};
  }

 private:
  Places places_in(const Tensors& operands) const {
    Places picked = places;
    picked.indices = after(2, operands);
    return picked;
  }

  /// These use the places that `operands` give.
  Tensor picked(const Tensors& operands, const Tensor& x) const {
    return gathered(operation, view ? make_view(x, view->shape, view->map) : x,
                    places_in(operands));
  }
  Tensor again(Combine how, const Tensors& operands, const Tensor& x, const Tensor& values) const {
    return scattered(operation, x, places_in(operands), values, how, view ? &*view : nullptr);
  }
};

}  // namespace

Tensor scattered(std::string_view operation, const Tensor& x, const Places& places,
                 const Tensor& values, Combine combine, const Selection* view) {
  if (element_count(places.picked_shape(view != nullptr ? view->shape : x.shape())) == 0) return x;
  std::vector operands{x, values};
  operands.insert(operands.end(), places.indices.begin(), places.indices.end());
  return make_call(std::make_shared<Scatter>(operation, combine, places, view), operands)[0];
}

}  // namespace tilery::ops
