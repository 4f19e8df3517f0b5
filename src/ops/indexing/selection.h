#pragma once

#include <string_view>
#include <vector>

#include "index/expr.h"
#include "tilery/tensor.h"

namespace tilery::ops {

/// An integer tensor or a mask between the brackets. It has rank 1 or more, unless it is traced.
struct Lookup {
  Tensor indices;
  /// Its first axis in the view, and in `x`.
  int axis = 0;
  int source_axis = 0;
};

/// `x[indices]` as a view, in which tensors then look up whole axes.
struct Selection {
  Shape shape;
  /// Affine, from the view's index to that of `x`.
  index::Map map;
  std::vector<Lookup> lookups{};
  /// So many of the other axes come before those that the lookups broadcast to.
  int axes_before = 0;

  /// Whether the view is `x` itself, which has shape `source`.
  bool is_all_of(const Shape& source) const;

  /// Null unless a mask is the only lookup.
  const Lookup* lone_mask() const {
    return lookups.size() == 1 && lookups[0].indices.dtype() == bool_ ? lookups.data() : nullptr;
  }
};

struct Progression {
  std::int64_t start;
  std::int64_t step;
  std::int64_t length;
};

/// The positions that a slice, whose step is not 0, picks from an axis.
Progression resolve(const Slice& slice, std::int64_t extent);

/// The subscript that applies `index` to `axis`, and leaves the other axes whole.
Indices index_along(int axis, const Index& index);

/// The one element of an integer tensor.
Scalar integer_in(const Tensor& x);

/// The integer `position` in [0, extent), or an IndexError.
std::int64_t check_position(std::string_view operation, const Scalar& position, const Shape& shape,
                            std::size_t axis);

/// Checks all but the values in tensors. `operation` is the function that an error will name.
Selection select(std::string_view operation, const Shape& shape, const Indices& indices);

}  // namespace tilery::ops
