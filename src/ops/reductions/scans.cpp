#include "tilery/scans.h"

#include <algorithm>

#include "core/fail.h"
#include "core/shape.h"
#include "kernels/library.h"
#include "ops/build.h"
#include "ops/custom/traced_reducer.h"
#include "ops/indexing/selection.h"
#include "ops/reductions/derivatives.h"
#include "ops/reductions/over.h"
#include "ops/transforms/rules.h"
#include "scalar/casts.h"
#include "scalar/reducers.h"
#include "tilery/creation.h"
#include "tilery/views.h"

namespace tilery {
namespace {

/// An inclusive scan of operands of one shape, with a result for each.
struct Scan final : ops::Operator {
  std::string_view operation;
  /// Without its fields, which the operands give.
  scans::Operation scan;
  int axis;
  /// The elements of the axes before `axis` in the whole problem, for which the method is chosen.
  std::int64_t outer;

  Scan(std::string_view operation, scans::Operation scan, int axis, std::int64_t outer)
      : operation(operation), scan(std::move(scan)), axis(axis), outer(outer) {}

  std::string_view name() const override { return operation; }
  void show(graph::Attributes& attributes) const override {
    using Identity = graph::Attributes::Identity;
    attributes.add("axis", axis);
    attributes.add("reducer", Identity{scan.reducer, scan.reducer->name});
    if (scan.cast != nullptr) attributes.add("cast", Identity{scan.cast, scan.cast->name});
    attributes.add("commutes", scan.commutes);
    attributes.add("outer", outer);
  }
  graph::Types result_types(std::span<const graph::Type> operands) const override {
    graph::Types types;
    for (const auto& [shape, dtype] : operands) types.push_back({shape, result_dtype(dtype)});
    return types;
  }
  int batch_rank(std::span<const graph::Type> /*operands*/) const override { return axis; }
  /// Two states for each block of 128 elements or more.
  std::int64_t working_bytes(std::span<const graph::Type> operands,
                             Device /*device*/) const override {
    const Shape& shape = operands[0].shape;
    return element_count({shape.begin() + axis, shape.end()}) / 64 *
           scans::Form{scan}.state_bytes();
  }

  std::vector<Tensor> lower(plan::Lowering& lowering,
                            const std::vector<Tensor>& operands) const override {
    const auto field_of = [](DType dtype) {
      return scans::Field{scalar::part_type(dtype), scalar::part_count(dtype)};
    };
    const Shape& shape = operands[0].shape();
    scans::Operation typed = scan;
    std::vector<plan::Place> places;
    for (const Tensor& x : operands) {
      typed.inputs.push_back(field_of(x.dtype()));
      places.push_back(lowering.read_row_major(x).first);
    }
    std::vector<Tensor> results;
    for (const Tensor& x : operands) {
      const plan::Array result = lowering.allocate(shape, result_dtype(x.dtype()));
      typed.outputs.push_back(field_of(result.tensor.dtype()));
      places.push_back(result.first);
      results.push_back(result.tensor);
    }
    const auto along = shape.begin() + axis;
    const scans::Extents extents{element_count({shape.begin(), along}), *along,
                                 element_count({along + 1, shape.end()})};
    const kernels::Library& library = kernels::library_of(lowering.device());
    lowering.launch(operation, [=, &library, whole_outer = outer](const plan::Frame& frame) {
      std::vector<std::byte*> arrays;
      arrays.reserve(places.size());
      for (const plan::Place& place : places) arrays.push_back(frame.at(place));
      scans::run(library, typed, extents, whole_outer, arrays);
    });
    return results;
  }

  ops::Tangents tangents(ops::Forward& call) const override {
    const Tensor& result = call.results[0];
    return {ops::scanned_tangent(scan.reducer->name, axis, astype(call.operands[0], result.dtype()),
                                 result, astype(call.tangent(0), result.dtype()))};
  }
  ops::Tangents cotangents(const ops::Backward& call) const override {
    return {flip((*this)({flip(call.cotangent(0), axis)})[0], axis)};
  }
  ops::Tensors batched(const ops::Batch& call) const override {
    return ops::make_call(std::make_shared<Scan>(operation, scan, axis + 1, outer * call.size),
                          call.all_whole());
  }

  DType result_dtype(DType dtype) const { return scan.cast != nullptr ? scan.cast->result : dtype; }
};

/// The axis of a scan, checked.
class Along {
 public:
  Along(std::string_view operation, const Shape& shape, const ScanOptions& options)
      : operation_(operation),
        options_(options),
        shape_(options.axis ? shape : Shape{element_count(shape)}),
        axis_(
            normalize_axis(operation, options.axis.value_or(0), static_cast<int>(shape_.size()))) {
    if (options.exclusive && options.include_initial) {
      fail<ValueError>("{}: exclusive and include_initial cannot both be set", operation);
    }
  }

  const Shape& shape() const { return shape_; }
  int axis() const { return axis_; }
  bool needs_identity() const { return options_.exclusive || options_.include_initial; }

  /// The inputs have `shape()`.
  std::vector<Tensor> inclusive(scans::Operation scan, const std::vector<Tensor>& inputs) const {
    const auto outer = element_count({shape_.begin(), shape_.begin() + axis_});
    return ops::make_call(std::make_shared<Scan>(operation_, std::move(scan), axis_, outer),
                          inputs);
  }

  Tensor after_identity(const Tensor& identity, const Tensor& scanned) const {
    Shape one_step = shape_;
    one_step[axis_] = 1;
    const Tensor all = concat({broadcast_to(identity, one_step), scanned}, axis_);
    return all[ops::index_along(axis_, options_.exclusive ? Slice{.stop = -1} : Slice{})];
  }

 private:
  std::string_view operation_;
  ScanOptions options_;
  Shape shape_;
  int axis_;
};

Tensor cumulate(std::string_view operation, scalar::Reduction reduction, const Tensor& x,
                DType dtype, const ScanOptions& options) {
  const Along along(operation, x.shape(), options);
  const bool adds = reduction == scalar::Reduction::sum;
  const scalar::Reducer& reducer = scalar::reducer(
      adds ? scalar::Reduction::running_sum : reduction, dtype, along.shape()[along.axis()]);
  const auto* cast = dtype != x.dtype() ? &scalar::cast_function(x.dtype(), dtype) : nullptr;
  const Tensor input = x.shape() == along.shape() ? x : reshape(x, along.shape());
  // The sum of every other term of 1e38, -1e38, 1e38, ... overflows, though no running sum does.
  const bool commutes = !adds || kind_of(dtype) < Kind::real;
  Tensor scanned = along.inclusive({&reducer, cast, {}, {}, commutes}, {input})[0];
  if (!along.needs_identity()) return scanned;
  const Tensor nothing = zeros({0}, {dtype, x.device()});
  return along.after_identity(
      ops::make_reduction(scalar::reducer(reduction, dtype, 0), nothing, {0}, false), scanned);
}

Tensor running_total(std::string_view operation, scalar::Reduction reduction, const Tensor& x,
                     const CumulativeOptions& options) {
  return cumulate(operation, reduction, x, ops::total_dtype(operation, x.dtype(), options.dtype),
                  {options.axis, options.exclusive, options.include_initial});
}

Tensor running_extreme(std::string_view operation, scalar::Reduction reduction, const Tensor& x,
                       const ScanOptions& options) {
  ops::check_has_order(operation, x.dtype());
  return cumulate(operation, reduction, x, x.dtype(), options);
}

}  // namespace

Tensor cumulative_sum(const Tensor& x, const CumulativeOptions& options) {
  return running_total("cumulative_sum", scalar::Reduction::sum, x, options);
}

Tensor cumulative_prod(const Tensor& x, const CumulativeOptions& options) {
  return running_total("cumulative_prod", scalar::Reduction::prod, x, options);
}

Tensor cumulative_min(const Tensor& x, const ScanOptions& options) {
  return running_extreme("cumulative_min", scalar::Reduction::min, x, options);
}

Tensor cumulative_max(const Tensor& x, const ScanOptions& options) {
  return running_extreme("cumulative_max", scalar::Reduction::max, x, options);
}

std::vector<Tensor> scan(const std::vector<Tensor>& inputs, const Reducer& reducer,
                         const ScanOptions& options) {
  const ops::ReducerInputs given("scan", inputs);
  const ops::TracedReducer traced(reducer, given.dtypes, given.device);
  const Along along("scan", given.shape, options);

  Fields flat;
  for (const Tensor& x : inputs) {
    flat.push_back(options.axis ? x : reshape(broadcast_to(x, given.shape), along.shape()));
  }
  Fields state = traced.lift_over(flat, along.shape(), {along.axis()});
  state = std::ranges::any_of(state, ops::is_differentiated)
              ? traced.scanned_in_rounds(state, along.axis())
              : along.inclusive({&traced.state_merger(), nullptr, {}, {}}, state);
  const Fields identity = traced.identity();
  for (std::size_t i = 0; along.needs_identity() && i < state.size(); ++i) {
    state[i] = along.after_identity(identity[i], state[i]);
  }
  return traced.finish(state);
}

std::vector<Tensor> scan(const Tensor& x, const Reducer& reducer, const ScanOptions& options) {
  return scan(std::vector{x}, reducer, options);
}

}  // namespace tilery
