#include "ops/linalg/matrix_operator.h"

#include "tilery/views.h"

namespace tilery::ops {

graph::Types MatrixOperator::result_types(std::span<const graph::Type> operands) const {
  const Shape& whole = operands[0].shape;
  graph::Types types = item_types(items_of(operands));
  for (auto& [shape, dtype] : types) shape.insert(shape.begin(), whole.begin(), whole.end() - 2);
  return types;
}

int MatrixOperator::batch_rank(std::span<const graph::Type> operands) const {
  return static_cast<int>(operands[0].shape.size()) - 2;
}

std::int64_t MatrixOperator::working_bytes(std::span<const graph::Type> operands,
                                           Device device) const {
  return is_small_ ? 0 : item_bytes(items_of(operands), device);
}

std::vector<Tensor> MatrixOperator::lower(plan::Lowering& lowering,
                                          const std::vector<Tensor>& operands) const {
  const Shape batch(operands[0].shape().begin(), operands[0].shape().end() - 2);
  std::vector<Tensor> flat;
  flat.reserve(operands.size());
  for (const Tensor& x : operands) {
    Shape shape{-1};
    shape.insert(shape.end(), x.shape().begin() + std::ssize(batch), x.shape().end());
    flat.push_back(reshape(x, shape));
  }
  std::vector<Tensor> results = lower_flat(lowering, flat);
  for (Tensor& x : results) {
    Shape shape = batch;
    shape.insert(shape.end(), x.shape().begin() + 1, x.shape().end());
    x = reshape(x, shape);
  }
  return results;
}

graph::Types MatrixOperator::items_of(std::span<const graph::Type> operands) const {
  const int rank = batch_rank(operands);
  graph::Types items;
  items.reserve(operands.size());
  for (const auto& [shape, dtype] : operands) {
    items.push_back({{shape.begin() + rank, shape.end()}, dtype});
  }
  return items;
}

}  // namespace tilery::ops
