#pragma once

#include <span>

#include "exec/run.h"
#include "exec/streaming/scope.h"

namespace tilery::exec {

/// As `run`, with the same fused plans, but a tile at a time.
Outputs stream(Scope& scope, const graph::Function& function, const transform::Steps& steps,
               std::span<const graph::Stored> destinations, plan::Results results);

}  // namespace tilery::exec
