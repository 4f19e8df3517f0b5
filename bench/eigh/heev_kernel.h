#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "solver.h"

namespace tilery::bench {

/// cuSolverDx's version, if libmathdx loads.
std::optional<std::string> cusolverdx_version();

enum class HeevLayout : std::uint8_t {
  /// As many threads and matrices in a block as cuSolverDx suggests.
  block,
  /// The same, with an odd leading dimension against bank conflicts.
  padded_block,
  /// A matrix in the registers of each thread.
  thread,
};

/// A kernel `solve(input, values, vectors, count)` around cuSolverDx's device function `heev`.
struct HeevKernel {
  std::string cubin;
  unsigned threads = 0;
  unsigned matrices_per_block = 0;
  unsigned shared_bytes = 0;
};

/// For an `architecture` such as 90. Throws if a block would need more than `max_shared_bytes`.
HeevKernel build_heev(const Matrices& kind, HeevLayout layout, int architecture,
                      int max_shared_bytes);

}  // namespace tilery::bench
