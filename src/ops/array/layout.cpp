#include "tilery/layout.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "core/checked.h"

namespace tilery {
namespace {

std::vector<int> first_numbers(int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// The length of an operand's steps along an axis of the result. It is 0 where it takes none.
std::int64_t step_along(const Layout& operand, int axis, int rank) {
  const int own = axis - (rank - operand.rank());
  return own < 0 || operand.axes()[own].extent == 1 ? 0 : std::abs(operand.axes()[own].stride);
}

}  // namespace

Layout::Layout(const Shape& shape, const Strides& strides, std::int64_t offset) : offset(offset) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) add({shape[axis], strides[axis]});
}

void Layout::add_far(Axis axis) {
  if (rank_ == near_rank) far_ = std::make_unique<std::vector<Axis>>(near_.begin(), near_.end());
  far_->push_back(axis);
}

Layout Layout::packed(const Shape& shape, std::span<const int> order) {
  Layout result(shape, shape);
  result.pack(order);
  return result;
}

Layout Layout::packed(std::span<const int> order) const {
  Layout result = *this;
  result.pack(order);
  return result;
}

void Layout::pack(std::span<const int> order) {
  offset = 0;
  Axis* const axes = rank_ > near_rank ? far_->data() : near_.data();
  std::int64_t stride = 1;
  for (int i = rank_; i-- > 0;) {
    Axis& axis = axes[order.empty() ? i : order[i]];
    axis.stride = stride;
    stride = saturating_mul(stride, std::max<std::int64_t>(axis.extent, 1));
  }
}

Shape Layout::shape() const {
  Shape shape(rank_);
  std::ranges::transform(axes(), shape.begin(), &Axis::extent);
  return shape;
}

Strides Layout::strides() const {
  Strides strides(rank_);
  std::ranges::transform(axes(), strides.begin(), &Axis::stride);
  return strides;
}

bool Layout::is_row_major() const {
  std::int64_t expected = 1;
  for (const auto& [extent, stride] : axes() | std::views::reverse) {
    if (extent != 1 && stride != expected) return size_ == 0;
    expected *= extent;
  }
  return true;
}

bool Layout::is_ordered() const {
  std::int64_t longest = INT64_MAX;
  for (const auto& [extent, stride] : axes()) {
    if (extent == 1 || stride == 0) continue;
    if (std::abs(stride) > longest) return false;
    longest = std::abs(stride);
  }
  return true;
}

std::vector<int> Layout::order() const {
  std::vector<int> order = reordering();
  return order.empty() ? first_numbers(rank_) : order;
}

std::vector<int> Layout::reordering() const { return common_order(std::array{this}, rank_); }

Layout Layout::permuted(std::span<const int> order) const {
  Layout result;
  result.offset = offset;
  for (const int axis : order) result.add(axes()[axis]);
  return result;
}

std::optional<Layout> Layout::reshaped(const Shape& shape) const {
  Strides strides(shape.size());
  // What is left of some axes that follow each other in memory, from the last ones on.
  Axis run{1, 1};
  auto own = axes().rbegin();
  for (auto axis = shape.size(); axis-- > 0;) {
    for (; run.extent % shape[axis] != 0; ++own) {
      if (own->extent == 1) continue;
      if (run.extent == 1) run.stride = own->stride;
      if (own->stride != run.stride * run.extent) return std::nullopt;
      run.extent *= own->extent;
    }
    strides[axis] = run.stride;
    run = {run.extent / shape[axis], run.stride * shape[axis]};
  }
  return Layout(shape, strides, offset);
}

std::vector<int> common_order(std::span<const Layout* const> operands, int rank) {
  if (std::ranges::all_of(operands, &Layout::is_ordered)) return {};
  // An insertion sort from the fastest axis. One passes another only if all operands that move
  // along both agree, and it passes over those on which none has a say.
  std::vector<int> order = first_numbers(rank);
  for (int from = rank - 2; from >= 0; --from) {
    int to = from;
    for (int other = from + 1; other < rank; ++other) {
      int votes = 0;
      int ayes = 0;
      for (const Layout* operand : operands) {
        const auto own = step_along(*operand, order[from], rank);
        const auto others = step_along(*operand, order[other], rank);
        votes += own != 0 && others != 0;
        ayes += own != 0 && own < others;
      }
      if (ayes < votes) break;
      if (votes > 0) to = other;
    }
    std::rotate(order.begin() + from, order.begin() + from + 1, order.begin() + to + 1);
  }
  return std::ranges::is_sorted(order) ? std::vector<int>() : order;
}

}  // namespace tilery
