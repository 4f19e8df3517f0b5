#pragma once

#include <functional>

#include "ir/code_writer.h"
#include "kernels/scan/scan.h"

// The axis is cut into blocks. One kernel merges each block to its total, the totals are scanned in
// turn, and a last kernel scans each block from the total of those before it. A GPU does a
// long axis in one kernel instead (chained.cuh).
namespace tilery::scans {

/// All that a kernel's code depends on.
struct Form {
  enum class Writes : std::uint8_t { results, states, totals };

  Operation operation;
  /// States lie in an array for each part.
  bool reads_states = false;
  Writes writes = Writes::results;
  /// Vector lanes or threads, which lie along the axis or across it.
  int lanes = 1;
  bool is_along = false;
  /// One kernel does all blocks, which hand on their totals as they run.
  bool is_chained = false;
  /// The arrays are too large for a cache.
  bool is_large = false;

  std::vector<Field> state() const;
  /// Of one state, without padding.
  int state_bytes() const;
  std::vector<Field> inputs() const { return reads_states ? state() : operation.inputs; }
  std::vector<Field> outputs() const {
    return writes == Writes::results ? operation.outputs : state();
  }
  /// The arrays are the inputs, the outputs and then the scanned totals.
  int first_output() const { return static_cast<int>(inputs().size()); }
  int first_total() const { return first_output() + static_cast<int>(outputs().size()); }

  friend auto operator<=>(const Form&, const Form&) = default;
};

/// What a kernel gets at run time.
struct Cut {
  Extents extents;
  std::int64_t block = 1;
  std::int64_t blocks = 1;
};

using Kernel = std::function<void(const Cut& cut, std::span<std::byte* const> arrays)>;

/// One device's way to scan. Its choices shape the merge tree, so they rest on the problem alone.
struct Method {
  int lanes = 1;
  bool is_along = false;
  std::int64_t block = 1;
  bool is_chained = false;
};

Method choose_for_cpu(const Operation& operation, Extents extents);
Method choose_for_gpu(const Operation& operation, Extents extents);

Kernel compile_for_cpu(const Form& form);
Kernel compile_for_gpu(const Form& form, int index);
/// Needs no GPU.
std::string gpu_source(const Form& form);

/// Writes a form's programs with either device's writer.
class Steps {
 public:
  using Symbols = std::vector<ir::Symbol>;

  Steps(ir::CodeWriter& writer, const Form& form) : writer_(writer), form_(form) {}

  Symbols identity() { return writer_.call(form_.operation.reducer->identity, {}); }
  Symbols merge(Symbols earlier, const Symbols& later);
  /// From the parts of the inputs, and to those of the outputs.
  Symbols to_state(Symbols parts);
  Symbols from_state(const Symbols& state);

 private:
  ir::CodeWriter& writer_;
  const Form& form_;
};

}  // namespace tilery::scans
