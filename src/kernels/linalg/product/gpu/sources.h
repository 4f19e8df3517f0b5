#pragma once

#include <cstdint>
#include <string>

#include "kernels/linalg/product/gpu/job.cuh"
#include "tilery/dtype.h"

// Each of these instantiates one kernel of the .cuh files beside it.
namespace tilery::linalg {

std::string list_matrices_source(DType dtype);

/// How the kernel for integer results of this size is laid out.
struct IntegerKernel {
  IntegerKernel(DType dtype, std::int64_t m, std::int64_t n);

  std::string source() const;

  DType dtype;
  /// Of the results of one thread.
  std::int64_t rows;
  std::int64_t columns;
};

/// How the kernel for a batch of small products is laid out.
struct SmallBatchKernel {
  /// The most rows, columns and terms.
  static constexpr int max_side = 32;

  SmallBatchKernel(DType dtype, ProductForm form);

  std::string source() const;
  int threads() const { return teams * form.team_size(); }
  int shared_bytes() const { return teams * form.elements() * form.element_bytes; }

  DType dtype;
  ProductForm form;
  /// Of a block. Each takes one product.
  int teams = 1;
};

}  // namespace tilery::linalg
