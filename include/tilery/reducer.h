#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "tilery/reductions.h"
#include "tilery/tensor.h"

namespace tilery {

/// What a reducer's functions are given: tensors of shape () that stand for any element.
using Fields = std::vector<Tensor>;
/// What they return: such tensors, or plain numbers.
using Tuple = std::vector<Operand>;

/// A reduction of your own, over a state of up to 32 fields.
///
/// `reduce` calls the functions to record what they compute, and fuses that into its kernels. So
/// they may use any elementwise operation but cannot read a value: choose with `where`. A field's
/// dtype is the promotion of what `identity`, `lift` and `merge` give for it.
struct Reducer {
  /// The state of no elements. Merging it with any state, itself included, changes nothing.
  std::vector<Scalar> identity;
  /// The state of one element of each input; halves arrive as float32. `index` is its row-major
  /// position in the reduced axes, as int64.
  std::function<Tuple(const Fields& values, const Tensor& index)> lift;
  /// Associative and commutative, up to rounding.
  std::function<Tuple(const Fields& a, const Fields& b)> merge;
  /// The results. By default, the state.
  std::function<Tuple(const Fields& state)> finish{};
};

/// One tensor for each result. The inputs are broadcast together. Results that are evaluated
/// together share one pass, and their bits do not depend on the number of threads.
TILERY_API std::vector<Tensor> reduce(const std::vector<Tensor>& inputs, const Reducer& reducer,
                                      const ReduceOptions& options = {});
TILERY_API std::vector<Tensor> reduce(const Tensor& x, const Reducer& reducer,
                                      const ReduceOptions& options = {});

/// Tests the laws above on random inputs of `dtypes`, and throws a ValueError with a counterexample
/// for the first that fails. Floats are within ±100, and results may differ by sqrt(eps).
TILERY_API void check_reducer(const Reducer& reducer, const std::vector<DType>& dtypes = {float64},
                              std::uint64_t seed = 0);

}  // namespace tilery
