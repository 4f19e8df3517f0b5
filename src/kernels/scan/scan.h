#pragma once

#include <compare>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "scalar/program.h"

namespace tilery::kernels {
class Library;
}

// The axis is cut into blocks. One kernel merges each block to its total, the totals are scanned in
// turn, and a last kernel scans each block from the total of those before it. A GPU does a
// long axis in one kernel instead (chained.cuh).
namespace tilery::scans {

/// A row-major array whose elements are `parts` values of `type`.
struct Field {
  scalar::Type type;
  int parts = 1;

  friend auto operator<=>(const Field&, const Field&) = default;
};

struct Operation {
  /// Its `merge` gets the earlier state first, and its `lift` a position of 0.
  const scalar::Reducer* reducer = nullptr;
  /// Comes before `lift`, if there is one.
  const scalar::Function* cast = nullptr;
  std::vector<Field> inputs;
  std::vector<Field> outputs;
  /// Whether a block's total may be merged in any order.
  bool commutes = false;

  friend auto operator<=>(const Operation&, const Operation&) = default;
};

/// Of arrays that are scanned along their middle axis. None is 0.
struct Extents {
  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;
};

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

/// One device's way to scan.
struct Method {
  int lanes = 1;
  bool is_along = false;
  std::int64_t block = 1;
  bool is_chained = false;
  bool is_large = false;
};

// As in `kernels::Library`.
Method choose_for_cpu(const Operation& operation, Extents extents);
Method choose_for_gpu(const Operation& operation, Extents extents);
Kernel compile_for_cpu(const Form& form);
Kernel compile_for_gpu(const Form& form, int index);

/// Needs no GPU.
std::string gpu_source(const Form& form);

/// An inclusive scan of a part of `whole_outer` slabs, with the bits that it has among them all.
/// `arrays` are the inputs and then the outputs.
void run(const kernels::Library& library, const Operation& operation, Extents extents,
         std::int64_t whole_outer, std::span<std::byte* const> arrays);

}  // namespace tilery::scans
