#include "tilery/grids.h"

#include "core/dtype.h"
#include "core/fail.h"
#include "core/shape.h"
#include "ops/build.h"
#include "ops/elementwise/elementwise_apply.h"
#include "ops/indexing/selection.h"
#include "tilery/operators.h"
#include "tilery/views.h"

namespace tilery {
namespace {

/// The number of the diagonal that each element of a matrix lies on.
Tensor diagonal_numbers(std::string_view operation, const Tensor& x) {
  if (x.ndim() < 2)
    fail<ShapeError>("{}: shape {} has no matrices", operation, to_string(x.shape()));
  const auto positions = [&](int from_end) {
    return ops::make_positions(x.shape().end()[from_end], x.device());
  };
  return positions(-1) - expand_dims(positions(-2), 1);
}

Tensor end_piece(const Operand& end, const Tensor& x, int axis) {
  Shape one_step = x.shape();
  one_step[axis] = 1;
  const Scalar* const number = end.scalar();
  const Tensor piece =
      number != nullptr ? ops::to_tensor("diff", end, result_type(x.dtype(), *number), x.device())
                        : *end.tensor();
  ops::check_same_device("diff", x.device(), piece.device());
  if (piece.ndim() == 0) return broadcast_to(piece, one_step);
  if (piece.ndim() == x.ndim()) one_step[axis] = piece.shape()[axis];
  if (piece.shape() != one_step) {
    fail<ShapeError>("diff: an end of shape {} does not match shape {} apart from axis {}",
                     to_string(piece.shape()), to_string(x.shape()), axis);
  }
  return piece;
}

}  // namespace

Tensor tril(const Tensor& x, std::int64_t k) {
  return where(diagonal_numbers("tril", x) <= k, x, false);
}

Tensor triu(const Tensor& x, std::int64_t k) {
  return where(diagonal_numbers("triu", x) >= k, x, false);
}

std::vector<Tensor> meshgrid(const std::vector<Tensor>& vectors, GridIndexing indexing) {
  const bool swaps = indexing == GridIndexing::xy && vectors.size() > 1;
  Shape whole;
  for (const Tensor& vector : vectors) whole.push_back(vector.size());
  if (swaps) std::swap(whole[0], whole[1]);
  check_shape("meshgrid", whole);
  std::vector<Tensor> grids;
  for (const Tensor& vector : vectors) {
    Shape own(vectors.size(), 1);
    own[swaps && grids.size() < 2 ? 1 - grids.size() : grids.size()] = vector.size();
    grids.push_back(broadcast_to(reshape(vector, own), whole));
  }
  return grids;
}

Tensor diff(const Tensor& x, const DiffOptions& options) {
  const int axis = normalize_axis("diff", options.axis, x.ndim());
  if (options.n < 0) fail<ValueError>("diff: n is {}; it must not be negative", options.n);
  if (options.n == 0) return x;
  std::vector pieces{x};
  if (options.prepend) pieces.insert(pieces.begin(), end_piece(*options.prepend, x, axis));
  if (options.append) pieces.push_back(end_piece(*options.append, x, axis));
  Tensor result = concat(pieces, axis);
  const auto part = [&](Slice slice) {
    return std::as_const(result)[ops::index_along(axis, slice)];
  };
  if (options.n >= result.shape()[axis]) return part({.stop = 0});
  const auto difference = result.dtype() == bool_ ? not_equal : subtract;
  for (std::int64_t i = 0; i < options.n; ++i)
    result = difference(part({.start = 1}), part({.stop = -1}));
  return result;
}

}  // namespace tilery
