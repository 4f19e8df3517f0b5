// The stages of loops and of choices between functions.
#include <algorithm>
#include <numeric>

#include "core/shape.h"
#include "graph/view.h"
#include "plan/in_registers.h"
#include "plan/keeping.h"
#include "plan/stager.h"
#include "runtime/mapping.h"
#include "scalar/op_table.h"

namespace tilery::plan {

using graph::NodePtr;
using graph::Stored;

/// A tensor that fills a slot, row-major. It holds no memory, so the tensor can be its sole holder.
struct Stager::Cell {
  graph::Type type;
  /// Negative if the tensor is empty.
  int slot = -1;
};

namespace {

/// What a loop's steps are taken to be, to weigh storing what they all read.
constexpr double usual_step_count = 64;

bool has_cheap_branches(const graph::Cond& cond) {
  // In additions for each element: no more than moving it takes.
  constexpr int max_cost = 100;
  int cost = 0;
  for (const graph::Body& body : cond.bodies) {
    for (const int entry : body.order) {
      if (const auto* each = body.function.as<graph::Elementwise>(entry)) {
        cost += each->function->cost;
      } else if (body.function.as<graph::View>(entry) == nullptr) {
        return false;
      }
    }
  }
  return cost <= max_cost;
}

NodePtr whole_number(std::int64_t number, Device device) {
  return graph::make_node({}, int64, device, graph::Constant{{static_cast<std::uint64_t>(number)}});
}

NodePtr successor(const NodePtr& number) {
  return graph::make_node({}, int64, number->device,
                          graph::Elementwise{&scalar::function(scalar::Op::add, int64)},
                          graph::Nodes(std::array{number, whole_number(1, number->device)}));
}

}  // namespace

graph::Nodes Stager::control(const graph::Control& op, graph::Nodes operands) {
  const auto* loop = dynamic_cast<const graph::Loop*>(&op);
  if (loop != nullptr || has_cheap_branches(static_cast<const graph::Cond&>(op))) {
    NodeReader read_table = [&](const NodePtr& table) { return read(table); };
    if (target_.streamed_on && !target_.backend.has_host_memory()) read_table = nullptr;
    if (auto results = in_registers(op, operands, read_table)) return std::move(*results);
  }
  if (target_.is_explained) next_.heading += heading_of(op, graph::types_of(operands));
  return loop != nullptr ? repeat(*loop, std::move(operands)) : choose(op, operands);
}

graph::Nodes Stager::replay(const graph::Body& body, graph::Nodes arguments) {
  const auto cuts = choose_cuts(body.function, transform::find_steps(body.function),
                                target_.backend, target_.streamed_on.has_value());
  // An argument that the body does not read must not keep its memory from being written.
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (!body.reads(i)) arguments[i].reset();
  }
  return replay(body.function, body.order, cuts, [&](int leaf) {
    const int number = body.parameter_numbers[leaf];
    return number >= 0 ? std::move(arguments[number]) : body.leaf(leaf, {});
  });
}

Place Stager::place_for_host(const NodePtr& node) {
  const Stored place = read(node);
  return place_in_slot(runtime::is_users_file(*place.buffer) ? copy(node) : place);
}

graph::Nodes Stager::choose(const graph::Control& cond, const graph::Nodes& operands) {
  const Place flag = place_for_host(operands[0]);
  const graph::Types types = cond.result_types({});
  std::vector<Cell> cells;
  for (const graph::Type& type : types) {
    cells.push_back(
        {type, element_count(type.shape) > 0 ? place_in_slot(allocate(type)).slot : -1});
  }
  const auto take = [&](const graph::Body& body) {
    write(replay(body, graph::Nodes(std::span(operands))), cells);
  };
  branch(flag, true, [&] { take(cond.bodies[0]); }, [&] { take(cond.bodies[1]); }, Taken::often);
  return values_in(cells);
}

graph::Nodes Stager::values_in(std::span<const Cell> cells) const {
  graph::Nodes values;
  for (const auto& [type, number] : cells) {
    const auto slot = std::make_shared<Slot>();
    slot->bytes = byte_count(type.shape, type.dtype);
    slot->device = device_;
    slot->number = number;
    slot->may_be_result = true;
    values.push_back(graph::make_node(type.shape, type.dtype, device_,
                                      Stored{slot, 0, row_major_strides(type.shape)}));
  }
  return values;
}

void Stager::write(graph::Nodes values, std::span<const Cell> cells) {
  const graph::Nodes targets = values_in(cells);
  graph::Nodes written;
  std::vector<Stored> destinations;
  for (std::size_t i = 0; i < cells.size(); ++i) {
    if (cells[i].slot < 0) continue;
    written.push_back(std::move(values[i]));
    destinations.push_back(*graph::place_of(targets[i]));
  }
  compute(std::move(written), std::move(destinations));
}

std::vector<Stager::Cell> Stager::cells_for(
    graph::Nodes values, const std::function<bool(const NodePtr& value, int slot)>& may_stay) {
  std::vector<Cell> cells;
  std::vector<Cell> fresh;
  for (const NodePtr& value : values) {
    Cell& cell = cells.emplace_back(Cell{value->type()});
    Cell& written = fresh.emplace_back(cell);
    if (value->size == 0) continue;
    int slot = -1;
    if (const auto place = graph::place_of(value);
        place && is_row_major(value->shape, place->strides)) {
      slot = place_in_slot(*place).slot;
    }
    if (slot >= 0 && executable_.slot_bytes[slot] == value->bytes() &&
        std::ranges::count(cells, slot, &Cell::slot) == 0 && may_stay(value, slot)) {
      cell.slot = slot;
    } else {
      cell.slot = written.slot = place_in_slot(allocate(cell.type)).slot;
    }
  }
  write(std::move(values), fresh);
  return cells;
}

void Stager::store_invariants(const graph::Loop& loop, const graph::Nodes& operands) {
  graph::Nodes arguments{std::span(operands)};
  graph::Nodes bases;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (i < loop.first_invariant()) {
      arguments[i] = stand_in_for(*loop.step().parameters[i]);
    } else {
      bases.push_back(graph::base_of(arguments[i]));
    }
  }
  graph::Nodes roots;
  for (const graph::Body& body : loop.bodies) roots.append(body.apply(arguments));
  std::ranges::fill(std::span(arguments).first(loop.first_invariant()), nullptr);
  const graph::Function step(roots);
  // What is expanding is stored only once it has been computed in vain.
  Keeping(step, usual_step_count, target_.backend.tuning()).charge();
  compute(graph::Nodes(Keeping(step, usual_step_count, target_.backend.tuning()).kept()), {});
}

graph::Nodes Stager::repeat(const graph::Loop& loop, graph::Nodes operands) {
  Repeat how;
  if (loop.condition() == nullptr) {
    const graph::DefinitionPtr count = operands[0]->definition();
    if (const auto* constant = count->as<graph::Constant>()) {
      how.count = {{}, constant->first_scalar, static_cast<std::int64_t>(constant->bits[0])};
    } else {
      how.count.place = place_for_host(operands[0]);
    }
  }
  // The number of the step is carried like the state, if it is needed.
  const bool is_numbered =
      std::ranges::any_of(loop.bodies, [](const graph::Body& body) { return body.reads(0); });
  const std::size_t first_carried = is_numbered ? 0 : graph::Loop::first_state;
  operands[0] = whole_number(0, device_);
  graph::Nodes first_state;
  for (auto i = first_carried; i < loop.first_invariant(); ++i) {
    first_state.push_back(std::move(operands[i]));
  }
  store_invariants(loop, operands);
  const std::vector<Cell> cells = cells_for(
      std::move(first_state), [](const NodePtr& value, int) { return is_sole_holder(value); });

  const auto arguments_of = [&](graph::Nodes carried) {
    graph::Nodes arguments{std::span(operands)};
    std::ranges::move(carried, arguments.begin() + first_carried);
    return arguments;
  };
  const std::function<graph::Nodes(graph::Nodes)> step = [&](graph::Nodes carried) {
    graph::Nodes next;
    if (is_numbered) next.push_back(successor(carried[0]));
    next.append(replay(loop.step(), arguments_of(std::move(carried))));
    return next;
  };

  if (loop.condition() != nullptr) {
    const graph::Type type{{}, bool_};
    const Cell flag{type, place_in_slot(allocate(type)).slot};
    const auto test = [&] {
      // While it is held here, the condition cannot overwrite it.
      const graph::Nodes state = values_in(cells);
      write(replay(*loop.condition(), arguments_of(graph::Nodes(std::span(state)))), {&flag, 1});
    };
    test();
    how.condition = {flag.slot};
    add_rounds(how, cells, step, test);
  } else {
    const int stretch =
        steps_per_stretch(loop, operands, target_.backend, target_.streamed_on.has_value());
    how.divisor = stretch;
    add_rounds(how, cells, [&](graph::Nodes carried) {
      std::optional state(std::move(carried));
      for (int i = 0; i < stretch; ++i) state.emplace(step(std::move(*state)));
      return std::move(*state);
    });
    how.takes_remainder = true;
    if (stretch > 1) add_rounds(how, cells, step);
  }
  return values_in(std::span(cells).last(loop.state_count()));
}

void Stager::add_rounds(Repeat how, std::span<const Cell> cells,
                        const std::function<graph::Nodes(graph::Nodes)>& advance,
                        const std::function<void()>& finish) {
  auto& stages = executable_.stages;
  const std::size_t head = stages.size();
  const auto first_own_slot = static_cast<int>(last_use_.size());
  std::vector<int> lasting{std::max(how.count.place.slot, how.condition.slot)};
  for (const Cell& cell : cells) lasting.push_back(cell.slot);
  std::erase(lasting, -1);
  add(how, lasting);

  in_region([&] {
    const auto maker_of = [&](int slot) {
      const auto makes = [&](const Stage& stage) {
        return std::ranges::count(stage.allocated, slot) > 0;
      };
      const auto found = std::ranges::find_if(std::span(stages).subspan(head + 1), makes);
      return found != std::span(stages).end() ? &*found : makes(next_) ? &next_ : nullptr;
    };
    const auto may_stay = [&](const NodePtr&, int slot) {
      if (std::ranges::count(cells, slot, &Cell::slot) > 0) return true;
      // A streamed call may need memory of another kind.
      const Stage* maker = maker_of(slot);
      return maker != nullptr && !std::holds_alternative<StreamedCall>(maker->action);
    };
    std::vector<Cell> next = cells_for(advance(values_in(cells)), may_stay);
    // All rounds share the slots that take the next state, which then trade places with the old.
    for (const Cell& cell : next) {
      if (cell.slot < first_own_slot) continue;
      std::erase(maker_of(cell.slot)->allocated, cell.slot);
      stages[head].allocated.push_back(cell.slot);
      lasting.push_back(cell.slot);
    }
    for (std::size_t i = 0; i < cells.size(); ++i) {
      const Swap swap{cells[i].slot, next[i].slot};
      if (swap.first == swap.second) continue;
      add(swap, std::array{swap.first, swap.second});
      for (Cell& later : std::span(next).subspan(i + 1)) {
        if (later.slot == swap.first) later.slot = swap.second;
      }
    }
    if (finish) finish();
  });

  for (int slot = 0; slot < first_own_slot; ++slot)
    last_use_[slot] = std::min(last_use_[slot], head);
  for (const int slot : lasting) last_use_[slot] = head;
  auto& repeat = std::get<Repeat>(stages[head].action);
  repeat.begin = head + 1;
  repeat.end = stages.size();
}

}  // namespace tilery::plan
