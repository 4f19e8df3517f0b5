#pragma once

#include "ops/control/transforms.h"
#include "ops/transforms/lists.h"

namespace tilery::ops {

/// What passes from an input to a result.
enum class Flow : std::uint8_t { values, tangents };

/// Which results of `body` depend on the parameters that are `marked`.
std::vector<bool> reached(const graph::Body& body, const std::vector<bool>& marked, Flow flow);

/// A `graph::Loop` as functions of its *arguments*: a state, and then what stays the same. If it
/// reads the number of its step, the state begins with that.
class Iteration {
 public:
  explicit Iteration(const ControlPtr& control);

  const graph::Loop& loop() const { return *loop_; }
  std::size_t state_count() const { return loop_->state_count() + (is_numbered_ ? 1 : 0); }

  /// From a list for the loop's operands, where `number` is the entry for that of the first step.
  template <class T>
  std::vector<T> arguments(std::vector<T> operands, T number) const {
    operands[0] = std::move(number);
    return after(is_numbered_ ? 0 : 1, operands);
  }
  /// From a list for the state.
  template <class T>
  std::vector<T> results(const std::vector<T>& state) const {
    return after(is_numbered_ ? 1 : 0, state);
  }
  /// The operands that are `marked`, and the parts of the state that come to depend on them.
  std::vector<bool> settled(std::vector<bool> marked, Flow flow) const;

  Tensors step(const Tensors& arguments) const;
  Tensor goes_on(const Tensors& arguments) const;
  /// The same loop with another `step`, whose `state` begins with this one's.
  Tensors repeat(const Tensor& count, const Tensors& invariants, const TensorFunction& step,
                 const Tensors& state) const;

 private:
  Tensors call(const graph::Body& body, const Tensors& arguments) const;

  std::shared_ptr<const graph::Loop> loop_;
  bool is_numbered_;
};

}  // namespace tilery::ops
