#pragma once

#include <cstddef>
#include <cstdint>

#include "tilery/dtype.h"

namespace tilery::bench {

/// Whole Hermitian matrices, one after another in row-major order.
struct Matrices {
  DType dtype{};
  int n = 0;
  std::int64_t count = 0;
  const void* data = nullptr;
  bool wants_vectors = true;

  bool is_complex() const { return dtype == complex64 || dtype == complex128; }
  bool is_single() const { return dtype == float32 || dtype == complex64; }
  DType real_dtype() const { return is_single() ? float32 : float64; }
  /// Of one matrix, and of its eigenvalues.
  std::size_t matrix_bytes() const { return std::size_t{1} * n * n * itemsize(dtype); }
  std::size_t value_bytes() const { return std::size_t{1} * n * itemsize(real_dtype()); }
};

/// In the memory of the device.
struct Outputs {
  const void* values = nullptr;
  const void* vectors = nullptr;
  /// A column-major solver sees each matrix conjugated, so its vectors read as Vᴴ.
  bool column_major = true;
};

/// One side of the comparison, set up for some matrices.
class Solver {
 public:
  virtual ~Solver() = default;
  /// Restores the input for `calls` calls. It is not timed.
  virtual void prepare(int /*calls*/) {}
  /// Decomposes the matrices `calls` times, then waits for the device. On the CPU `calls` is 1.
  virtual void run(int calls) = 0;
  virtual Outputs outputs() const = 0;
};

}  // namespace tilery::bench
