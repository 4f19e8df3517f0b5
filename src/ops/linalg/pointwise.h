#pragma once

#include <string_view>

#include "ops/transforms/annotations.h"
#include "ops/transforms/substitution.h"
#include "tilery/matrix_functions.h"

namespace tilery::ops {

/// A user's function of each element of some vectors, recorded so that it can be applied elsewhere.
/// Its *arguments* are those vectors, and then what it has captured that may have a derivative or
/// a batch. Each of the latter has a last axis of extent 1.
class Pointwise {
 public:
  /// Calls `f` once, and gives it with its arguments. Refuses one that is not elementwise.
  static std::pair<Pointwise, Tensors> record(std::string_view operation,
                                              const linalg::ElementFunction& f, const Tensor& x);

  Tensor operator()(const Tensors& arguments) const;
  /// With each row of `rows` as the first argument.
  Tensor of_rows(const Tensor& rows, Tensors arguments) const;
  /// About how far the rounding of its steps may have moved each result.
  Tensor rounding(const Tensors& arguments) const;

  /// Its derivative, where that argument moves by `unit`. `further` ones may follow.
  Pointwise partial(std::size_t argument, const Scalar& unit = 1,
                    int further = Differentiating::any) const;

 private:
  Pointwise(std::uint64_t start, Tensors inputs, Tensor result)
      : start_(start), inputs_(std::move(inputs)), result_(std::move(result)) {}

  Substitution at(const Tensors& arguments) const;

  std::uint64_t start_;
  /// The nodes that stand for the arguments.
  Tensors inputs_;
  Tensor result_;
};

/// The tangent of matrices that are linear in `f`, from those of its arguments but the first.
/// `of` gives them for another function.
Tangent through_captures(const Pointwise& f, const Tangents& tangents,
                         const std::function<Tensor(const Pointwise&)>& of);

}  // namespace tilery::ops
