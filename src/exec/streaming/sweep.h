#pragma once

#include <functional>
#include <set>
#include <span>
#include <string>

#include "exec/streaming/scope.h"

namespace tilery::exec {

/// One operation that is done tile by tile.
struct Sweep {
  /// For an error: "eigh of 4000 x 4000".
  std::string operation;
  /// Its `is_staged` says what is known before the homes are.
  tiles::Footprint footprint;
  /// Starts the work of a tile on the scope's device. The pointers are indexed by its slots.
  std::function<void(const tiles::Tile&, std::span<std::byte* const> pointers)> launch{};
  /// About the elements that it computes with, to weigh its progress.
  double work = 0;
  /// What `launch` allocates for each point of a tile.
  std::int64_t working_bytes = 0;
  /// Not so for work that must find the same values whenever it reads them.
  bool may_read_in_place = true;
};

/// The part of the evaluation that is done before and after some work.
struct Progress {
  double before = 0;
  double after = 1;

  /// One of so many equal ones.
  Progress part(std::int64_t number, std::int64_t count) const;
  /// Tells the user that so much of the work is done, and lets them stop it.
  void report(const Scope& scope, std::int64_t done, std::int64_t total) const;
};

/// Throws a MemoryError unless the first tile fits the limit.
void check_fits(const Scope& scope, const Sweep& sweep);

/// The whole team must call it. `homes` are indexed by the footprint's buffers.
void run(Scope& scope, Sweep sweep, std::span<const Home> homes, Progress progress);

/// The whole team must call it. Each member does its `share` of filling the homes, and then sees
/// what all have written.
void fill_together(Scope& scope, const std::set<const Home*>& written,
                   const std::function<void(int rank, int ranks)>& share);

}  // namespace tilery::exec
