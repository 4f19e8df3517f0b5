#pragma once

#include <span>

#include "exec/streaming/sweep.h"
#include "plan/executable.h"

namespace tilery::exec {

/// Of its operands and then its results, but only those that have one.
std::vector<plan::Place> places_of(const plan::StreamedCall& call);

/// Runs a call that has a batch on each part of that, as it would run in memory. The sweep's
/// buffers are `places_of` the call, which must outlive it.
Sweep sweep_of(const Scope& scope, const plan::StreamedCall& call);

/// For a call that has no batch.
void check_fits_whole(const Scope& scope, const plan::StreamedCall& call);
/// `homes` are `places_of` the call, in host memory for its results.
void run_whole(Scope& scope, const plan::StreamedCall& call, std::span<const Home> homes);

}  // namespace tilery::exec
