#pragma once

#include <optional>
#include <vector>

#include "peers.h"
#include "tilery/linalg.h"

namespace tilery::bench {

struct Measurement {
  /// The median for the whole batch.
  double seconds = 0;
  /// In units of n·eps. A peer that is far behind another is not checked.
  std::optional<double> error{};
};

struct Comparison {
  Measurement ours;
  /// Nothing for a peer that does not take the matrices, or that failed, as stderr then says.
  std::vector<std::optional<Measurement>> peers;
  /// Over the best library call that is not rough, and over the best device function.
  std::optional<double> speed_up;
  std::optional<double> over_device_functions;
};

/// Times all sides on the same matrices of this kind. Throws if Tilery's result is wrong.
Comparison compare(Matrices kind, Device device, linalg::EighMethod method,
                   const std::vector<Peer>& peers);

}  // namespace tilery::bench
