#pragma once

#include <optional>

#include "solver.h"
#include "tilery/device.h"

namespace tilery::bench {

/// How many matrices a row has unless the user says.
std::int64_t default_batch(const Matrices& kind, Device device);

/// The speed-up that Tilery aims for, where it has an aim.
std::optional<double> target_speed_up(const Matrices& kind, Device device);

}  // namespace tilery::bench
