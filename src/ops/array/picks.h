#pragma once

#include <algorithm>
#include <optional>
#include <string_view>

#include "tilery/array.h"

namespace tilery::ops {

/// A position that may count from the end, if it is in range.
inline std::optional<std::int64_t> place_of(std::int64_t position, std::int64_t extent) {
  if (position < -extent || position >= extent) return std::nullopt;
  return position < 0 ? position + extent : position;
}

inline bool has_lookup(Picks picks) {
  return std::ranges::count(picks, Pick::Kind::lookup, &Pick::kind) > 0;
}

/// The elements from its first one, if `picks` are integers for all axes and in range.
inline std::optional<std::int64_t> element_offset(const Layout& layout, Picks picks) {
  if (std::ssize(picks) != layout.rank()) return std::nullopt;
  std::int64_t offset = 0;
  for (std::size_t axis = 0; const auto& [extent, stride] : layout.axes()) {
    const Pick& pick = picks[axis++];
    if (pick.kind != Pick::Kind::position) return std::nullopt;
    const auto place = place_of(pick.start, extent);
    if (!place) return std::nullopt;
    offset += *place * stride;
  }
  return offset;
}

/// The view that `picks` make of `layout`, if they are right. A lookup leaves its axes whole.
std::optional<Layout> picked(const Layout& layout, Picks picks);
/// Likewise, or else the error of `operation`.
Layout checked_view(std::string_view operation, const Layout& layout, Picks picks);

}  // namespace tilery::ops
