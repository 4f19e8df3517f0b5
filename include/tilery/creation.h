#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <ranges>
#include <vector>

#include "tilery/tensor.h"

namespace tilery {

/// Without a dtype, values decide: bool, int64, float64 or complex128.
struct CreationOptions {
  std::optional<DType> dtype{};
  /// By default the CPU; for the `_like` functions, the device of their argument.
  std::optional<Device> device{};
};

// These store nothing: kernels compute their elements where they are used.
TILERY_API Tensor full(const Shape& shape, const Scalar& value, CreationOptions options = {});
TILERY_API Tensor zeros(const Shape& shape, CreationOptions options = {});
TILERY_API Tensor ones(const Shape& shape, CreationOptions options = {});
TILERY_API Tensor full_like(const Tensor& x, const Scalar& value, CreationOptions options = {});
TILERY_API Tensor zeros_like(const Tensor& x, CreationOptions options = {});
TILERY_API Tensor ones_like(const Tensor& x, CreationOptions options = {});
TILERY_API Tensor arange(const Scalar& stop, CreationOptions options = {});
TILERY_API Tensor arange(const Scalar& start, const Scalar& stop, const Scalar& step = 1,
                         CreationOptions options = {});

struct LinspaceOptions {
  std::optional<DType> dtype{};
  std::optional<Device> device{};
  bool endpoint = true;
};
TILERY_API Tensor linspace(const Scalar& start, const Scalar& stop, std::int64_t count,
                           LinspaceOptions options = {});

struct EyeOptions {
  /// The diagonal that holds the ones: positive is above the main one.
  std::int64_t k = 0;
  std::optional<DType> dtype{};
  std::optional<Device> device{};
};
TILERY_API Tensor eye(std::int64_t rows, std::int64_t columns, EyeOptions options = {});

/// Copies `count` host elements of type `dtype`, in row-major order. `shape` may hold one -1.
TILERY_API Tensor asarray(const void* values, std::int64_t count, DType dtype, const Shape& shape,
                          CreationOptions options = {});

/// Copies a vector, array or span. The dtype is that of its elements unless `options` has one.
template <std::ranges::sized_range Range>
  requires Element<std::ranges::range_value_t<Range>>
Tensor asarray(const Range& values, const Shape& shape = {-1}, CreationOptions options = {}) {
  using T = std::ranges::range_value_t<Range>;
  const auto count = static_cast<std::int64_t>(std::ranges::size(values));
  if constexpr (std::ranges::contiguous_range<Range>) {
    return asarray(std::ranges::data(values), count, dtype_of<T>, shape, options);
  } else {
    using Stored = std::conditional_t<std::same_as<T, bool>, std::uint8_t, T>;
    const std::vector<Stored> packed(values.begin(), values.end());
    return asarray(packed.data(), count, dtype_of<T>, shape, options);
  }
}

template <Element T>
Tensor asarray(std::initializer_list<T> values, const Shape& shape = {-1},
               CreationOptions options = {}) {
  return asarray(values.begin(), static_cast<std::int64_t>(values.size()), dtype_of<T>, shape,
                 options);
}

struct BorrowOptions {
  /// In elements; they may be zero or negative. By default row-major.
  std::optional<Strides> strides{};
  /// Where the pointer points.
  Device device{};
  /// Held for as long as the memory may be read.
  std::shared_ptr<const void> owner{};
  /// On a GPU, evaluation returns once the memory has been read. With this it returns at once, and
  /// the lender must call `make_stream_wait` before it changes the memory.
  bool stream_ordered = false;
};

/// A tensor over foreign memory, without a copy. `data` points at the element whose indices are
/// all 0. The memory must stay alive and unchanged until all that uses it has been evaluated.
TILERY_API Tensor borrow(const void* data, DType dtype, const Shape& shape,
                         const BorrowOptions& options = {});

template <Element T>
Tensor borrow(const T* data, const Shape& shape, const BorrowOptions& options = {}) {
  return borrow(data, dtype_of<T>, shape, options);
}

}  // namespace tilery
