#include <algorithm>
#include <array>
#include <bit>

#include "core/checked.h"
#include "cpu/emit.h"
#include "cpu/jit.h"
#include "cpu/strided.h"
#include "kernels/scan/kernel.h"
#include "runtime/threads.h"

namespace tilery::scans {
namespace {

using enum ir::Primitive;
using cpu::LlvmWriter;
using ir::Symbol;
using ir::Type;
using Symbols = Steps::Symbols;

/// Lanes along the axis shape the merge tree, so they do not follow the host.
constexpr int along_bytes = 32;
constexpr int across_bytes = 64;
/// So many steps are merged among themselves, and then with all before them. Across the axis each
/// is a stream for the prefetcher.
constexpr std::int64_t along_run = 32;
constexpr std::int64_t across_run = 8;
constexpr std::int64_t prefetch_bytes = 2048;
constexpr std::int64_t strip_columns = 1024;
constexpr std::int64_t task_elements = 1 << 15;
constexpr std::int64_t large_count = 1 << 22;

/// The kernel's scalars.
enum Number : std::uint8_t { length, inner, block, blocks };

/// A tile is some blocks, counted through all rows, and some columns.
class CpuEmitter {
 public:
  explicit CpuEmitter(const Form& form) : form_(form), writer_(no_kernel_), steps_(writer_, form) {}

  cpu::Code finish() && {
    const auto scan_block = [&](const Symbol& line) {
      line_ = line;
      const Symbol row = writer_.binary(divide, line, number(blocks));
      block_number_ = minus(line, times(row, number(blocks)));
      const Symbol offset = times(block_number_, number(block));
      const Symbol begin = plus(times(row, number(length)), offset);
      const Symbol end = plus(begin, writer_.minimum(number(block), minus(number(length), offset)));
      form_.is_along ? along(begin, end) : across(begin, end);
    };
    writer_.count(writer_.tile_offset(0), plus(writer_.tile_offset(0), writer_.tile_size(0)),
                  scan_block);
    return {writer_.finish(), std::move(writer_.arguments())};
  }

 private:
  using Cells = LlvmWriter::Cells;

  Symbol plus(const Symbol& a, const Symbol& b) { return writer_.binary(add, a, b); }
  Symbol minus(const Symbol& a, const Symbol& b) { return writer_.binary(subtract, a, b); }
  Symbol times(const Symbol& a, const Symbol& b) { return writer_.binary(multiply, a, b); }
  Symbol number(Number which) {
    return writer_.argument(Type::i64, writer_.arguments().add_scalar(which));
  }

  /// Calls `visit` with the parts of each field, and with where they lie from `element` on.
  template <class VisitField>
  void each_field(int array, const std::vector<Field>& fields, const Symbol& element, int lanes,
                  const VisitField& visit) {
    for (const auto& [type, parts] : fields) {
      ir::AccessGroup group{{}, type, {}};
      for (int part = 0; part < parts; ++part) group.members.push_back({part, part});
      const auto first =
          writer_.advance(writer_.buffer(array++), type, times(element, writer_.literal(parts)));
      visit(group, cpu::Strided{first, lanes > 1 ? parts : 0, lanes});
    }
  }

  Symbols load(int array, const std::vector<Field>& fields, const Symbol& element, int lanes) {
    Symbols parts;
    each_field(array, fields, element, lanes, [&](const auto& group, const auto& place) {
      if (form_.is_large && lanes > 1) {
        writer_.prefetch(writer_.advance(
            place.pointer, Type::u8,
            writer_.literal(form_.is_along ? prefetch_bytes : prefetch_bytes / across_run)));
      }
      std::ranges::move(load_strided(writer_, group, place), std::back_inserter(parts));
    });
    return parts;
  }

  void write(const Symbols& state, const Symbol& element, int lanes) {
    Symbols parts = steps_.from_state(state);
    for (Symbol& part : parts) part = writer_.spread(part, lanes);
    auto next = parts.begin();
    each_field(form_.first_output(), form_.outputs(), element, lanes,
               [&](const auto& group, const auto& place) {
                 const auto first = std::exchange(next, next + std::ssize(group.members));
                 store_strided(writer_, group, place, {first, next},
                               form_.is_large && !writes_totals() && form_.is_along && lanes > 1);
               });
  }

  bool writes_totals() const { return form_.writes == Form::Writes::totals; }
  Symbol total_of(const Symbol& line, const Symbol& column) {
    return plus(times(line, number(inner)), column);
  }

  /// All that comes before this block.
  Symbols carried(const Symbol& column, int lanes) {
    const Cells state = writer_.cells(steps_.identity(), lanes);
    if (writes_totals()) return writer_.get(state);
    writer_.branch(writer_.binary(less, writer_.literal(0), block_number_), [&] {
      const Symbol before = total_of(minus(line_, writer_.literal(1)), column);
      writer_.set(state, load(form_.first_total(), form_.state(), before, lanes));
    });
    return writer_.get(state);
  }

  Symbols shuffled(const Symbols& a, const Symbols& b, const std::function<int(int)>& pick) {
    std::vector<int> picks(form_.lanes);
    for (int lane = 0; lane < form_.lanes; ++lane) picks[lane] = pick(lane);
    Symbols parts;
    for (std::size_t i = 0; i < a.size(); ++i) {
      parts.push_back(writer_.shuffle(writer_.spread(a[i], form_.lanes),
                                      writer_.spread(b[i], form_.lanes), picks));
    }
    return parts;
  }

  /// In each round, the upper half of every group of lanes takes in the end of the lower half.
  Symbols scan_lanes(Symbols state) {
    for (int half = 1; half < form_.lanes; half *= 2) {
      const Symbols lower =
          shuffled(state, state, [&](int lane) { return (lane & ~half) | (half - 1); });
      state = shuffled(state, steps_.merge(lower, state),
                       [&](int lane) { return (lane & half) != 0 ? form_.lanes + lane : lane; });
    }
    return state;
  }

  Symbols last_lane(Symbols state) {
    for (Symbol& part : state) part = writer_.slice(part, part.lanes - 1, 1);
    return state;
  }

  /// Scans the steps from `begin` to `end` after `carry`, and gives the state after them.
  Symbols run(const Symbols& carry, const Symbol& begin, const Symbol& end, const Symbol& column,
              int lanes) {
    const bool is_along = form_.is_along;
    const bool lanes_stay_apart = !is_along || (writes_totals() && form_.operation.commutes);
    const Cells local = writer_.cells(steps_.identity(), lanes_stay_apart ? lanes : 1);
    writer_.count(begin, end, is_along ? lanes : 1, [&](const Symbol& step) {
      const Symbol element = is_along ? step : plus(times(step, number(inner)), column);
      Symbols state = steps_.to_state(load(0, form_.inputs(), element, lanes));
      if (!lanes_stay_apart && lanes > 1) state = scan_lanes(state);
      const Symbols before = writer_.get(local);
      // By itself the last lane makes a shorter chain from step to step.
      writer_.set(local, steps_.merge(before, lanes_stay_apart ? state : last_lane(state)));
      if (!writes_totals()) write(steps_.merge(carry, steps_.merge(before, state)), element, lanes);
    });
    const bool joins_lanes = is_along && lanes_stay_apart && lanes > 1;
    return steps_.merge(
        carry, joins_lanes ? last_lane(scan_lanes(writer_.get(local))) : writer_.get(local));
  }

  void along(const Symbol& begin, const Symbol& end) {
    const Symbol zero = writer_.literal(0);
    const Cells carry = writer_.cells(carried(zero, 1), 1);
    const Symbol tail =
        minus(end, writer_.binary(bit_and, minus(end, begin), writer_.literal(form_.lanes - 1)));
    writer_.count(begin, tail, along_run * form_.lanes, [&](const Symbol& first) {
      const Symbol last =
          writer_.minimum(plus(first, writer_.literal(along_run * form_.lanes)), tail);
      writer_.set(carry, run(writer_.get(carry), first, last, zero, form_.lanes));
    });
    const Symbols total = run(writer_.get(carry), tail, end, zero, 1);
    if (writes_totals()) write(total, line_, 1);
  }

  /// Visits each vector of the tile's columns, with the places of its carry in scratch memory. The
  /// last one overlaps the one before, so none is ragged.
  template <class VisitVector>
  void each_vector(const VisitVector& visit) {
    const Symbol last = minus(writer_.tile_size(1), writer_.literal(form_.lanes));
    writer_.count(writer_.literal(0), writer_.tile_size(1), form_.lanes, [&](const Symbol& place) {
      Symbol offset = times(place, writer_.literal(form_.state_bytes()));
      std::vector<std::string> slots;
      for (const Field& part : form_.state()) {
        slots.push_back(writer_.advance("%scratch", Type::u8, offset));
        offset = plus(offset, writer_.literal(std::int64_t{size_of(part.type)} * form_.lanes));
      }
      visit(plus(writer_.tile_offset(1), writer_.minimum(place, last)), slots);
    });
  }

  void across(const Symbol& begin, const Symbol& end) {
    const int lanes = form_.lanes;
    const auto keep = [&](const auto& slots, const Symbols& state) {
      for (std::size_t i = 0; i < slots.size(); ++i)
        writer_.store(slots[i], writer_.spread(state[i], lanes));
    };
    const auto kept = [&](const auto& slots) {
      Symbols state;
      for (const Field& part : form_.state())
        state.push_back(writer_.load(slots[state.size()], part.type, lanes));
      return state;
    };
    each_vector(
        [&](const Symbol& column, const auto& slots) { keep(slots, carried(column, lanes)); });
    writer_.count(begin, end, across_run, [&](const Symbol& first) {
      const Symbol last = writer_.minimum(plus(first, writer_.literal(across_run)), end);
      each_vector([&](const Symbol& column, const auto& slots) {
        keep(slots, run(kept(slots), first, last, column, lanes));
      });
    });
    if (!writes_totals()) return;
    each_vector([&](const Symbol& column, const auto& slots) {
      write(kept(slots), total_of(line_, column), lanes);
    });
  }

  const Form& form_;
  const ir::Kernel no_kernel_{};
  LlvmWriter writer_;
  Steps steps_;
  Symbol line_;
  Symbol block_number_;
};

}  // namespace

Method choose_for_cpu(const Operation& operation, Extents extents) {
  int widest = 4;
  for (const Field& part : operation.outputs) widest = std::max(widest, size_of(part.type));
  // A block costs a second read of its elements, so an axis stays whole while its sums are
  // accurate.
  const auto block_of = [&](std::int64_t most, std::int64_t size) {
    return extents.length <= most ? extents.length : size;
  };
  const bool is_large = extents.outer * extents.length * extents.inner >= large_count;
  if (extents.inner == 1) {
    return {along_bytes / widest, true, block_of(1 << 16, 1 << 15), false, is_large};
  }
  const auto lanes =
      std::bit_floor<std::uint64_t>(std::min<std::int64_t>(across_bytes / widest, extents.inner));
  return {static_cast<int>(lanes), false, block_of(2048, 512), false, is_large};
}

Kernel compile_for_cpu(const Form& form) {
  cpu::Code code = CpuEmitter(form).finish();
  // A strip is less than twice as wide as the least.
  const auto scratch_bytes = form.is_along ? 0 : 2 * strip_columns * form.state_bytes();
  return [function = cpu::load_kernel(code.source), arguments = std::move(code.arguments),
          scratch_bytes](const Cut& cut, std::span<std::byte* const> arrays) {
    const Extents& extents = cut.extents;
    const auto words =
        arguments.bind(arrays, std::bit_cast<std::array<std::uint64_t, 4>>(std::array{
                                   extents.length, extents.inner, cut.block, cut.blocks}));
    const auto strips = std::max<std::int64_t>(extents.inner / strip_columns, 1);
    const auto lines = extents.outer * cut.blocks;
    const auto lines_per_task = ceil_div(task_elements, cut.block * (extents.inner / strips));
    runtime::parallel_for(
        kernel::tile_count(lines, lines_per_task) * strips, [&](std::int64_t task) {
          const std::array tile{kernel::tile_at(lines, lines_per_task, task / strips),
                                kernel::partition(extents.inner, strips, task % strips)};
          cpu::run_tile(function.get(), words, tile.data(), scratch_bytes);
        });
  };
}

}  // namespace tilery::scans
