#pragma once

#include <optional>
#include <vector>

#include "peers.h"
#include "tilery/linalg.h"

namespace tilery::bench {

/// Median seconds for the whole batch.
struct Comparison {
  double seconds = 0;
  /// Nothing for a peer that refused the matrices or got them wrong; stderr says which.
  std::vector<std::optional<double>> peer_seconds;
  /// Over the best peer.
  std::optional<double> speed_up;
};

/// Times all sides on the same random matrices of this kind. Throws if Tilery's result is wrong.
Comparison compare(Matrices kind, Device device, linalg::EighMethod method,
                   const std::vector<Peer>& peers);

}  // namespace tilery::bench
