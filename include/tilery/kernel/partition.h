#pragma once

#include "tilery/kernel/platform.h"

// Two ways to cut [0, total) into consecutive pieces. The type of `total` is the type of all the
// arithmetic, and none of it overflows, up to that type's maximum.
namespace tilery::kernel {

namespace detail {
template <class T>
struct Same {
  using Type = T;
};
/// Converts to `T` and takes no part in deducing it.
template <class T>
using Like = typename Same<T>::Type;
}  // namespace detail

/// The range [offset, offset + size).
template <class I>
struct Piece {
  I offset;
  I size;
};

/// Piece `index` of `parts` whose sizes differ by at most 1, the larger ones first. If there are
/// more parts than elements, the last ones are empty and lie at `total`.
/// Needs total >= 0 and 0 <= index < parts.
template <class I>
TILERY_HOST_DEVICE constexpr Piece<I> partition(I total, detail::Like<I> parts,
                                                detail::Like<I> index) {
  const I size = total / parts;
  const I larger = total % parts;
  if (index < larger) return {static_cast<I>(index * size + index), static_cast<I>(size + 1)};
  return {static_cast<I>(index * size + larger), size};
}

/// How many tiles of size `tile` cover `total`. Needs total >= 0 and tile > 0.
template <class I>
TILERY_HOST_DEVICE constexpr I tile_count(I total, detail::Like<I> tile) {
  return static_cast<I>(total / tile + (total % tile != 0 ? 1 : 0));
}

/// Tile `index`: `tile` elements, or what is left for the last one.
/// Needs 0 <= index < tile_count(total, tile).
template <class I>
TILERY_HOST_DEVICE constexpr Piece<I> tile_at(I total, detail::Like<I> tile,
                                              detail::Like<I> index) {
  const auto offset = static_cast<I>(index * tile);
  const auto left = static_cast<I>(total - offset);
  return {offset, left < tile ? left : tile};
}

}  // namespace tilery::kernel
