#pragma once

#include "ops/control/iteration.h"

namespace tilery::ops {

/// Takes a loop's steps backwards. It keeps some states as checkpoints, and computes those between
/// them again.
class Reversal {
 public:
  /// `count` is a number if that is known before the loop runs.
  Reversal(Iteration iteration, std::vector<bool> varies, const Operand& count,
           const Tensors& arguments);

  struct Outcome {
    /// A stack for each part of the state, or for few steps each state in turn.
    Tensors checkpoints;
    Tensors last_state;
  };
  /// For a known count.
  Outcome run(std::int64_t count, const Tensors& arguments) const;

  /// Those of the arguments that vary, from those of the last state. `checkpoints` may be empty.
  Tensors cotangents(const Operand& count, const Tensors& arguments, const Tensors& checkpoints,
                     const Tangents& of_state) const;

 private:
  /// Cuts some steps into stretches, and keeps the state before each.
  struct Level {
    std::int64_t slots;
    /// The steps of a stretch. An unknown count may need more.
    std::int64_t stride;
  };
  struct Cuts {
    Operand stride;
    /// The stretches after the first.
    Operand later;
  };

  Cuts cuts_of(const Level& level, const Operand& count) const;
  Tensors advanced(const Operand& count, const Tensors& arguments) const;
  /// Its `last_state` is the last checkpoint.
  Outcome checkpointed(const Level& level, const Cuts& cuts, const Tensors& arguments) const;
  /// `totals` are the cotangents of all arguments that vary.
  Tensors stretches_back(std::size_t level, const Operand& count, const Tensors& arguments,
                         const Tensors& totals, Tensors checkpoints = {}) const;
  Tensors step_back(const Tensors& arguments, const Tensors& totals) const;
  Tensors with_state(const Tensors& state, const Tensors& arguments) const;

  Iteration iteration_;
  std::vector<bool> varies_;
  bool is_count_known_;
  /// None if the steps are spelled out.
  std::vector<Level> levels_;
};

}  // namespace tilery::ops
