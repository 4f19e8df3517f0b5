#pragma once

#include <span>

#include "exec/streaming/sweep.h"

namespace tilery::exec {

/// Reads values that no tile finds near each other, in three passes over long runs, whatever their
/// order. It sorts the addresses of each chunk of points by the window of the source that they lie
/// in, answers them window by window, and puts each chunk's answers in order.
struct Shuffle {
  int source = 0;
  int target = 0;
  int value_bytes = 1;
  std::int64_t points = 0;
  /// Of each point, which is variable 0. One that lies outside the source gives any value.
  index::Expr address;
  /// Where the value of the first point goes. The others follow.
  std::int64_t first = 0;
};

/// In the unit of `tiles::estimate_cost`.
double cost_of(const Scope& scope, const Shuffle& shuffle);

/// The whole team must call it.
void run(Scope& scope, const Shuffle& shuffle, std::span<const Home> homes, Progress progress);

}  // namespace tilery::exec
