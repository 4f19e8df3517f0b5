#pragma once

#include <memory>

#include "cpu/geometry.h"
#include "runtime/backend.h"

namespace tilery::cpu {

/// Writes the code of `geometry`. The launch hands its tiles to the threads.
std::unique_ptr<runtime::Launch> make_launch(const Geometry& geometry);

}  // namespace tilery::cpu
