#include <algorithm>
#include <map>

#include "index/range.h"
#include "index/simplify.h"
#include "plan/estimate.h"
#include "plan/fusion.h"
#include "plan/item_axes.h"
#include "plan/item_program.h"
#include "scalar/reports.h"
#include "schedule/layout.h"
#include "schedule/normalize.h"

namespace tilery::plan {
namespace {

using index::Expr;
using index::Extents;
using index::Var;

struct Work {
  int operations = 0;
  /// Uses that are, or may yet become, loads.
  int reads = 0;

  void add(Work more) {
    operations += more.operations;
    reads += more.reads;
  }
};

// Caps that keep a kernel quick to compile and within a GPU's room for parameters. The reads of an
// item are neighbours, and a second kernel would move all of it through memory again.
constexpr Work usual_room{640, 64};
constexpr Work itemwise_room{8192, 4096};
constexpr std::size_t max_variables = 64;
constexpr std::int64_t max_expr_size = 96;

constexpr std::size_t max_selected_pieces = 4;
constexpr double max_selected_cost = 8;
/// Of what all items share. Each thread of a GPU computes it for itself.
constexpr double max_shared_cost = 1024;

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
  Grouper(const Job& job, const schedule::Reserve& reserve, std::vector<Outline> outlines,
          std::span<const Estimate> estimates, std::span<const ItemAxes> items)
      : job_(job),
        entries_(job.function.entries),
        reserve_(reserve),
        fusion_{std::move(outlines)},
        estimates_(estimates),
        items_(items),
        outputs_(entries_.size()) {
    fusion_.uses.resize(entries_.size());
    fusion_.homes.resize(entries_.size());
    for (std::size_t i = 0; i < job_.outputs.size(); ++i) {
      outputs_[job_.function.results[i]] = &job_.outputs[i];
    }
  }

  Fusion finish() && {
    for (auto entry = static_cast<int>(entries_.size()); entry-- > 0;) {
      if (definition(entry).as<graph::Call>() != nullptr) {
        visit_call(entry);
      } else if (definition(entry).as<graph::Result>() == nullptr) {
        visit(entry);
      }
    }
    return std::move(fusion_);
  }

 private:
  /// What a group has taken on so far.
  struct Load : Work {
    /// Reductions over equal extents get the same variables, and so can share a pass.
    std::multimap<Extents, std::vector<Var>> reduced_loops;
    /// For each of those variables, the loops that may be open when a loop over it starts.
    std::map<Var, index::VarSet> enclosing;
    /// Whether it reads what another group writes.
    bool waits = false;
  };

  /// The loops of a group, and whether it is itemwise.
  using Domain = std::pair<Extents, bool>;

  const Outline& node(int entry) const { return fusion_.outlines[entry]; }
  const graph::Definition& definition(int entry) const { return *entries_[entry].definition; }
  int first_input(int entry) const { return job_.function.inputs(entry)[0]; }
  const Group& group_of(const Use& use) const { return fusion_.groups[use.group]; }
  const Extents& extents(const Use& use) const { return group_of(use).builder.extents(); }

  void visit(int entry) {
    auto& uses = fusion_.uses[entry];
    const bool is_output = outputs_[entry] != nullptr;
    if (uses.empty() && !is_output) return;
    const bool must_be_stored = definition(entry).as<graph::Stored>() == nullptr &&
                                std::ranges::any_of(uses, &Use::is_table);
    if (definition(entry).inputs.empty()) {
      if (must_be_stored) return store(entry);
      if (is_output) add_sinks(group_for(entry, 0, {}), entry, home(entry));
      return;
    }
    if (is_output || must_be_stored || is_report(entry) || selects_too_much(entry) ||
        needs_own_loops(entry) || !fits(entry) || should_store(entry)) {
      store(entry);
    }
    for (Use& use : uses) {
      if (!use.is_loaded) expand(entry, use);
    }
  }

  /// Its results have their turn with it, when all their uses are known.
  void visit_call(int call) {
    std::vector<int> results = results_of(job_.function, call);
    std::erase_if(results,
                  [&](int entry) { return fusion_.uses[entry].empty() && !outputs_[entry]; });
    if (results.empty()) return;
    const int rank = batch_rank_of(job_.function, call);
    const Work work = work_of_call(call, rank);
    std::optional<int> group;
    if (!stays_in_place(results, rank, work, group)) {
      int level = 0;
      for (const int result : results) level = std::max(level, load_all_uses(result));
      group = group_for(results[0], level, work);
    }
    for (const int result : results) {
      auto& uses = fusion_.uses[result];
      if (outputs_[result] != nullptr || uses[0].is_loaded) add_sinks(*group, result, home(result));
      for (Use& use : uses) {
        if (use.is_loaded) continue;
        --loads_[use.group].reads;
        use.inputs = {add_use(call, item_of(use, rank))};
      }
    }
    for (Use& use : fusion_.uses[call]) expand_call(call, use, work);
  }

  static Use item_of(const Use& use, int batch_rank) {
    return {use.group, {use.index.begin(), use.index.begin() + batch_rank}, use.guards, use.loops};
  }

  /// Whether the groups that use the `results` of a call can run it, once for each item. If some
  /// are outputs, `writer` is the group to write them.
  bool stays_in_place(std::span<const int> results, int batch_rank, Work work,
                      std::optional<int>& writer) const {
    std::vector<Use> items;
    std::vector<index::VarSet> repeats;
    for (const int result : results) {
      for (const Use& use : fusion_.uses[result]) {
        if (use.is_table || has_long_index(use)) return false;
        Use item = item_of(use, batch_rank);
        const auto twin = std::ranges::find_if(items, [&](auto& x) { return are_twins(x, item); });
        const auto number = twin - items.begin();
        if (twin == items.end()) {
          items.push_back(std::move(item));
          // Only a CPU would hoist it out of the group's loops.
          repeats.push_back(index::set_of(group_of(use).loops));
        }
        repeats[number] |= index::set_of(needed_loops(use));
      }
    }
    if (items.empty()) return false;
    Tracked<double> evaluations;
    std::map<int, Work> added;
    for (std::size_t i = 0; i < items.size(); ++i) {
      evaluations +=
          to_double(index::point_count(schedule::members(repeats[i]), extents(items[i])));
      added[items[i].group].add(work);
      if (!has_room(items[i].group, added[items[i].group])) return false;
    }
    if (std::ranges::any_of(results, [&](int result) { return outputs_[result] != nullptr; })) {
      writer = items[0].group;
      const index::Map whole = whole_domain(results[0], *writer);
      return items.size() == 1 && items[0].guards.empty() &&
             domain_of(items[0]) == domain_of(results[0]) &&
             std::equal(items[0].index.begin(), items[0].index.end(), whole.begin());
    }
    return evaluations <=
               to_double(points_of(node(results[0]).shape, ~items_[results[0]].spelled)) ||
           std::ranges::all_of(results,
                               [&](int result) { return estimates_[result].is_expanding; });
  }

  Work work_of_call(int call, int batch_rank) const {
    Work work{scalar::operation_count(item_program_of(job_.function, call)->program)};
    for (const int operand : job_.function.inputs(call)) {
      work.reads += static_cast<int>(points_of(node(operand).shape, Axes().set() << batch_rank));
    }
    return work;
  }

  void expand_call(int call, Use& use, Work work) {
    loads_[use.group].add({work.operations, -1});
    fusion_.groups[use.group].runs_item_program = true;
    for (const int operand : job_.function.inputs(call)) {
      const Extents& shape = node(operand).shape;
      index::Map first = use.index;
      first.resize(shape.size());
      for (auto& index : spelled_out(first, shape, Axes().set() << use.index.size())) {
        use.inputs.push_back(
            add_use(operand, {use.group, std::move(index), use.guards, needed_loops(use)}));
      }
    }
  }

  Home home(int entry) {
    const Placement placement =
        outputs_[entry] != nullptr
            ? *outputs_[entry]
            : Placement{reserve_(node(entry).size * itemsize(node(entry).dtype))};
    return fusion_.homes[entry] = home_at(placement, node(entry));
  }

  /// These two give the least level of a group that may write it.
  int load(Use& use) {
    use.is_loaded = loads_[use.group].waits = true;
    return group_of(use).level + 1;
  }

  int load_all_uses(int entry) {
    int level = 0;
    for (Use& use : fusion_.uses[entry]) level = std::max(level, load(use));
    return level;
  }

  void store(int entry) {
    Home placement = home(entry);
    const auto* concat = definition(entry).as<graph::Concat>();
    const bool in_pieces = is_written_in_pieces(entry) && !items_[entry].spelled[concat->axis];
    if (const auto writer = in_pieces || is_report(entry) ? std::nullopt : own_writer(entry)) {
      int& level = fusion_.groups[*writer].level;
      for (Use& use : fusion_.uses[entry]) {
        if (use.group != *writer) level = std::max(level, load(use));
      }
      return add_sinks(*writer, entry, placement);
    }
    const int level = load_all_uses(entry);
    if (is_report(entry)) {
      const int checked = first_input(entry);
      return add_sinks(group_for(checked, level, work_of_sinks(checked)), checked, placement, true);
    }
    if (!in_pieces) {
      return add_sinks(group_for(entry, level, work_of_sinks(entry)), entry, placement);
    }
    const auto step = placement.strides[concat->axis] * itemsize(node(entry).dtype);
    for (const int piece : job_.function.inputs(entry)) {
      add_sinks(group_for(piece, level, {work_of_sinks(piece).operations, 1}), piece, placement);
      placement.byte_offset += node(piece).shape[concat->axis] * step;
    }
  }

  /// Whether it can be computed beside the items that it checks.
  bool is_report(int entry) const {
    const auto* reduce = definition(entry).as<graph::Reduce>();
    if (reduce == nullptr || reduce->reducer != &scalar::least_report()) return false;
    const auto [loops, is_itemwise] = domain_of(first_input(entry));
    return node(entry).shape.empty() && is_itemwise && !loops.empty();
  }

  Domain domain_of(int entry) const {
    const Extents& shape = node(entry).shape;
    Extents loops;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (!items_[entry].spelled[axis] && shape[axis] != 1) loops.push_back(shape[axis]);
    }
    return {std::move(loops), items_[entry].kind != ItemAxes::Kind::none};
  }

  Domain domain_of(const Use& use) const {
    Extents loops;
    for (const Var var : group_of(use).loops) loops.push_back(extents(use)[var]);
    return {std::move(loops), group_of(use).is_itemwise};
  }

  /// The first element of the item at each point of a group with the domain of `entry`.
  index::Map whole_domain(int entry, int group) const {
    const Extents& shape = node(entry).shape;
    const auto& loops = fusion_.groups[group].loops;
    index::Map index(shape.size());
    auto loop = loops.begin();
    for (std::size_t axis = 0; axis < shape.size() && loop != loops.end(); ++axis) {
      if (!items_[entry].spelled[axis] && shape[axis] != 1) index[axis] = Expr::variable(*loop++);
    }
    return index;
  }

  std::vector<index::Map> sink_indices(int entry, int group) const {
    return spelled_out(whole_domain(entry, group), node(entry).shape, items_[entry].spelled);
  }

  /// A group that can write it where it computes it anyway. That has all its uses, or works on
  /// items and can still go before the other readers, such as a sum over the batch.
  std::optional<int> own_writer(int entry) const {
    const auto& uses = fusion_.uses[entry];
    const auto own =
        std::ranges::find(uses, domain_of(entry), [&](auto& use) { return domain_of(use); });
    if (own == uses.end()) return std::nullopt;
    const bool may_lead =
        items_[entry].kind == ItemAxes::Kind::follows && !loads_[own->group].waits;
    const auto indices = sink_indices(entry, own->group);
    const auto is_served = [&](const Use& use) {
      if (use.group != own->group) return may_lead;
      return !use.is_table && use.guards.empty() && std::ranges::count(indices, use.index) > 0;
    };
    const bool serves =
        std::ranges::all_of(uses, is_served) && !needs_own_loops(entry) && fits(entry);
    return serves ? std::optional(own->group) : std::nullopt;
  }

  Work work_of_sinks(int entry) const {
    const auto copies = static_cast<int>(points_of(node(entry).shape, items_[entry].spelled));
    return {copies * operations(entry), copies * own_inputs(entry)};
  }

  /// A group of at least `level` that has room to write `entry`.
  int group_for(int entry, int level, Work work) {
    const Domain domain = domain_of(entry);
    const auto [latest, is_first] = latest_group_.try_emplace(domain);
    int& group = latest->second;
    // Half a group is kept free for what the newcomer is computed from.
    const Work room = domain.second ? itemwise_room : usual_room;
    work.add({room.operations / 2, room.reads / 2});
    if (is_first || fusion_.groups[group].level < level || !has_room(group, work)) {
      group = static_cast<int>(fusion_.groups.size());
      Group& added = fusion_.groups.emplace_back(Group{ir::Builder(), {}, level, domain.second});
      for (const auto extent : domain.first) {
        added.loops.push_back(added.builder.add_variable(extent));
      }
      loads_.emplace_back();
    }
    return group;
  }

  void add_sinks(int group, int entry, const Home& placement, bool is_report = false) {
    for (index::Map& index : sink_indices(entry, group)) {
      const int use = add_use(entry, {group, std::move(index), {}, fusion_.groups[group].loops});
      fusion_.groups[group].sinks.push_back({entry, use, placement, is_report});
      ++loads_[group].reads;
    }
  }

  static bool are_twins(const Use& a, const Use& b) {
    return a.group == b.group && a.is_table == b.is_table && a.is_loaded == b.is_loaded &&
           a.index == b.index && a.guards == b.guards;
  }

  int add_use(int entry, Use use) {
    const Extents& shape = node(entry).shape;
    // This is all that broadcasting takes.
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] == 1) use.index[axis] = 0;
    }
    auto& uses = fusion_.uses[entry];
    const auto twin =
        std::ranges::find_if(uses, [&](const Use& other) { return are_twins(other, use); });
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
    const int count = scalar::operation_count(reduce != nullptr ? reduce->reducer->merge
                                                                : elementwise->function->program);
    return reduce != nullptr ? ceil_div(count, input_count(entry)) : count;
  }

  /// The inputs that computing `entry` adds to a group. The nodes for the fields of one reducer's
  /// state share their inputs and their merge, so each bears a part of both.
  int own_inputs(int entry) const {
    return definition(entry).as<graph::Reduce>() != nullptr ? 1 : input_count(entry);
  }

  /// What computing `use` adds to its group, beside the read that it is.
  Work work_of(int entry, const Use& use) const {
    if (is_picked(entry, use)) return {};
    const auto steps = static_cast<int>(spelled_steps(entry, use));
    return {steps * operations(entry), steps * own_inputs(entry) - 1};
  }

  bool has_room(int group, Work more) const {
    const Work room = fusion_.groups[group].is_itemwise ? itemwise_room : usual_room;
    more.add(loads_[group]);
    return more.operations <= room.operations && more.reads <= room.reads &&
           fusion_.groups[group].builder.extents().size() <= max_variables;
  }

  static bool has_long_index(const Use& use) {
    return std::ranges::any_of(use.index, [](const Expr& x) { return x.size() > max_expr_size; });
  }

  /// Whether each group that uses `entry` has room to compute it.
  bool fits(int entry) const {
    const bool is_view = definition(entry).as<graph::View>() != nullptr;
    std::map<int, Work> added;
    for (const Use& use : fusion_.uses[entry]) {
      if (has_long_index(use)) return false;
      if (is_view) continue;
      added[use.group].add(work_of(entry, use));
      if (!has_room(use.group, added[use.group])) return false;
    }
    return true;
  }

  /// The axes that a reduction's `use` spells out, of those that it reduces.
  Axes spelled_axes(int entry, const Use& use) const {
    const auto* reduce = definition(entry).as<graph::Reduce>();
    if (reduce == nullptr || !group_of(use).is_itemwise) return {};
    const int input = first_input(entry);
    if (node(input).size == 0) return {};
    if (items_[input].kind == ItemAxes::Kind::follows)
      return items_[input].spelled & Axes(reduce->axes);
    const Integer steps = points_of(node(input).shape, reduce->axes);
    const auto most = variables_of(use).any() ? max_spelled_steps : schedule::max_tiny_extent;
    const auto copies = std::ranges::count_if(fusion_.uses[entry], [&](const Use& other) {
      return other.group == use.group && !other.is_loaded;
    });
    return steps <= most && steps * copies <= max_spelled_terms ? reduce->axes : 0;
  }

  Integer spelled_steps(int entry, const Use& use) const {
    const Axes axes = spelled_axes(entry, use);
    return axes.none() ? Integer(1) : points_of(node(first_input(entry)).shape, axes);
  }

  bool has_loops(int entry, const Use& use) const {
    return definition(entry).as<graph::Reduce>() != nullptr &&
           node(first_input(entry)).size / node(entry).size > spelled_steps(entry, use);
  }

  /// Whether it is a reduction whose lanes would leave the work on an item to one of them.
  bool needs_own_loops(int entry) const {
    const bool is_over_items = items_[entry].kind == ItemAxes::Kind::follows;
    return !estimates_[entry].is_expanding &&
           std::ranges::any_of(fusion_.uses[entry], [&](const Use& use) {
             return group_of(use).is_itemwise && has_loops(entry, use) &&
                    (!is_over_items || group_of(use).runs_item_program);
           });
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
        node(first_input(entry)).size / node(entry).size > schedule::max_tiny_extent;
    Tracked<double> evaluations;
    int shared_by_items = 0;
    bool is_nested = false;
    for (const Use& use : fusion_.uses[entry]) {
      const auto loops = needed_loops(use);
      const bool is_reduced =
          !index::is_subset(index::set_of(loops), index::set_of(fusion_.groups[use.group].loops));
      const auto points = index::point_count(loops, extents(use));
      evaluations += to_double(points) / (is_reduced ? copies_sharing(use) : Integer(1));
      is_nested |= is_reduced && has_loops(entry, use);
      if (group_of(use).is_itemwise && !use.loops.empty() && loops.empty()) ++shared_by_items;
    }
    if (shared_by_items > 0 && !estimates_[entry].is_expanding &&
        shared_by_items * estimates_[entry].cost > max_shared_cost) {
      return true;
    }
    // By itself a long reduction gets the loops that suit it, and its result is small.
    if (is_long_reduction && is_nested && !estimates_[entry].is_expanding) return true;
    return is_worth_storing(estimates_[entry], node(entry).size, evaluations);
  }

  /// A concatenation that is fused computes every piece at every point, and selects.
  bool is_written_in_pieces(int entry) const {
    const auto* concat = definition(entry).as<graph::Concat>();
    if (concat == nullptr) return false;
    if (input_count(entry) > usual_room.reads / 2) return true;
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

  /// Whether `use` is of a concatenation in an item, and needs one piece alone.
  bool is_picked(int entry, const Use& use) const {
    const auto* concat = definition(entry).as<graph::Concat>();
    return concat != nullptr && group_of(use).is_itemwise && use.index[concat->axis].is_constant();
  }

  bool selects_too_much(int entry) const {
    const auto selects = [&](const Use& use) { return !is_picked(entry, use); };
    return std::ranges::any_of(fusion_.uses[entry], selects) && is_written_in_pieces(entry);
  }

  /// Asks for the inputs that `use` is computed from.
  void expand(int entry, Use& use) {
    loads_[use.group].add({work_of(entry, use).operations, -1});
    const graph::Definition& how = definition(entry);
    if (how.as<graph::Reduce>() != nullptr) return expand_reduction(entry, use);
    Integer piece_start;
    for (const int input : job_.function.inputs(entry)) {
      const Extents& shape = node(input).shape;
      Use needed{use.group, {}, use.guards, needed_loops(use)};
      bool is_needed = node(input).size > 0;
      const auto* view = how.as<graph::View>();
      const auto* gather = how.as<graph::Gather>();
      // A result is stored anyway.
      const bool is_stored = how.as<graph::Materialize>() != nullptr && outputs_[entry] != nullptr;
      needed.is_table = how.stores_first_input() && use.inputs.empty() && !is_stored;
      if (view != nullptr || (gather != nullptr && needed.is_table)) {
        for (const Expr& expr : view != nullptr ? view->map : gather->map) {
          needed.index.push_back(index::compose(tracked(expr), use.index, extents(use)));
        }
      } else if (const auto* concat = how.as<graph::Concat>()) {
        needed.index = use.index;
        is_needed = narrow_to_piece(needed, concat->axis, piece_start, shape[concat->axis]);
        piece_start += shape[concat->axis];
      } else {
        needed.index.assign(use.index.end() - std::ssize(shape), use.index.end());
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

  void expand_reduction(int entry, Use& use) {
    const auto fields = job_.function.inputs(entry);
    if (node(fields[0]).size == 0) return use.inputs.assign(fields.size(), -1);
    const Extents& shape = node(fields[0]).shape;
    const Axes reduced = definition(entry).as<graph::Reduce>()->axes;
    const Axes spelled = spelled_axes(entry, use);
    const auto is_loop = [&](std::size_t axis) {
      return reduced[axis] && !spelled[axis] && shape[axis] > 1;
    };
    Extents lengths;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (is_loop(axis)) lengths.push_back(shape[axis]);
    }
    auto loops = needed_loops(use);
    const index::VarSet open = open_loops(use);
    use.reduced = loops_over(use.group, lengths, open);
    for (const Var var : use.reduced) loads_[use.group].enclosing[var] |= open;
    loops.insert(loops.end(), use.reduced.begin(), use.reduced.end());
    index::Map first(shape.size());
    auto kept = use.index.begin();
    auto loop = use.reduced.begin();
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (!reduced[axis]) first[axis] = *kept++;
      if (is_loop(axis)) first[axis] = Expr::variable(*loop++);
    }
    for (const index::Map& index : spelled_out(first, shape, spelled)) {
      for (const int field : fields) {
        use.inputs.push_back(add_use(field, {use.group, index, use.guards, loops}));
      }
    }
  }

  /// Those that may be open where `use` is computed. Its own list will not do: a use that has had
  /// twins is computed in several nests, whose loops may come in any order.
  index::VarSet open_loops(const Use& use) const {
    const index::VarSet variables = variables_of(use);
    index::VarSet open = variables;
    for (const auto& [var, outer] : loads_[use.group].enclosing) {
      if (variables[var]) open |= outer;
    }
    return open;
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
  std::span<const Estimate> estimates_;
  std::span<const ItemAxes> items_;
  /// For each entry; null unless it is a result.
  std::vector<const Placement*> outputs_;
  std::vector<Load> loads_;
  /// By domain, the group that another tensor of that shape may join.
  std::map<Domain, int> latest_group_;
};

/// Forgets the items that a trial has spelled out in vain, as their programs went to other kernels.
void drop_idle_items(const Job& job, const Fusion& trial, std::span<ItemAxes> items) {
  for (const Group& group : trial.groups) {
    if (group.runs_item_program) continue;
    for (const Sink& sink : group.sinks) {
      if (!job.function.definition(sink.entry).is_item_program) items[sink.entry] = {};
    }
  }
}

}  // namespace

Fusion group(const Job& job, const schedule::Tuning& tuning, const schedule::Reserve& reserve) {
  const auto outlines = outlines_of(job.function);
  auto estimates = estimate(job.function, tuning);
  auto items = find_item_axes(job.function, outlines);
  bool has_temporaries = false;
  const schedule::Reserve count_only = [&](Integer) {
    has_temporaries = true;
    return 0;
  };
  Fusion trial = Grouper(job, count_only, outlines, estimates, items).finish();
  const auto is_item = [](const ItemAxes& axes) { return axes.kind != ItemAxes::Kind::none; };
  if (!has_temporaries && std::ranges::none_of(items, is_item)) return trial;
  drop_idle_items(job, trial, items);
  // What is built on a stored value may be too cheap to be stored as well.
  std::vector<bool> are_stored;
  for (const std::vector<Use>& uses : trial.uses) {
    are_stored.push_back(std::ranges::any_of(uses, &Use::is_loaded));
  }
  estimates = estimate(job.function, tuning, are_stored);
  return Grouper(job, reserve, outlines, estimates, items).finish();
}

}  // namespace tilery::plan
