#pragma once

#include <cstring>
#include <span>

#include "graph/function.h"

namespace tilery::plan {

/// What a pointer that is passed to a plan points at. No buffer for a parameter or a new result.
struct Anchor {
  const runtime::BufferPtr* buffer = nullptr;
  std::int64_t byte_offset = 0;
};

/// Where a tensor lies in one of a job's buffers.
struct Placement {
  int buffer = 0;
  /// Of the first element, from the anchor.
  std::int64_t byte_offset = 0;
  /// Null if it is row-major.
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

/// Equal for equal operators on equal types.
Key key_of(const graph::Operator& op, std::span<const graph::Type> operands);

using Lengths = SmallVector<std::int64_t, 32>;

/// One run of a function, split into what decides its plan and what is merely passed to it.
struct Job {
  template <class T>
  using List = SmallVector<T, graph::Function::usual_size>;

  /// The first results go to `destinations`, and the others to new memory. The results are distinct
  /// and not empty. All arguments must outlive the job.
  Job(const graph::Function& function, std::span<const graph::Stored> destinations,
      int pointer_alignment);

  /// Equal keys mean equal plans. It holds no address and no scalar. With `lengths`, the distinct
  /// extents, strides and offsets go there, and the key holds only which stands where.
  Key key(Lengths* lengths = nullptr) const;

  const graph::Function& function;
  /// For each entry: where an argument lies, or the number of a constant's first scalar.
  struct Source {
    Placement placement;
    int first_scalar = 0;
  };
  List<Source> sources;
  /// For each result.
  List<Placement> outputs;

  /// Inputs, then outputs. Each is a multiple of the alignment.
  List<Anchor> buffers;
  List<std::uint64_t> scalars;
};

}  // namespace tilery::plan
