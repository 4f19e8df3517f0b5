// Subscripts of a layout, and lookups of few elements.
#include <algorithm>
#include <cstring>
#include <utility>

#include "ops/array/small.h"
#include "ops/indexing/selection.h"

namespace tilery::ops {
namespace {

using enum Pick::Kind;

int axes_taken(const Pick& pick) {
  if (pick.kind == lookup && pick.indices->dtype() == bool_) return pick.indices->layout().rank();
  return pick.kind == new_axis || pick.kind == ellipsis ? 0 : 1;
}

std::optional<std::int64_t> checked(std::int64_t position, std::int64_t extent) {
  if (position < -extent || position >= extent) return std::nullopt;
  return position < 0 ? position + extent : position;
}

/// Lookups that stand together, between slices alone, with any positions: one mask, or integers of
/// one shape.
class Lookups {
 public:
  static std::optional<Lookups> of(const Layout& layout, Picks picks) {
    const auto is_slice = [](const Pick& pick) { return pick.kind == slice; };
    const auto first = std::ranges::find_if_not(picks, is_slice);
    const auto last = std::find_if(first, picks.end(), is_slice);
    if (!std::all_of(last, picks.end(), is_slice)) return std::nullopt;
    SmallVector<const Array*, 4> arrays;
    for (const Pick& pick : std::span(first, last)) {
      if (pick.kind != lookup && pick.kind != position) return std::nullopt;
      if (pick.kind == lookup) arrays.push_back(pick.indices);
    }
    for (const Array* array : arrays) {
      const DType dtype = array->dtype();
      const bool is_usual =
          dtype == bool_ ? arrays.size() == 1 : is_integer(dtype) && dtype != uint64;
      const Layout& own = array->layout();
      if (!is_usual || own.rank() == 0 || !Small::is_small(own) ||
          !own.has_shape_of(arrays[0]->layout())) {
        return std::nullopt;
      }
    }
    if (!Small::fetch(arrays)) return std::nullopt;
    const std::optional<Layout> view = picked(layout, picks);
    Lookups lookups;
    if (!view || !lookups.find(*view, static_cast<int>(first - picks.begin()), arrays)) {
      return std::nullopt;
    }
    return lookups;
  }

  /// Of the picked elements, row-major.
  Layout result;

  /// Calls `visit` for each place, with its elements in the view and then in `result`.
  void for_each(const auto& visit) {
    for (const std::int64_t offset : offsets_) {
      visit(block_, block_.offset + offset, result_block_, result_block_.offset);
      result_block_.offset += result_step_;
    }
  }

 private:
  bool find(const Layout& view, int axis, std::span<const Array* const> lookups) {
    const Array& first = *lookups[0];
    const bool is_mask = first.dtype() == bool_;
    const auto own = view.axes().subspan(axis, is_mask ? first.layout().rank() : lookups.size());
    if (!(is_mask ? find_set(first, own) : find_listed(lookups, own))) return false;
    const auto before = view.axes().first(axis);
    const auto after = view.axes().subspan(axis + own.size());
    Layout places;
    places.add({std::ssize(offsets_), 1});
    const auto middle = (is_mask ? places : first.layout()).axes();
    for (const auto axes : {before, middle, after}) {
      for (const Layout::Axis each : axes) result.add(each);
    }
    if (view.size() == 0 || view.size() > INT32_MAX || result.rank() > max_rank ||
        !Small::is_small(result)) {
      return false;
    }
    result = result.packed();
    result_step_ = result.axes()[axis + middle.size() - 1].stride;
    block_.offset = view.offset;
    for (const auto axes : {before, after}) {
      for (const Layout::Axis each : axes) block_.add(each);
    }
    for (const auto axes : {result.axes().first(axis), result.axes().last(after.size())}) {
      for (const Layout::Axis each : axes) result_block_.add(each);
    }
    return true;
  }

  bool find_set(const Array& mask, std::span<const Layout::Axis> axes) {
    if (!std::ranges::equal(axes, mask.layout().axes(), {}, &Layout::Axis::extent,
                            &Layout::Axis::extent)) {
      return false;
    }
    add_set(Small::address(mask), mask.layout().axes(), axes, 0);
    return true;
  }

  void add_set(const std::byte* mask, std::span<const Layout::Axis> own,
               std::span<const Layout::Axis> axes, std::int64_t offset) {
    for (std::int64_t i = 0; i < own[0].extent;
         ++i, mask += own[0].stride, offset += axes[0].stride) {
      if (own.size() > 1) {
        add_set(mask, own.subspan(1), axes.subspan(1), offset);
      } else if (*mask != std::byte{}) {
        offsets_.push_back(offset);
      }
    }
  }

  bool find_listed(std::span<const Array* const> lookups, std::span<const Layout::Axis> axes) {
    offsets_.resize(lookups[0]->layout().size());
    for (std::size_t i = 0; i < lookups.size(); ++i) {
      const bool is_plain = lookups[i]->dtype() == int64 && lookups[i]->layout().is_row_major();
      const std::optional<Array> wide = is_plain ? std::nullopt : Small::cast(*lookups[i], int64);
      if (!is_plain && !wide) return false;
      const std::byte* listed = Small::address(wide ? *wide : *lookups[i]);
      if (listed == nullptr) return false;
      for (std::int64_t& offset : offsets_) {
        std::int64_t index = 0;
        std::memcpy(&index, std::exchange(listed, listed + sizeof index), sizeof index);
        const auto position = checked(index, axes[i].extent);
        if (!position) return false;
        offset += *position * axes[i].stride;
      }
    }
    return true;
  }

  SmallVector<std::int64_t, 32> offsets_;
  /// The other axes, in the view and in the result.
  Layout block_;
  Layout result_block_;
  std::int64_t result_step_ = 0;
};

}  // namespace

std::optional<Layout> picked(const Layout& layout, Picks picks) {
  int skipped = layout.rank();
  int ellipses = 0;
  for (const Pick& pick : picks) {
    skipped -= axes_taken(pick);
    ellipses += pick.kind == ellipsis;
  }
  std::optional<Layout> view;
  if (skipped < 0 || ellipses > 1) return view;
  view.emplace().offset = layout.offset;
  const Layout::Axis* axis = layout.axes().data();
  const auto keep = [&](int count) {
    while (count-- > 0) view->add(*axis++);
  };
  for (const Pick& pick : picks) {
    if (pick.kind == position) {
      const auto place = checked(pick.start, axis->extent);
      if (!place) return std::nullopt;
      view->offset += *place * axis++->stride;
    } else if (pick.kind == slice) {
      const auto [start, step, length] = resolve({pick.start, pick.stop, pick.step}, axis->extent);
      if (length > 0) view->offset += start * axis->stride;
      view->add({length, axis++->stride * (length > 1 ? step : 1)});
    } else if (pick.kind == new_axis) {
      view->add({1, 0});
    } else {
      keep(pick.kind == ellipsis ? skipped : axes_taken(pick));
    }
  }
  if (ellipses == 0) keep(skipped);
  if (view->rank() > max_rank) view.reset();
  return view;
}

std::optional<Array> Small::gather(const Array& x, Picks picks) {
  if (x.device() != Device::cpu()) return std::nullopt;
  auto lookups = Lookups::of(x.layout_, picks);
  if (!lookups || !fetch(std::array{&x})) return std::nullopt;
  Array result = allocate(x.dtype_, lookups->result);
  const int bytes = itemsize(x.dtype_);
  const std::byte* const from = address(x) - x.layout_.offset * bytes;
  auto* const to = const_cast<std::byte*>(address(result));
  lookups->for_each(
      [&](const Layout& own, std::int64_t offset, const Layout& block, std::int64_t place) {
        copy_strided({to + place * bytes, block}, {from + offset * bytes, own}, bytes);
      });
  return result;
}

bool Small::scatter(const Array& target, Picks picks, const Term& value, bool reaches_loans) {
  if (target.device() != Device::cpu()) return false;
  auto lookups = Lookups::of(target.layout_, picks);
  if (!lookups || (value.array != nullptr && !fits(value.array->layout_, lookups->result)))
    return false;
  std::optional<Array> held;
  const Array* const source = ready_to_write(target, value, held);
  std::byte* const first = source != nullptr ? target.base_->writable(reaches_loans) : nullptr;
  if (first == nullptr) return false;
  const int bytes = itemsize(target.dtype_);
  const Array all = copy({address(*source), source->layout_}, target.dtype_, lookups->result);
  lookups->for_each(
      [&](const Layout& own, std::int64_t offset, const Layout& block, std::int64_t place) {
        copy_strided({first + target.skew_ + offset * bytes, own},
                     {address(all) + place * bytes, block}, bytes);
      });
  return true;
}

}  // namespace tilery::ops
