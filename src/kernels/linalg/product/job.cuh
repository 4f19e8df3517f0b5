#pragma once

// What a GPU's kernels are told of a `Gemm`. Host code shares this, so it includes nothing.
namespace tilery::linalg {

/// As a `ProductLoop`.
struct ProductSteps {
  long long extent;
  long long a;
  long long b;
  long long c;
};

struct ProductJob {
  const void* a;
  const void* b;
  void* c;
  ProductSteps rows;
  ProductSteps columns;
  ProductSteps summed;
  /// The products of the batch, whose loops have the fastest first.
  long long count;
  long long loop_count;
  /// One for each axis, and for the runs of a sum.
  ProductSteps loops[33];
  /// For `list_matrices`: [3, count], the address of each `a`, `b` and `c`.
  const void** addresses;
};

/// The threads of a block stand in a square.
inline constexpr int product_side = 16;
inline constexpr int product_threads = product_side * product_side;

}  // namespace tilery::linalg
