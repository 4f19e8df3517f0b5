#pragma once

#include <span>

#include "exec/streaming/scope.h"
#include "plan/executable.h"

namespace tilery::exec {

/// Runs a call within the scope's limit. `slots` has the homes of its operands, and gets those of
/// its results.
void stream(Scope& scope, const plan::StreamedCall& call, std::span<Home> slots);

}  // namespace tilery::exec
