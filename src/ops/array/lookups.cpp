// Reads and writes at the places that masks and lists of positions give, with no kernel.
#include <algorithm>
#include <cstring>
#include <tuple>
#include <utility>

#include "core/checked.h"
#include "ops/array/picks.h"
#include "ops/array/small.h"
#include "ops/assignment/assignment.h"
#include "ops/build.h"

namespace tilery::ops {
namespace {

using enum Pick::Kind;
using AxisSpan = std::span<const Layout::Axis>;

/// The graph evaluates a mask and checks positions at once too, in several launches, so this way
/// pays for so many times the elements of other small operations.
constexpr std::int64_t mask_allowance = 16;
constexpr std::int64_t list_allowance = 4;

/// Lookups that stand together between slices, with any positions: one mask, or integers of one
/// shape.
class Lookups {
 public:
  /// Null unless they are such, few, right, and at hand. `allowance` is for a mask.
  static std::optional<Lookups> of(const Layout& layout, Picks picks, std::int64_t allowance) {
    const auto is_slice = [](const Pick& pick) { return pick.kind == slice; };
    const auto first = std::ranges::find_if_not(picks, is_slice);
    const auto last = std::find_if(first, picks.end(), is_slice);
    if (!std::all_of(last, picks.end(), is_slice)) return std::nullopt;
    SmallVector<const Array*, 4> arrays;
    for (const Pick& pick : std::span(first, last)) {
      if (pick.kind != lookup && pick.kind != position) return std::nullopt;
      if (pick.kind == lookup) arrays.push_back(pick.indices);
    }
    const bool is_mask = arrays[0]->dtype() == bool_;
    const std::int64_t most = max_small_size * (is_mask ? allowance : list_allowance);
    const auto is_usual = [&](const Array* array) {
      const Layout& own = array->layout();
      return (is_mask ? arrays.size() == 1
                      : is_integer(array->dtype()) && array->dtype() != uint64) &&
             own.rank() > 0 && own.size() <= most && own.has_shape_of(arrays[0]->layout());
    };
    const std::optional<Layout> view = picked(layout, picks);
    if (most == 0 || !view || view->size() == 0 || !std::ranges::all_of(arrays, is_usual)) {
      return std::nullopt;
    }
    const auto axis = static_cast<std::size_t>(first - picks.begin());
    const AxisSpan own =
        view->axes().subspan(axis, is_mask ? arrays[0]->layout().rank() : arrays.size());
    std::int64_t block_size = view->size();
    for (const Layout::Axis& each : own) block_size /= each.extent;
    if (saturating_mul(block_size, arrays[0]->layout().size()) > most) return std::nullopt;

    Lookups lookups;
    lookups.offsets_ = std::make_unique_for_overwrite<std::int64_t[]>(arrays[0]->layout().size());
    if (!(is_mask ? lookups.find_set(*arrays[0], own) : lookups.find_listed(arrays, own))) {
      return std::nullopt;
    }
    Layout set;
    set.add({lookups.count_, 1});
    lookups.arrange(view->offset, view->axes().first(axis),
                    (is_mask ? set : arrays[0]->layout()).axes(),
                    view->axes().subspan(axis + own.size()));
    return lookups.result.rank() <= max_rank ? std::optional(std::move(lookups)) : std::nullopt;
  }

  /// Copies between the base and the row-major `result`, the way that `Gathers` says.
  template <bool Gathers>
  void copy(std::byte* base, std::byte* packed, int bytes) const {
    base += block_.offset * bytes;
    const auto for_each = [&](const auto& move) {
      for (const std::int64_t offset : std::span(offsets_.get(), count_)) {
        Gathers ? move(packed, base + offset * bytes) : move(base + offset * bytes, packed);
        packed += result_step_ * bytes;
      }
    };
    if (block_.size() > 1) {
      const auto& [to, from] =
          Gathers ? std::tie(result_block_, block_) : std::tie(block_, result_block_);
      return for_each([&](std::byte* a, std::byte* b) { copy_strided({a, to}, {b, from}, bytes); });
    }
    with_size(bytes, [&](auto size) {
      for_each([&](std::byte* a, std::byte* b) { std::memcpy(a, b, size); });
    });
  }

  Layout result;

 private:
  void arrange(std::int64_t offset, AxisSpan before, AxisSpan places, AxisSpan after) {
    for (const AxisSpan axes : {before, places, after}) {
      for (const Layout::Axis each : axes) result.add(each);
    }
    result = result.packed();
    result_step_ = result.axes()[before.size() + places.size() - 1].stride;
    block_.offset = offset;
    for (const AxisSpan axes : {before, after}) {
      for (const Layout::Axis each : axes) block_.add(each);
    }
    for (const AxisSpan axes :
         {result.axes().first(before.size()), result.axes().last(after.size())}) {
      for (const Layout::Axis each : axes) result_block_.add(each);
    }
  }

  bool find_set(const Array& mask, AxisSpan axes) {
    const AxisSpan own = mask.layout().axes();
    if (!std::ranges::equal(axes, own, {}, &Layout::Axis::extent, &Layout::Axis::extent) ||
        !Small::force(mask)) {
      return false;
    }
    add_set(Small::address(mask), own, axes, 0);
    return true;
  }

  void add_set(const std::byte* mask, AxisSpan own, AxisSpan axes, std::int64_t offset) {
    const auto [extent, step] = own[0];
    const std::int64_t stride = axes[0].stride;
    if (own.size() > 1) {
      for (std::int64_t i = 0; i < extent; ++i) {
        add_set(mask + i * step, own.subspan(1), axes.subspan(1), offset + i * stride);
      }
      return;
    }
    // With no branch on a single element, which would often be guessed wrong.
    constexpr std::int64_t word_bytes = 8;
    std::int64_t* next = offsets_.get() + count_;
    for (std::int64_t first = 0; first < extent; first += word_bytes) {
      const std::int64_t end = std::min(first + word_bytes, extent);
      std::uint64_t word = 1;
      if (step == 1 && end - first == word_bytes) std::memcpy(&word, mask + first, word_bytes);
      if (word == 0) continue;
      for (std::int64_t i = first; i < end; ++i) {
        *next = offset + i * stride;
        next += mask[i * step] != std::byte{};
      }
    }
    count_ = next - offsets_.get();
  }

  bool find_listed(std::span<const Array* const> lists, AxisSpan axes) {
    count_ = lists[0]->layout().size();
    std::fill_n(offsets_.get(), count_, 0);
    for (std::size_t i = 0; i < lists.size() && count_ > 0; ++i) {
      if (!Small::force(*lists[i])) return false;
      const bool is_plain = lists[i]->dtype() == int64 && lists[i]->layout().is_row_major();
      const std::optional<Array> wide = is_plain ? std::nullopt : Small::cast(*lists[i], int64);
      if (!is_plain && !wide) return false;
      const std::byte* listed = Small::address(wide ? *wide : *lists[i]);
      for (std::int64_t& offset : std::span(offsets_.get(), count_)) {
        std::int64_t index = 0;
        std::memcpy(&index, std::exchange(listed, listed + sizeof index), sizeof index);
        const auto place = place_of(index, axes[i].extent);
        if (!place) return false;
        offset += *place * axes[i].stride;
      }
    }
    return true;
  }

  /// Of each place, in the base. There is room for a mask that is all set.
  std::unique_ptr<std::int64_t[]> offsets_;
  std::int64_t count_ = 0;
  /// The other axes, in the base and in the result.
  Layout block_;
  Layout result_block_;
  std::int64_t result_step_ = 0;
};

}  // namespace

std::optional<Array> Small::gather(const Array& x, Picks picks) {
  // The graph would store the table too.
  if (!x.base_ || !x.base_->may_be_stored() || x.base_->dwarfs(x.layout_.size())) {
    return std::nullopt;
  }
  const auto lookups = Lookups::of(x.layout_, picks, mask_allowance);
  if (!lookups) return std::nullopt;
  if (lookups->result.size() == 0) {
    return Array(make_constant({}, x.dtype_, lookups->result.shape(), x.device()));
  }
  if (!(x.base_->size() <= mask_allowance * max_small_size ? force(x) : fetch(std::array{&x}))) {
    return std::nullopt;
  }
  Array result = allocate(x.dtype_, lookups->result);
  if (address(x) == nullptr) return std::nullopt;
  lookups->copy<true>(x.base_->readable() + x.skew_, const_cast<std::byte*>(address(result)),
                      itemsize(x.dtype_));
  return result;
}

bool Small::scatter(const Array& target, Picks picks, const Term& value, bool reaches_loans) {
  if (!target.base_->may_be_stored()) return false;
  // One value under a mask fuses.
  const bool is_one = value.array == nullptr || value.array->layout_.size() == 1;
  const auto lookups = Lookups::of(target.layout_, picks, is_one ? 1 : mask_allowance);
  if (!lookups || (value.array != nullptr && !fits(value.array->layout_, lookups->result))) {
    return false;
  }
  if (lookups->result.size() == 0) {
    fitted("assign",
           value.array != nullptr ? Operand(value.array->prototype()) : Operand(value.number),
           target.prototype(), lookups->result.shape());
    return true;
  }
  std::optional<Array> held;
  const Array* source = ready_to_write(target, value, held);
  if (source == nullptr) return false;
  if (!std::ranges::equal(source->layout_.axes(), lookups->result.axes())) {
    held = copy({address(*source), source->layout_}, target.dtype_, lookups->result);
    source = &*held;
  }
  std::byte* const first = target.base_->writable(reaches_loans);
  if (first == nullptr) return false;
  lookups->copy<false>(first + target.skew_, const_cast<std::byte*>(address(*source)),
                       itemsize(target.dtype_));
  return true;
}

}  // namespace tilery::ops
