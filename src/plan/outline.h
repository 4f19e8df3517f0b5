#pragma once

#include <vector>

#include "plan/job.h"

// A plan's key does not hold the job's extents, strides and offsets. So fusion never reads them
// from a node, but through `tracking::length`, as these do.
namespace tilery::plan {

struct Outline {
  index::Extents shape;
  Integer size = 1;
  DType dtype;
};

/// One for each entry.
std::vector<Outline> outlines_of(const graph::Function& function);

Integer tracked_size(const graph::Node& node);

/// A `Placement`, with its strides spelled out.
struct Home {
  int buffer = 0;
  Integer byte_offset{};
  std::vector<Integer> strides{};
};

Home home_at(const Placement& placement, const Outline& outline);

/// Of an expression in a view's or a gather's map.
index::Expr tracked(const index::Expr& expr);

}  // namespace tilery::plan
