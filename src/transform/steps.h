#pragma once

#include <algorithm>
#include <vector>

#include "graph/function.h"

// Finds the loops that wrote a function: stretches of operations that repeat.
namespace tilery::transform {

struct Loop {
  static constexpr int max_short_operations = 128;

  /// The places in `Steps::order` between its steps, and at both ends. They lie where the fewest
  /// bytes are handed on.
  std::vector<int> bounds;
  /// The elements of the largest value that a step hands to a later one, or has from a call.
  std::int64_t state_size = 0;
  /// Whether a step needs only the same element of the steps before, so that any number fuse.
  bool is_elementwise = true;

  int step_count() const { return static_cast<int>(bounds.size()) - 1; }
  /// Whether one kernel may do for all its steps.
  bool is_short() const { return bounds.back() - bounds[0] <= max_short_operations; }
  bool needs_cuts() const { return !is_elementwise || !is_short(); }
};

struct Steps {
  /// Empty if there is no loop. Else the entries that have inputs, as they were written.
  std::vector<int> order;
  /// Each comes before those inside its steps.
  std::vector<Loop> loops;
  /// For each entry, the last place in `order` that uses it; past the end for a result.
  std::vector<int> last_use;

  bool need_cuts() const { return std::ranges::any_of(loops, &Loop::needs_cuts); }
};

/// A loop has three steps or more. It hands values from step to step, or has calls in it. Short
/// elementwise ones may be left out.
Steps find_steps(const graph::Function& function);

enum class Holders : std::uint8_t { ignored, served };

/// The entries among places [begin, end) of `loop` to store, so that nothing after needs the
/// others. Large views and expanding values are left to be computed from those.
std::vector<int> states_of(const graph::Function& function, const Steps& steps, const Loop& loop,
                           int begin, int end, Holders holders);

}  // namespace tilery::transform
