#pragma once

#include "ops/transforms/trace.h"

namespace tilery::ops {

inline bool has_tangents(DType dtype) { return kind_of(dtype) >= Kind::real; }

/// Whether it would have a tangent if an input had one.
bool passes_tangents(const graph::Node& node, const graph::Definition& definition);

/// The tangents of the first `count` results, from those of the parameters.
Tangents push_forward(Trace& trace, const Tangents& tangents, std::size_t count);

/// The rule of an operation that is this function. It replaces the results.
Tangents push_forward(const TensorFunction& function, Forward& call);

/// Each with the type of its value.
Tensors fitted_or_zeros(const Tangents& tangents, const Tensors& values);

/// A TypeError unless each can have a derivative.
void check_primals(std::string_view operation, const Tensors& primals);
/// `given`, which are `what`, in the dtypes of `values`, whose shapes they must have.
Tensors checked_like(std::string_view operation, std::string_view what, Tensors given,
                     const Tensors& values);

}  // namespace tilery::ops
