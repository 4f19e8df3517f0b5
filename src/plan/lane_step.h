#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "graph/control.h"

// The step of a loop as one lane sees it, which is one point of a batch.
namespace tilery::plan {

/// An element of an operand of the loop. The variables of its index are the axes of the batch.
struct LaneElement {
  /// For a plain int64, which is then all of the index.
  static constexpr int no_operand = -1;

  int operand = 0;
  index::Map index;
  /// Whether the lane has its address instead, to look up the elements around it.
  bool is_address = false;

  friend auto operator<=>(const LaneElement&, const LaneElement&) = default;
};

/// Where an operand lies, once it is stored. Empty where a kernel may look up nothing.
using TableReader = std::function<graph::Stored(int operand)>;

/// A condition of the form `any(mask) & rest`, where all lanes agree on the rest.
struct AnyCondition {
  int mask = 0;
  /// For `~all(mask)`.
  bool is_inverted = false;
  std::vector<int> rest{};

  static std::optional<AnyCondition> in(const graph::Function& condition);
};

struct LaneStep {
  /// (the parts of `state`, those of `invariants`) -> (the next state, the tests)
  /// With a condition, the first test is that. With an `AnyCondition` it is the lane's part of it,
  /// and a second says whether the lane's mask has an element set.
  scalar::Program program;
  /// The number of the step, the items of the wanted states, and what else those need.
  std::vector<LaneElement> state;
  std::vector<LaneElement> invariants;
  std::size_t state_parts = 0;
  std::size_t wanted_parts = 0;
};

struct LaneRequest {
  const graph::Body& step;
  /// Null for none. Only fusable operations and updates are understood in either body.
  const graph::Body* condition;
  const AnyCondition* any;
  Shape batch;
  /// Operands that are states, and begin with the axes of the batch.
  std::vector<int> wanted;
  TableReader read_table;
};

/// Nothing if a lane would need its neighbours' state, or more than suits its registers.
std::optional<LaneStep> lane_step(const LaneRequest& request);

/// A lane holds at most so many elements of one tensor.
inline constexpr std::int64_t max_lane_item = 64;

/// Nothing unless `shape` begins with `batch`.
std::optional<Shape> item_shape(const Shape& shape, const Shape& batch);

}  // namespace tilery::plan
