#pragma once

#include <vector>

#include "solver.h"
#include "tilery/device.h"

// Errors are in units of n·eps. They are of a sample of the matrices that has every spectrum.
namespace tilery::bench {

/// The worst residual or loss of orthogonality. `input` is on the host.
double error_of_vectors(const Matrices& input, const Outputs& outputs, Device device);

/// The eigenvalues of each matrix of the sample.
using Spectra = std::vector<std::vector<double>>;
Spectra sample_values(const Matrices& input, const Outputs& outputs, Device device);

/// The worst difference, relative to the largest eigenvalue of its matrix.
double error_of_values(const Matrices& input, const Spectra& expected, const Spectra& found);

}  // namespace tilery::bench
