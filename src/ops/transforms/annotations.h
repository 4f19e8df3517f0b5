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
  virtual Form form() const { return {}; }

  void show(graph::Attributes& attributes) const final;
  bool runs_users_code() const final { return true; }
  std::vector<Tensor> lower(plan::Lowering& lowering, const Tensors& operands) const final;
};

/// Null unless it is a call of one.
const Annotation* annotation_in(const graph::Definition& definition);
/// Whether it is a call of `stop_gradient`.
bool stops_gradients(const graph::Definition& definition);
/// Whether it is an elementwise operation, or such an annotation or its result.
bool is_elementwise(const graph::Definition& definition);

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

/// Sets how many derivatives may be taken of what the thread records, while it lives.
class Differentiating : Immovable {
 public:
  /// This, and any count above it, means that the number is not known.
  static constexpr int any = 1 << 16;

  explicit Differentiating(int count = any) : outer_(std::exchange(count_, count)) {}
  ~Differentiating() { count_ = outer_; }

  static bool is_on() { return count_ > 0; }
  static int count() { return count_; }

 private:
  static inline constinit thread_local int count_ = 0;

  int outer_;
};

/// The thread makes tangents that will be transposed.
using Linearizing = Mode<struct LinearizingName>;

/// The thread's count. It is 1 if this one records nothing but another differentiates, since it may
/// have their tensors.
int possible_derivatives();

}  // namespace tilery::ops
