#pragma once

#include <optional>
#include <vector>

#include "solver.h"
#include "tilery/device.h"

namespace tilery::bench {

/// How many matrices the rows for a size have unless the user says. The first is the main one.
std::vector<std::int64_t> default_batches(const Matrices& kind, Device device);

/// The speed-up that Tilery aims for, where it has an aim.
std::optional<double> target_speed_up(const Matrices& kind, Device device);

}  // namespace tilery::bench
