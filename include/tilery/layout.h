#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "tilery/export.h"
#include "tilery/shape.h"

namespace tilery {

/// Where each element of a view lies in its base, counted in elements. Up to four axes take no
/// allocation, since an interpreter makes a view for every subscript.
class TILERY_API Layout {
 public:
  struct Axis {
    std::int64_t extent;
    std::int64_t stride;

    friend bool operator==(const Axis&, const Axis&) = default;
  };

  /// Of rank 0.
  Layout() {}  // Not `= default`, under which `{}` would clear the axes.
  Layout(const Layout& other) { *this = other; }
  Layout(Layout&& other) noexcept { *this = std::move(other); }
  Layout& operator=(const Layout& other) {
    if (other.far_ && this != &other) far_ = std::make_unique<std::vector<Axis>>(*other.far_);
    copy_near_part(other);
    return *this;
  }
  Layout& operator=(Layout&& other) noexcept {
    far_.swap(other.far_);
    copy_near_part(other);
    return *this;
  }
  ~Layout() = default;
  Layout(const Shape& shape, const Strides& strides, std::int64_t offset = 0);

  /// With no gaps, and the axes of `order` slowest first. No order is row-major.
  static Layout packed(const Shape& shape, std::span<const int> order = {});
  /// This one's shape, likewise.
  Layout packed(std::span<const int> order = {}) const;

  int rank() const { return rank_; }
  std::int64_t size() const { return size_; }
  std::span<const Axis> axes() const {
    return {rank_ > near_rank ? far_->data() : near_.data(), static_cast<std::size_t>(rank_)};
  }
  Shape shape() const;
  Strides strides() const;

  /// Appends an axis.
  void add(Axis axis) {
    if (rank_ < near_rank) {
      near_[rank_] = axis;
    } else {
      add_far(axis);
    }
    ++rank_;
    size_ = static_cast<std::int64_t>(static_cast<std::uint64_t>(size_) * axis.extent);
  }

  bool has_shape_of(const Layout& other) const {
    return std::ranges::equal(axes(), other.axes(), {}, &Axis::extent, &Axis::extent);
  }
  bool is_row_major() const;
  /// Whether no axis takes longer steps than one before it.
  bool is_ordered() const;
  /// The axes by the length of their steps, longest first.
  std::vector<int> order() const;
  /// Likewise, but empty where that is their own order, which takes no allocation.
  std::vector<int> reordering() const;
  /// With the axes of `order` in turn.
  Layout permuted(std::span<const int> order) const;
  /// The same elements in row-major order, if strides can say so. It has some, as many as `shape`.
  std::optional<Layout> reshaped(const Shape& shape) const;

  friend bool operator==(const Layout& a, const Layout& b) {
    return a.offset == b.offset && a.rank_ == b.rank_ &&
           std::equal(a.axes().begin(), a.axes().end(), b.axes().begin());
  }

  /// Of the element whose indices are all 0.
  std::int64_t offset = 0;

 private:
  static constexpr int near_rank = 4;

  void copy_near_part(const Layout& other) {
    offset = other.offset;
    rank_ = other.rank_;
    size_ = other.size_;
    if (rank_ > 0) std::memmove(near_.data(), other.near_.data(), sizeof near_);
  }
  void pack(std::span<const int> order);
  void add_far(Axis axis);

  int rank_ = 0;
  std::int64_t size_ = 1;
  std::array<Axis, near_rank> near_;
  /// All of them, if they are more.
  std::unique_ptr<std::vector<Axis>> far_;
};

/// The axes of an elementwise result of `rank`, slowest first, as NumPy would lay them out for
/// these operands. Empty for row-major.
TILERY_API std::vector<int> common_order(std::span<const Layout* const> operands, int rank);

}  // namespace tilery
