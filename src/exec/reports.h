#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "graph/node.h"

// Errors that depend on values, and wait for this thread's next evaluation.
namespace tilery::exec {

/// Throws the error for a witness, such as the number of a singular matrix.
using Raise = std::function<void(std::int64_t witness)>;

struct Report {
  /// What it holds if nothing has failed.
  static constexpr std::uint64_t clean = UINT64_MAX;
  /// A witness is kept with this bit flipped, which keeps their order.
  static constexpr std::uint64_t sign_bit = std::uint64_t{1} << 63U;

  /// A uint64 of rank 0.
  graph::NodePtr node;
  Raise raise;
};

/// Stores the reports together with `others`, and throws the error of the first that has failed.
void examine(std::span<const Report> reports, std::span<const graph::NodePtr> others = {});

/// Lets a report wait, unless many do: then all are examined, together with `others`.
void postpone(Report report, std::span<const graph::NodePtr> others);

/// The nodes of those that wait, for an evaluation to store beside its own.
graph::Nodes postponed_nodes();

/// Examines those that wait. An error is kept as well as thrown, since it may be caught by a
/// handler that was meant for another operation.
void examine_postponed();

/// Whether any waits, or has failed.
bool has_postponed();
/// Examines them, and throws the error that is kept.
void raise_postponed();
void drop_postponed();

}  // namespace tilery::exec
