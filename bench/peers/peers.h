#pragma once

#include <map>
#include <string>

#include "problem.h"

// A shared library that is built for AVX2 and for AVX-512, of which the loader takes the better.
#pragma GCC visibility push(default)
namespace tilery::bench {

/// By the workloads' names. Each fills `output`, which is 64-byte aligned.
using Solutions = std::map<std::string, void (*)(const Problem& problem, void* output)>;

Solutions eigen_solutions();
Solutions xtensor_solutions();

/// The version of each, and the vector instructions that it uses.
std::string describe_eigen();
std::string describe_xtensor();

/// `a*b + c`, `calls` times over, with no thread pool.
void eigen_multiply_add_alone(const Problem& problem, void* output, int calls);

}  // namespace tilery::bench
#pragma GCC visibility pop
