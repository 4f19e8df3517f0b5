#pragma once

#include <string>

#include "solver.h"

namespace tilery::bench {

/// SelfAdjointEigenSolver on each matrix in turn.
void solve_with_eigen(const Matrices& matrices, void* values, void* vectors);
std::string eigen_version();

}  // namespace tilery::bench
