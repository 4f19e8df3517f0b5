#include "ops/transforms/pauses.h"

#include "ops/build.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

/// Takes the old tensor, and then the value, which may have another shape.
class Overwritten final : public Annotation {
 public:
  std::string_view name() const override { return "a write without a gradient"; }
  graph::Types result_types(std::span<const graph::Type> operands) const override {
    return {operands[1]};
  }
  Tensors expanded(const Tensors& operands) const override { return {operands[1]}; }

  Tangents tangents(Forward& call) const override {
    return {reshape(call.tangent(0), call.results[0].shape())};
  }
  Tensors batched(const Batch& call) const override { return (*this)(call.all_whole()); }
};

}  // namespace

Tensor overwritten(const Tensor& old, const Tensor& value) {
  return make_call(std::make_shared<Overwritten>(), {old, stop_gradient(value)})[0];
}

Tensor before_overwriting(Tensor x) {
  while (true) {
    const graph::DefinitionPtr result = graph::Handle::node(x)->definition();
    if (result->as<graph::Result>() == nullptr) return x;
    const graph::DefinitionPtr call = result->inputs[0]->definition();
    if (dynamic_cast<const Overwritten*>(call->as<graph::Call>()->op.get()) == nullptr) return x;
    x = graph::Handle::wrap(call->inputs[0]);
  }
}

}  // namespace tilery::ops
