#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "graph/function.h"
#include "scalar/program.h"
#include "tilery/reducer.h"

namespace tilery::ops {

/// What a user's function of single elements computes, found by calling it on placeholders.
class Traced {
 public:
  /// `name` is the function in errors. Refuses one that does not work element by element.
  Traced(std::string name, const std::vector<DType>& dtypes, Device device,
         const std::function<Tuple(const Fields&)>& function);

  /// What the function returned.
  const Tuple& results() const { return results_; }

  /// `outputs` are computed from the results. Their constants stay tensors, and so compile nothing.
  std::vector<Tensor> apply(const std::vector<Tensor>& outputs, std::span<const Tensor> args) const;

  /// Likewise, but as code in which those constants are literals.
  scalar::Program program(const std::vector<Tensor>& outputs) const;

 private:
  /// Computes `outputs` on values of type T: `argument(position)`, `constant(tensor)` and
  /// `call(function, values)` each give one.
  template <class T>
  std::vector<T> replay(const std::vector<Tensor>& outputs, const auto& argument,
                        const auto& constant, const auto& call) const;

  std::string name_;
  Fields placeholders_;
  Tuple results_;
};

}  // namespace tilery::ops
