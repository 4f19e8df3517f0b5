#include "core/checked.h"
#include "core/fail.h"
#include "core/shape.h"
#include "kernels/library.h"
#include "ops/build.h"
#include "ops/indexing/places.h"
#include "ops/transforms/rules.h"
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
      ops::scattered("repeat", blank, {.axes = {0}, .indices = {ends}, .shape = ends.shape()},
                     ones({}, {int64, ends.device()}), indexing::Combine::add);
  return cumulative_sum(marks[Slice{0, total}]);
}

/// `x` with `total` elements along `axis`, where each of its own is repeated up to its end.
Tensor gathered_repeats(const Tensor& x, const Tensor& ends, int axis, std::int64_t total) {
  const index::Map identity = index::identity_map(x.ndim());
  std::vector<ops::Coordinate> coordinates(identity.begin(), identity.end());
  Shape aligned(x.ndim() - axis, 1);
  aligned[0] = total;
  coordinates[axis] = reshape(sources_of_repeats(ends, total), aligned);
  Shape shape = x.shape();
  shape[axis] = total;
  return ops::make_gather("repeat", x, shape, coordinates);
}

/// The same along the last axis, on a device where writing the result costs less than listing its
/// sources.
struct Repeat final : ops::Operator {
  std::int64_t total;

  explicit Repeat(std::int64_t total) : total(total) {}

  std::string_view name() const override { return "repeat"; }
  void show(graph::Attributes& attributes) const override { attributes.add("total", total); }
  graph::Types result_types(std::span<const graph::Type> operands) const override {
    graph::Type type = operands[0];
    type.shape.back() = total;
    return {type};
  }

  std::vector<Tensor> lower(plan::Lowering& lowering,
                            const std::vector<Tensor>& operands) const override {
    const Tensor& x = operands[0];
    indexing::Expand* const expand = kernels::library_of(lowering.device()).expansion();
    if (expand == nullptr) return {gathered_repeats(x, operands[1], x.ndim() - 1, total)};
    Shape shape = x.shape();
    const std::int64_t count = std::exchange(shape.back(), total);
    const plan::Place source = lowering.read_row_major(x).first;
    const plan::Place ends = lowering.read_row_major(operands[1]).first;
    const plan::Array result = lowering.allocate(shape, x.dtype());
    lowering.launch(name(), [=, repeated = result.first, lines = x.size() / count, total = total,
                             dtype = x.dtype()](const plan::Frame& frame) {
      expand({frame.at(source), frame.at(repeated), frame.at<long long>(ends), lines, count, total},
             dtype);
    });
    return {result.tensor};
  }

  ops::Tangents tangents(ops::Forward& call) const override {
    return {gathered_repeats(call.tangent(0), call.operands[1], call.results[0].ndim() - 1, total)};
  }
  /// Counts that differ from item to item would have given no total.
  ops::Tensors batched(const ops::Batch& call) const override { return (*this)(call.operands); }
};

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
  if (along == x.ndim() - 1 && kernels::library_of(x.device()).expansion() != nullptr) {
    return ops::make_call(std::make_shared<Repeat>(total), {x, ends})[0];
  }
  return gathered_repeats(x, ends, along, total);
}

Tensor repeat(const Tensor& x, const std::vector<std::int64_t>& repeats, std::optional<int> axis) {
  return repeats.size() == 1 ? repeat(x, repeats[0], axis) : repeat(x, asarray(repeats), axis);
}

}  // namespace tilery
