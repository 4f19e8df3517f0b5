#pragma once

#include <bitset>
#include <vector>

#include "plan/outline.h"

// Around an item program, a tensor is a batch of small items. A kernel loops over the batch alone,
// and spells out the elements of an item, so tensors with different items share it.
namespace tilery::plan {

using Axes = std::bitset<max_rank>;

/// The steps of a reduction that one item may have spelled out, and those of all its elements.
inline constexpr std::int64_t max_spelled_steps = 64;
inline constexpr std::int64_t max_spelled_terms = 1024;

struct ItemAxes {
  enum class Kind : std::uint8_t {
    none,
    beside,   ///< its shape begins with the batch of an item program
    follows,  ///< it is computed from the results of one, item by item
  };

  Kind kind = Kind::none;
  /// The others are loops.
  Axes spelled{};
};

/// One for each entry.
std::vector<ItemAxes> find_item_axes(const graph::Function& function,
                                     std::span<const Outline> outlines);

/// The product of the extents of `axes`.
Integer points_of(const index::Extents& shape, Axes axes);

/// `index` with each constant along `axes` in turn, row-major.
std::vector<index::Map> spelled_out(const index::Map& index, const index::Extents& shape,
                                    Axes axes);

}  // namespace tilery::plan
