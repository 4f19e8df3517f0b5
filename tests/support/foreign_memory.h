#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

#include "tilery/creation.h"

namespace tilery::test {

/// A copy of `values` on a device, for `borrow` and `eval_into`. On the CPU, one of its ends
/// touches a page that faults when it is read or written.
template <Element T>
class ForeignMemory {
 public:
  ForeignMemory(const std::vector<T>& values, Device device, bool guard_the_start = false)
      : count_(std::ssize(values)), device_(device) {
    if (device.is_cuda()) {
      owner_ = asarray(values, {-1}, {.device = device});
      data_ = static_cast<T*>(const_cast<void*>(owner_.data()));
      return;
    }
    constexpr std::size_t page = 4096;
    const std::size_t bytes = values.size() * sizeof(T);
    const std::size_t usable = (bytes / page + 1) * page;
    const auto unmap = [=](char* start) { munmap(start, usable + 2 * page); };
    pages_.reset(static_cast<char*>(mmap(nullptr, usable + 2 * page, PROT_NONE,
                                         MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)),
                 unmap);
    mprotect(pages_.get() + page, usable, PROT_READ | PROT_WRITE);
    data_ = reinterpret_cast<T*>(pages_.get() + page + (guard_the_start ? 0 : usable - bytes));
    std::copy(values.begin(), values.end(), data_);
  }

  T* data() const { return data_; }

  /// `shape` with its first element at `offset`.
  Tensor view(const Shape& shape, std::optional<Strides> strides = {},
              std::int64_t offset = 0) const {
    return borrow(data_ + offset, shape, {.strides = std::move(strides), .device = device_});
  }

  std::vector<T> read() const { return view({count_}).template to_vector<T>(); }

 private:
  std::int64_t count_;
  Device device_;
  Tensor owner_;
  std::shared_ptr<char> pages_;
  T* data_ = nullptr;
};

}  // namespace tilery::test
