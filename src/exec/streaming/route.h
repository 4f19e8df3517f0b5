#pragma once

#include <memory>
#include <span>
#include <vector>

#include "exec/streaming/copy.h"
#include "exec/streaming/sweep.h"
#include "schedule/schedule.h"

namespace tilery::exec {

/// A sweep, and the copies that it reads in place of values that its tiles would find scattered.
/// Their buffers follow the operation's own.
struct Route {
  Sweep sweep;
  std::vector<Copy> copies{};
};

/// The cheapest that it finds for a kernel. Only addresses change, so all give the same bits.
/// `is_staged` is that of the footprint.
Route route_of(const Scope& scope, const std::shared_ptr<const schedule::Schedule>& schedule,
               const schedule::MergeOrder& order, std::span<const std::uint64_t> scalars,
               std::vector<bool> is_staged);

/// The whole team must call it.
void run(Scope& scope, const Route& route, std::vector<Home> homes, Progress progress);

}  // namespace tilery::exec
