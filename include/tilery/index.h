#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <memory>
#include <optional>
#include <utility>
#include <variant>
#include <vector>

#include "tilery/export.h"

namespace tilery {

class Tensor;

/// Python's `start:stop:step`. `Slice{}` is the whole axis, `Slice{.step = -1}` reverses it.
struct Slice {
  std::optional<std::int64_t> start{};
  std::optional<std::int64_t> stop{};
  std::int64_t step = 1;
};

struct Ellipsis {};
struct NewAxis {};
inline constexpr Ellipsis ellipsis{};
inline constexpr NewAxis newaxis{};

/// One entry between the brackets of `x[...]`.
class Index {
 public:
  /// Stands for `tensor()`.
  struct Data {};
  using Entry = std::variant<std::int64_t, Slice, Ellipsis, NewAxis, Data>;

  /// An unsigned position past int64 stays out of range; it never counts from the end.
  template <std::integral T>
    requires(!std::same_as<T, bool>)
  Index(T position)
      : entry_(position > 0 && static_cast<std::int64_t>(position) < 0
                   ? std::numeric_limits<std::int64_t>::max()
                   : static_cast<std::int64_t>(position)) {}
  Index(Slice slice) : entry_(slice) {}
  Index(Ellipsis marker) : entry_(marker) {}
  Index(NewAxis marker) : entry_(marker) {}
  /// Integer positions or a boolean mask, as in NumPy.
  TILERY_API Index(const Tensor& tensor);

  const Entry& entry() const { return entry_; }
  /// Null unless it was made from one.
  const Tensor* tensor() const { return tensor_.get(); }

 private:
  Entry entry_;
  // Inside the variant, GCC 12 would warn of it as uninitialised in users' code.
  std::shared_ptr<const Tensor> tensor_;
};

/// All that stands between the brackets: `x[2]`, `x[{ellipsis, Slice{1, 5}, newaxis}]`.
class Indices {
 public:
  template <std::convertible_to<Index> T>
  Indices(T index) : list_{Index(index)} {}
  Indices(std::initializer_list<Index> list) : list_(list) {}
  Indices(std::vector<Index> list) : list_(std::move(list)) {}

  const std::vector<Index>& list() const { return list_; }

 private:
  std::vector<Index> list_;
};

}  // namespace tilery
