#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "mpi/module.h"

namespace tilery::cli {

/// The copies of the command that an MPI launcher started. They meet before each exchange and at
/// the end, so one that fails anywhere stops the others at their next meeting, and none hangs.
class Ranks : public Team {
 public:
  /// Null unless the environment shows more than one rank. All but rank 0 lose their stdout.
  static std::shared_ptr<Ranks> join(const std::vector<std::string>& arguments);

  Ranks(World world, std::uint64_t command) : world_(std::move(world)), command_(command) {}

  int rank() const override { return world_.team->rank(); }
  int size() const override { return world_.team->size(); }
  void combine(std::span<std::byte> bytes) override;

  /// The ranks of a host take its GPUs in turn, starting at `device`.
  Device spread(Device device) const;

  /// Every rank calls it last, with its error if it has one. Gives the job's error to one of them.
  std::optional<std::string> finish(const std::optional<std::string>& error);
  bool has_failed() const { return reporter_.has_value(); }

 private:
  /// `step` stands for what this rank is about to do.
  void meet(std::uint64_t step, bool has_error);

  World world_;
  /// A hash of the arguments.
  std::uint64_t command_;
  /// After a failure: the rank that reports it, and how many had an error of their own.
  std::optional<int> reporter_;
  int errors_ = 0;
};

}  // namespace tilery::cli
