#include "ops/indexing/compaction.h"

#include "core/checked.h"
#include "kernels/library.h"
#include "ops/build.h"
#include "ops/indexing/places.h"
#include "ops/transforms/rules.h"
#include "tilery/creation.h"
#include "tilery/evaluation.h"
#include "tilery/indexing.h"
#include "tilery/operators.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

/// For each block of a mask, which is a vector, and for its end: how many are set before it.
struct CountSet final : ops::Operator {
  std::string_view name() const override { return "count_set"; }
  graph::Types result_types(std::span<const graph::Type> operands) const override {
    return {{starts_shape(operands[0].shape[0]), int64}};
  }

  std::vector<Tensor> lower(plan::Lowering& lowering,
                            const std::vector<Tensor>& operands) const override {
    const std::int64_t size = operands[0].size();
    const plan::Place mask = lowering.read_row_major(operands[0]).first;
    const plan::Array result = lowering.allocate(starts_shape(size), int64);
    const kernels::Library& library = kernels::library_of(lowering.device());
    lowering.launch(name(), [=, &library, starts = result.first](const plan::Frame& frame) {
      library.count(
          {frame.at<unsigned char>(mask), size, frame.at<long long>(starts), nullptr, nullptr});
    });
    return {result.tensor};
  }

  static Shape starts_shape(std::int64_t size) {
    return {ceil_div(size, indexing::compaction_block) + 1};
  }
};

/// Takes a mask and its `CountSet`. Gives the elements of a third operand where the mask is set, or
/// without one their positions.
struct Compact final : ops::Operator {
  std::int64_t count;

  explicit Compact(std::int64_t count) : count(count) {}

  std::string_view name() const override { return "compact"; }
  void show(graph::Attributes& attributes) const override { attributes.add("count", count); }
  graph::Types result_types(std::span<const graph::Type> operands) const override {
    return {{{count}, operands.back().dtype}};
  }

  std::vector<Tensor> lower(plan::Lowering& lowering,
                            const std::vector<Tensor>& operands) const override {
    const std::int64_t size = operands[0].size();
    const DType dtype = operands.back().dtype();
    const plan::Place mask = lowering.read_row_major(operands[0]).first;
    const plan::Place starts = lowering.read_row_major(operands[1]).first;
    const auto source =
        operands.size() > 2 ? lowering.read_row_major(operands[2]).first : plan::Place{};
    const plan::Array result = lowering.allocate({count}, dtype);
    const kernels::Library& library = kernels::library_of(lowering.device());
    lowering.launch(name(), [=, &library, selected = result.first](const plan::Frame& frame) {
      library.compact({frame.at<unsigned char>(mask), size, frame.at<long long>(starts),
                       frame.at(source), frame.at(selected)},
                      dtype);
    });
    return {result.tensor};
  }

  Tangents tangents(Forward& call) const override { return product_rule(call); }
  Tangents cotangents(const Backward& call) const override {
    return {3, scattered(name(), zeros_like(call.operands[2]), places_in(call.operands, 0),
                         call.cotangent(0), indexing::Combine::assign)};
  }
  /// A mask that differs from item to item would have given no count.
  Tensors batched(const Batch& call) const override {
    return {gathered(name(), call.operands[2], places_in(call.operands, 1))};
  }

  Places places_in(const Tensors& operands, int axis) const {
    return {{axis}, (*this)({operands[0], operands[1]}), {count}, axis, true};
  }
};

}  // namespace

SetElements::SetElements(std::string_view operation, const Tensor& mask)
    : operation_(operation), shape_(mask.shape()), flat_(reshape(mask, {mask.size()})) {
  if (mask.size() == 0) return;
  block_starts_ = make_call(std::make_shared<CountSet>(), {flat_})[0];
  // Once it is stored, its last element is a view that needs no kernel.
  eval(block_starts_);
  count_ = std::as_const(block_starts_)[-1].item<std::int64_t>();
}

Tensor SetElements::compacted(std::vector<Tensor> sources, DType dtype) const {
  if (count_ == 0) return zeros({0}, {dtype, flat_.device()});
  sources.insert(sources.begin(), {flat_, block_starts_});
  return make_call(std::make_shared<Compact>(count_), sources)[0];
}

Tensor SetElements::positions() const { return compacted({}, int64); }

std::vector<Tensor> SetElements::coordinates() const {
  std::vector<Tensor> coordinates(shape_.size(), positions());
  for (auto axis = shape_.size() - 1; axis > 0; --axis) {
    coordinates[axis - 1] = floor_divide(coordinates[axis], shape_[axis]);
    coordinates[axis] = coordinates[axis] - coordinates[axis - 1] * shape_[axis];
  }
  return coordinates;
}

Tensor SetElements::of(const Tensor& x) const {
  // Compaction needs all of x in row-major order, which may be a copy.
  constexpr std::int64_t max_waste = 16;
  if (count_ >= x.size() / max_waste) return compacted({reshape(x, {x.size()})}, x.dtype());
  const auto found = coordinates();
  return make_gather(operation_, x, {count_}, {found.begin(), found.end()});
}

}  // namespace tilery::ops

namespace tilery {

std::vector<Tensor> nonzero(const Tensor& x) {
  if (x.ndim() == 0)
    fail<ShapeError>("nonzero: a tensor of shape () has no axis to give places on");
  return ops::SetElements("nonzero", astype(x, bool_)).coordinates();
}

}  // namespace tilery
