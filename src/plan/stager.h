#pragma once

#include <span>
#include <vector>

#include "graph/control.h"
#include "plan/cuts.h"
#include "plan/executable.h"

namespace tilery::plan {

/// Memory of an executable. Only what has the origin `allocated` may be written.
struct Slot : runtime::Buffer {
  int number = 0;
  /// Whether the executable allocates it, or all that it may share, and so can give it away.
  bool may_be_result = false;
  std::vector<runtime::BufferPtr> shared{};

  static const Slot& of(const runtime::BufferPtr& buffer) {
    return static_cast<const Slot&>(*buffer);
  }
};

inline Place place_in_slot(const graph::Stored& stored) {
  return {Slot::of(stored.buffer).number, stored.byte_offset};
}

/// For `explain`.
std::string heading_of(const graph::Operator& op, const graph::Types& operands);

/// Evaluates a copy of a function on memory that is only planned, and notes the stages that would
/// do the work. A value is dead when nothing holds its node, as in a real evaluation.
class Stager {
 public:
  Stager(Device device, const Target& target) : device_(device), target_(target) {}

  Device device() const { return device_; }
  const Target& target() const { return target_; }

  /// A slot that no stage allocates.
  std::shared_ptr<Slot> add_slot(std::int64_t bytes, runtime::Buffer::Origin origin);
  /// Row-major. `spare` more elements may be read after its end.
  graph::Stored allocate(const graph::Type& type, std::int64_t spare = 0);

  /// Writes the first nodes to `destinations`, and makes the others stored ones. What else holds a
  /// value on the way is expected to use it `uses` times.
  void compute(graph::Nodes nodes, std::vector<graph::Stored> destinations, double uses = 1);
  /// Where a node lies, once it is stored if it is pending.
  graph::Stored read(const graph::NodePtr& node);
  graph::Stored copy(const graph::NodePtr& node, std::int64_t spare = 0);

  /// The results of `function` on the values of its leaves, as nodes that are fusable.
  graph::Nodes replay(const graph::Function& function, std::span<const int> order,
                      std::span<const Cut> cuts,
                      const std::function<graph::NodePtr(int leaf)>& value_of_leaf);

  /// Whether `stored` is of an operand that only the call at hand needs. It is then the call's.
  bool take(const graph::Stored& stored);
  /// Lets a call take the memory of an argument.
  void donate(int slot) { donated_ = slot; }

  /// Has the stages so far write a value straight to `destination`, if they can. The value fills
  /// the slot that it lies in.
  bool redirect(const graph::NodePtr& value, const graph::Stored& destination);

  /// `slots` are those that it uses.
  void add(Stage::Action action, std::span<const int> slots);
  /// The kernels of a branch that is seldom taken are planned when it is.
  enum class Taken : std::uint8_t { seldom, often };
  /// Adds the stages of `first`, which run if the bool at `condition` is `when`, and those of
  /// `second`, if any, which run otherwise. What they store is forgotten after them.
  void branch(const Place& condition, bool when, const std::function<void()>& first,
              const std::function<void()>& second = {}, Taken taken = Taken::seldom);

  Executable finish(std::vector<Operand> results) &&;

 private:
  void add_fused(graph::Function function, std::vector<graph::Stored> destinations);
  void settle(const graph::NodePtr& node, graph::Stored place);
  graph::Nodes call(const graph::OperatorPtr& op, graph::Nodes operands);
  graph::Nodes streamed_call(const graph::OperatorPtr& op, const graph::Nodes& operands,
                             const graph::Types& types);
  void drop_unread_results();
  /// If nothing else needs `base`, `living` has the values that may still read it, oldest first.
  graph::NodePtr update(const graph::Update& update, graph::NodePtr base, graph::NodePtr value,
                        std::span<graph::NodePtr* const> living);
  /// Has them computed now if they are small, so that `base` can be written in place.
  void set_readers_aside(const graph::NodePtr& base, std::span<graph::NodePtr* const> living);
  /// Calls `add_stages`. Its stages may not run, so what they store is forgotten after them.
  void in_region(const std::function<void()>& add_stages);

  // Control flow.
  struct Cell;
  graph::Nodes control(const graph::Control& op, graph::Nodes operands);
  graph::Nodes replay(const graph::Body& body, graph::Nodes arguments);
  /// Where a number lies that decides which stages run.
  Place place_for_host(const graph::NodePtr& node);
  graph::Nodes choose(const graph::Control& cond, const graph::Nodes& operands);
  graph::Nodes values_in(std::span<const Cell> cells) const;
  void write(graph::Nodes values, std::span<const Cell> cells);
  /// Each value gets a slot of its own, which is the one that it fills if it `may_stay`.
  std::vector<Cell> cells_for(
      graph::Nodes values,
      const std::function<bool(const graph::NodePtr& value, int slot)>& may_stay);
  /// Those that are worth it. `operands` has no state.
  void store_invariants(const graph::Loop& loop, const graph::Nodes& operands);
  graph::Nodes repeat(const graph::Loop& loop, graph::Nodes operands);
  /// Each round replaces the values in `cells` with `advance` of them, and has the stages of
  /// `finish`.
  void add_rounds(Repeat how, std::span<const Cell> cells,
                  const std::function<graph::Nodes(graph::Nodes)>& advance,
                  const std::function<void()>& finish = {});

  Device device_;
  const Target& target_;
  Executable executable_;
  /// What is known of the next stage.
  Stage next_{};
  /// For each slot, the last stage that uses it.
  Job::List<std::size_t> last_use_;
  std::vector<int> dead_operands_;
  /// The operands that only the calls at hand hold, and compute into memory of their own.
  std::vector<const graph::Node*> consumed_;
  int donated_ = -1;
  bool has_donated_ = false;
  int rare_branches_ = 0;
  /// The serial at which the innermost region began, and the older nodes that it has stored.
  std::optional<std::uint64_t> region_start_;
  std::vector<std::pair<graph::NodePtr, graph::DefinitionPtr>> settled_in_region_;
};

}  // namespace tilery::plan
