#pragma once

#include <span>
#include <variant>
#include <vector>

#include "exec/streaming/shuffle.h"
#include "exec/streaming/sweep.h"
#include "index/unfold.h"
#include "ir/kernel.h"

namespace tilery::exec {

/// What some loads from one buffer read at each point of a nest. Each load has a plane of the copy,
/// in the nest's row-major order.
struct CopyLayout {
  int source = 0;
  int target = 0;
  ir::Type type{};
  /// Its expressions are the loads' addresses. Those outside the source give any value.
  index::Nest nest;

  /// Of one plane. Both saturate.
  std::int64_t points() const;
  std::int64_t bytes() const;
  /// Where a load's value lies in the copy, at a point of the nest.
  ir::Expr address_of(std::int64_t load) const;
};

struct Copy {
  int buffer = 0;
  std::int64_t bytes = 0;
  std::vector<std::variant<Sweep, Shuffle>> passes{};
  /// In the unit of `tiles::estimate_cost`.
  double cost = 0;
};

/// By tiles or by shuffles. `is_staged` is that of a footprint, and must hold for the source.
Copy cheapest_copy(const Scope& scope, const CopyLayout& layout, std::vector<bool> is_staged);

/// Allocates the copy's home and fills it. The whole team must call it.
void run(Scope& scope, const Copy& copy, std::span<Home> homes, Progress progress);

}  // namespace tilery::exec
