#include "cpu/accumulator.h"

#include <algorithm>

#include "cpu/jit.h"

namespace tilery::cpu {
namespace {

using enum Primitive;

/// The lanes to merge at once: a register of the state's narrowest part, or of the widest value
/// that is selected, since LLVM packs and unpacks the booleans of a wider vector at every step.
int lanes_of_a_merge(const ir::Kernel& kernel, const ir::Pass& pass) {
  int bytes = host().vector_bytes;
  for (const ir::ValueId part : ir::states(kernel, pass))
    bytes = std::min(bytes, size_of(kernel.values[part].type));
  for (const int number : pass.reductions) {
    for (const scalar::Instruction& step : kernel.reductions[number].reducer->merge.code) {
      if (step.primitive == Primitive::select) bytes = std::max(bytes, size_of(step.type));
    }
  }
  return host().vector_bytes / bytes;
}

}  // namespace

Accumulator::Accumulator(LlvmWriter& writer, const ir::Kernel& kernel, const ir::Pass& pass,
                         int lanes)
    : writer_(writer),
      pass_(pass),
      cells_(writer.cells(writer.identity(pass), lanes)),
      merged_lanes_(std::min(lanes, lanes_of_a_merge(kernel, pass))) {}

void Accumulator::reset() { writer_.set(cells_, writer_.identity(pass_)); }

std::int64_t Accumulator::bytes(const ir::Kernel& kernel, const ir::Pass& pass, int lanes) {
  std::int64_t total = 0;
  for (const ir::ValueId part : ir::states(kernel, pass))
    total += size_of(kernel.values[part].type);
  return total * lanes;
}

Accumulator::State Accumulator::get() { return writer_.get(cells_); }

Accumulator::State Accumulator::merge(const State& a, const State& b, bool is_in_order) {
  std::vector<State> pieces(cells_.size());
  for (int first = 0; first < cells_[0].lanes; first += merged_lanes_) {
    const auto piece_of = [&](State state) {
      for (Symbol& part : state) {
        if (part.lanes > 1) part = writer_.slice(part, first, merged_lanes_);
      }
      return state;
    };
    const State earlier = piece_of(a);
    const State merged = writer_.merge(pass_, earlier, piece_of(b), is_in_order);
    for (std::size_t i = 0; i < merged.size(); ++i)
      pieces[i].push_back(writer_.spread(merged[i], merged_lanes_));
  }
  State whole;
  for (const State& piece : pieces) whole.push_back(writer_.join(piece));
  return whole;
}

void Accumulator::add(const State& next, bool is_in_order, const Symbol* mask) {
  const State before = get();
  const State after = merge(before, next, is_in_order);
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    writer_.set(cells_[i], mask != nullptr ? writer_.select(*mask, after[i], before[i]) : after[i]);
  }
}

std::vector<std::string> Accumulator::places(const std::string& pointer) {
  std::vector<std::string> result;
  std::int64_t offset = 0;
  for (const auto& cell : cells_) {
    result.push_back(writer_.advance(pointer, Type::u8, writer_.literal(offset)));
    offset += std::int64_t{size_of(cell.type)} * cell.lanes;
  }
  return result;
}

Accumulator::State Accumulator::load(const std::string& pointer) {
  State state;
  for (const auto& place : places(pointer)) {
    const auto& cell = cells_[state.size()];
    state.push_back(writer_.load(place, cell.type, cell.lanes));
  }
  return state;
}

void Accumulator::store(const std::string& pointer) {
  const State state = get();
  const auto destinations = places(pointer);
  for (std::size_t i = 0; i < state.size(); ++i) writer_.store(destinations[i], state[i]);
}

void Accumulator::carry(const std::string& stack, const Symbol& level_bytes, const Symbol& run,
                        const Symbol& is_last) {
  const Symbol zero = writer_.literal(0);
  const Symbol one = writer_.literal(1);
  // Bit k of `run` says that level k holds 2^k earlier runs.
  const auto bits = writer_.cell(run);
  const auto level = writer_.cell(zero);
  const auto any_of = [&](const Symbol& mask) {
    return writer_.binary(not_equal, writer_.binary(bit_and, writer_.get(bits), mask), zero);
  };
  const auto at_level = [&] { return writer_.advance(stack, Type::u8, writer_.get(level)); };
  const Symbol bits_to_clear = writer_.select(is_last, writer_.literal(-1), one);
  writer_.repeat_while(
      [&] { return any_of(bits_to_clear); },
      [&] {
        writer_.branch(any_of(one), [&] {
          const State earlier = load(at_level());
          writer_.set(cells_, merge(get(), earlier, false));
        });
        writer_.set(bits, writer_.binary(shift_right, writer_.get(bits), one));
        writer_.set(level, writer_.binary(Primitive::add, writer_.get(level), level_bytes));
      });
  store(at_level());
}

Accumulator::State Accumulator::merge_lanes() {
  return fold_lanes(writer_, get(),
                    [&](const State& a, const State& b) { return writer_.merge(pass_, a, b); });
}

Accumulator::State fold_lanes(
    LlvmWriter& writer, Accumulator::State state,
    const std::function<Accumulator::State(const Accumulator::State&, const Accumulator::State&)>&
        merge) {
  for (int half = state[0].lanes / 2; half >= 1; half /= 2) {
    Accumulator::State low;
    Accumulator::State high;
    for (const Symbol& part : state) {
      // A part that `merge` sets to a constant is a scalar.
      const Symbol lanes = writer.spread(part, 2 * half);
      low.push_back(writer.slice(lanes, 0, half));
      high.push_back(writer.slice(lanes, half, half));
    }
    state = merge(low, high);
  }
  return state;
}

}  // namespace tilery::cpu
