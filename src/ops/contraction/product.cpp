#include "ops/contraction/product.h"

#include <algorithm>

#include "ops/complex.h"
#include "ops/transforms/lists.h"
#include "tilery/views.h"

namespace tilery::ops {

Tangents Product::cotangents(const Backward& call) const {
  const auto all = labels(call.operands[0].ndim());
  const std::size_t side = call.is_linear[0] ? 0 : 1;
  const Labelled own{call.operands[side], all[side]};
  Labels wanted = own.labels;
  std::erase_if(wanted, [&](Label label) { return !own.has(label); });
  const Labelled given{call.cotangent(0), all[2]};
  const Labelled other{conjugate(call.operands[1 - side]), all[1 - side]};
  const Tensor product =
      side == 0 ? contract(name(), given, other, wanted) : contract(name(), other, given, wanted);
  return {2, reshape(product, own.tensor.shape())};
}

Tensors Product::batched(const Batch& call) const {
  auto all = labels(call.operands[0].ndim() - (call.is_batched[0] ? 1 : 0));
  const Label batch = std::ranges::max(joined(Labels{0}, all[0], all[1], all[2])) + 1;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (i == 2 || call.is_batched[i]) all[i].insert(all[i].begin(), batch);
  }
  return {contract(name(), {call.operands[0], all[0]}, {call.operands[1], all[1]}, all[2])};
}

}  // namespace tilery::ops
