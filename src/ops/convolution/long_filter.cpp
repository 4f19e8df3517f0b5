#include "ops/convolution/long_filter.h"

#include "core/checked.h"
#include "core/shape.h"
#include "kernels/library.h"
#include "ops/build.h"
#include "ops/complex.h"
#include "ops/transforms/batching.h"
#include "ops/transforms/rules.h"
#include "tilery/elementwise.h"
#include "tilery/reductions.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

/// A `filter::Job` along the last axes of a tensor and of weights, whose other axes broadcast to
/// the tensor's. Its transposes are filters too.
struct LongFilter final : Operator {
  std::string_view operation;
  std::int64_t before;
  std::int64_t positions;

  LongFilter(std::string_view operation, std::int64_t before, std::int64_t positions)
      : operation(operation), before(before), positions(positions) {}

  std::string_view name() const override { return operation; }
  void show(graph::Attributes& attributes) const override {
    attributes.add("before", before);
    attributes.add("positions", positions);
  }
  graph::Types result_types(std::span<const graph::Type> operands) const override {
    return {{with_last(operands[0].shape, positions), operands[0].dtype}};
  }

  std::vector<Tensor> lower(plan::Lowering& lowering, const Tensors& operands) const override {
    const Tensor& x = operands[0];
    const std::int64_t extent = x.shape().back();
    const std::int64_t lines = x.size() / extent;
    const std::int64_t taps = operands[1].shape().back();
    const bool is_shared = operands[1].size() == taps;
    const plan::Place input = lowering.read_row_major(x).first;
    const plan::Array weights = lowering.read(
        reshape(is_shared ? operands[1] : broadcast_to(operands[1], with_last(x.shape(), taps)),
                {-1, taps}));
    filter::Job unplaced{nullptr,
                         nullptr,
                         nullptr,
                         lines,
                         extent,
                         taps,
                         positions,
                         before,
                         is_shared ? 0 : weights.strides[0],
                         weights.strides[1],
                         0};
    const filter::Kernel kernel =
        kernels::library_of(lowering.device()).filter(unplaced, x.dtype());
    unplaced.run = kernel.run;
    const std::int64_t runs = ceil_div(taps, kernel.run);
    const plan::Array sums = lowering.allocate({runs, lines, positions}, x.dtype());
    lowering.launch(operation, [=, first_weight = weights.first,
                                first_sum = sums.first](const plan::Frame& frame) {
      filter::Job job = unplaced;
      job.x = frame.at(input);
      job.weights = frame.at(first_weight);
      job.sums = frame.at(first_sum);
      kernel.launch(job);
    });
    const Tensor totals =
        runs == 1 ? sums.tensor
                  : lowering.copy(sum(sums.tensor, {.axes = 0, .dtype = x.dtype()})).tensor;
    return {reshape(totals, with_last(x.shape(), positions))};
  }

  Tangents tangents(Forward& call) const override { return product_rule(call); }

  Tangents cotangents(const Backward& call) const override {
    const Tensor& x = call.operands[0];
    const Tensor& weights = call.operands[1];
    const std::int64_t taps = weights.shape().back();
    if (call.is_linear[0]) {
      const Tensor flipped = weights[{ellipsis, Slice{.step = -1}}];
      return {apply(operation, call.cotangent(0), conjugate(flipped), taps - 1 - before,
                    x.shape().back()),
              std::nullopt};
    }
    return {std::nullopt, summed_to(weights.shape(), apply(operation, conjugate(x),
                                                           call.cotangent(0), before, taps))};
  }

  Tensors batched(const Batch& call) const override {
    const Tensor x = call.whole(0);
    const Tensor& weights = call.operands[1];
    return (*this)({x, call.is_batched[1] ? with_item_rank(weights, x.ndim() - 1) : weights});
  }

  static Tensor apply(std::string_view operation, const Tensor& x, const Tensor& weights,
                      std::int64_t before, std::int64_t positions) {
    return make_call(std::make_shared<LongFilter>(operation, before, positions), {x, weights})[0];
  }

 private:
  static Shape with_last(Shape shape, std::int64_t extent) {
    shape.back() = extent;
    return shape;
  }
};

}  // namespace

bool is_long_filter(const Window& window, const Tensor& x) {
  if (window.axes.size() != 1 || x.size() == 0) return false;
  const WindowAxis& along = window.axes[0];
  const auto& wanted = kernels::library_of(x.device()).preferences.filters;
  return along.stride == 1 && along.dilation == 1 && along.taps >= wanted.min_taps &&
         along.positions >= wanted.min_positions;
}

Tensor long_filter(const Window& window, const Tensor& x, const Tensor& weights,
                   std::int64_t before) {
  const WindowAxis& along = window.axes[0];
  Shape shape = x.shape();
  shape[along.axis] = along.positions;
  check_shape(window.operation, shape);
  DType dtype = x.dtype();
  if (itemsize(dtype) < 4) dtype = is_half(dtype) ? float32 : int32;
  const Tensor sums =
      LongFilter::apply(window.operation, astype(moveaxis(x, along.axis, -1), dtype),
                        astype(weights, dtype), before, along.positions);
  return astype(moveaxis(sums, -1, along.axis), x.dtype());
}

}  // namespace tilery::ops
