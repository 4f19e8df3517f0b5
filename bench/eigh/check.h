#pragma once

#include <vector>

#include "solver.h"
#include "tilery/device.h"

namespace tilery::bench {

/// Checks the residual and the orthogonality of a sample of the results, to `allowed` times n·eps,
/// and throws if one is wrong. `input` is on the host. Returns the eigenvalues of the first matrix.
std::vector<double> check_sample(const Matrices& input, const Outputs& outputs, Device device,
                                 double allowed);

/// Throws unless two solvers' eigenvalues agree to `allowed` times n·eps of the largest.
void check_agreement(const Matrices& input, const std::vector<double>& ours,
                     const std::vector<double>& theirs, double allowed);

}  // namespace tilery::bench
