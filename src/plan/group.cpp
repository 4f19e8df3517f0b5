#include <algorithm>
#include <map>

#include "index/range.h"
#include "index/simplify.h"
#include "plan/estimate.h"
#include "plan/fusion.h"
#include "schedule/normalize.h"

namespace tilery::plan {
namespace {

using index::Expr;
using index::Extents;
using index::Var;

// Caps that keep a kernel quick to compile and within a GPU's room for parameters.
constexpr int max_operations = 640;
constexpr int max_reads = 64;
constexpr std::size_t max_variables = 64;
constexpr std::int64_t max_expr_size = 96;

constexpr std::size_t max_selected_pieces = 4;
constexpr double max_selected_cost = 8;

Extents without_ones(Extents shape) {
  std::erase(shape, 1);
  return shape;
}

index::VarSet variables_of(const Use& use) {
  index::VarSet variables;
  for (const Expr& expr : use.index) variables |= expr.variables();
  for (const Expr& guard : use.guards) variables |= guard.variables();
  return variables;
}

/// The loops that must be entered before `use` can be computed.
std::vector<Var> needed_loops(const Use& use) {
  const index::VarSet variables = variables_of(use);
  auto loops = use.loops;
  while (!loops.empty() && !variables[loops.back()]) loops.pop_back();
  return loops;
}

class Grouper {
 public:
  Grouper(const Job& job, const schedule::Tuning& tuning, const schedule::Reserve& reserve)
      : job_(job),
        entries_(job.function.entries),
        reserve_(reserve),
        fusion_{outlines_of(job.function)},
        estimates_(estimate(job.function, tuning)) {
    fusion_.uses.resize(entries_.size());
    fusion_.homes.resize(entries_.size());
  }

  Fusion finish() && {
    std::vector<const Placement*> outputs(entries_.size());
    for (std::size_t i = 0; i < job_.outputs.size(); ++i) {
      outputs[job_.function.results[i]] = &job_.outputs[i];
    }
    for (auto entry = static_cast<int>(entries_.size()); entry-- > 0;) visit(entry, outputs[entry]);
    return std::move(fusion_);
  }

 private:
  /// What a group has taken on so far.
  struct Load {
    int operations = 0;
    /// Uses that are, or may yet become, loads.
    int reads = 0;
    /// Reductions over equal extents get the same variables, and so can share a pass.
    std::multimap<Extents, std::vector<Var>> reduced_loops;
  };

  const Outline& node(int entry) const { return fusion_.outlines[entry]; }
  const graph::Definition& definition(int entry) const { return *entries_[entry].definition; }
  const Extents& extents(const Use& use) const {
    return fusion_.groups[use.group].builder.extents();
  }

  void visit(int entry, const Placement* output) {
    auto& uses = fusion_.uses[entry];
    if (uses.empty() && output == nullptr) return;
    const bool must_be_stored = definition(entry).as<graph::Stored>() == nullptr &&
                                std::ranges::any_of(uses, &Use::is_table);
    if (definition(entry).inputs.empty()) {
      if (must_be_stored) return store(entry, home(entry, output), false);
      if (output != nullptr) add_sink(entry, entry, home(entry, output), 0);
      return;
    }
    const bool in_pieces = is_written_in_pieces(entry);
    if (output != nullptr || must_be_stored || in_pieces || !fits(entry) || should_store(entry)) {
      store(entry, home(entry, output), in_pieces);
    }
    for (Use& use : uses) {
      if (!use.is_loaded) expand(entry, use);
    }
  }

  Home home(int entry, const Placement* output) {
    const Placement placement =
        output != nullptr ? *output
                          : Placement{reserve_(node(entry).size * itemsize(node(entry).dtype))};
    return fusion_.homes[entry] = home_at(placement, node(entry));
  }

  void store(int entry, Home placement, bool in_pieces) {
    auto& uses = fusion_.uses[entry];
    if (!in_pieces && uses.size() == 1 && !uses[0].is_table && fits(entry) &&
        is_whole_domain(entry, uses[0])) {
      fusion_.groups[uses[0].group].sinks.push_back({entry, 0, placement});
      return;
    }
    int level = 0;
    for (Use& use : uses) {
      use.is_loaded = true;
      level = std::max(level, fusion_.groups[use.group].level + 1);
    }
    if (!in_pieces) return add_sink(entry, entry, placement, level);
    const int axis = definition(entry).as<graph::Concat>()->axis;
    const auto step = placement.strides[axis] * itemsize(node(entry).dtype);
    for (const int piece : job_.function.inputs(entry)) {
      add_sink(entry, piece, placement, level);
      placement.byte_offset += node(piece).shape[axis] * step;
    }
  }

  index::Map whole_domain(int entry, int group) const {
    index::Map index;
    auto loop = fusion_.groups[group].loops.begin();
    for (const auto extent : node(entry).shape) {
      index.push_back(extent == 1 ? Expr() : Expr::variable(*loop++));
    }
    return index;
  }

  bool is_whole_domain(int entry, const Use& use) const {
    Extents domain;
    for (const Var var : fusion_.groups[use.group].loops) domain.push_back(extents(use)[var]);
    return use.guards.empty() && domain == without_ones(node(entry).shape) &&
           use.index == whole_domain(entry, use.group);
  }

  /// Has a group of at least `level` write `source`, which is `entry` or one of its pieces.
  void add_sink(int entry, int source, const Home& placement, int level) {
    const Extents domain = without_ones(node(source).shape);
    const auto [latest, is_first] = latest_group_.try_emplace(domain);
    int& group = latest->second;
    const int reads = source == entry ? own_inputs(entry) : 1;
    // Half a group is kept free for what the newcomer is computed from.
    if (is_first || fusion_.groups[group].level < level ||
        !has_room(group, max_operations / 2 + operations(source), max_reads / 2 + reads)) {
      group = static_cast<int>(fusion_.groups.size());
      Group& added = fusion_.groups.emplace_back(Group{ir::Builder(), {}, level});
      for (const auto extent : domain) added.loops.push_back(added.builder.add_variable(extent));
      loads_.emplace_back();
    }
    const int use =
        add_use(source, {group, whole_domain(source, group), {}, fusion_.groups[group].loops});
    fusion_.groups[group].sinks.push_back({source, use, placement});
    ++loads_[group].reads;
  }

  int add_use(int entry, Use use) {
    auto& uses = fusion_.uses[entry];
    const auto twin = std::ranges::find_if(uses, [&](const Use& other) {
      return other.group == use.group && other.index == use.index && other.guards == use.guards &&
             other.is_table == use.is_table;
    });
    if (twin != uses.end()) {
      for (const Var var : needed_loops(use)) {
        if (std::ranges::count(twin->loops, var) == 0) twin->loops.insert(twin->loops.begin(), var);
      }
      return static_cast<int>(twin - uses.begin());
    }
    Load& load = loads_[use.group];
    ++(definition(entry).as<graph::Constant>() != nullptr ? load.operations : load.reads);
    uses.push_back(std::move(use));
    return static_cast<int>(uses.size() - 1);
  }

  int input_count(int entry) const { return static_cast<int>(definition(entry).inputs.size()); }

  int operations(int entry) const {
    const auto* elementwise = definition(entry).as<graph::Elementwise>();
    const auto* reduce = definition(entry).as<graph::Reduce>();
    if (elementwise == nullptr && reduce == nullptr) return input_count(entry) - 1;
    const auto& code =
        (reduce != nullptr ? reduce->reducer->merge : elementwise->function->program).code;
    const auto count = static_cast<int>(
        std::ranges::count(code, scalar::Instruction::Kind::apply, &scalar::Instruction::kind));
    return reduce != nullptr ? ceil_div(count, input_count(entry)) : count;
  }

  /// The inputs that computing `entry` adds to a group. The nodes for the fields of one reducer's
  /// state share their inputs and their merge, so each bears a part of both.
  int own_inputs(int entry) const {
    return definition(entry).as<graph::Reduce>() != nullptr ? 1 : input_count(entry);
  }

  bool has_room(int group, int operations, int reads) const {
    return loads_[group].operations + operations <= max_operations &&
           loads_[group].reads + reads <= max_reads &&
           fusion_.groups[group].builder.extents().size() <= max_variables;
  }

  /// Whether each group that uses `entry` has room to compute it.
  bool fits(int entry) const {
    const bool is_view = definition(entry).as<graph::View>() != nullptr;
    std::map<int, int> uses_in_group;
    for (const Use& use : fusion_.uses[entry]) {
      const auto is_long = [](const Expr& expr) { return expr.size() > max_expr_size; };
      if (std::ranges::any_of(use.index, is_long)) return false;
      const int count = ++uses_in_group[use.group];
      if (!is_view &&
          !has_room(use.group, count * operations(entry), count * (own_inputs(entry) - 1))) {
        return false;
      }
    }
    return true;
  }

  /// The tiny last axes of a reduction's result are spelled out. Those of them that `use` is
  /// broadcast along then share one evaluation.
  Integer copies_sharing(const Use& use) const {
    const auto& loops = fusion_.groups[use.group].loops;
    const index::VarSet repeats = index::set_of(needed_loops(use)) & ~variables_of(use);
    Integer spelled_out = 1;
    Integer copies = 1;
    for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
      spelled_out *= extents(use)[*loop];
      if (spelled_out > schedule::max_tiny_extent) break;
      if (repeats[*loop]) copies *= extents(use)[*loop];
    }
    return copies;
  }

  bool should_store(int entry) const {
    // A view costs nothing itself; what it reads has its own turn.
    if (definition(entry).as<graph::View>() != nullptr) return false;
    const bool is_long_reduction =
        definition(entry).as<graph::Reduce>() != nullptr &&
        node(job_.function.inputs(entry)[0]).size / node(entry).size > schedule::max_tiny_extent;
    Tracked<double> evaluations;
    bool is_nested = false;
    for (const Use& use : fusion_.uses[entry]) {
      const auto loops = needed_loops(use);
      const bool is_reduced =
          !index::is_subset(index::set_of(loops), index::set_of(fusion_.groups[use.group].loops));
      const auto points = index::point_count(loops, extents(use));
      evaluations += to_double(points) / (is_reduced ? copies_sharing(use) : Integer(1));
      is_nested |= is_reduced;
    }
    // By itself a long reduction gets the loops that suit it, and its result is small.
    if (is_long_reduction && is_nested && !estimates_[entry].is_expanding) return true;
    return is_worth_storing(estimates_[entry], node(entry).size, evaluations);
  }

  /// A concatenation that is fused computes every piece at every point, and selects.
  bool is_written_in_pieces(int entry) const {
    const auto* concat = definition(entry).as<graph::Concat>();
    if (concat == nullptr) return false;
    if (input_count(entry) > max_reads / 2) return true;
    const Extents& shape = node(entry).shape;
    Integer width = 1;
    for (const Integer extent : std::span(shape).subspan(concat->axis)) width *= extent;
    // Pieces that interleave finely are written together, and their guards spelled away.
    if (width <= schedule::max_tiny_extent || estimates_[entry].is_expanding) return false;
    std::size_t pieces = 0;
    Tracked<double> cost;
    for (const int piece : job_.function.inputs(entry)) {
      pieces += definition(piece).as<graph::Constant>() == nullptr ? 1 : 0;
      cost += estimates_[piece].cost;
    }
    return pieces > max_selected_pieces || (pieces > 1 && cost > max_selected_cost);
  }

  /// Asks for the inputs that `use` is computed from.
  void expand(int entry, Use& use) {
    loads_[use.group].operations += operations(entry);
    --loads_[use.group].reads;
    const graph::Definition& how = definition(entry);
    Integer piece_start;
    for (const int input : job_.function.inputs(entry)) {
      const Extents& shape = node(input).shape;
      Use needed{use.group, {}, use.guards, needed_loops(use)};
      bool is_needed = node(input).size > 0;
      const auto* view = how.as<graph::View>();
      const auto* gather = how.as<graph::Gather>();
      needed.is_table = how.stores_first_input() && use.inputs.empty();
      if (view != nullptr || (gather != nullptr && needed.is_table)) {
        for (const Expr& expr : view != nullptr ? view->map : gather->map) {
          needed.index.push_back(index::compose(tracked(expr), use.index, extents(use)));
        }
      } else if (const auto* concat = how.as<graph::Concat>()) {
        needed.index = use.index;
        is_needed = narrow_to_piece(needed, concat->axis, piece_start, shape[concat->axis]);
        piece_start += shape[concat->axis];
      } else if (const auto* reduce = how.as<graph::Reduce>()) {
        if (is_needed) add_reduced_loops(use, *reduce, shape, needed);
      } else {
        needed.index.assign(use.index.end() - std::ssize(shape), use.index.end());
      }
      // This is all that broadcasting takes.
      for (std::size_t axis = 0; axis < needed.index.size(); ++axis) {
        if (shape[axis] == 1) needed.index[axis] = 0;
      }
      use.inputs.push_back(is_needed ? add_use(input, std::move(needed)) : -1);
    }
  }

  /// False if the index never falls in the piece.
  bool narrow_to_piece(Use& use, int axis, Integer start, Integer length) const {
    Expr& position = use.index[axis];
    position += -start;
    for (const Expr& guard : {position, length - 1 - position}) {
      const auto [low, high] = index::range(guard, extents(use));
      if (high < 0) return false;
      if (low >= 0) continue;
      // Nested concatenations bound one position again and again; the tightest bound implies all.
      const auto like =
          std::ranges::find(use.guards, guard.without_constant(), &Expr::without_constant);
      if (like == use.guards.end()) {
        use.guards.push_back(guard);
      } else {
        *like = std::min(*like, guard);
      }
    }
    return true;
  }

  void add_reduced_loops(Use& use, const graph::Reduce& reduce, const Extents& shape, Use& needed) {
    Extents reduced;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (reduce.reduces(axis) && shape[axis] > 1) reduced.push_back(shape[axis]);
    }
    use.reduced = loops_over(use.group, reduced, index::set_of(needed.loops));
    needed.loops.insert(needed.loops.end(), use.reduced.begin(), use.reduced.end());
    auto kept = use.index.begin();
    auto loop = use.reduced.begin();
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (!reduce.reduces(axis)) {
        needed.index.push_back(*kept++);
      } else {
        needed.index.push_back(shape[axis] > 1 ? Expr::variable(*loop++) : Expr());
      }
    }
  }

  std::vector<Var> loops_over(int group, const Extents& extents, const index::VarSet& taken) {
    auto& known = loads_[group].reduced_loops;
    for (auto [entry, end] = known.equal_range(extents); entry != end; ++entry) {
      if ((index::set_of(entry->second) & taken).none()) return entry->second;
    }
    std::vector<Var> loops;
    for (const auto extent : extents) {
      loops.push_back(fusion_.groups[group].builder.add_variable(extent));
    }
    return known.emplace(extents, loops)->second;
  }

  const Job& job_;
  std::span<const graph::Function::Entry> entries_;
  const schedule::Reserve& reserve_;
  Fusion fusion_;
  std::vector<Estimate> estimates_;
  std::vector<Load> loads_;
  /// By domain, the group that another tensor of that shape may join.
  std::map<Extents, int> latest_group_;
};

}  // namespace

Fusion group(const Job& job, const schedule::Tuning& tuning, const schedule::Reserve& reserve) {
  return Grouper(job, tuning, reserve).finish();
}

}  // namespace tilery::plan
