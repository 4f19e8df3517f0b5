#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "tilery/tensor.h"

// Functions of an element's place and its neighbours. They fuse like views.
namespace tilery {

/// Zeros above diagonal `k` of each matrix, which is above the main one if positive.
TILERY_API Tensor tril(const Tensor& x, std::int64_t k = 0);
/// Zeros below it.
TILERY_API Tensor triu(const Tensor& x, std::int64_t k = 0);

/// With `xy` the first two axes are swapped, as in a picture.
enum class GridIndexing : std::uint8_t { xy, ij };

/// Each vector, broadcast along the axes of all the others.
TILERY_API std::vector<Tensor> meshgrid(const std::vector<Tensor>& vectors,
                                        GridIndexing indexing = GridIndexing::xy);

struct DiffOptions {
  int axis = -1;
  /// How often the difference is taken.
  std::int64_t n = 1;
  /// Joined to the axis first. One of shape () is broadcast to a single step.
  std::optional<Operand> prepend{};
  std::optional<Operand> append{};
};

/// Each element less the one before it; for bool, whether they differ.
TILERY_API Tensor diff(const Tensor& x, const DiffOptions& options = {});

}  // namespace tilery
