#include "core/checked.h"
#include "core/fail.h"
#include "core/shape.h"
#include "kernels/library.h"
#include "ops/build.h"
#include "ops/call.h"
#include "ops/indexing/scatter.h"
#include "tilery/creation.h"
#include "tilery/elementwise.h"
#include "tilery/evaluation.h"
#include "tilery/reductions.h"
#include "tilery/scans.h"
#include "tilery/views.h"

namespace tilery {
namespace {

/// The sum of integer counts, of which there is at least one.
std::int64_t total_of_counts(const Tensor& counts) {
  const Tensor least = astype(min(counts), float64);
  const Tensor rough = sum(counts, {.dtype = float64});
  const Tensor total = sum(counts, {.dtype = int64});
  eval(least, rough, total);
  if (least.item<double>() < 0) {
    fail<ValueError>("repeat: the count {} is negative", min(counts).item<std::int64_t>());
  }
  // A sum that has wrapped once is negative, and the rough one tells of any more.
  if (total.item<std::int64_t>() < 0 || rough.item<double>() > 0x1.8p63) {
    fail<OverflowError>("repeat: the sum of the counts overflows 64 bits");
  }
  return total.item<std::int64_t>();
}

/// For each of the `total` results, the element that it repeats: the runs that end up to there.
Tensor sources_of_repeats(const Tensor& ends, std::int64_t total) {
  const Tensor blank = zeros({checked_add(total, 1)}, {int64, ends.device()});
  const Tensor marks =
      ops::scattered("repeat", blank, ops::select("repeat", blank.shape(), ellipsis),
                     {.axes = {0}, .indices = {ends}, .shape = ends.shape()},
                     ones({}, {int64, ends.device()}), indexing::Combine::add);
  return cumulative_sum(marks[Slice{0, total}]);
}

/// Along the last axis on the CPU, where writing the result costs less than listing its sources.
Tensor expanded(const Tensor& x, const Tensor& ends, const Shape& shape) {
  const auto expand = [shape](ops::Workspace& workspace, const std::vector<Tensor>& inputs) {
    const Tensor& source = inputs[0];
    const auto result = workspace.allocate(shape, source.dtype());
    const auto count = source.shape().back();
    kernels::library_of(workspace.device())
        .expansion()({workspace.read_row_major(source), result.first,
                      reinterpret_cast<const long long*>(workspace.read_row_major(inputs[1])),
                      source.size() / count, count, shape.back()},
                     source.dtype());
    return std::vector{result.tensor};
  };
  return ops::make_call("repeat", {x, ends}, {{shape, x.dtype()}}, expand)[0];
}

}  // namespace

Tensor repeat(const Tensor& x, const Tensor& repeats, std::optional<int> axis) {
  if (!axis) return repeat(reshape(x, {x.size()}), repeats, 0);
  ops::check_integers("repeat", "counts", repeats);
  const int along = normalize_axis("repeat", *axis, x.ndim());
  if (repeats.ndim() > 1 || (repeats.size() != 1 && repeats.size() != x.shape()[along])) {
    fail<ShapeError>("repeat: counts of shape {} do not match axis {} of shape {}",
                     to_string(repeats.shape()), along, to_string(x.shape()));
  }
  if (repeats.size() == 0) return x;
  const std::int64_t total = total_of_counts(repeats);
  if (repeats.size() == 1) return repeat(x, total, along);

  Shape shape = x.shape();
  shape[along] = total;
  check_shape("repeat", shape);
  if (element_count(shape) == 0) return zeros(shape, {x.dtype(), x.device()});
  const Tensor ends = cumulative_sum(ops::beside("repeat", repeats, x), {.dtype = int64});
  if (along == x.ndim() - 1 && kernels::library_of(x.device()).expansion())
    return expanded(x, ends, shape);

  const index::Map identity = index::identity_map(x.ndim());
  std::vector<ops::Coordinate> coordinates(identity.begin(), identity.end());
  Shape aligned(x.ndim() - along, 1);
  aligned[0] = total;
  coordinates[along] = reshape(sources_of_repeats(ends, total), aligned);
  return ops::make_gather("repeat", x, shape, coordinates);
}

Tensor repeat(const Tensor& x, const std::vector<std::int64_t>& repeats, std::optional<int> axis) {
  return repeats.size() == 1 ? repeat(x, repeats[0], axis) : repeat(x, asarray(repeats), axis);
}

}  // namespace tilery
