#pragma once

#include <string>

#include "solver.h"

namespace tilery::bench {

/// SelfAdjointEigenSolver on each matrix in turn.
void solve_with_eigen(const Matrices& matrices, void* values, void* vectors);

/// Its `computeDirect`, which loses half the digits of close eigenvalues.
void solve_by_closed_form(const Matrices& matrices, void* values, void* vectors);
bool has_closed_form(const Matrices& matrices);

std::string eigen_version();

}  // namespace tilery::bench
