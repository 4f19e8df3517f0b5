#pragma once

#include <memory>
#include <span>
#include <variant>
#include <vector>

#include "exec/streaming/shuffle.h"
#include "exec/streaming/sweep.h"

namespace tilery::exec {

/// Fills a buffer with what some loads read, at each point of their loops.
struct Copy {
  int buffer = 0;
  std::int64_t bytes = 0;
  std::vector<std::variant<Sweep, Shuffle>> passes{};
};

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
