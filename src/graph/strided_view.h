#pragma once

#include <algorithm>
#include <optional>

#include "graph/node.h"

namespace tilery::graph {

/// An affine view of memory is that memory with other strides. `shape` is not empty.
inline std::optional<Stored> strided_view(const Stored& stored, DType dtype, const Shape& shape,
                                          const index::Map& map) {
  if (!std::ranges::all_of(map, &index::Expr::is_affine)) return std::nullopt;
  const index::Expr address = index::dot(map, stored.strides);
  Strides strides(shape.size());
  for (const auto& [coefficient, atom] : address.terms()) {
    if (shape[atom->var] > 1) strides[atom->var] = coefficient;
  }
  return Stored{stored.buffer, stored.byte_offset + address.constant() * itemsize(dtype),
                std::move(strides)};
}

}  // namespace tilery::graph
