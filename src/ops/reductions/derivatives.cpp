#include "ops/reductions/derivatives.h"

#include "core/dtype.h"
#include "core/shape.h"
#include "ops/build.h"
#include "ops/complex.h"
#include "ops/contraction/labelled.h"
#include "ops/indexing/selection.h"
#include "ops/transforms/annotations.h"
#include "ops/transforms/lists.h"
#include "tilery/creation.h"
#include "tilery/indexing.h"
#include "tilery/operators.h"
#include "tilery/scans.h"
#include "tilery/statistics.h"
#include "tilery/transforms.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

/// Up to so many factors, multiplying all others for each is cheaper than scans, and fuses.
constexpr std::int64_t max_spelled_factors = 8;

/// The axes of a reduction's input.
struct Reduced {
  Reduced(const graph::Reduce& reduce, Shape shape) : kept(std::move(shape)) {
    for (int axis = 0; axis < std::ssize(kept); ++axis) {
      if (!reduce.reduces(axis)) continue;
      axes.push_back(axis);
      kept[axis] = 1;
    }
  }

  std::vector<int> axes;
  /// With extent 1 in their place.
  Shape kept;
};

/// For each element, the product of the others along the last axis. It divides by none.
Tensor other_factors(const Tensor& x) {
  const std::int64_t n = x.shape().back();
  if (n <= max_spelled_factors) {
    return prod(where(eye(n, n, {0, bool_, x.device()}), 1, expand_dims(x, -2)), {-1});
  }
  const CumulativeOptions before{.axis = -1, .exclusive = true};
  return cumulative_prod(x, before) * flip(cumulative_prod(flip(x, -1), before), -1);
}

/// `x` moved by one place along `axis`, towards its end if `step` is 1, and its start if -1.
Tensor shifted(const Tensor& x, int axis, int step, const Scalar& value) {
  std::vector<PadWidth> widths(x.ndim());
  (step > 0 ? widths[axis].before : widths[axis].after) = 1;
  return pad(x, widths, {.value = value})[index_along(axis, step > 0 ? Slice{0, -1} : Slice{1})];
}

Tensor recurrence(const Tensor& factors, const Tensor& terms, int axis);

/// The same, for terms that are tangents.
Tensor linear_recurrence(const Tensor& factors, const Tensor& terms, int axis) {
  LinearMap map{"cumulative_prod", {{terms.shape(), terms.dtype()}}, {}, {}};
  map.forward = [=](const Tensors& fixed, const Tensors& given) {
    return Tensors{recurrence(fixed[0], given[0], axis)};
  };
  map.transposed = [=](const Tensors& fixed, const Tangents& given) {
    const Tensor next = conjugate(shifted(fixed[0], axis, -1, 0));
    return Tensors{flip(recurrence(flip(next, axis), flip(present(given)[0], axis), axis), axis)};
  };
  return apply_linear(std::move(map), {factors}, {terms})[0];
}

/// y[i] = factors[i] * y[i - 1] + terms[i]
Tensor recurrence(const Tensor& factors, const Tensor& terms, int axis) {
  const auto compute = [=](const Tensors& x) {
    const Differentiating none(0);
    const Reducer affine{
        .identity = {1, 0},
        .lift = [](const Fields& f, const Tensor&) { return Tuple{f[0], f[1]}; },
        .merge = [](const Fields& a,
                    const Fields& b) { return Tuple{a[0] * b[0], chain(b[0], a[1]) + b[1]}; }};
    return Tensors{astype(scan(x, affine, {axis})[1], x[1].dtype())};
  };
  const auto rule = [=](Forward& call) {
    const Tensor earlier = shifted(call.results[0], axis, 1, 0);
    return Tangents{linear_recurrence(call.operands[0],
                                      chain(earlier, call.tangent(0)) + call.tangent(1), axis)};
  };
  return with_rule("cumulative_prod", {factors, terms}, compute, rule)[0];
}

}  // namespace

Tensor joined_last(const Tensor& x, const std::vector<int>& axes) {
  const int count = static_cast<int>(axes.size());
  const Tensor moved = moveaxis(x, axes, count_labels(count, x.ndim() - count));
  const Shape kept = first(x.ndim() - count, moved.shape());
  return reshape(moved, joined(kept, Shape{element_count(after(kept.size(), moved.shape()))}));
}

Tensor is_chosen(const Tensor& x, const Tensor& extreme) {
  return (x == extreme) | (isnan(x) & isnan(extreme));
}

Tensor reduced_tangent(const graph::Reduce& reduce, const Forward& call) {
  const std::string_view name = reduce.reducer->name;
  const Tensor& x = call.operands[0];
  const Tensor tangent = call.tangent(0);
  const Reduced over(reduce, x.shape());
  if (name == "sum") return sum(tangent, {over.axes});
  if (name == "prod") {
    return sum(chain(other_factors(joined_last(x, over.axes)), joined_last(tangent, over.axes)),
               {-1});
  }
  if (!name.ends_with("min") && !name.ends_with("max")) refuse_derivative(name);
  // Equal elements share the derivative.
  const Tensor chosen = is_chosen(x, reshape(call.results[0], over.kept));
  const DType dtype = accumulating_dtype(x.dtype());
  return sum(where(chosen, astype(tangent, dtype), 0), {over.axes}) /
         sum(astype(chosen, dtype), {over.axes});
}

Tensor spread_tangent(const Forward& call, const std::vector<int>& axes, bool is_deviation,
                      bool skips_nan) {
  const Tensor x = astype(call.operands[0], accumulating_dtype(call.operands[0].dtype()));
  const Tensor centre = (skips_nan ? nanmean : mean)(x, {axes, true});
  Tensor slope = conjugate(x - centre);
  if (is_deviation) {
    const Tensor deviation = reshape(call.results[0], centre.shape());
    slope = slope * where(deviation == 0, 0, reciprocal(deviation));
  }
  const Tensor terms = real(chain(slope, call.tangent(0)));
  const Tensor total = sum(skips_nan ? where(isnan(x), 0, terms) : terms, {axes});
  return chain((is_deviation ? 1 : 2) / call.operands[1], reshape(total, call.results[0].shape()));
}

Tensor reduced_cotangent(const graph::Reduce& reduce, const Shape& shape, const Tensor& cotangent) {
  if (reduce.reducer->name != "sum") refuse_transposition(reduce.reducer->name);
  return broadcast_to(reshape(cotangent, Reduced(reduce, shape).kept), shape);
}

Tensor scanned_tangent(std::string_view reducer, int axis, const Tensor& x, const Tensor& result,
                       const Tensor& tangent) {
  if (reducer == "sum") return cumulative_sum(tangent, {axis});
  if (reducer == "prod")
    return linear_recurrence(x, chain(shifted(result, axis, 1, 1), tangent), axis);
  if (reducer != "min" && reducer != "max") refuse_derivative(reducer);
  Shape along(x.ndim() - axis, 1);
  along[0] = x.shape()[axis];
  const Tensor positions = reshape(make_positions(along[0], x.device()), along);
  const index::Map identity = index::identity_map(x.ndim());
  std::vector<Coordinate> coordinates(identity.begin(), identity.end());
  coordinates[axis] = cumulative_max(where(is_chosen(x, result), positions, 0), {axis});
  return make_gather(reducer, tangent, x.shape(), coordinates);
}

}  // namespace tilery::ops
