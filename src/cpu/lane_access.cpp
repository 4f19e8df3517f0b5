#include "cpu/lane_access.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "cpu/jit.h"
#include "cpu/strided.h"
#include "index/slope.h"
#include "schedule/layout.h"

namespace tilery::cpu {

using enum Primitive;

bool LaneAccess::varies(const ir::Access& access) const {
  return lanes_ && access.variables().test(lanes_->var);
}

Integer LaneAccess::step(const ir::Expr& expr) const {
  return index::slope(expr, lanes_->var, lanes_->count, kernel_.extents).step;
}

bool LaneAccess::is_straight(const ir::Expr& expr) const {
  return index::slope(expr, lanes_->var, lanes_->count, kernel_.extents).conditions.empty();
}

bool LaneAccess::is_ramp(const ir::Expr& expr) const {
  return is_straight(expr) && absolute(step(expr)) <= 1;
}

bool LaneAccess::can_mask(const ir::AccessGroup& group) const {
  // AVX2 masks words and larger; AVX-512 masks bytes too.
  const int bytes = host().vector_bytes;
  return (bytes == 64 || (bytes == 32 && size_of(group.type) >= 4)) &&
         step(group.first.address) == 1;
}

std::optional<Symbol> LaneAccess::is_even(const ir::Block& block) {
  std::vector<ir::Expr> conditions;
  std::vector<ir::Expr> guards;
  const auto add_once = [](std::vector<ir::Expr>& list, const ir::Expr& expr) {
    if (std::ranges::count(list, expr) == 0) list.push_back(expr);
  };
  const auto require_even_steps = [&](const ir::Expr& expr, bool is_guard) {
    const auto slope = index::slope(expr, lanes_->var, lanes_->count, kernel_.extents);
    for (const ir::Expr& condition : slope.conditions) add_once(conditions, condition);
    if (is_guard && slope.step != 0) add_once(guards, expr);
  };
  for (const ir::Stage& stage : block) {
    for (const ir::ValueId id : stage.values) {
      const ir::Value& value = kernel_.values[id];
      require_even_steps(value.access.address, value.kind == ir::Value::Kind::guard);
      for (const ir::Expr& guard : value.access.guards) require_even_steps(guard, true);
    }
  }
  std::optional<Symbol> even;
  if (!conditions.empty()) even = writer_.holds(conditions);
  for (const ir::Expr& guard : guards) {
    const Symbol first = writer_.index(guard);
    const Symbol last = writer_.index(guard + step(guard) * (lanes_->count - 1));
    const Symbol same_sign =
        writer_.binary(less_equal, writer_.literal(0), writer_.binary(bit_xor, first, last));
    even = even ? writer_.binary(bit_and, *even, same_sign) : same_sign;
  }
  return even;
}

Symbol LaneAccess::lanes_below(const Symbol& limit) {
  return writer_.binary(less, LlvmWriter::lane_numbers(Type::i32, lanes_->count),
                        writer_.convert(Type::i32, limit));
}

std::string LaneAccess::pointer(const ir::AccessGroup& group) {
  std::string start = writer_.buffer(group.first.buffer);
  if (displacement_) start = writer_.advance(start, group.type, *displacement_);
  return writer_.advance(start, group.type, writer_.index(group.first.address));
}

LlvmWriter::Cells LaneAccess::zeroed_cells(const ir::AccessGroup& group, int lanes) {
  return writer_.cells(Values(group.members.size(), writer_.constant(group.type, 0)), lanes);
}

LaneAccess::Values LaneAccess::if_guards_hold(const ir::AccessGroup& group, int lanes,
                                              const std::function<Values()>& load) {
  if (group.first.guards.empty()) return load();
  const auto cells = zeroed_cells(group, lanes);
  writer_.branch(writer_.holds(group.first.guards), [&] { writer_.set(cells, load()); });
  return writer_.get(cells);
}

LaneAccess::Values LaneAccess::load_scalars(const ir::AccessGroup& group) {
  return if_guards_hold(group, 1, [&] { return load_strided(writer_, group, {pointer(group)}); });
}

void LaneAccess::store_scalars(const ir::AccessGroup& group, const Values& values) {
  store_strided(writer_, group, {pointer(group)}, values, false);
}

void LaneAccess::for_each_lane(const std::function<void(const Symbol&)>& body) {
  const Symbol first = writer_.variable(lanes_->var);
  writer_.count(writer_.literal(0), lanes_->ragged.value_or(writer_.literal(lanes_->count)),
                [&](const Symbol& lane) {
                  writer_.bind(lanes_->var, writer_.binary(add, first, lane));
                  body(lane);
                });
  writer_.bind(lanes_->var, first);
}

LaneAccess::Values LaneAccess::collect(Type type, std::size_t count,
                                       const std::function<Values()>& compute) {
  std::vector<std::string> arrays;
  while (arrays.size() < count) {
    arrays.push_back(writer_.stack_array(type, lanes_->count));
    writer_.store(arrays.back(), writer_.spread(writer_.constant(type, 0), lanes_->count));
  }
  for_each_lane([&](const Symbol& lane) {
    const Values scalars = compute();
    for (std::size_t i = 0; i < count; ++i) {
      writer_.store(writer_.advance(arrays[i], type, lane), scalars[i]);
    }
  });
  Values vectors;
  for (const auto& array : arrays) vectors.push_back(writer_.load(array, type, lanes_->count));
  return vectors;
}

LaneAccess::Values LaneAccess::load_masked(const ir::AccessGroup& group, const std::string& first,
                                           const Symbol& wanted) {
  Values values;
  for (const auto& member : group.members) {
    const auto place = writer_.advance(first, group.type, writer_.literal(member.offset));
    values.push_back(writer_.load_masked(place, group.type, wanted));
  }
  return values;
}

Symbol LaneAccess::run_length(const ir::Expr& expr, Symbol most) {
  const auto conditions = [&](std::int64_t length) {
    return index::slope(expr, lanes_->var, length, kernel_.extents).conditions;
  };
  const auto of_one = conditions(1);
  const auto of_two = conditions(2);
  const Symbol one = writer_.literal(1);
  for (std::size_t i = 0; i < of_one.size(); ++i) {
    // Each further lane takes this much of the room that a condition has.
    const auto rate = of_one[i].constant() - of_two[i].constant();
    const Symbol room = writer_.index(of_one[i]);
    Symbol lanes = most;
    if (rate > 0) {
      const Symbol more = rate == 1 ? room : writer_.binary(divide, room, writer_.lifted(rate));
      lanes = writer_.minimum(writer_.binary(add, more, one), most);
    }
    most = writer_.select(writer_.binary(less, room, writer_.literal(0)), one, lanes);
  }
  return most;
}

LaneAccess::Values LaneAccess::load_in_runs(const ir::AccessGroup& group, const Symbol& wanted) {
  const auto cells = zeroed_cells(group, lanes_->count);
  const Symbol first = writer_.variable(lanes_->var);
  const auto next = writer_.cell(writer_.literal(0));
  const auto any_left = [&] { return writer_.binary(less, writer_.get(next), *lanes_->ragged); };
  writer_.repeat_while(any_left, [&] {
    const Symbol begin = writer_.get(next);
    writer_.bind(lanes_->var, writer_.binary(add, first, begin));
    const Symbol left = writer_.binary(subtract, *lanes_->ragged, begin);
    const Symbol end = writer_.binary(add, begin, run_length(group.first.address, left));
    const Symbol run = writer_.binary(bit_xor, lanes_below(begin), lanes_below(end));
    const Symbol back = writer_.binary(subtract, writer_.literal(0), begin);
    const Values values = load_masked(group, writer_.advance(pointer(group), group.type, back),
                                      writer_.binary(bit_and, run, wanted));
    for (std::size_t i = 0; i < cells.size(); ++i) {
      writer_.set(cells[i], writer_.select(run, values[i], writer_.get(cells[i])));
    }
    writer_.set(next, end);
  });
  writer_.bind(lanes_->var, first);
  return writer_.get(cells);
}

std::vector<Symbol> LaneAccess::load(const ir::AccessGroup& group) {
  if (!varies(group.first)) return load_scalars(group);
  if (!lanes_->ragged) {
    return if_guards_hold(group, lanes_->count, [&] {
      return load_strided(writer_, group,
                          {pointer(group), step(group.first.address), lanes_->count});
    });
  }
  const auto& [buffer, address, guards] = group.first;
  if (!can_mask(group) ||
      !std::ranges::all_of(guards, [&](const ir::Expr& guard) { return is_ramp(guard); })) {
    return collect(group.type, group.members.size(), [&] { return load_scalars(group); });
  }
  Symbol wanted = mask();
  for (const ir::Expr& each : guards) wanted = writer_.binary(bit_and, wanted, guard(each));
  return is_straight(address) ? load_masked(group, pointer(group), wanted)
                              : load_in_runs(group, wanted);
}

void LaneAccess::prefetch(const ir::AccessGroup& group, const Ahead& ahead) {
  const auto& [bytes, outer, steps] = ahead;
  constexpr std::int64_t max_lines = 32;
  if (!varies(group.first) || lanes_->ragged) return;
  const std::int64_t size = size_of(group.type);
  const auto lane_step = step(group.first.address);
  if (lane_step == 0 || absolute(lane_step) > max_lines * line_bytes / size / lanes_->count) return;
  const auto direction = lane_step > 0 ? 1 : -1;
  const auto near = direction * bytes / size;
  const auto row_step = [&](ir::Var var) { return schedule::stride(kernel_, group.first, var); };
  const Sections* sections = lanes_->sections;
  Symbol distance = writer_.literal(near);
  if (outer) {
    const auto far = steps * row_step(*outer);
    distance = writer_.lifted(absolute(far) > std::abs(near) ? far : Integer(near));
  } else if (sections != nullptr && lanes_->row) {
    // A section goes on in the same one of the next row.
    const Symbol back = writer_.binary(multiply, sections->length(), writer_.lifted(lane_step));
    const Symbol next =
        writer_.binary(subtract, writer_.lifted(row_step(*lanes_->row) + near), back);
    distance = writer_.select(sections->ends_within(near / lane_step), next, distance);
  }
  const auto first = writer_.advance(pointer(group), group.type, distance);
  for (std::int64_t done = 0; done < absolute(lane_step) * size * lanes_->count;
       done += line_bytes) {
    // A plain load can wait for the second cache; sections and shuffles had better not.
    writer_.prefetch(writer_.advance(first, Type::u8, writer_.literal(direction * done)),
                     absolute(lane_step) == 1 && sections == nullptr ? 2 : 1);
  }
}

Symbol LaneAccess::lanes_to_line(const ir::AccessGroup& group) {
  const Symbol back = writer_.binary(subtract, writer_.literal(0), writer_.address(pointer(group)));
  const Symbol bytes = writer_.binary(bit_and, back, writer_.literal(line_bytes - 1));
  return writer_.binary(shift_right, bytes,
                        writer_.literal(std::countr_zero<unsigned>(size_of(group.type))));
}

Symbol LaneAccess::gather(const ir::Access& access, Type type, const Symbol& offset) {
  if (offset.lanes == 1) {
    displacement_ = offset;
    Symbol row = load({access, type, {{0, 0}}})[0];
    displacement_.reset();
    return row;
  }
  Symbol wanted = lanes_->ragged ? mask() : writer_.constant(Type::boolean, 1);
  for (const ir::Expr& each : access.guards) wanted = writer_.binary(bit_and, wanted, guard(each));
  return writer_.gather(writer_.buffer(access.buffer), type,
                        writer_.binary(add, position(access.address, Type::i64), offset), wanted);
}

void LaneAccess::store(const ir::AccessGroup& group, std::vector<Symbol> values, bool streaming) {
  if (!lanes_) return store_scalars(group, values);
  for (Symbol& value : values) value = writer_.spread(value, lanes_->count);
  if (!lanes_->ragged) {
    return store_strided(writer_, group, {pointer(group), step(group.first.address), lanes_->count},
                         values, streaming);
  }
  if (can_mask(group) && values.size() == 1) {
    return writer_.store_masked(pointer(group), values[0], mask());
  }
  std::vector<std::string> arrays;
  for (const Symbol& value : values) {
    arrays.push_back(writer_.stack_array(group.type, lanes_->count));
    writer_.store(arrays.back(), value);
  }
  for_each_lane([&](const Symbol& lane) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = writer_.load(writer_.advance(arrays[i], group.type, lane), group.type, 1);
    }
    store_scalars(group, values);
  });
}

Symbol LaneAccess::position(const ir::Expr& expr, Type type) {
  const auto at_one_lane = [&] { return writer_.convert(type, writer_.index(expr)); };
  if (!varies({0, expr})) return at_one_lane();
  if (lanes_->ragged && !is_straight(expr)) {
    return collect(type, 1, [&] { return Values{at_one_lane()}; })[0];
  }
  Symbol distances = LlvmWriter::lane_numbers(type, lanes_->count);
  if (step(expr) != 1) {
    distances =
        writer_.binary(multiply, distances, writer_.convert(type, writer_.lifted(step(expr))));
  }
  return writer_.binary(add, at_one_lane(), distances);
}

Symbol LaneAccess::guard(const ir::Expr& expr) {
  if (!varies({0, expr}) || !lanes_->ragged) return writer_.holds({&expr, 1});
  if (!is_ramp(expr)) {
    return collect(Type::boolean, 1, [&] { return Values{writer_.holds({&expr, 1})}; })[0];
  }
  // Beyond the width of a vector only the sign matters, so 32 bits a lane will do.
  const Symbol first = writer_.minimum(writer_.index(expr), writer_.literal(lanes_->count));
  const Symbol least = writer_.literal(-lanes_->count);
  const Symbol near = writer_.select(writer_.binary(less, first, least), least, first);
  const Symbol values =
      writer_.binary(step(expr) > 0 ? add : subtract, writer_.convert(Type::i32, near),
                     LlvmWriter::lane_numbers(Type::i32, lanes_->count));
  return writer_.binary(less_equal, writer_.constant(Type::i32, 0), values);
}

}  // namespace tilery::cpu
