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

/// The view that `picks` make of `layout`, if they are right. A lookup leaves its axes whole.
std::optional<Layout> picked(const Layout& layout, Picks picks);
/// Likewise, or else the error of `operation`.
Layout checked_view(std::string_view operation, const Layout& layout, Picks picks);

}  // namespace tilery::ops
