#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "tilery/export.h"

namespace tilery {

inline constexpr int max_rank = 32;

using Shape = std::vector<std::int64_t>;

/// Steps between neighbours along each axis, in elements.
using Strides = std::vector<std::int64_t>;

/// As Python writes it: "(2, 3)", "(4,)", "()".
TILERY_API std::string to_string(const Shape& shape);

/// The shape that both broadcast to.
TILERY_API Shape broadcast_shapes(const Shape& a, const Shape& b);

/// One axis, several, or by default all. A negative axis counts from the last.
class Axes {
 public:
  Axes() = default;
  Axes(int axis) : list_(std::vector<int>{axis}) {}
  Axes(std::initializer_list<int> axes) : list_(axes) {}
  /// An empty vector means no axis.
  Axes(std::vector<int> axes) : list_(std::move(axes)) {}

  /// Nothing if all axes are meant.
  const std::optional<std::vector<int>>& list() const { return list_; }

 private:
  std::optional<std::vector<int>> list_;
};

}  // namespace tilery
