#pragma once

#include <memory>

#include "tilery/streaming.h"

// The module libtilery_mpi.so, which alone links MPI. The command loads it under a launcher.
namespace tilery::cli {

struct World {
  /// Dropping it finalises MPI, for which the ranks wait for each other.
  std::unique_ptr<Team> team;
  /// Among the ranks on this host.
  int local_rank = 0;
};

extern "C" TILERY_API void tilery_join_world(World& world);

}  // namespace tilery::cli
