#include "cpu/item_access.h"

#include <utility>

#include "cpu/jit.h"

namespace tilery::cpu {
namespace {

/// A row is turned in pieces of the size that x86 shuffles quickly.
constexpr int piece_bytes = 16;
/// Rows that lie further apart have their distance passed at run time.
constexpr std::int64_t max_fixed_step = 1024;
constexpr std::int64_t min_prefetch_distance = 1024;

}  // namespace

std::int64_t ItemAccess::Staged::slot(std::size_t member) const {
  return is_row ? group.members[member].offset : static_cast<std::int64_t>(member);
}

ItemAccess::Staged ItemAccess::staged(ir::AccessGroup group, bool may_have_gaps) {
  const bool is_row = group.first.guards.empty() &&
                      (may_have_gaps || group.is_dense(0, group.members.size())) &&
                      (group.members.back().offset + 1) * size_of(group.type) >= piece_bytes &&
                      absolute(access_.step(group.first.address)) > 1;
  Staged made{std::move(group), {}, is_row};
  made.stage = writer_.stack_array(made.group.type, static_cast<int>(made.slots()) * lanes_->count);
  return made;
}

std::string ItemAccess::vector_at(const Staged& staged, const Symbol& slot) {
  return writer_.advance(staged.stage, staged.group.type,
                         writer_.binary(Primitive::multiply, slot, writer_.literal(lanes_->count)));
}

void ItemAccess::for_each_lane(const Symbol& count, const LlvmWriter::CountedBody& body) {
  const Symbol first = writer_.variable(lanes_->var);
  const Symbol last = writer_.binary(Primitive::subtract, count, writer_.literal(1));
  writer_.count(writer_.literal(0), writer_.literal(lanes_->count), [&](const Symbol& lane) {
    writer_.bind(lanes_->var, writer_.binary(Primitive::add, first, writer_.minimum(lane, last)));
    body(lane);
  });
  writer_.bind(lanes_->var, first);
}

void ItemAccess::whole_or_ragged(const std::vector<ir::ValueId>& values,
                                 const LlvmWriter::Body& whole,
                                 const LlvmWriter::CountedBody& one_lane) {
  const Symbol count = *lanes_->ragged;
  Symbol is_whole = writer_.binary(Primitive::equal, count, writer_.literal(lanes_->count));
  if (const auto is_even = access_.is_even({{values, {}}})) {
    is_whole = writer_.binary(Primitive::bit_and, is_whole, *is_even);
  }
  lanes_->ragged.reset();
  writer_.branch(is_whole, whole, [&] { for_each_lane(count, one_lane); });
  lanes_->ragged = count;
}

void ItemAccess::for_each_piece(
    const Staged& row, const std::string& memory,
    const std::function<void(const ir::AccessGroup&, const Strided&, const Symbol&)>& body) {
  const Type type = row.group.type;
  const std::int64_t length = piece_bytes / size_of(type);
  ir::AccessGroup piece{row.group.first, type, {}};
  for (std::int64_t offset = 0; offset < length; ++offset) piece.members.push_back({offset, 0});
  const Integer step = access_.step(piece.first.address);
  writer_.count(writer_.literal(0), writer_.literal(row.slots()), length, [&](const Symbol& next) {
    // The last piece overlaps the one before.
    const Symbol slot = row.slots() % length == 0
                            ? next
                            : writer_.minimum(next, writer_.literal(row.slots() - length));
    body(piece,
         {writer_.advance(memory, type, slot), step, lanes_->count,
          absolute(step) <= max_fixed_step},
         slot);
  });
}

void ItemAccess::fetch(const std::vector<ir::ValueId>& values) {
  for (const ir::ValueId id : values) places_.erase(id);
  lines_ahead_.clear();
  lines_asked_ = cost_ = spent_ = 0;
  for (const ir::ValueId id : values) cost_ += kernel_.cost(kernel_.values[id]) + 1;
  std::vector<Staged> all;
  for (ir::AccessGroup& group : ir::load_groups(kernel_, values)) {
    if (!access_.varies(group.first) && group.first.guards.empty()) {
      const std::string memory = access_.pointer(group);
      for (const auto& [offset, id] : group.members) places_[id] = {memory, offset, 1};
      continue;
    }
    const Staged& each = all.emplace_back(staged(std::move(group), true));
    note_lines_ahead(each);
    for (std::size_t i = 0; i < each.group.members.size(); ++i) {
      places_[each.group.members[i].value] = {each.stage, each.slot(i) * lanes_->count,
                                              lanes_->count};
    }
  }
  if (all.empty()) return;
  whole_or_ragged(
      values,
      [&] {
        for (const Staged& each : all) fetch_whole(each);
      },
      [&](const Symbol& lane) {
        for (const Staged& each : all) fetch_lane(each, lane);
      });
}

void ItemAccess::note_lines_ahead(const Staged& staged) {
  const Integer step = access_.step(staged.group.first.address);
  const std::int64_t size = size_of(staged.group.type);
  if (step <= 0 || step > max_fixed_step) return;
  const std::int64_t row = step * size;
  const std::int64_t used = (staged.group.members.back().offset + 1) * size;
  const std::int64_t distance = std::max(min_prefetch_distance, 2 * row * lanes_->count);
  const std::string memory = access_.pointer(staged.group);
  for (std::int64_t next = 0; next < row * lanes_->count; next += line_bytes) {
    // Lines that lie wholly between the used parts of two rows are skipped.
    if (next % row >= used && row - next % row >= line_bytes) continue;
    lines_ahead_.emplace_back(memory, distance + next);
  }
}

void ItemAccess::prefetch_beside(const ir::Value& value) {
  spent_ += kernel_.cost(value) + 1;
  for (; lines_asked_ * cost_ < spent_ * std::ssize(lines_ahead_); ++lines_asked_) {
    const auto& [memory, distance] = lines_ahead_[lines_asked_];
    writer_.prefetch(writer_.advance(memory, Type::u8, writer_.literal(distance)));
  }
}

void ItemAccess::fetch_whole(const Staged& staged) {
  const auto keep = [&](const std::vector<Symbol>& vectors, const Symbol& first_slot) {
    const std::string first = vector_at(staged, first_slot);
    for (std::int64_t i = 0; i < std::ssize(vectors); ++i) {
      writer_.store(writer_.advance(first, staged.group.type, writer_.literal(i * lanes_->count)),
                    writer_.spread(vectors[i], lanes_->count));
    }
  };
  if (!staged.is_row) return keep(access_.load(staged.group), writer_.literal(0));
  const std::string memory = access_.pointer(staged.group);
  for_each_piece(staged, memory, [&](const auto& piece, const Strided& place, const Symbol& slot) {
    keep(load_strided(writer_, piece, place), slot);
  });
}

void ItemAccess::fetch_lane(const Staged& staged, const Symbol& lane) {
  const Type type = staged.group.type;
  const auto keep = [&](const Symbol& slot, const Symbol& x) {
    writer_.store(writer_.advance(vector_at(staged, slot), type, lane), x);
  };
  if (staged.is_row) {
    const std::string memory = access_.pointer(staged.group);
    return writer_.count(writer_.literal(0), writer_.literal(staged.slots()),
                         [&](const Symbol& slot) {
                           keep(slot, writer_.load(writer_.advance(memory, type, slot), type, 1));
                         });
  }
  std::int64_t slot = 0;
  for (const Symbol& x : access_.load_scalars(staged.group)) keep(writer_.literal(slot++), x);
}

void ItemAccess::fetch_rows(std::span<const ir::ValueId> values) {
  std::map<ir::ValueId, std::vector<ir::ValueId>> by_offset;
  for (const ir::ValueId id : values) {
    const ir::Value& value = kernel_.values[id];
    if (value.kind != ir::Value::Kind::gather || value.is_address() || has(id)) break;
    if (value.access.guards.empty()) by_offset[value.args[0]].push_back(id);
  }
  std::erase_if(by_offset, [&](const auto& row) {
    return row.second.size() == 1 || writer_.value(row.first).lanes == 1;
  });
  if (by_offset.empty()) return;
  const int lanes = lanes_->count;
  std::map<ir::ValueId, std::string> offsets;
  for (const auto& [offset, row] : by_offset) {
    offsets[offset] = writer_.stack_array(Type::i64, lanes);
    writer_.store(offsets[offset], writer_.value(offset));
    for (const ir::ValueId id : row) {
      places_[id] = {writer_.stack_array(kernel_.values[id].type, lanes), 0, lanes};
    }
  }
  for_each_lane(*lanes_->ragged, [&](const Symbol& lane) {
    for (const auto& [offset, row] : by_offset) {
      const Symbol past =
          writer_.load(writer_.advance(offsets[offset], Type::i64, lane), Type::i64, 1);
      for (const ir::ValueId id : row) {
        const ir::Value& value = kernel_.values[id];
        const std::string memory = access_.pointer({value.access, value.type, {}});
        writer_.store(writer_.advance(places_[id].pointer, value.type, lane),
                      writer_.load(writer_.advance(memory, value.type, past), value.type, 1));
      }
    }
  });
}

Symbol ItemAccess::load(ir::ValueId id) {
  const auto& [pointer, offset, lanes] = places_.at(id);
  const Type type = kernel_.values[id].type;
  return writer_.load(writer_.advance(pointer, type, writer_.literal(offset)), type, lanes);
}

void ItemAccess::store(const Symbol& streams) {
  std::vector<Staged> all;
  for (ir::AccessGroup& group : ir::store_groups(kernel_)) {
    const Staged& each = all.emplace_back(staged(std::move(group), false));
    for (std::size_t i = 0; i < each.group.members.size(); ++i) {
      writer_.store(vector_at(each, writer_.literal(each.slot(i))),
                    writer_.spread(writer_.value(each.group.members[i].value), lanes_->count));
    }
  }
  const Symbol count = *lanes_->ragged;
  whole_or_ragged(
      {},
      [&] {
        for (const Staged& each : all) store_whole(each, streams);
      },
      [&](const Symbol& lane) {
        // The other lanes have sat out loops and gathers.
        writer_.branch(writer_.binary(Primitive::less, lane, count), [&] {
          for (const Staged& each : all) store_lane(each, lane);
        });
      });
}

void ItemAccess::store_whole(const Staged& staged, const Symbol& streams) {
  const ir::AccessGroup& group = staged.group;
  const int lanes = lanes_->count;
  const auto vectors = [&](const ir::AccessGroup& piece, const Symbol& first_slot) {
    const std::string first = vector_at(staged, first_slot);
    std::vector<Symbol> loaded;
    for (std::int64_t i = 0; i < std::ssize(piece.members); ++i) {
      loaded.push_back(writer_.load(writer_.advance(first, group.type, writer_.literal(i * lanes)),
                                    group.type, lanes));
    }
    return loaded;
  };
  const Integer step = access_.step(group.first.address);
  const auto store_to = [&](const std::string& memory) {
    if (!staged.is_row) {
      return store_strided(writer_, group, {memory, step, lanes},
                           vectors(group, writer_.literal(0)), false);
    }
    for_each_piece(staged, memory,
                   [&](const auto& piece, const Strided& place, const Symbol& slot) {
                     store_strided(writer_, piece, place, vectors(piece, slot), false);
                   });
  };
  const std::string memory = access_.pointer(group);
  // A line that a vector of items leaves half written would go to memory twice.
  const bool may_stream = step == staged.slots() && group.is_dense(0, group.members.size()) &&
                          staged.slots() * size_of(group.type) >= piece_bytes / 2 &&
                          lanes * size_of(group.type) >= piece_bytes;
  if (!may_stream) return store_to(memory);
  const auto length = static_cast<int>(staged.slots()) * lanes;
  const std::string rows = writer_.stack_array(group.type, length);
  store_to(writer_.either(streams, rows, memory));
  writer_.branch(streams, [&] {
    writer_.count(writer_.literal(0), writer_.literal(length), lanes, [&](const Symbol& done) {
      writer_.store_streaming(
          writer_.advance(memory, group.type, done),
          writer_.load(writer_.advance(rows, group.type, done), group.type, lanes));
    });
  });
}

void ItemAccess::store_lane(const Staged& staged, const Symbol& lane) {
  const Type type = staged.group.type;
  const std::string memory = access_.pointer(staged.group);
  const auto move = [&](const Symbol& slot, const Symbol& offset) {
    writer_.store(writer_.advance(memory, type, offset),
                  writer_.load(writer_.advance(vector_at(staged, slot), type, lane), type, 1));
  };
  if (staged.is_row) {
    return writer_.count(writer_.literal(0), writer_.literal(staged.slots()),
                         [&](const Symbol& slot) { move(slot, slot); });
  }
  std::int64_t slot = 0;
  for (const auto& member : staged.group.members) {
    move(writer_.literal(slot++), writer_.literal(member.offset));
  }
}

}  // namespace tilery::cpu
