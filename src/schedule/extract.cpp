#include "schedule/extract.h"

#include <algorithm>
#include <map>

#include "ir/rewrite.h"

namespace tilery::schedule {
namespace {

using ir::Expr;
using ir::Kernel;
using ir::Var;

Expr add_loop(ir::Builder& builder, std::vector<Var>& loops, Integer extent) {
  if (extent == 1) return 0;
  loops.push_back(builder.add_variable(extent));
  return Expr::variable(loops.back());
}

/// At most `room`. A somewhat shorter multiple of `Unit` is better if it divides the extent, since
/// a remainder needs a kernel of its own.
template <std::int64_t Unit>
constexpr auto piece_length = [](std::int64_t extent, std::int64_t room) {
  constexpr std::int64_t max_tries = 1 << 10;
  const auto fewest = ceil_div(extent, room);
  for (std::int64_t more = 0; more < std::min(fewest, max_tries); ++more) {
    const auto length = extent / (fewest + more);
    if (length * (fewest + more) == extent && length % Unit == 0) return length;
  }
  return std::min(room, extent);
};

/// `state` where `guard` is at least 0.
std::vector<ir::ValueId> or_identity(ir::Builder& builder, const scalar::Reducer& reducer,
                                     const Expr& guard, std::span<const ir::ValueId> state) {
  std::vector<ir::ValueId> parts = builder.call(reducer.identity, {});
  for (std::size_t i = 0; i < parts.size(); ++i) {
    parts[i] = builder.apply(ir::Primitive::select, builder.value(parts[i]).type,
                             std::array{builder.guard(guard), state[i], parts[i]});
  }
  return parts;
}

/// A block takes the inner loops whole, `length` steps of the cut loop, and one of the outer loops.
class Extractor {
 public:
  Extractor(const Kernel& kernel, const Extraction& extraction, const Reserve& reserve)
      : kernel_(kernel), extraction_(extraction) {
    outer_ = kernel.reductions[extraction.reductions[0]].loops;
    auto room = extraction.block;
    while (outer_.size() > 1 && kernel.extents[outer_.back()] <= room) {
      room /= kernel.extents[outer_.back()];
      inner_.insert(inner_.begin(), outer_.back());
      outer_.pop_back();
    }
    cut_ = outer_.back();
    outer_.pop_back();
    // Lanes along a block want it aligned.
    const bool has_lanes = inner_.empty() && extraction.blocks_are_adjacent;
    length_ = has_lanes ? derive(piece_length<16>, kernel.extents[cut_], room)
                        : derive(piece_length<1>, kernel.extents[cut_], room);
    pieces_ = ceil_div(kernel.extents[cut_], length_);
    blocks_ = kernel.points(outer_) * pieces_;

    const auto states = blocks_ * kernel.points(extraction.rows);
    for (const int number : extraction.reductions) {
      for (const ir::ValueId part : kernel.reductions[number].state) {
        buffers_[number].push_back(reserve(states * size_of(kernel.values[part].type)));
      }
    }
  }

  std::vector<Kernel> kernels() const {
    // The code for items is long, so their last block is padded and needs no kernel of its own.
    if (kernel_.has_items) return {reduce_blocks(0, pieces_, length_), merge_blocks()};
    const auto remainder = kernel_.extents[cut_] % length_;
    std::vector<Kernel> result{reduce_blocks(0, kernel_.extents[cut_] / length_, length_)};
    if (remainder > 0) result.push_back(reduce_blocks(pieces_ - 1, 1, remainder));
    result.push_back(merge_blocks());
    return result;
  }

 private:
  Expr state_address(const Expr& block) const {
    const Expr row = index::row_major_position(extraction_.rows, kernel_.extents);
    return extraction_.blocks_are_adjacent ? row * blocks_ + block
                                           : block * kernel_.points(extraction_.rows) + row;
  }

  /// Reduces `count` pieces of the cut loop, of `size` steps each, from piece `first` on.
  Kernel reduce_blocks(Integer first, Integer count, Integer size) const {
    ir::Builder builder(kernel_.extents);
    std::vector<Var> loops = outer_;
    const Expr piece = add_loop(builder, loops, count) + first;
    loops.insert(extraction_.blocks_are_adjacent ? loops.begin() : loops.end(),
                 extraction_.rows.begin(), extraction_.rows.end());
    std::vector<Var> reduced;
    index::Map variables = index::identity_map(kernel_.extents.size());
    const Expr step = piece * length_ + add_loop(builder, reduced, size);
    const Integer last = kernel_.extents[cut_] - 1;
    const bool is_padded = (first + count - 1) * length_ + size - 1 > last;
    variables[cut_] = is_padded ? clamp(step, last) : step;
    reduced.insert(reduced.end(), inner_.begin(), inner_.end());

    const auto new_id = ir::copy_values(kernel_, builder, variables);
    const Expr address =
        state_address(index::row_major_position(outer_, kernel_.extents) * pieces_ + piece);
    for (const auto& [number, buffers] : buffers_) {
      const ir::Reduction& old = kernel_.reductions[number];
      auto state = ir::translate(old.state, new_id);
      if (is_padded) state = or_identity(builder, *old.reducer, Expr(last) - step, state);
      state = builder.reduce(*old.reducer, reduced, state);
      for (std::size_t i = 0; i < state.size(); ++i) builder.store({buffers[i], address}, state[i]);
    }
    Kernel blocks = std::move(builder).finish(std::move(loops));
    blocks.has_items = kernel_.has_items;
    return blocks;
  }

  Kernel merge_blocks() const {
    ir::Builder builder(kernel_.extents);
    std::vector<Var> reduced;
    const Expr address = state_address(add_loop(builder, reduced, blocks_));
    const auto load_states = [&](int number) {
      std::vector<ir::ValueId> state;
      const auto buffers = buffers_.find(number);
      if (buffers == buffers_.end()) return state;
      const scalar::Reducer& reducer = *kernel_.reductions[number].reducer;
      for (const int buffer : buffers->second) {
        state.push_back(builder.load(reducer.merge.inputs[state.size()], {buffer, address}));
      }
      return builder.reduce(reducer, reduced, state);
    };
    const auto new_id =
        ir::copy_values(kernel_, builder, index::identity_map(kernel_.extents.size()), load_states);
    for (const ir::Store& store : kernel_.stores) builder.store(store.access, new_id[store.value]);
    return std::move(builder).finish(kernel_.loops);
  }

  const Kernel& kernel_;
  const Extraction& extraction_;
  std::vector<Var> outer_;
  Var cut_ = 0;
  std::vector<Var> inner_;
  Integer length_;
  Integer pieces_;
  Integer blocks_;
  /// For each reduction, a buffer for each part of its state.
  std::map<int, std::vector<int>> buffers_;
};

}  // namespace

std::vector<Kernel> extract(const Kernel& kernel, const Extraction& extraction,
                            const Reserve& reserve) {
  return Extractor(kernel, extraction, reserve).kernels();
}

}  // namespace tilery::schedule
