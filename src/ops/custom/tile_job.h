#pragma once

#include "kernels/custom/job.h"

namespace tilery::ops {

/// Checks the arguments of `tile_map`, and touches no device.
custom::Job tile_job(const std::vector<TileInput>& inputs, const std::vector<TileOutput>& outputs,
                     const TileOptions& options, Device device);

}  // namespace tilery::ops
