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
  /// Whether it is worth asking.
  bool (*takes)(const Matrices&) = [](const Matrices&) { return true; };
  /// Gives up accuracy, so its error is shown and the speed-up is not over it.
  bool is_rough = false;
  /// Needs a kernel of the user's around it, so it has a speed-up of its own, and no target.
  bool is_device_function = false;
};

/// Loops over the matrices on as many threads as Tilery has. MKL is among them if the library
/// `mkl` loads.
std::vector<Peer> cpu_peers(const std::string& mkl);
std::string describe_cpu_peers();

std::vector<Peer> gpu_peers();
std::string describe_gpu_peers();

/// SelfAdjointEigenSolver on each matrix in turn.
void solve_with_eigen(const Matrices& matrices, void* values, void* vectors);

/// Its `computeDirect`, which loses half the digits of close eigenvalues.
void solve_by_closed_form(const Matrices& matrices, void* values, void* vectors);
bool has_closed_form(const Matrices& matrices);

std::string eigen_version();

}  // namespace tilery::bench
