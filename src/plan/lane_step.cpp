#include "plan/lane_step.h"

#include <algorithm>
#include <map>
#include <numeric>

#include "core/overloaded.h"
#include "core/shape.h"
#include "index/simplify.h"
#include "plan/item_program.h"
#include "scalar/merging.h"
#include "scalar/op_table.h"
#include "scalar/reducers.h"
#include "scalar/value_ops.h"

namespace tilery::plan {
namespace {

using graph::Body;
using scalar::Value;
using scalar::Values;

/// Past these, registers spill or the kernel compiles for seconds.
constexpr std::size_t max_lane_state = 160;
constexpr std::size_t max_lane_invariants = 400;
constexpr int max_lane_operations = 12000;
/// A body is walked recursively.
constexpr std::int64_t max_lane_depth = 512;

/// Ends the attempt.
struct NeedsStages {};

void require(bool holds) {
  if (!holds) throw NeedsStages{};
}

std::int64_t known(const index::Expr& expr) {
  require(expr.is_constant());
  return expr.constant();
}

/// Calls `visit` with `index` at each point of `axes` of `shape`, row-major.
void for_each_point(index::Map index, const Shape& shape, std::span<const int> axes,
                    const std::function<void(const index::Map&)>& visit) {
  if (axes.empty()) return visit(index);
  for (std::int64_t place = 0; place < shape[axes[0]]; ++place) {
    index[axes[0]] = place;
    for_each_point(index, shape, axes.subspan(1), visit);
  }
}

/// Likewise for the axes of `shape` that come after `first`.
void for_each_in_item(index::Map first, const Shape& shape,
                      const std::function<void(const index::Map&)>& visit) {
  std::vector<int> axes(shape.size() - first.size());
  std::iota(axes.begin(), axes.end(), first.size());
  require(element_count(Shape(shape.begin() + std::ssize(first), shape.end())) <= max_lane_item);
  first.resize(shape.size());
  for_each_point(std::move(first), shape, axes, visit);
}

bool is_elementwise(const graph::Function& function, int entry, scalar::Op op, DType dtype) {
  const auto* each = function.as<graph::Elementwise>(entry);
  return each != nullptr && function.node(entry).dtype == dtype &&
         each->function == &scalar::function(op, dtype);
}

/// Asks each node for its element at some index, from the results down to the operands.
class LaneTracer {
 public:
  explicit LaneTracer(const LaneRequest& request) : request_(request), extents_(request.batch) {
    for (std::size_t axis = 0; axis < extents_.size(); ++axis) {
      lane_.push_back(extents_[axis] > 1 ? index::Expr::variable(static_cast<int>(axis)) : 0);
    }
  }

  LaneStep finish() && {
    const Value number = operand({0, {}})[0];
    for (const int state : request_.wanted) {
      for_each_in_item(lane_, parameter(state).shape,
                       [&](const index::Map& index) { operand({state, index}); });
    }
    made_.wanted_parts = state_inputs_.size() - 1;
    const Values tests = request_.condition != nullptr ? traced_tests() : Values();
    may_look_up_ = request_.read_table != nullptr;
    Values outputs{number + 1};
    for (std::size_t i = 1; i < made_.state.size(); ++i) {
      const LaneElement own = made_.state[i];
      const int result = request_.step.function.results[own.operand - graph::Loop::first_state];
      outputs = joined(std::move(outputs), element(request_.step, result, own.index));
    }
    made_.state_parts = outputs.size();
    made_.program = with_state_first(tracer_.finish(joined(std::move(outputs), tests)));
    return std::move(made_);
  }

 private:
  const graph::Node& parameter(int number) const { return *request_.step.parameters[number]; }
  bool is_state(int number) const {
    return std::cmp_less_equal(number, request_.step.function.results.size());
  }

  scalar::Program with_state_first(const scalar::Program& found) const {
    scalar::Tracer tracer;
    Values inputs(found.inputs.size(), 0);
    for (const int input : joined_inputs()) inputs[input] = tracer.input(found.inputs[input]);
    return tracer.finish(tracer.call(found, inputs));
  }
  std::vector<int> joined_inputs() const { return joined(state_inputs_, invariant_inputs_); }

  Values traced_tests() {
    const Body& condition = *request_.condition;
    if (request_.any == nullptr) return element(condition, condition.function.results[0], {});
    const auto& [mask, is_inverted, rest] = *request_.any;
    const Shape& shape = condition.function.node(mask).shape;
    require(item_shape(shape, request_.batch).has_value());
    std::optional<Value> is_active;
    for_each_in_item(lane_, shape, [&](const index::Map& index) {
      const Value own = element(condition, mask, index)[0];
      const Value is_set = is_inverted ? !own : own;
      is_active = is_active ? *is_active | is_set : is_set;
    });
    Value goes_on = *is_active;
    for (const int term : rest) goes_on = goes_on & element(condition, term, {})[0];
    return {goes_on, *is_active};
  }

  /// Lanes may share a smaller state, and then each has a copy of what it needs.
  void check_is_own(const LaneElement& state) const {
    const bool has_batch = item_shape(parameter(state.operand).shape, request_.batch).has_value();
    for (std::size_t axis = 0; axis < state.index.size(); ++axis) {
      const index::Expr& place = state.index[axis];
      require(has_batch && axis < lane_.size()
                  ? place == lane_[axis]
                  : place.is_constant() || (!has_batch && std::ranges::count(lane_, place) > 0));
    }
  }

  Values operand(const LaneElement& wanted) {
    if (const auto found = operands_.find(wanted); found != operands_.end()) return found->second;
    const bool changes = is_state(wanted.operand);
    if (changes) check_is_own(wanted);
    (changes ? made_.state : made_.invariants).push_back(wanted);
    const Values parts = tracer_.input(wanted.is_address ? int64 : parameter(wanted.operand).dtype);
    for (std::size_t part = 0; part < parts.size(); ++part) {
      const auto number = static_cast<int>(state_inputs_.size() + invariant_inputs_.size());
      (changes ? state_inputs_ : invariant_inputs_).push_back(number);
    }
    require(state_inputs_.size() <= max_lane_state &&
            invariant_inputs_.size() <= max_lane_invariants);
    return operands_[wanted] = parts;
  }

  Values call(const scalar::Program& program, const Values& inputs) {
    operations_ += operation_count(program);
    require(operations_ <= max_lane_operations);
    return tracer_.call(program, inputs);
  }

  index::Map composed(const index::Map& map, const index::Map& index) const {
    index::Map result;
    for (const index::Expr& expr : map) result.push_back(index::compose(expr, index, extents_));
    return result;
  }

  /// `index` may be of a shape that the node broadcasts to.
  Values element(const Body& body, int entry, index::Map index) {
    const graph::Node& node = body.function.node(entry);
    require(node.size > 0 && body.function.definition(entry).depth <= max_lane_depth);
    index.erase(index.begin(), index.end() - std::ssize(node.shape));
    for (std::size_t axis = 0; axis < index.size(); ++axis) {
      if (node.shape[axis] == 1) index[axis] = 0;
    }
    Values& parts = elements_[{&node, index}];
    if (parts.empty()) parts = computed(body, entry, index);
    return parts;
  }

  Values computed(const Body& body, int entry, const index::Map& index) {
    const std::span<const int> inputs = body.function.inputs(entry);
    const auto compute = Overloaded{
        [&](const graph::Parameter&) { return operand({body.parameter_numbers[entry], index}); },
        [&](const graph::Constant& constant) {
          return tracer_.constant(body.function.node(entry).dtype, constant.bits);
        },
        [&](const graph::Elementwise& each) {
          return call(each.function->program, elements(body, inputs, index));
        },
        [&](const graph::View& view) {
          return element(body, inputs[0], composed(view.map, index));
        },
        [&](const graph::Materialize&) { return element(body, inputs[0], index); },
        [&](const graph::Concat& concat) { return from_piece(body, inputs, concat.axis, index); },
        [&](const graph::Update& update) { return updated(body, inputs, update, index); },
        [&](const graph::Reduce& reduce) { return reduced(body, entry, reduce, index); },
        [&](const graph::Gather& gather) { return looked_up(body, inputs, gather, index); },
        [&](const graph::Result& result) { return of_item(body, entry, result.number, index); },
        [](const auto&) -> Values { throw NeedsStages{}; }};
    return std::visit(compute, body.function.definition(entry).operation);
  }

  Values elements(const Body& body, std::span<const int> entries, const index::Map& index) {
    Values parts;
    for (const int entry : entries) parts = joined(std::move(parts), element(body, entry, index));
    return parts;
  }

  Values from_piece(const Body& body, std::span<const int> pieces, int axis, index::Map index) {
    std::int64_t place = known(index[axis]);
    for (; place >= body.function.node(pieces[0]).shape[axis]; pieces = pieces.subspan(1)) {
      place -= body.function.node(pieces[0]).shape[axis];
    }
    index[axis] = place;
    return element(body, pieces[0], std::move(index));
  }

  Values updated(const Body& body, std::span<const int> inputs, const graph::Update& update,
                 const index::Map& index) {
    const Shape& shape = body.function.node(inputs[1]).shape;
    // An axis of the value either runs along a whole axis of the base, or is searched.
    index::Map within(shape.size());
    std::vector<int> searched;
    std::int64_t count = 1;
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
      const auto along =
          std::ranges::find(update.region, index::Expr::variable(axis)) - update.region.begin();
      if (along < std::ssize(index) && body.function.node(inputs[0]).shape[along] == shape[axis]) {
        within[axis] = index[along];
      } else {
        searched.push_back(axis);
        count *= shape[axis];
      }
    }
    require(count <= max_lane_item);
    std::optional<index::Map> source;
    for_each_point(within, shape, searched, [&](const index::Map& point) {
      const index::Map place = composed(update.region, point);
      const auto is_same = [](const index::Expr& a, const index::Expr& b) {
        return known(a - b) == 0;
      };
      if (std::ranges::equal(place, index, is_same)) source = point;
    });
    return source ? element(body, inputs[1], *source) : element(body, inputs[0], index);
  }

  /// It merges as a kernel does whose tiny loops are spelled out.
  Values reduced(const Body& body, int entry, const graph::Reduce& reduce,
                 const index::Map& index) {
    const scalar::Reducer& reducer = *reduce.reducer;
    const std::span<const int> inputs = body.function.inputs(entry);
    const graph::Node& input = body.function.node(inputs[0]);
    require(input.size > 0 && input.size / body.function.node(entry).size <= max_lane_item);
    index::Map first;
    std::vector<int> axes;
    for (int axis = 0; axis < std::ssize(input.shape); ++axis) {
      if (reduce.reduces(axis)) axes.push_back(axis);
      first.push_back(reduce.reduces(axis) ? index::Expr() : index[axis - axes.size()]);
    }
    const bool contracts =
        (input.dtype == float32 || input.dtype == float64) &&
        &reducer == &scalar::reducer(scalar::Reduction::sum, input.dtype, max_lane_item) &&
        is_elementwise(body.function, inputs[0], scalar::Op::multiply, input.dtype);
    // Or, if it contracts, pairs of factors.
    std::vector<Values> states;
    for_each_point(first, input.shape, axes, [&](const index::Map& point) {
      if (contracts)
        return states.push_back(elements(body, body.function.inputs(inputs[0]), point));
      const Value position = tracer_.constant(reducer.lift.inputs.back(), states.size());
      states.push_back(call(reducer.lift, joined(elements(body, inputs, point), Values{position})));
    });
    const auto run = [&](const scalar::Program& program, const Values& all) {
      return call(program, all);
    };
    const auto merge_few = [&](std::span<const Values> few) -> Values {
      if (!contracts) return scalar::merge_pairwise(reducer, few, run);
      Value sum = few[0][0] * few[0][1];
      for (const Values& factors : few.subspan(1)) sum = fma(factors[0], factors[1], sum);
      operations_ += static_cast<int>(few.size());
      return {sum};
    };
    constexpr std::size_t max_chain = 8;
    const Values parts =
        call(reducer.finish,
             scalar::merge_halves<Values>(reducer.merge, states, max_chain, run, merge_few));
    const auto begin = parts.begin() + reduce.first_part;
    return {begin, begin + scalar::part_count(body.function.node(entry).dtype)};
  }

  Values looked_up(const Body& body, std::span<const int> inputs, const graph::Gather& gather,
                   const index::Map& index) {
    const int number = body.parameter_numbers[inputs[0]];
    require(number >= 0 && !is_state(number) && may_look_up_);
    const graph::Node& table = parameter(number);
    const Strides strides = request_.read_table(number).strides;
    const LaneElement start{number, composed(gather.map, index), true};
    Value address = operand(start)[0];
    for (std::size_t axis = 0, next = 1; axis < strides.size(); ++axis) {
      if (!gather.looks_up(axis)) continue;
      const Value given = element(body, inputs[next++], index)[0];
      const Value extent = length(table.shape[axis]);
      const Value place = select(given < 0, given + extent, given);
      const Value is_inside =
          convert(place, scalar::Type::u64) < convert(extent, scalar::Type::u64);
      address = address + select(is_inside, place, extent - 1) *
                              length(strides[axis] * itemsize(table.dtype));
    }
    const scalar::Type type = scalar::part_type(table.dtype);
    Values parts;
    for (int part = 0; part < scalar::part_count(table.dtype); ++part) {
      parts.push_back(
          tracer_.change_type(scalar::Primitive::value_at, address + part * size_of(type), type));
    }
    return parts;
  }

  /// It is passed at run time, so that other lengths share the code.
  Value length(std::int64_t number) {
    made_.invariants.push_back({LaneElement::no_operand, {number}});
    invariant_inputs_.push_back(static_cast<int>(state_inputs_.size() + invariant_inputs_.size()));
    return tracer_.input(scalar::Type::i64);
  }

  Values of_item(const Body& body, int entry, int number, const index::Map& index) {
    const graph::Function& function = body.function;
    const int own_call = function.inputs(entry)[0];
    require(function.definition(own_call).is_item_program);
    const auto rank = static_cast<std::size_t>(batch_rank_of(function, own_call));
    const index::Map item(index.begin(), index.begin() + static_cast<std::ptrdiff_t>(rank));
    const auto program = item_program_of(function, own_call);
    Values& outputs = elements_[{&function.node(own_call), item}];
    if (outputs.empty()) {
      Values parts;
      for (const int input : function.inputs(own_call)) {
        for_each_in_item(item, function.node(input).shape, [&](const index::Map& point) {
          parts = joined(std::move(parts), element(body, input, point));
        });
      }
      outputs = call(program->program, parts);
    }
    const graph::Node& node = function.node(entry);
    std::int64_t position = 0;
    for (auto axis = rank; axis < index.size(); ++axis) {
      position = position * node.shape[axis] + known(index[axis]);
    }
    const int count = scalar::part_count(node.dtype);
    const auto begin = outputs.begin() +
                       static_cast<std::ptrdiff_t>(program->first_outputs[number]) +
                       position * count;
    return {begin, begin + count};
  }

  const LaneRequest& request_;
  index::Extents extents_;
  /// The index of the lane in the batch.
  index::Map lane_;
  scalar::Tracer tracer_;
  LaneStep made_;
  /// The numbers of the tracer's inputs, which come as they are found.
  std::vector<int> state_inputs_;
  std::vector<int> invariant_inputs_;
  std::map<LaneElement, Values> operands_;
  std::map<std::pair<const graph::Node*, index::Map>, Values> elements_;
  int operations_ = 0;
  /// Not for a test, which also runs outside the loop, where a lane may have no element.
  bool may_look_up_ = false;
};

}  // namespace

std::optional<AnyCondition> AnyCondition::in(const graph::Function& condition) {
  const auto is_either = [&](int entry, scalar::Op logical, scalar::Op bitwise) {
    return is_elementwise(condition, entry, logical, bool_) ||
           is_elementwise(condition, entry, bitwise, bool_);
  };
  std::optional<AnyCondition> found;
  std::vector<int> rest;
  std::vector<int> terms{condition.results[0]};
  while (!terms.empty()) {
    const int term = terms.back();
    terms.pop_back();
    if (is_either(term, scalar::Op::logical_and, scalar::Op::bitwise_and)) {
      std::ranges::copy(condition.inputs(term), std::back_inserter(terms));
      continue;
    }
    const bool is_inverted = is_either(term, scalar::Op::logical_not, scalar::Op::bitwise_invert);
    const int whole = is_inverted ? condition.inputs(term)[0] : term;
    const auto* reduce = condition.as<graph::Reduce>(whole);
    const auto wanted = is_inverted ? scalar::Reduction::prod : scalar::Reduction::sum;
    if (!found && reduce != nullptr &&
        reduce->reducer ==
            &scalar::reducer(wanted, bool_, condition.node(condition.inputs(whole)[0]).size)) {
      found = {condition.inputs(whole)[0], is_inverted};
    } else {
      rest.push_back(term);
    }
  }
  if (found) found->rest = std::move(rest);
  return found;
}

std::optional<LaneStep> lane_step(const LaneRequest& request) {
  try {
    return LaneTracer(request).finish();
  } catch (const NeedsStages&) {
    return std::nullopt;
  }
}

std::optional<Shape> item_shape(const Shape& shape, const Shape& batch) {
  const auto [end, rest] = std::ranges::mismatch(batch, shape);
  return end == batch.end() ? std::optional(Shape(rest, shape.end())) : std::nullopt;
}

}  // namespace tilery::plan
