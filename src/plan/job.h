#pragma once

#include <cstring>
#include <span>

#include "graph/trace.h"

namespace tilery::plan {

/// Where a tensor lies in one of a job's buffers.
struct Placement {
  int buffer = 0;
  /// Of the first element, in parts of an element.
  std::int64_t offset = 0;
  const Strides* strides = nullptr;
};

/// All that decides a plan.
struct Key {
  SmallVector<std::int64_t, 128> words;

  /// An order that is quick to compute.
  friend bool operator<(const Key& a, const Key& b) {
    if (a.words.size() != b.words.size()) return a.words.size() < b.words.size();
    return std::memcmp(a.words.data(), b.words.data(), std::span(a.words).size_bytes()) < 0;
  }
};

/// One evaluation, split into what decides its plan and what is merely passed to it.
struct Job {
  template <class T>
  using List = SmallVector<T, graph::Trace::usual_size>;

  /// Root i goes to `destinations[i]`; if none are given, each gets a new row-major buffer.
  /// The roots are distinct and not empty. All arguments must outlive the job.
  Job(std::span<const graph::NodePtr> roots, std::span<const graph::Stored> destinations,
      int pointer_alignment);

  /// Equal keys mean equal plans. It holds no address and no scalar.
  Key key() const;

  graph::Trace trace;
  /// For each entry: where a stored one lies, or the number of a constant's first scalar.
  struct Source {
    Placement placement;
    int first_scalar = 0;
  };
  List<Source> sources;
  /// For each root. Row-major where there are no strides.
  List<Placement> outputs;

  /// Inputs, then outputs. The new outputs are still null.
  List<std::byte*> buffers;
  List<std::uint64_t> scalars;
  bool reads_borrowed_memory = false;
};

}  // namespace tilery::plan
