#pragma once

#include <string>
#include <vector>

#include "cpu/llvm_writer.h"
#include "ir/nest.h"

namespace tilery::cpu {

/// A lane merges this many elements one after another; such runs are then merged pairwise.
inline constexpr std::int64_t run_steps = 32;

/// Writes the handling of the states of one pass, each part of each state in `lanes` lanes.
class Accumulator {
 public:
  using State = std::vector<Symbol>;

  /// Starts at the identity.
  Accumulator(LlvmWriter& writer, const ir::Kernel& kernel, const ir::Pass& pass, int lanes);

  /// The bytes of the states of `pass` in scratch memory.
  static std::int64_t bytes(const ir::Kernel& kernel, const ir::Pass& pass, int lanes);

  void reset();
  State get();
  void set(const State& state) { writer_.set(cells_, state); }
  /// A state in scratch memory.
  State load(const std::string& pointer);
  void store(const std::string& pointer);
  /// Merges a step in, in the lanes of `mask` if there is one. `is_in_order` says that it lies
  /// past all that were added before.
  void add(const State& next, bool is_in_order, const Symbol* mask = nullptr);

  /// Merges runs pairwise, as a binary counter carries. This holds run number `run`; `stack` has a
  /// state for each level, `level_bytes` apart. After the last run this holds the whole result.
  void carry(const std::string& stack, const Symbol& level_bytes, const Symbol& run,
             const Symbol& is_last);

  /// The merge of all lanes, pairwise.
  State merge_lanes();

 private:
  State merge(const State& a, const State& b, bool is_in_order);
  /// Where each part lies in the state at `pointer`.
  std::vector<std::string> places(const std::string& pointer);

  LlvmWriter& writer_;
  const ir::Pass& pass_;
  LlvmWriter::Cells cells_;
  int merged_lanes_;
};

/// Merges the lanes of `state`, pairwise.
Accumulator::State fold_lanes(
    LlvmWriter& writer, Accumulator::State state,
    const std::function<Accumulator::State(const Accumulator::State&, const Accumulator::State&)>&
        merge);

}  // namespace tilery::cpu
