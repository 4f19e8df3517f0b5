#pragma once

#include <functional>
#include <string>
#include <vector>

#include "cpu/accumulator.h"

namespace tilery::cpu {

/// Writes one run of a pass in which some reductions have sweeps. The run is first tried in one
/// sweep onward from the state so far. Where there is none, or that proves inaccurate, it is swept
/// by itself: the first sweep keeps its elements in scratch memory for the others.
class SweptRun {
 public:
  /// A reduction that is little longer than a run is cheaper as one.
  static constexpr std::int64_t max_steps = run_steps + run_steps / 4;

  using State = Accumulator::State;
  /// Takes the writer's latest values of the pass's states. See `Accumulator::add`.
  using Add = std::function<void(bool is_in_order, const Symbol* mask)>;
  /// Writes a loop over the run, which has at most `max_steps` steps.
  using Walk = std::function<void(const Add&)>;
  using Reserve = std::function<std::string(std::int64_t bytes)>;

  /// If `is_along`, the lanes make one state together. The run has `length` points of the last
  /// loop.
  SweptRun(LlvmWriter& writer, const ir::Kernel& kernel, const ir::Pass& pass, int lanes,
           bool is_along, Symbol length, Walk walk, Reserve reserve);

  /// The state of the run alone.
  State by_itself();
  /// If `is_first`, what `total` holds is ignored.
  void add_to(Accumulator& total, const Symbol& is_first);

 private:
  /// A sweep of one reduction.
  struct Gathering {
    const ir::Reduction* reduction;
    const scalar::Sweep* sweep;
    State earlier;
    LlvmWriter::Cells totals;
  };
  /// For each part of an element, where the run's lie; empty if later sweeps need not load it.
  using Kept = std::vector<std::string>;

  Gathering begin(const ir::Reduction& reduction, const scalar::Sweep& sweep, State earlier);
  void step(const Gathering& gathering, State element, const Symbol* mask);
  State findings_of(const Gathering& gathering);
  /// Whether its count is the length of the run, which saves counting.
  bool counts_all(const Gathering& gathering) const;

  /// One walk, which serves the gatherings and calls `each_step`. It gives the run's states of the
  /// reductions that have no sweeps, by their place in the pass.
  std::vector<State> gather(const std::vector<Gathering>& gatherings,
                            const LlvmWriter::Body& each_step);

  /// The state after the run, and whether that is accurate.
  std::pair<State, Symbol> onward(const State& before);

  Kept reserve_for(const ir::Reduction& reduction);
  void sweep_kept(const Gathering& gathering, const Kept& kept, const Symbol& length);

  LlvmWriter& writer_;
  const ir::Kernel& kernel_;
  const ir::Pass& pass_;
  int lanes_;
  bool is_along_;
  Symbol length_;
  Walk walk_;
  Reserve reserve_;
};

}  // namespace tilery::cpu
