#pragma once

#include <optional>

#include "index/expr.h"
#include "tilery/layout.h"
#include "tilery/tensor.h"

// From a layout, which counts the elements of a row-major base, to that base's own axes.
namespace tilery::ops {

/// The index in `base` of each index of `view`, if that is affine.
std::optional<index::Map> region_of(const Layout& view, const Shape& base);

/// The elements of `base` at `view`, which is not empty.
Tensor view_of(const Tensor& base, const Layout& view);

/// Whether `view` has each of so many elements once, with its axes in any order.
bool covers(const Layout& view, std::int64_t size);

/// `x` with the axes of `order` in turn, which is a base for it. No order leaves it as it is.
Tensor in_order(const Tensor& x, std::span<const int> order);

}  // namespace tilery::ops
