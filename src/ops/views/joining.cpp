#include "core/fail.h"
#include "core/shape.h"
#include "ops/build.h"
#include "tilery/elementwise.h"
#include "tilery/views.h"

namespace tilery {
namespace {

std::vector<Tensor> promoted(std::string_view operation, std::vector<Tensor> tensors) {
  if (tensors.empty()) fail<ValueError>("{}: there are no tensors to join", operation);
  const DType dtype = ops::common_dtype(tensors);
  for (Tensor& x : tensors) x = astype(x, dtype);
  return tensors;
}

}  // namespace

Tensor concat(const std::vector<Tensor>& tensors, std::optional<int> axis) {
  auto pieces = promoted("concat", tensors);
  if (!axis) {
    for (Tensor& piece : pieces) piece = reshape(piece, {-1});
  }
  const Shape& first = pieces[0].shape();
  const int along = normalize_axis("concat", axis.value_or(0), pieces[0].ndim());
  for (const Tensor& piece : pieces) {
    Shape others = piece.shape();
    if (others.size() == first.size()) others[along] = first[along];
    if (others != first) {
      fail<ShapeError>("concat: shapes {} and {} differ off axis {}", to_string(first),
                       to_string(piece.shape()), along);
    }
  }
  return ops::make_concat("concat", pieces, along);
}

Tensor stack(const std::vector<Tensor>& tensors, int axis) {
  auto pieces = promoted("stack", tensors);
  const int along = normalize_axis("stack", axis, tensors[0].ndim() + 1);
  for (Tensor& piece : pieces) {
    if (piece.shape() != tensors[0].shape()) {
      fail<ShapeError>("stack: shapes {} and {} differ", to_string(tensors[0].shape()),
                       to_string(piece.shape()));
    }
    piece = expand_dims(piece, along);
  }
  return ops::make_concat("stack", pieces, along);
}

std::vector<Tensor> unstack(const Tensor& x, int axis) {
  const Tensor rows = moveaxis(x, normalize_axis("unstack", axis, x.ndim()), 0);
  std::vector<Tensor> pieces;
  pieces.reserve(rows.shape()[0]);
  for (std::int64_t i = 0; i < rows.shape()[0]; ++i) pieces.push_back(rows[i]);
  return pieces;
}

}  // namespace tilery
