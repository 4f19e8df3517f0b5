#pragma once

#include <set>
#include <vector>

#include "plan/stager.h"

namespace tilery::plan {

/// As `Stager::compute`, where the values may read `slots` that some of the destinations lie in.
/// What cannot be computed element by element in its place is stored before any of those is
/// written.
void compute_over(Stager& stager, graph::Nodes values, std::vector<graph::Stored> destinations,
                  const std::set<int>& slots);

/// Whether two tensors of one shape have each element at the same place of one slot.
bool lie_alike(const Shape& shape, const graph::Stored& a, const graph::Stored& b);

}  // namespace tilery::plan
