#pragma once

#include <string>
#include <string_view>

#include "kernels/linalg/portable/factor_batch.h"
#include "kernels/linalg/portable/matrices.h"
#include "tilery/dtype.h"

namespace tilery::linalg {

/// What a kernel's launches are like, for the compiler to know.
struct Bounds {
  int max_threads = 0;
  /// The blocks for which a multiprocessor must have registers, or 0 to leave that open.
  int resident_blocks = 0;
  int cluster_blocks = 1;
};

/// A kernel that hands its one `parameter` to `function<element, arguments>` of `header`.
std::string kernel_source(std::string_view header, Bounds bounds, std::string_view parameter,
                          DType dtype, std::string_view function, const std::string& arguments);

inline constexpr int factorization_threads = 128;

/// A kernel that calls `function` of factorizations.cuh with a struct of the type `parameter`.
std::string factorization_source(DType dtype, std::string_view function,
                                 std::string_view parameter);

/// For teams of up to a warp, which need so much shared memory each.
int teams_in_block(int team_size, int team_bytes);

/// How the kernel for QR or SVD of small matrices of one shape is laid out.
struct FactorKernel {
  FactorKernel(DType dtype, FactorForm form);

  std::string source() const;
  int shared_bytes() const;

  DType dtype;
  FactorForm form;
  int team_size = 1;
  int teams = 1;
  /// The elements from one matrix's shared memory to the next.
  int pitch = 0;
};

}  // namespace tilery::linalg
