#pragma once

#include <cstdint>

#include "problem.h"

// Each gives the relative error of `got` as element `at` of a workload's result, against loops in
// double precision.
namespace tilery::bench::plain {

double multiply_add(const Problem& problem, std::int64_t at, double got);
double gelu(const Problem& problem, std::int64_t at, double got);
double normalize(const Problem& problem, std::int64_t at, double got);
double row_sums(const Problem& problem, std::int64_t at, double got);
double column_sums(const Problem& problem, std::int64_t at, double got);
double variance(const Problem& problem, std::int64_t at, double got);
double softmax(const Problem& problem, std::int64_t at, double got);
double add_transposed(const Problem& problem, std::int64_t at, double got);
double laplacian(const Problem& problem, std::int64_t at, double got);
double nearest_centroid(const Problem& problem, std::int64_t at, double got);
double complex_magnitude(const Problem& problem, std::int64_t at, double got);
double row_argmax(const Problem& problem, std::int64_t at, double got);
double running_sum(const Problem& problem, std::int64_t at, double got);

}  // namespace tilery::bench::plain
