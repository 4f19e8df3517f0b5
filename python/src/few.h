#pragma once

#include <algorithm>
#include <array>
#include <iterator>
#include <vector>

namespace tilery::python {

/// A vector that allocates only past the usual count.
template <class T>
class Few {
 public:
  T& emplace_back(T item) {
    if (size_ == near_.size()) std::ranges::move(near_, std::back_inserter(far_));
    return size_++ < near_.size() ? near_[size_ - 1] = std::move(item)
                                  : far_.emplace_back(std::move(item));
  }
  void push_back(T item) { emplace_back(std::move(item)); }

  std::size_t size() const { return size_; }
  const T* begin() const { return size_ > near_.size() ? far_.data() : near_.data(); }
  const T* end() const { return begin() + size_; }
  const T& operator[](std::size_t i) const { return begin()[i]; }

 private:
  std::size_t size_ = 0;
  std::array<T, 16> near_;
  std::vector<T> far_;
};

}  // namespace tilery::python
