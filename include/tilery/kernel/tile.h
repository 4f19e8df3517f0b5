#pragma once

#include "tilery/kernel/partition.h"

// What a function of `tile_map` sees. Indices count from the tile's first element, so the halo
// before it has negative ones. They are not checked. `long` is `std::int64_t`.
namespace tilery::kernel {

static_assert(sizeof(long) == 8);

/// A box of the domain. It is never empty.
template <int Rank>
struct Tile {
  Piece<long> pieces[Rank > 0 ? Rank : 1];

  TILERY_HOST_DEVICE long offset(int axis) const { return pieces[axis].offset; }
  TILERY_HOST_DEVICE long size(int axis) const { return pieces[axis].size; }

  TILERY_HOST_DEVICE long element_count() const {
    long count = 1;
    for (int axis = 0; axis < Rank; ++axis) count *= size(axis);
    return count;
  }

  /// Calls `visit(i, j, ...)` once for each element. The group's work-items share them, with
  /// neighbours along the last axis. There is no barrier.
  template <class Group, class Visit>
  TILERY_DEVICE void for_each(Group group, Visit visit) const {
    const long count = element_count();
    for (long n = group.rank(); n < count; n += group.size()) visit_at<Rank - 1>(n, visit);
  }

 private:
  template <int Axis, class Visit, class... Later>
  TILERY_DEVICE void visit_at(long n, Visit& visit, Later... later) const {
    if constexpr (Axis < 0) {
      visit();
    } else if constexpr (Axis == 0) {
      visit(n, later...);
    } else {
      visit_at<Axis - 1>(n / size(Axis), visit, n % size(Axis), later...);
    }
  }
};

/// One axis of a tile's slice of an operand.
struct SliceAxis {
  long stride;  ///< in elements
  long size;    ///< without the halo
  long begin;   ///< the first index of the halo: 0 or less
  long end;     ///< one past its last: `size` or more
};

namespace detail {

/// `PadMode`, and one more.
enum class Border : long { constant, edge, reflect, wrap, clipped };

/// One axis of a whole operand.
struct OperandAxis {
  long stride;
  long extent;
  long before;
  long after;

  TILERY_HOST_DEVICE bool is_passed_by(Piece<long> piece) const {
    return before > piece.offset || after > extent - piece.offset - piece.size;
  }

  TILERY_HOST_DEVICE SliceAxis slice(Piece<long> piece, Border border) const {
    const bool clips = border == Border::clipped;
    const long rest = extent - piece.offset;
    return {stride, piece.size, clips && before > piece.offset ? -piece.offset : -before,
            clips && piece.size + after > rest ? rest : piece.size + after};
  }
};

/// The element of an axis that stands for `position`, or -1 for the constant.
TILERY_HOST_DEVICE long fold(long position, long extent, Border border) {
  if (position >= 0 && position < extent) return position;
  if (border == Border::constant) return -1;
  const long last = extent - 1;
  if (border == Border::edge || last == 0) return position < 0 ? 0 : last;
  if (border == Border::wrap) return position < 0 ? last - ~position % extent : position % extent;
  const long distance = position < 0 ? -position : position;
  return distance / last % 2 == 0 ? distance % last : last - distance % last;
}

template <class T, int Rank>
struct Strided {
  T* origin;
  SliceAxis axes[Rank > 0 ? Rank : 1];

  TILERY_HOST_DEVICE T* data() const { return origin; }
  TILERY_HOST_DEVICE long stride(int axis) const { return axes[axis].stride; }
  TILERY_HOST_DEVICE long size(int axis) const { return axes[axis].size; }
  TILERY_HOST_DEVICE long begin(int axis) const { return axes[axis].begin; }
  TILERY_HOST_DEVICE long end(int axis) const { return axes[axis].end; }

 protected:
  template <class... Indices>
  TILERY_HOST_DEVICE T& at(Indices... indices) const {
    static_assert(sizeof...(Indices) == Rank, "a view takes one index for each axis");
    long offset = 0;
    [[maybe_unused]] int axis = 0;
    ((offset += axes[axis++].stride * static_cast<long>(indices)), ...);
    return origin[offset];
  }
};

/// For a slice whose halo is not all in memory.
template <class T, int Rank>
struct Padding {
  bool is_reached;
  Border border;
  T value;
  /// Where the tile begins in the operand, and the operand's extent.
  Piece<long> places[Rank > 0 ? Rank : 1];
};

}  // namespace detail

/// A tile's slice of an output. `data()` is its first element; `size`, `stride`, `begin` and `end`
/// take an axis and give the fields of `SliceAxis`.
template <class T, int Rank>
struct OutputView : detail::Strided<T, Rank> {
  template <class... Indices>
  TILERY_HOST_DEVICE T& operator()(Indices... indices) const {
    return this->at(indices...);
  }
};

/// Likewise for an input, with indices from `begin(axis)` up to `end(axis)`. On a GPU, what lies
/// beyond the input's border is not in memory, so it cannot be reached through `data()`.
template <class T, int Rank>
struct InputView : detail::Strided<const T, Rank> {
  detail::Padding<T, Rank> padding;

  template <class... Indices>
  TILERY_HOST_DEVICE T operator()(Indices... indices) const {
    if (!padding.is_reached) return this->at(indices...);
    const long all[] = {static_cast<long>(indices)..., 0};
    long offset = 0;
    TILERY_UNROLL
    for (int axis = 0; axis < Rank; ++axis) {
      const auto [first, extent] = padding.places[axis];
      const long position = detail::fold(first + all[axis], extent, padding.border);
      if (position < 0) return padding.value;
      offset += (position - first) * this->stride(axis);
    }
    return this->origin[offset];
  }
};

}  // namespace tilery::kernel
