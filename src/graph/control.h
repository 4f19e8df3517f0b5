#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "graph/function.h"

// Control flow: operators that hold functions.
namespace tilery::graph {

/// A function that reads nothing but its parameters and boolean constants. A `Closure` makes one.
struct Body {
  Body(std::vector<NodePtr> parameters, std::span<const NodePtr> results);

  /// The leaf `entry`, where the parameters are `arguments`.
  NodePtr leaf(int entry, std::span<const NodePtr> arguments) const;
  /// Its results, as pending nodes.
  Nodes apply(std::span<const NodePtr> arguments) const;
  bool reads(std::size_t parameter) const;

  std::vector<NodePtr> parameters;
  Function function;
  /// The entries that have inputs, as they were written.
  std::vector<int> order;
  /// For each entry, which parameter it is; negative if none.
  std::vector<int> parameter_numbers;
  /// Equal for equal bodies.
  std::vector<std::int64_t> key;
};

/// Each of its bodies has a parameter for each operand, of that type.
class Control : public Operator {
 public:
  explicit Control(std::vector<Body> bodies) : bodies(std::move(bodies)) {}

  void show(Attributes& attributes) const override;
  /// Those of its first body.
  Types result_types(std::span<const Type> operands) const override;
  bool overwrites_operands() const override { return true; }
  bool runs_users_code() const override;

  const std::vector<Body> bodies;
};

/// Its operands are the count of steps, the first state, and what stays the same. A body gets the
/// number of the step in place of the count. The results are the last state.
struct Loop final : Control {
  static constexpr std::size_t first_state = 1;

  using Control::Control;

  std::string_view name() const override { return condition() != nullptr ? "while_loop" : "loop"; }

  /// Gives the next state.
  const Body& step() const { return bodies[0]; }
  /// If there is one, it gives a bool that says whether to take a step, and the count is ignored.
  const Body* condition() const { return bodies.size() > 1 ? &bodies[1] : nullptr; }
  std::size_t state_count() const { return step().function.results.size(); }
  std::size_t first_invariant() const { return first_state + state_count(); }
};

/// Gives the results of its first body if its first operand is true, and else those of its second.
struct Cond final : Control {
  using Control::Control;

  std::string_view name() const override { return "cond"; }
};

/// Null unless `operation` is a call of one.
const Control* control_in(const Operation& operation);

/// Copies of `roots` and of the operations below them that were written after `serial`, on
/// `outside` of the other nodes. If there are `sources`, only operations that depend on them are
/// copied.
Nodes rebuilt_since(std::uint64_t serial, std::span<const NodePtr> roots,
                    const std::function<NodePtr(const NodePtr&)>& outside,
                    std::span<const NodePtr> sources = {});

NodePtr parameter_like(const Node& node);

/// Makes a `Loop` or a `Cond` of what is written while it exists. All that its bodies read from
/// outside becomes an operand.
class Closure {
 public:
  explicit Closure(std::span<const NodePtr> operands);

  /// One for each of the operands that it was given, and then for those that it has found.
  const std::vector<NodePtr>& parameters() const { return parameters_; }
  /// Gives its parameter.
  NodePtr add_operand(NodePtr operand);
  /// The serial of the last operation before it.
  std::uint64_t start() const { return start_; }

  /// These give the results. What a loop would compute alike in each step stays outside.
  Nodes loop(std::span<const NodePtr> next_state, const NodePtr& condition = nullptr) &&;
  Nodes cond(std::span<const NodePtr> if_true, std::span<const NodePtr> if_false) &&;

 private:
  Nodes enclose(std::span<const NodePtr> results, std::span<const NodePtr> sources);
  NodePtr parameter_for(const NodePtr& node);
  template <class Op>
  Nodes call(std::span<const Nodes> results);

  std::uint64_t start_ = latest_serial();
  std::vector<NodePtr> operands_;
  std::vector<NodePtr> parameters_;
  std::unordered_map<const Node*, NodePtr> parameter_of_;
  /// Only where it matters, since a plan then depends on which constants are equal.
  std::optional<std::size_t> merges_constants_from_;
};

}  // namespace tilery::graph
