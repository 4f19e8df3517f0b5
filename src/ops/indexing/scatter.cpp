// From tensors to the loops that the scatter kernels run.
#include "ops/indexing/scatter.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <ranges>

#include "core/shape.h"
#include "kernels/library.h"
#include "ops/build.h"
#include "ops/call.h"
#include "runtime/supervision.h"
#include "scalar/primitive.h"
#include "tilery/operators.h"
#include "tilery/sorting.h"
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
Workspace::Input read_broadcast(Workspace& workspace, const Tensor& values) {
  Workspace::Input input = workspace.read(values);
  for (int axis = 0; axis < values.ndim(); ++axis) {
    if (values.shape()[axis] == 1) input.strides[axis] = 0;
  }
  return input;
}

/// The step from one entry's values to the next, if it is always the same.
std::optional<std::int64_t> entry_step(const Strides& strides, const Places& places) {
  std::vector<Loop> loops;
  for (std::size_t i = 0; i < places.shape.size(); ++i) {
    loops.push_back({places.shape[i], 0, strides[places.axes_before + i]});
  }
  loops = joined_loops(loops);
  if (loops.size() > 1) return std::nullopt;
  return loops.empty() ? 0 : loops[0].value_step;
}

/// As `read_broadcast`, in a layout that has an `entry_step`.
Workspace::Input read_values(Workspace& workspace, const Tensor& values, const Places& places,
                             std::size_t rank) {
  Shape shape = values.shape();
  shape.insert(shape.begin(), rank - shape.size(), 1);
  Workspace::Input input = read_broadcast(workspace, reshape(values, shape));
  if (entry_step(input.strides, places)) return input;
  std::ranges::copy(places.shape, shape.begin() + places.axes_before);
  return read_broadcast(workspace, workspace.copy(broadcast_to(values, shape)).tensor);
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

const long long* read_integers(Workspace& workspace, const Tensor& x) {
  return reinterpret_cast<const long long*>(workspace.read_row_major(x));
}

Tensor order_of(const PlaceAxis& axis) {
  const Tensor keys = from_start(reshape(axis.positions, {-1}), axis.extent);
  return argsort(astype(keys, axis.extent <= INT32_MAX ? int32 : int64));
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

void scatter_into(Workspace& workspace, const Tensor& view, const Places& places,
                  const Tensor& values, Method method) {
  const std::vector<int> view_axes = places.view_axes(view.ndim());
  const Workspace::Input target = workspace.read(view);
  const Workspace::Input source =
      read_values(workspace, astype(values, method.dtype), places, view_axes.size());
  const PlaceAxis axis = place_axis(view, target.strides, places);
  const int parts = scalar::part_count(method.dtype);

  indexing::Scatter job{};
  job.target = const_cast<std::byte*>(target.first) + axis.origin * itemsize(method.dtype);
  job.values = source.first;
  job.places = read_integers(workspace, axis.positions);
  job.count = axis.positions.size();
  job.extent = axis.extent;
  job.place_step = axis.step * parts;
  job.entry_step = entry_step(source.strides, places).value_or(0) * parts;
  const kernels::Library& library = kernels::library_of(view.device());
  if (library.preferences.sums_in_order && method.combine == Combine::add &&
      !is_integer(method.dtype)) {
    job.order = read_integers(workspace, order_of(axis));
  }
  std::vector<Loop> loops;
  for (std::size_t i = 0; i < view_axes.size(); ++i) {
    if (view_axes[i] < 0) continue;
    loops.push_back({view.shape()[view_axes[i]], target.strides[view_axes[i]] * parts,
                     source.strides[i] * parts});
  }
  loops.push_back({parts, 1, 1});
  set_loops(job, loops);

  const indexing::ScatterForm form{method.combine, real_dtype(method.dtype), places.are_distinct};
  workspace.queue([&] { library.scatter(job, form); });
}

}  // namespace

Tensor scattered(std::string_view operation, const Tensor& x, const Selection& selection,
                 const Places& places, const Tensor& values, Combine combine) {
  if (element_count(places.picked_shape(selection.shape)) == 0) return x;
  std::vector inputs{x, values};
  inputs.insert(inputs.end(), places.indices.begin(), places.indices.end());
  Places bare = places;
  bare.indices.clear();
  const auto routine = [bare, shape = selection.shape, map = selection.map,
                        method = method_for(x.dtype(), combine)](Workspace& workspace,
                                                                 const std::vector<Tensor>& given) {
    Places picked = bare;
    picked.indices.assign(given.begin() + 2, given.end());
    const Tensor copy = workspace.copy(astype(given[0], method.dtype)).tensor;
    scatter_into(workspace, make_view(copy, shape, map), picked, given[1], method);
    return std::vector{astype(copy, given[0].dtype())};
  };
  return make_call(operation, inputs, {{x.shape(), x.dtype()}}, routine)[0];
}

void scatter_in_place(const Tensor& view, const Places& places, const Tensor& values) {
  const runtime::Work work;
  Workspace workspace(view.device());
  scatter_into(workspace, view, places, values, {Combine::assign, view.dtype()});
}

}  // namespace tilery::ops
