#include "ops/indexing/transposition.h"

#include <algorithm>

#include "ops/build.h"
#include "ops/indexing/places.h"
#include "ops/transforms/lists.h"
#include "tilery/creation.h"
#include "tilery/views.h"

namespace tilery::ops {

void add_through_gather(Tangent& total, const graph::Gather& gather, const Tensors& operands,
                        const Tensor& values) {
  const Tensor& table = operands[0];
  const Shape& shape = values.shape();
  const auto varies_along = [&](const Tensor& indices, int axis) {
    const int own = axis - values.ndim() + indices.ndim();
    return own >= 0 && indices.shape()[own] > 1;
  };
  // An axis that is read whole for each index is a run of the scatter, and needs no indices.
  const auto whole_axis_for = [&](int axis) {
    for (int along = 0; along < values.ndim() && !gather.looks_up(axis); ++along) {
      const auto uses = [&](const index::Expr& expr) { return expr.variables().test(along); };
      if (gather.map[axis] == index::Expr::variable(along) && shape[along] == table.shape()[axis] &&
          std::ranges::count_if(gather.map, uses) == 1 &&
          std::ranges::none_of(after(1, operands),
                               [&](auto& x) { return varies_along(x, along); })) {
        return along;
      }
    }
    return -1;
  };

  Places places;
  std::vector<int> runs;
  Tensors indices;
  auto next = operands.begin() + 1;
  for (int axis = 0; axis < table.ndim(); ++axis) {
    if (const int along = whole_axis_for(axis); along >= 0) {
      runs.push_back(along);
      if (places.axes.empty()) ++places.axes_before;
      continue;
    }
    places.axes.push_back(axis);
    indices.push_back(gather.looks_up(axis)
                          ? broadcast_to(*next++, shape)
                          : make_view(make_positions(table.shape()[axis], table.device()), shape,
                                      {gather.map[axis]}));
  }
  std::vector<int> order = first(places.axes_before, runs);
  std::vector<Index> without_runs;
  for (int along = 0; along < values.ndim(); ++along) {
    const bool is_run = std::ranges::count(runs, along) > 0;
    without_runs.push_back(is_run ? Index(0) : Index(Slice{}));
    if (is_run) continue;
    order.push_back(along);
    places.shape.push_back(shape[along]);
  }
  for (const Tensor& x : indices) places.indices.push_back(x[without_runs]);
  total = scattered("gather", total ? *total : zeros_like(table), places,
                    permute_dims(values, joined(order, after(places.axes_before, runs))),
                    indexing::Combine::add);
}

}  // namespace tilery::ops
