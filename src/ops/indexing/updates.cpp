// The public functions that are made of a scatter.
#include <algorithm>

#include "core/fail.h"
#include "core/shape.h"
#include "ops/assignment/assignment.h"
#include "ops/build.h"
#include "ops/checks.h"
#include "ops/complex.h"
#include "ops/indexing/places.h"
#include "tilery/creation.h"
#include "tilery/elementwise.h"
#include "tilery/indexing.h"
#include "tilery/views.h"

namespace tilery {
namespace {

using indexing::Combine;

Tensor combined(std::string_view operation, const Tensor& x, const Indices& indices,
                const Operand& values, Combine combine) {
  if (combine != Combine::add && ops::is_complex(x)) {
    fail<TypeError>("{}: {} has no order", operation, name(x.dtype()));
  }
  const ops::Selection selection = ops::select(operation, x.shape(), indices);
  const ops::Places places = ops::places_of(operation, x, selection);
  const Tensor source = ops::fitted(operation, values, x, places.picked_shape(selection.shape));
  return ops::scattered(operation, x, places, source, combine, &selection);
}

/// The subscript that picks what `take_along_axis` does.
Indices along_axis(std::string_view operation, const Tensor& x, const Tensor& indices, int axis) {
  const int along = normalize_axis(operation, axis, x.ndim());
  ops::shape_along_axis(operation, x, indices, along);
  std::vector<Index> key;
  for (int other = 0; other < x.ndim(); ++other) {
    Shape shape(x.ndim() - other, 1);
    shape[0] = x.shape()[other];
    key.emplace_back(other == along ? indices
                                    : reshape(ops::make_positions(shape[0], x.device()), shape));
  }
  return key;
}

/// The number of bins that the integers `x` need.
std::int64_t bins_for(const Tensor& x) {
  if (x.size() == 0) return 0;
  const auto [low, high] = ops::extremes(x);
  const auto* least = std::get_if<std::int64_t>(&low.value());
  const auto* greatest = std::get_if<std::int64_t>(&high.value());
  if (least != nullptr && *least < 0) fail<ValueError>("bincount: {} is negative", *least);
  if (greatest == nullptr || *greatest == INT64_MAX) {
    fail<OverflowError>("bincount: the bins up to {} overflow 64 bits", to_string(full({}, high)));
  }
  return *greatest + 1;
}

/// For integers without values, which cannot give the result its length.
Tensor checked_bins(const Tensor& x, std::int64_t count) {
  const Tensor bins = astype(x, int64);
  Tensor inside = minimum(maximum(bins, 0), count - 1);
  ops::check(not_equal(bins, inside), bins, [count](std::int64_t bin) {
    fail<ValueError>(
        "bincount: in a loop or a branch the result has minlength {} bins, and none for {}", count,
        bin);
  });
  return inside;
}

}  // namespace

Tensor scatter(const Tensor& x, const Indices& indices, const Operand& values) {
  Tensor result = x;
  ops::assign("scatter", result, indices, values);
  return result;
}

Tensor scatter_add(const Tensor& x, const Indices& indices, const Operand& values) {
  return combined("scatter_add", x, indices, values, Combine::add);
}

Tensor scatter_min(const Tensor& x, const Indices& indices, const Operand& values) {
  return combined("scatter_min", x, indices, values, Combine::min);
}

Tensor scatter_max(const Tensor& x, const Indices& indices, const Operand& values) {
  return combined("scatter_max", x, indices, values, Combine::max);
}

Tensor scatter(const Tensor& x, const Tensor& indices, const Operand& values, int axis) {
  return scatter(x, along_axis("scatter", x, indices, axis), values);
}

Tensor scatter_add(const Tensor& x, const Tensor& indices, const Operand& values, int axis) {
  return scatter_add(x, along_axis("scatter_add", x, indices, axis), values);
}

Tensor scatter_min(const Tensor& x, const Tensor& indices, const Operand& values, int axis) {
  return scatter_min(x, along_axis("scatter_min", x, indices, axis), values);
}

Tensor scatter_max(const Tensor& x, const Tensor& indices, const Operand& values, int axis) {
  return scatter_max(x, along_axis("scatter_max", x, indices, axis), values);
}

Tensor bincount(const Tensor& x, const BincountOptions& options) {
  const auto& [weights, minlength] = options;
  const Tensor bins = x.dtype() == bool_ ? astype(x, uint8) : x;
  ops::check_integers("bincount", "x", bins);
  if (x.ndim() != 1) fail<ShapeError>("bincount: shape {} is no vector", to_string(x.shape()));
  if (minlength < 0) fail<ValueError>("bincount: minlength {} is negative", minlength);
  if (weights && weights->shape() != x.shape()) {
    fail<ShapeError>("bincount: weights of shape {} do not match shape {}",
                     to_string(weights->shape()), to_string(x.shape()));
  }
  const DType dtype = weights ? result_type(weights->dtype(), float64) : int64;
  const bool is_fixed = minlength > 0 && ops::is_traced(bins);
  const Tensor empty =
      zeros({is_fixed ? minlength : std::max(bins_for(bins), minlength)}, {dtype, x.device()});
  const Tensor indices = is_fixed ? checked_bins(bins, minlength) : astype(bins, int64);
  const ops::Places places{.axes = {0}, .indices = {indices}, .shape = x.shape()};
  return ops::scattered("bincount", empty, places,
                        ops::fitted("bincount", weights ? Operand(*weights) : 1, empty, x.shape()),
                        Combine::add);
}

}  // namespace tilery
