// Joins of few elements, with no kernel: each count and mix of lengths would need its own.
#include <algorithm>

#include "ops/array/picks.h"
#include "ops/array/small.h"
#include "tilery/array.h"

namespace tilery {
namespace {

using ops::Small;

/// With `extent` along `axis`, which it gets if it `adds_axis`.
Layout with_extent(const Layout& layout, std::int64_t axis, std::int64_t extent, bool adds_axis) {
  Layout result;
  const auto axes = layout.axes();
  for (const Layout::Axis each : axes.first(axis)) result.add(each);
  result.add({extent, adds_axis ? 0 : axes[axis].stride});
  for (const Layout::Axis each : axes.subspan(adds_axis ? axis : axis + 1)) result.add(each);
  return result;
}

}  // namespace

std::optional<Array> Array::small_join(std::span<const Array* const> pieces, std::int64_t axis,
                                       bool adds_axis) {
  if (pieces.empty()) return std::nullopt;
  const Array& first = *pieces[0];
  const int rank = first.layout_.rank() + adds_axis;
  const auto along = ops::place_of(axis, rank);
  if (!along || rank > max_rank) return std::nullopt;
  const auto extent_of = [&](const Array& x) {
    return adds_axis ? 1 : x.layout_.axes()[*along].extent;
  };
  const Layout slice = with_extent(first.layout_, *along, 1, adds_axis);
  if (!Small::is_small(slice)) return std::nullopt;

  std::vector<const Array*> filled;
  std::int64_t extent = 0;
  for (const Array* piece : pieces) {
    const Layout& own = piece->layout_;
    if (piece->dtype_ != first.dtype_ || piece->device() != first.device() ||
        own.rank() != first.layout_.rank() || own.size() > ops::max_small_size ||
        !own.is_ordered() || !with_extent(own, *along, 1, adds_axis).has_shape_of(slice)) {
      return std::nullopt;
    }
    if (own.size() > 0) filled.push_back(piece);
    extent += extent_of(*piece);
  }
  const Layout layout = with_extent(slice, *along, extent, false).packed();
  if (!Small::is_small(layout) || !Small::fetch(filled)) return std::nullopt;

  Array result = Small::allocate(first.dtype_, layout);
  const int bytes = itemsize(first.dtype_);
  std::byte* next = result.base_->readable();
  for (const Array* piece : filled) {
    const std::int64_t own = extent_of(*piece);
    ops::copy_strided({next, with_extent(layout, *along, own, false)},
                      {Small::address(*piece), with_extent(piece->layout_, *along, own, adds_axis)},
                      bytes);
    next += own * layout.axes()[*along].stride * bytes;
  }
  return result;
}

}  // namespace tilery
