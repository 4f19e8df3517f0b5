#include "transform/roll.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>

#include "graph/control.h"
#include "graph/key.h"
#include "graph/view.h"
#include "kernels/library.h"

namespace tilery::transform {
namespace {

using graph::Function;
using graph::NodePtr;
using graph::Nodes;

constexpr int min_elementwise_steps = 3;
/// Fewer steps that take stages are planned as quickly one by one.
constexpr int min_staged_steps = 12;
/// Steps that only look alike, such as those of two colours, may be equal in such groups.
constexpr int max_group = 4;
/// The code for a shorter table would depend on its length.
constexpr std::size_t min_table_size = 128;

/// How an input of an operation relates to that of the same operation a step later.
enum class Edge : std::uint8_t {
  unrelated,
  same,     ///< they are one value
  shifted,  ///< they lie a step apart
  number,   ///< they are constants, perhaps of other values
};

/// Equal steps, as places in the written order.
struct Stretch {
  int begin = 0;
  int period = 1;
  int count = 0;
  /// For each input of each operation in a step.
  std::vector<Edge> edges{};
  /// For each operation in a step, how many later steps there are up to the last that reads it.
  std::vector<int> reach{};

  int end() const { return begin + count * period; }
};

class Roller {
 public:
  Roller(const Function& function, const Steps& steps, const RollOptions& options)
      : function_(function), steps_(steps), options_(options), places_(function.size(), -1) {
    for (int place = 0; place < std::ssize(steps.order); ++place)
      places_[steps.order[place]] = place;
  }

  std::optional<Nodes> finish() && {
    std::map<int, Stretch> stretches;
    for (auto loop = steps_.loops.rbegin(); loop != steps_.loops.rend(); ++loop) {
      const auto next = stretches.lower_bound(loop->bounds[0]);
      if (!loop->needs_cuts() || (next != stretches.end() && next->first < loop->bounds.back()))
        continue;
      for (int group = 1; group <= max_group; ++group) {
        if (auto found = equal_steps(*loop, group)) {
          stretches.emplace(found->begin, std::move(*found));
          break;
        }
      }
    }
    if (stretches.empty()) return std::nullopt;
    values_.resize(function_.size());
    // What follows a loop is written anew, so that it keeps its order.
    for (int place = stretches.begin()->first; place < std::ssize(steps_.order);) {
      if (const auto found = stretches.find(place); found != stretches.end()) {
        add_loop(found->second);
        place = found->second.end();
        continue;
      }
      const int entry = entry_at(place++);
      values_[entry] = graph::rebuilt(function_.node(entry), function_.definition(entry),
                                      values_of(function_.inputs(entry)));
    }
    return values_of(function_.results);
  }

 private:
  int entry_at(int place) const { return steps_.order[place]; }
  NodePtr value_of(int entry) const {
    return values_[entry] ? values_[entry] : function_.share(entry);
  }
  Nodes values_of(std::span<const int> entries) const {
    Nodes nodes;
    for (const int entry : entries) nodes.push_back(value_of(entry));
    return nodes;
  }

  bool have_one_type(int a, int b) const {
    return function_.node(a).dtype == function_.node(b).dtype &&
           function_.node(a).shape == function_.node(b).shape;
  }

  Edge edge_between(int a, int b, int period) const {
    if (!have_one_type(a, b)) return Edge::unrelated;
    const auto both = [&]<class T>(const T*) { return function_.as<T>(a) && function_.as<T>(b); };
    if (both(function_.as<graph::Constant>(a))) return Edge::number;
    const auto* stored = function_.as<graph::Stored>(a);
    if (a == b || both(function_.as<graph::Positions>(a)) ||
        (both(stored) && graph::are_one_view(*stored, *function_.as<graph::Stored>(b)))) {
      return Edge::same;
    }
    return places_[a] >= 0 && places_[b] == places_[a] + period ? Edge::shifted : Edge::unrelated;
  }

  /// Of the step that begins at `place` and the next, unless they differ.
  std::optional<std::vector<Edge>> edges_at(int place, int period) const {
    std::vector<Edge> edges;
    for (int own = place; own < place + period; ++own) {
      const int a = entry_at(own);
      const int b = entry_at(own + period);
      const auto inputs = function_.inputs(a);
      if (!have_one_type(a, b) || inputs.size() != function_.inputs(b).size() ||
          !are_alike(function_.definition(a).operation, function_.definition(b).operation)) {
        return std::nullopt;
      }
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const Edge edge =
            edges.emplace_back(edge_between(inputs[i], function_.inputs(b)[i], period));
        if (edge == Edge::unrelated || (edge == Edge::same && places_[inputs[i]] >= place)) {
          return std::nullopt;
        }
      }
    }
    return edges;
  }

  /// Calls `visit(entry, number of its input, edge)` for the first step of `stretch`.
  void for_each_edge(const Stretch& stretch, const auto& visit) const {
    auto edge = stretch.edges.begin();
    for (int place = stretch.begin; place < stretch.begin + stretch.period; ++place) {
      const int entry = entry_at(place);
      for (std::size_t i = 0; i < function_.inputs(entry).size(); ++i) visit(entry, i, *edge++);
    }
  }

  /// Those around the middle of `loop`, if they are worth rolling.
  std::optional<Stretch> equal_steps(const Loop& loop, int group) const {
    const int least = loop.is_elementwise ? min_elementwise_steps : min_staged_steps;
    if (loop.step_count() / group < least) return std::nullopt;
    const int middle = (loop.step_count() - 2 * group + 1) / 2;
    Stretch stretch{loop.bounds[middle], loop.bounds[middle + group] - loop.bounds[middle], 2};
    const int period = stretch.period;
    if (stretch.end() > loop.bounds.back()) return std::nullopt;
    const auto edges = edges_at(stretch.begin, period);
    if (!edges) return std::nullopt;
    stretch.edges = *edges;
    for (; stretch.begin - period >= loop.bounds[0] &&
           edges_at(stretch.begin - period, period) == edges;
         ++stretch.count) {
      stretch.begin -= period;
    }
    while (stretch.end() + period <= loop.bounds.back() &&
           edges_at(stretch.end() - period, period) == edges) {
      ++stretch.count;
    }
    find_reach(stretch);
    stop_where_values_escape(stretch);
    // The last step can then write straight to where its results go.
    if (!loop.is_elementwise && stretch.end() + period > loop.bounds.back()) --stretch.count;
    const bool is_worth_it = stretch.count >= least && has_state(stretch, loop) &&
                             (options_.may_look_up || !has_changing_numbers(stretch));
    return is_worth_it ? std::optional(std::move(stretch)) : std::nullopt;
  }

  /// The operation in a step that `entry` repeats, and how many steps before the first it lies.
  std::pair<int, int> origin_of(int entry, const Stretch& stretch) const {
    const int steps_back = (stretch.begin - places_[entry] + stretch.period - 1) / stretch.period;
    return {places_[entry] + steps_back * stretch.period - stretch.begin, steps_back};
  }

  void find_reach(Stretch& stretch) const {
    stretch.reach.resize(stretch.period);
    for_each_edge(stretch, [&](int entry, std::size_t i, Edge edge) {
      if (edge != Edge::shifted) return;
      const auto [operation, steps_back] = origin_of(function_.inputs(entry)[i], stretch);
      stretch.reach[operation] = std::max(stretch.reach[operation], steps_back);
    });
  }

  /// Only the last state comes out of a loop.
  void stop_where_values_escape(Stretch& stretch) const {
    for (int limit = -1; limit != stretch.count;) {
      limit = stretch.count;
      for (int place = stretch.begin; place < stretch.end(); ++place) {
        const int step = (place - stretch.begin) / stretch.period;
        const int last_step = step + stretch.reach[(place - stretch.begin) % stretch.period];
        if (steps_.last_use[entry_at(place)] >= stretch.end()) {
          stretch.count = std::min(stretch.count, last_step);
        }
      }
    }
  }

  bool has_state(const Stretch& stretch, const Loop& loop) const {
    // An input that lies further back belongs to another loop, whose steps this one only reads.
    constexpr int max_reach = 8;
    bool has_any = false;
    for (int operation = 0; operation < stretch.period; ++operation) {
      if (stretch.reach[operation] == 0) continue;
      has_any = true;
      const int entry = entry_at(stretch.begin + operation);
      const graph::Node& node = function_.node(entry);
      const bool is_spread = function_.as<graph::View>(entry) != nullptr &&
                             node.size > function_.node(function_.inputs(entry)[0]).size;
      if (stretch.reach[operation] > std::min(max_reach, stretch.count) || is_spread ||
          function_.as<graph::Call>(entry) != nullptr ||
          (!loop.is_elementwise && !options_.may_store(entry))) {
        return false;
      }
    }
    return has_any;
  }

  /// The constants that are input `number` of `entry` in each step; only the first if all are
  /// equal.
  std::vector<ElementBits> numbers_of(int entry, std::size_t number, const Stretch& stretch) const {
    std::vector<ElementBits> all;
    for (int place = places_[entry]; place < stretch.end(); place += stretch.period) {
      all.push_back(function_.as<graph::Constant>(function_.inputs(entry_at(place))[number])->bits);
    }
    if (std::ranges::count(all, all[0]) == std::ssize(all)) all.resize(1);
    return all;
  }

  bool has_changing_numbers(const Stretch& stretch) const {
    bool found = false;
    for_each_edge(stretch, [&](int entry, std::size_t i, Edge edge) {
      found = found || (edge == Edge::number && numbers_of(entry, i, stretch).size() > 1);
    });
    return found;
  }

  /// A tensor like `constant` that has the number of `step` everywhere.
  static NodePtr looked_up(std::span<const ElementBits> numbers, const graph::Node& constant,
                           const NodePtr& step) {
    const std::size_t size = std::max(std::bit_ceil(numbers.size()), min_table_size);
    const std::size_t part_bytes = itemsize(real_dtype(constant.dtype));
    std::vector<std::byte> bytes;
    for (const ElementBits& bits : numbers) {
      for (const std::uint64_t& part : std::span(bits).first(scalar::part_count(constant.dtype))) {
        std::ranges::copy(std::as_bytes(std::span(&part, 1)).first(part_bytes),
                          std::back_inserter(bytes));
      }
    }
    bytes.resize(size * itemsize(constant.dtype));
    const runtime::Backend& backend = kernels::library_of(constant.device).backend;
    const runtime::BufferPtr memory = backend.allocate(std::ssize(bytes));
    backend.upload(memory->data, bytes.data(), std::ssize(bytes));
    const NodePtr table = graph::make_node({static_cast<std::int64_t>(size)}, constant.dtype,
                                           constant.device, graph::Stored{memory, 0, {1}});
    return graph::make_node(constant.shape, constant.dtype, constant.device,
                            graph::Gather{{index::Expr()}, 1}, Nodes(std::array{table, step}));
  }

  void add_loop(const Stretch& stretch) {
    const auto count = static_cast<std::uint64_t>(stretch.count);
    std::vector operands{graph::make_node({}, int64, function_.device(), graph::Constant{{count}})};
    // An operation has a state for each step that it reaches, from the latest back.
    std::vector<std::size_t> first_states;
    for (int operation = 0; operation < stretch.period; ++operation) {
      first_states.push_back(operands.size());
      for (int back = 1; back <= stretch.reach[operation]; ++back) {
        operands.push_back(value_of(entry_at(stretch.begin + operation - back * stretch.period)));
      }
    }
    graph::Closure closure(operands);
    const std::vector<NodePtr> parameters = closure.parameters();
    Nodes inputs;
    std::vector<NodePtr> step;
    for_each_edge(stretch, [&](int entry, std::size_t i, Edge edge) {
      const int input = function_.inputs(entry)[i];
      if (edge == Edge::shifted) {
        const auto [operation, back] = origin_of(input, stretch);
        inputs.push_back(back > 0 ? parameters[first_states[operation] + back - 1]
                                  : step[operation]);
      } else if (const auto numbers = edge == Edge::number ? numbers_of(entry, i, stretch)
                                                           : std::vector<ElementBits>();
                 numbers.size() > 1) {
        inputs.push_back(looked_up(numbers, function_.node(input), parameters[0]));
      } else {
        inputs.push_back(value_of(input));
      }
      if (inputs.size() < function_.inputs(entry).size()) return;
      step.push_back(graph::rebuilt(function_.node(entry), function_.definition(entry),
                                    Nodes(std::span(inputs))));
      inputs.resize(0);
    });
    Nodes next;
    for (int operation = 0; operation < stretch.period; ++operation) {
      for (int back = 0; back < stretch.reach[operation]; ++back) {
        next.push_back(back == 0 ? step[operation]
                                 : parameters[first_states[operation] + back - 1]);
      }
    }
    const Nodes results = std::move(closure).loop(next);
    const NodePtr* result = results.begin();
    for (int operation = 0; operation < stretch.period; ++operation) {
      for (int back = 1; back <= stretch.reach[operation]; ++back) {
        values_[entry_at(stretch.end() + operation - back * stretch.period)] = *result++;
      }
    }
  }

  const Function& function_;
  const Steps& steps_;
  const RollOptions& options_;
  /// For each entry, its place in the written order; negative for a leaf.
  std::vector<int> places_;
  /// For each entry that has been written anew, its node.
  std::vector<NodePtr> values_;
};

}  // namespace

std::optional<Nodes> roll(const Function& function, const Steps& steps,
                          const RollOptions& options) {
  return Roller(function, steps, options).finish();
}

}  // namespace tilery::transform
