#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "solver.h"

namespace tilery::bench {

struct Peer {
  std::string_view name;
  /// The matrices are in the memory of the device. Throws if the peer does not take them.
  std::unique_ptr<Solver> (*set_up)(const Matrices&);
};

/// Loops over the matrices on as many threads as Tilery has.
std::vector<Peer> cpu_peers();
std::string describe_cpu_peers();

std::vector<Peer> gpu_peers();
std::string describe_gpu_peers();

}  // namespace tilery::bench
