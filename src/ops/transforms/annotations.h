#pragma once

#include <utility>

#include "graph/function.h"
#include "ops/transforms/rules.h"

namespace tilery::ops {

/// A call that only tells how to differentiate. It is replaced by what it stands for once no
/// derivative can be taken of it, so a plan seldom meets one.
class Annotation : public Operator {
 public:
  virtual Tensors expanded(const Tensors& operands) const = 0;

  void show(graph::Attributes& attributes) const final;
  bool runs_users_code() const final { return true; }
  std::vector<Tensor> lower(plan::Lowering& lowering, const Tensors& operands) const final;
};

/// Null unless it is a call of one.
const Annotation* annotation_in(const graph::Definition& definition);
/// Whether it is a call of `stop_gradient`.
bool stops_gradients(const graph::Definition& definition);

/// As `with_rule`, for one result that is the root of `square` of the same operands.
Tensor root_with_rule(std::string name, const Tensors& operands, const TensorFunction& compute,
                      Rule rule, TensorFunction square);
/// Makes that square. It is empty unless this is such a result.
std::function<Tensor()> declared_square(const graph::Definition& definition);

/// Those in its loops and branches count too.
bool has_annotations(const graph::Function& function);

/// Sets a flag of this thread while it lives.
template <class Name>
class Mode : Immovable {
 public:
  explicit Mode(bool is_on = true) : was_on_(std::exchange(is_on_, is_on)) {}
  ~Mode() { is_on_ = was_on_; }

  static bool is_on() { return is_on_; }

 private:
  static inline constinit thread_local bool is_on_ = false;

  bool was_on_;
};

/// The thread records a function whose derivative will be taken.
using Differentiating = Mode<struct DifferentiatingName>;
/// It makes tangents that will be transposed.
using Linearizing = Mode<struct LinearizingName>;

/// Also true if another thread is and this one records nothing, since it may have their tensors.
bool may_be_differentiating();

}  // namespace tilery::ops
