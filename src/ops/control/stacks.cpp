#include "ops/control/stacks.h"

#include "ops/build.h"
#include "ops/indexing/places.h"
#include "ops/transforms/lists.h"
#include "tilery/views.h"

namespace tilery::ops {

Tensor stack_of(std::int64_t count, const Tensor& item) {
  return broadcast_to(item, joined(Shape{count}, item.shape()));
}

Tensor item_of(const Tensor& stack, const Tensor& number) {
  return make_gather(
      "loop", stack, after(1, stack.shape()),
      joined(std::vector<Coordinate>{number}, index::identity_map(stack.ndim() - 1)));
}

Tensor with_item(const Tensor& stack, const Tensor& number, const Tensor& item) {
  return scattered("loop", stack, {.axes = {0}, .indices = {number}, .are_distinct = true}, item,
                   indexing::Combine::assign);
}

}  // namespace tilery::ops
