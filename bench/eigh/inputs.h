#pragma once

#include <array>
#include <memory>

#include "solver.h"

namespace tilery::bench {

/// The matrices of a batch have these spectra in turn.
inline constexpr std::array spectra{"random", "clustered",      "random", "repeated", "random",
                                    "graded", "rank-deficient", "random", "glued",    "random"};

/// Host memory that holds matrices of this dtype, size and count.
std::shared_ptr<void> make_matrices(const Matrices& kind);

}  // namespace tilery::bench
