#pragma once

#include <mpi.h>

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>

#include "tilery/error.h"
#include "tilery/streaming.h"

// Compiled into your program, against your MPI. The library itself knows none.
namespace tilery {

/// The ranks of a communicator, for `StreamingOptions::team`. MPI must be initialised, with
/// MPI_THREAD_FUNNELED or more, and the communicator must last while the team is used. Tilery makes
/// only collective calls on it, from the thread that evaluates.
class MpiTeam : public Team {
 public:
  explicit MpiTeam(MPI_Comm communicator = MPI_COMM_WORLD) : communicator_(communicator) {
    int is_initialised = 0;
    check(MPI_Initialized(&is_initialised));
    if (is_initialised == 0) throw ValueError("MpiTeam: call MPI_Init_thread first");
    if (communicator == MPI_COMM_NULL) throw ValueError("MpiTeam: the communicator is null");
    check(MPI_Comm_rank(communicator, &rank_));
    check(MPI_Comm_size(communicator, &size_));
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void combine(std::span<std::byte> bytes) override {
    // MPI counts in int, and takes a buffer of the message's size besides.
    constexpr std::size_t most_at_once = std::size_t{4} << 20;
    while (!bytes.empty()) {
      const std::size_t count = std::min(bytes.size(), most_at_once);
      check(MPI_Allreduce(MPI_IN_PLACE, bytes.data(), static_cast<int>(count), MPI_BYTE, MPI_BOR,
                          communicator_));
      bytes = bytes.subspan(count);
    }
  }

 private:
  /// For a communicator whose errors return.
  static void check(int status) {
    if (status == MPI_SUCCESS) return;
    char text[MPI_MAX_ERROR_STRING] = {};
    int length = 0;
    MPI_Error_string(status, text, &length);
    throw Error(std::string("MpiTeam: ") + text);
  }

  MPI_Comm communicator_;
  int rank_ = 0;
  int size_ = 0;
};

}  // namespace tilery
