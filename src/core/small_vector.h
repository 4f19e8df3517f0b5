#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>

namespace tilery {

/// A vector that allocates only past `Inline` elements, for the lists of every call and launch.
/// Moving it may move its elements. What is added must not be one of its own.
template <class T, std::size_t Inline>
class SmallVector {
  static_assert(Inline > 0 && std::is_nothrow_move_constructible_v<T>);

 public:
  // Not `= default`, under which `{}` would clear the storage.
  SmallVector() : data_(inline_data()) {}
  explicit SmallVector(std::span<const T> elements) : SmallVector() { append(elements); }

  SmallVector(SmallVector&& other) noexcept : SmallVector() {
    if (other.is_inline()) {
      other.relocate_to(data_);
    } else {
      data_ = std::exchange(other.data_, other.inline_data());
      capacity_ = std::exchange(other.capacity_, Inline);
    }
    size_ = std::exchange(other.size_, 0);
  }

  SmallVector(const SmallVector&) = delete;
  SmallVector& operator=(const SmallVector&) = delete;

  ~SmallVector() {
    std::destroy(begin(), end());
    deallocate();
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  const T* begin() const { return data_; }
  T* end() { return data_ + size_; }
  const T* end() const { return data_ + size_; }
  T& operator[](std::size_t i) { return data_[i]; }
  const T& operator[](std::size_t i) const { return data_[i]; }
  T& back() { return data_[size_ - 1]; }

  template <class... Args>
  [[gnu::always_inline]] T& emplace_back(Args&&... args) {
    make_room(1);
    std::construct_at(end(), std::forward<Args>(args)...);
    return data_[size_++];
  }

  [[gnu::always_inline]] void push_back(T element) { emplace_back(std::move(element)); }
  void pop_back() { std::destroy_at(data_ + --size_); }

  template <class Range>
  void append(const Range& elements) {
    const std::size_t count = std::size(elements);
    make_room(count);
    T* place = end();
    for (const auto& element : elements) std::construct_at(place++, element);
    size_ += count;
  }

  void resize(std::size_t count) {
    while (size_ > count) pop_back();
    make_room(count - size_);
    while (size_ < count) emplace_back();
  }

 private:
  T* inline_data() { return reinterpret_cast<T*>(storage_.data()); }
  bool is_inline() const { return capacity_ == Inline; }

  void make_room(std::size_t more) {
    if (size_ + more > capacity_) [[unlikely]] {
      grow_to(std::max(size_ + more, 2 * capacity_));
    }
  }

  [[gnu::noinline]] void grow_to(std::size_t capacity) {
    T* larger = std::allocator<T>().allocate(capacity);
    relocate_to(larger);
    deallocate();
    data_ = larger;
    capacity_ = capacity;
  }

  void relocate_to(T* place) {
    for (T& element : *this) {
      std::construct_at(place++, std::move(element));
      std::destroy_at(&element);
    }
  }

  void deallocate() {
    if (!is_inline()) std::allocator<T>().deallocate(data_, capacity_);
  }

  T* data_;
  std::size_t size_ = 0;
  std::size_t capacity_ = Inline;
  alignas(T) std::array<std::byte, sizeof(std::array<T, Inline>)> storage_;
};

}  // namespace tilery
