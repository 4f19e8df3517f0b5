#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/trace.h"

namespace tilery::plan {

/// Where a tensor lies in one of a job's buffers.
struct Placement {
  int buffer = 0;
  /// Of the first element, in parts of an element.
  std::int64_t offset = 0;
  const Strides* strides = nullptr;
};

/// One evaluation, split into what decides its plan and what is merely passed to it.
struct Job {
  /// Root i goes to `destinations[i]`; if none are given, each gets a new row-major buffer.
  /// The roots are distinct and not empty. All arguments must outlive the job.
  Job(std::span<const graph::NodePtr> roots, std::span<const graph::Stored> destinations,
      int pointer_alignment);

  /// Equal keys mean equal plans. It holds no address and no scalar.
  std::string key() const;

  graph::Trace trace;
  /// For each entry: where a stored one lies, or the number of a constant's first scalar.
  struct Source {
    Placement placement;
    int first_scalar = 0;
  };
  std::vector<Source> sources;
  /// For each root. Row-major where there are no strides.
  std::vector<Placement> outputs;

  /// Inputs, then outputs. The new outputs are still null.
  std::vector<std::byte*> buffers;
  std::vector<std::uint64_t> scalars;
  bool reads_borrowed_memory = false;
};

}  // namespace tilery::plan
