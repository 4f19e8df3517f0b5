#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "graph/operator.h"
#include "tilery/transforms.h"

// What an operation tells the transforms. Rules are written with public functions, so they are
// differentiated and batched in their turn. They must read no value and make no check.
namespace tilery::ops {

using Tensors = std::vector<Tensor>;
/// Nothing stands for zeros. Each has the type of its value once it has left a rule, in which it
/// need only broadcast and cast to that.
using Tangent = std::optional<Tensor>;
using Tangents = std::vector<Tangent>;

/// An operation whose results' tangents are wanted.
struct Forward {
  Tensors operands;
  /// A rule may put equal values here, which it computes anyway.
  Tensors results;
  /// Of the operands. There is at least one.
  Tangents tangents;

  /// That tangent, or zeros.
  Tensor tangent(std::size_t operand) const;
};

/// An operation that is linear in some operands, whose cotangents are wanted. The transpose is the
/// adjoint over the reals, so it conjugates a complex factor.
struct Backward {
  /// Of the linear ones, only the types may be used.
  Tensors operands;
  std::vector<bool> is_linear;
  /// Of the results. There is at least one.
  Tangents cotangents;

  /// Of a result that has one.
  const Tensor& cotangent(std::size_t result) const;
};

/// An operation that is to be done for each item of a batch, which is not empty.
struct Batch {
  /// Some have the batch as a first axis.
  Tensors operands;
  std::vector<bool> is_batched;
  std::int64_t size;

  /// An operand with that axis, broadcast if it had none.
  Tensor whole(std::size_t operand) const;
  Tensors all_whole() const;
};

class Operator : public graph::Operator, public std::enable_shared_from_this<Operator> {
 public:
  /// By default, an error that names it.
  virtual Tangents tangents(Forward& call) const;
  /// For an operation that rules apply to tangents. By default, an error.
  virtual Tangents cotangents(const Backward& call) const;
  /// The results, with the batch as their first axis. By default, from a loop over the items.
  virtual Tensors batched(const Batch& call) const;

 protected:
  /// Its results for other operands.
  Tensors operator()(const Tensors& operands) const;
  /// The rule of an operation with one result, which is linear in each operand.
  Tangents product_rule(const Forward& call) const;
};

[[noreturn]] void refuse_derivative(std::string_view operation);
[[noreturn]] void refuse_transposition(std::string_view operation);

/// Whether it is a real constant that is neither 0, subnormal, infinite nor NaN.
bool is_ordinary_constant(const Tensor& x);
/// `partial * tangent`, but 0 wherever the tangent is, so that what is not used spreads no NaN.
Tensor chain(const Operand& partial, const Tensor& tangent);
/// Adds to `total`.
void accumulate(Tangent& total, const Tensor& term);
/// The transpose of a broadcast from `shape`.
Tensor summed_to(const Shape& shape, const Tensor& x);

using detail::is_differentiated;

using Rule = std::function<Tangents(Forward&)>;

/// What is known of a function that has a rule.
struct Form {
  bool is_elementwise = false;
  /// If there is one, the only result is its root.
  TensorFunction square{};
};

/// `compute(operands)`, whose derivative with respect to those is `rule` and not that of its
/// steps. The rule may outlive the call, and must get all tensors through its argument.
Tensors with_rule(std::string name, const Tensors& operands, const TensorFunction& compute,
                  Rule rule, Form form = {});

/// A function of tangents that has its own transpose. Both get the same `fixed` tensors.
struct LinearMap {
  std::string name;
  graph::Types results;
  std::function<Tensors(const Tensors& fixed, const Tensors& tangents)> forward;
  std::function<Tensors(const Tensors& fixed, const Tangents& cotangents)> transposed;
};

Tensors apply_linear(LinearMap map, const Tensors& fixed, const Tensors& tangents);

/// Whether the tangents that rules now give may be transposed, and so never be computed.
bool is_linearizing();

}  // namespace tilery::ops
