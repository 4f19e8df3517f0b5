#pragma once

#include "ops/custom/traced.h"

namespace tilery::ops {

/// What a user's reducer is applied to, checked.
struct ReducerInputs {
  ReducerInputs(std::string_view operation, const std::vector<Tensor>& inputs);

  Device device;
  /// That which they broadcast to.
  Shape shape;
  std::vector<DType> dtypes;
};

/// A user's reducer for inputs of certain dtypes. Its functions apply to whole tensors.
class TracedReducer {
 public:
  TracedReducer(const Reducer& reducer, const std::vector<DType>& inputs, Device device);

  Fields identity() const;
  Fields lift(const std::vector<Tensor>& inputs, const Tensor& index) const;
  /// Fields of `shape`, lifted with their row-major positions in `axes`.
  Fields lift_over(const std::vector<Tensor>& inputs, const Shape& shape,
                   const std::vector<int>& axes) const;
  Fields merge(const Fields& a, const Fields& b) const;
  Fields finish(const Fields& state) const;

  /// A reduction over the last axis and an inclusive scan, as rounds of `merge` on whole tensors.
  /// They are slower than kernels, but can be differentiated.
  Fields reduced_in_rounds(Fields state) const;
  Fields scanned_in_rounds(Fields state, int axis) const;

  /// Merges states, and leaves lifting and finishing to the graph. Equal ones are one object, so
  /// that a reducer which is traced again finds its plans.
  const scalar::Reducer& state_merger() const;

 private:
  /// Traces `merge` on ever wider states, until it gives what it takes.
  Traced settled_merge();
  /// Infinite identities make fields of 64-bit integers float64, which rounds them. If `merge` only
  /// chooses among such fields, the integers' extremes serve instead.
  void keep_integers_exact();
  Fields as_state(const Tuple& fields) const;

  const Reducer& reducer_;
  Device device_;
  Traced lift_;
  std::vector<DType> state_;
  Traced merge_;
};

}  // namespace tilery::ops
