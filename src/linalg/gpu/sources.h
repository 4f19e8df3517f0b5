#pragma once

#include <string>
#include <string_view>

#include "linalg/portable/batch.h"
#include "linalg/portable/factor_batch.h"
#include "tilery/dtype.h"

namespace tilery::linalg {

/// A kernel that hands its one `parameter` to `function<element, arguments>` of `header`.
std::string kernel_source(std::string_view header, bool in_registers, int threads,
                          std::string_view parameter, DType dtype, std::string_view function,
                          const std::string& arguments);

/// How the kernel for small matrices of one size is laid out.
struct SmallKernel {
  SmallKernel(DType dtype, int n, SmallForm form);

  std::string source() const;
  int shared_bytes() const;

  DType dtype;
  int n;
  SmallForm form;
  /// The threads for one matrix, and the matrices in a block.
  int team_size = 1;
  int teams = 1;
  /// The reals from one workspace in shared memory to the next; 0 if they are in registers.
  int pitch = 0;
};

/// The same for QR and SVD.
struct FactorKernel {
  FactorKernel(DType dtype, FactorForm form);

  std::string source() const;
  int shared_bytes() const;

  DType dtype;
  FactorForm form;
  /// A team of one works in registers.
  int team_size = 1;
  int teams = 1;
  /// The elements from one matrix's shared memory to the next.
  int pitch = 0;
};

/// A kernel that calls this function of large.cuh.
std::string dense_source(DType dtype, std::string_view function, int threads);

}  // namespace tilery::linalg
