#pragma once

#include "problem.h"

// The workloads on Eigen Tensor with a thread pool. Each fills `output`, which is 64-byte aligned.
namespace tilery::bench::eigen {

void multiply_add(const Problem& problem, void* output);
void gelu(const Problem& problem, void* output);
void normalize(const Problem& problem, void* output);
void sum(const Problem& problem, void* output);
void row_sums(const Problem& problem, void* output);
void column_sums(const Problem& problem, void* output);
void variance(const Problem& problem, void* output);
void softmax(const Problem& problem, void* output);
void add_transposed(const Problem& problem, void* output);
void laplacian(const Problem& problem, void* output);
void nearest_centroid(const Problem& problem, void* output);
void complex_magnitude(const Problem& problem, void* output);
void row_argmax(const Problem& problem, void* output);

}  // namespace tilery::bench::eigen
