#include "ir/rewrite.h"

#include <algorithm>
#include <numeric>

#include "index/simplify.h"
#include "scalar/merging.h"

namespace tilery::ir {
namespace {

using State = std::vector<ValueId>;

Access compose(const Access& access, const index::Map& variables, const Builder& builder) {
  Access result{access.buffer, index::compose(access.address, variables, builder.extents())};
  for (const Expr& guard : access.guards) {
    result.guards.push_back(index::compose(guard, variables, builder.extents()));
  }
  return result;
}

/// Copies any value but a reduced one.
ValueId copy_value(const Kernel& kernel, const Value& value, Builder& builder,
                   const index::Map& variables, const std::vector<ValueId>& new_id) {
  using enum Value::Kind;
  if (value.kind == constant) return builder.constant(value.type, value.bits);
  if (value.kind == scalar) return builder.scalar(value.type, static_cast<int>(value.bits));
  if (value.kind == apply) {
    return builder.apply(value.primitive, value.type, translate(kernel.operands(value), new_id));
  }
  if (value.kind == loop)
    return builder.loop(kernel.scalar_loops[value.bits], translate(kernel.operands(value), new_id));
  if (value.kind == iterated) return builder.iterated(new_id[value.args[0]], value.bits);
  Access access = compose(value.access, variables, builder);
  if (value.kind == position) return builder.position(value.type, access.address);
  if (value.kind == guard) return builder.guard(access.address);
  if (value.is_address()) return builder.address(static_cast<Type>(value.bits), std::move(access));
  if (value.kind == gather)
    return builder.gather(value.type, std::move(access), new_id[value.args[0]]);
  return builder.load(value.type, std::move(access));
}

bool is_sum_of_products(const Builder& builder, const scalar::Reducer& reducer,
                        std::span<const State> states) {
  const auto& merge = reducer.merge.code;
  return merge.size() == 3 && merge.back().primitive == Primitive::add &&
         is_float(merge.back().type) && std::ranges::all_of(states, [&](const State& state) {
           const Value& term = builder.value(state[0]);
           return state.size() == 1 && term.kind == Value::Kind::apply &&
                  term.primitive == Primitive::multiply;
         });
}

State contracted_sum(Builder& builder, std::span<const State> products) {
  ValueId sum = products[0][0];
  for (const State& state : products.subspan(1)) {
    const Value& product = builder.value(state[0]);
    sum = builder.apply(Primitive::fma, product.type,
                        std::array{product.args[0], product.args[1], sum});
  }
  return {sum};
}

State merge_steps(Builder& builder, const scalar::Reducer& reducer, std::span<const State> states,
                  bool is_swept, bool may_contract) {
  const auto call = [&](const scalar::Program& program, const State& inputs) {
    return builder.call(program, inputs);
  };
  if (states.size() > 1 && is_swept) return scalar::merge_in_sweeps(reducer, states, call);
  // Longer chains would wait on their own latency, and round more.
  constexpr std::size_t max_chain = 8;
  return scalar::merge_halves(reducer.merge, states, max_chain, call, [&](auto few) {
    const bool contracts = may_contract && is_sum_of_products(builder, reducer, few);
    return contracts ? contracted_sum(builder, few) : scalar::merge_pairwise(reducer, few, call);
  });
}

/// Puts new loops in place of old ones, and does each of several copies of the body in each step.
class LoopChange {
 public:
  LoopChange(const Kernel& kernel, std::vector<Var> old_loops)
      : kernel_(kernel), builder_(kernel.extents), old_loops_(std::move(old_loops)) {}

  LoopChange(const Kernel& kernel, Var var, index::Extents extents)
      : kernel_(kernel), builder_(std::move(extents)), old_loops_{var} {
    if (builder_.extents()[var] > 1) new_loops_.push_back(var);
  }

  Expr add_loop(Integer extent) {
    const Var var = builder_.add_variable(extent);
    if (extent == 1) return 0;
    new_loops_.push_back(var);
    return Expr::variable(var);
  }

  /// What each old loop's variable is in one copy of the body.
  void add_copy(const index::Map& old_variables) {
    copies_.push_back({index::identity_map(kernel_.extents.size()), {}});
    for (std::size_t i = 0; i < old_loops_.size(); ++i) {
      copies_.back().variables[old_loops_[i]] =
          index::simplify(old_variables[i], builder_.extents());
    }
  }

  void contract_products() { contracts_ = true; }
  void keep_elements() { keeps_elements_ = true; }

  Kernel finish() && {
    const VarSet changed = index::set_of(old_loops_);
    for (const Value& value : kernel_.values) {
      for (Copy& copy : copies_) {
        const bool shared = &copy != copies_.data() && (value.variables & changed).none();
        copy.new_id.push_back(shared ? copies_[0].new_id.back() : rewrite(value, copy));
      }
    }
    const auto store_copies = holds_old_loops(kernel_.loops) ? copies_.size() : 1;
    for (const Store& store : kernel_.stores) {
      for (const Copy& copy : std::span(copies_).first(store_copies)) {
        builder_.store(compose(store.access, copy.variables, builder_), copy.new_id[store.value],
                       store.is_report);
      }
    }
    auto loops = with_new_loops(kernel_.loops);
    Kernel rewritten = std::move(builder_).finish(std::move(loops));
    rewritten.has_items = kernel_.has_items;
    return rewritten;
  }

 private:
  struct Copy {
    index::Map variables;
    std::vector<ValueId> new_id;
  };

  bool holds_old_loops(const std::vector<Var>& loops) const {
    return std::ranges::count(loops, old_loops_[0]) > 0;
  }

  std::vector<Var> with_new_loops(std::vector<Var> loops) const {
    const auto first = std::ranges::find(loops, old_loops_[0]);
    if (first != loops.end()) {
      const auto place = loops.erase(first, first + std::ssize(old_loops_));
      loops.insert(place, new_loops_.begin(), new_loops_.end());
    }
    return loops;
  }

  ValueId rewrite(const Value& value, const Copy& copy) {
    if (value.kind != Value::Kind::reduced) {
      return copy_value(kernel_, value, builder_, copy.variables, copy.new_id);
    }
    const Reduction& old = kernel_.reductions[value.reduction];
    std::vector<State> states;
    for (const Copy& each : holds_old_loops(old.loops) ? copies_ : std::span(&copy, 1)) {
      states.push_back(translate(old.state, each.new_id));
    }
    return builder_.reduce(*old.reducer, with_new_loops(old.loops),
                           merged(old, states))[value.bits];
  }

  State merged(const Reduction& old, std::span<const State> states) {
    if (keeps_elements_ && kernel_.is_swept(old) && !new_loops_.empty())
      return std::accumulate(states.begin(), states.end(), State(), joined<ValueId, State>);
    return merge_steps(builder_, *old.reducer, states, kernel_.is_swept(old), contracts_);
  }

  const Kernel& kernel_;
  Builder builder_;
  std::vector<Var> old_loops_;
  std::vector<Var> new_loops_;
  std::vector<Copy> copies_;
  bool contracts_ = false;
  bool keeps_elements_ = false;
};

LoopChange unrolling(const Kernel& kernel, Var var, std::int64_t factor) {
  LoopChange change(kernel, {var});
  const Expr outer = change.add_loop(kernel.extents[var] / factor);
  for (std::int64_t step = 0; step < factor; ++step) change.add_copy({outer * factor + step});
  return change;
}

}  // namespace

State translate(std::span<const ValueId> ids, const std::vector<ValueId>& new_id) {
  State result;
  result.reserve(ids.size());
  for (const ValueId id : ids) result.push_back(new_id[id]);
  return result;
}

Kernel split(const Kernel& kernel, Var var, Integer factor) {
  LoopChange change(kernel, {var});
  const Expr outer = change.add_loop(kernel.extents[var] / factor);
  change.add_copy({outer * factor + change.add_loop(factor)});
  return std::move(change).finish();
}

Kernel unroll(const Kernel& kernel, Var var, std::int64_t factor) {
  return unrolling(kernel, var, factor).finish();
}

Kernel unroll_keeping_elements(const Kernel& kernel, Var var, std::int64_t factor) {
  LoopChange change = unrolling(kernel, var, factor);
  change.keep_elements();
  return std::move(change).finish();
}

Kernel unroll_contracting(const Kernel& kernel, Var var) {
  LoopChange change(kernel, {var});
  change.contract_products();
  for (std::int64_t step = 0; step < kernel.extents[var]; ++step) change.add_copy({Expr(step)});
  return std::move(change).finish();
}

State merge_contracting(Builder& builder, const scalar::Reducer& reducer,
                        std::span<const State> states) {
  const bool is_swept =
      !reducer.sweeps.empty() && builder.value(states[0].back()).kind == Value::Kind::constant;
  return merge_steps(builder, reducer, states, is_swept, true);
}

Kernel flatten(const Kernel& kernel, const std::vector<Var>& loops) {
  LoopChange change(kernel, loops);
  auto stride = kernel.points(loops);
  const Expr flat = change.add_loop(stride);
  index::Map old_variables;
  for (const Var var : loops) {
    stride /= kernel.extents[var];
    old_variables.push_back(mod(floor_div(flat, stride), kernel.extents[var]));
  }
  change.add_copy(old_variables);
  return std::move(change).finish();
}

Kernel restrict_to(const Kernel& kernel, Var var, Integer offset, Integer size) {
  index::Extents extents = kernel.extents;
  extents[var] = size;
  LoopChange change(kernel, var, std::move(extents));
  change.add_copy({Expr::variable(var) + offset});
  return std::move(change).finish();
}

std::vector<ValueId> copy_values(const Kernel& kernel, Builder& builder,
                                 const index::Map& variables, const ReductionHook& hook) {
  std::vector<ValueId> new_id;
  for (const Value& value : kernel.values) {
    if (value.kind != Value::Kind::reduced) {
      new_id.push_back(copy_value(kernel, value, builder, variables, new_id));
      continue;
    }
    const Reduction& old = kernel.reductions[value.reduction];
    State state = hook ? hook(value.reduction) : State();
    if (state.empty())
      state = builder.reduce(*old.reducer, old.loops, translate(old.state, new_id));
    new_id.push_back(state[value.bits]);
  }
  return new_id;
}

}  // namespace tilery::ir
