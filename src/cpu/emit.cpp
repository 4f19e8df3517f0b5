#include "cpu/emit.h"

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include "cpu/accumulator.h"
#include "cpu/item_access.h"
#include "cpu/jit.h"
#include "cpu/lane_access.h"
#include "cpu/prefetch.h"
#include "cpu/sections.h"
#include "cpu/swept_run.h"
#include "ir/block_emitter.h"
#include "runtime/threads.h"
#include "schedule/layout.h"

namespace tilery::cpu {
namespace {

using enum Primitive;
using Body = LlvmWriter::Body;

/// Runs with sweeps are added one after another in series of so many, which are merged pairwise.
constexpr std::int64_t series_runs = 32;
constexpr std::size_t max_spelled_values = 8;
/// Of an item, whose elements may each have their own.
constexpr std::int64_t max_inlined_calls = 8;
/// In a long tile. A run takes from some nanoseconds to some hundred microseconds.
constexpr std::int64_t runs_between_polls = 512;

struct Interval {
  Symbol begin;
  Symbol end;
};

/// Some steps of a pass's last loop.
struct Run {
  Interval steps;
  Symbol number;
  Symbol is_last;
};

class Emitter final : public ir::BlockEmitter {
 public:
  explicit Emitter(const Geometry& geometry)
      : geometry_(geometry),
        schedule_(geometry.schedule),
        kernel_(schedule_.kernel),
        blocks_(geometry.nest.blocks),
        writer_(kernel_, true),
        access_(writer_, kernel_, lanes_),
        items_(writer_, kernel_, lanes_) {}

  Code finish() && {
    const auto is_call = [](const ir::Value& value) {
      return value.kind == ir::Value::Kind::apply && is_library_call(value.primitive);
    };
    if (geometry_.stages_items &&
        std::ranges::count_if(kernel_.values, is_call) > max_inlined_calls) {
      writer_.share_inline_math();
    }
    if (geometry_.is_long) runs_to_poll_ = writer_.cell(writer_.literal(runs_between_polls));
    for (const ir::ValueId id : geometry_.nest.kept) {
      const auto steps = kernel_.extents[*schedule_.along] + geometry_.lanes;
      kept_rows_[id] = reserve(steps * size_of(kernel_.values[id].type));
    }
    level(0);
    std::string source = writer_.finish();
    if (geometry_.stages_items) source += keep_order;
    return {std::move(source), std::move(writer_.arguments()), scratch_bytes_};
  }

 private:
  /// What lies inside the first `depth` of the kernel's loops.
  void level(std::size_t depth) {
    block(blocks_[depth]);
    if (depth == kernel_.loops.size()) return stores();
    const ir::Var var = kernel_.loops[depth];
    const bool is_row = depth < schedule_.row_loops;
    const Interval steps = is_row ? tile_interval(depth) : whole(var);
    const auto inside = [&] { level(depth + 1); };
    if (depth + 1 < kernel_.loops.size() || (is_row && schedule_.along)) {
      loop(var, steps, inside);
    } else if (geometry_.in_strips) {
      strips(var, steps);
    } else {
      const auto aligned = aligned_stores(var);
      lane_loop(var, steps, blocks_.back(), inside,
                is_row ? sections(var, steps, aligned) : std::nullopt, aligned);
    }
  }

  std::optional<Sections> sections(ir::Var var, const Interval& steps,
                                   const std::optional<ir::AccessGroup>& aligned = {}) {
    if (geometry_.sections == 1) return std::nullopt;
    Symbol begin = steps.begin;
    if (aligned) {
      writer_.bind(var, begin);
      begin = writer_.binary(add, begin, access_.lanes_to_line(*aligned));
    }
    return Sections(writer_, geometry_.sections, geometry_.lanes, begin, steps.end);
  }

  Interval whole(ir::Var var) { return {writer_.literal(0), writer_.extent(var)}; }

  Interval tile_interval(std::size_t depth) {
    const Symbol offset = writer_.tile_offset(depth);
    return {offset, writer_.binary(add, offset, writer_.tile_size(depth))};
  }

  void loop(ir::Var var, const Interval& steps, const Body& body) {
    const auto outside = std::exchange(innermost_loop_, var);
    writer_.count(steps.begin, steps.end, [&](const Symbol& step) {
      writer_.bind(var, step);
      body();
    });
    innermost_loop_ = outside;
  }

  void loops(std::span<const ir::Var> variables, const Body& body) {
    if (variables.empty()) return body();
    loop(variables[0], whole(variables[0]), [&] { loops(variables.subspan(1), body); });
  }

  /// Only whole, aligned vectors can bypass the caches.
  std::optional<ir::AccessGroup> aligned_stores(ir::Var var) const {
    const auto groups = ir::store_groups(kernel_);
    const bool is_worthwhile = geometry_.streams_stores && !geometry_.stages_items &&
                               groups.size() == 1 &&
                               schedule::stride(kernel_, groups[0].first, var) == 1 &&
                               geometry_.lanes * size_of(groups[0].type) >= line_bytes;
    return is_worthwhile ? std::optional(groups[0]) : std::nullopt;
  }

  /// Writes `body`, which computes `inside`, twice: for whole vectors in a tight loop, and for the
  /// ragged vector that interrupts or ends it. So the domain is split at wraps as the loop runs.
  /// Whole vectors of `aligned` start a cache line. Staged items need the ragged body alone.
  void lane_loop(ir::Var var, const Interval& steps, const ir::Block& inside, const Body& body,
                 std::optional<Sections> sections = {},
                 const std::optional<ir::AccessGroup>& aligned = {}) {
    const Symbol width = writer_.literal(geometry_.lanes);
    const auto next = writer_.cell(steps.begin);
    const auto left = [&] {
      const Symbol turn = writer_.get(next);
      writer_.bind(var, sections ? sections->visit(turn) : turn);
      return writer_.binary(subtract, steps.end, turn);
    };
    const auto any_left = [&] { return writer_.binary(less, writer_.literal(0), left()); };
    const auto step = [&](const Symbol& lanes) {
      body();
      writer_.set(next, writer_.binary(add, writer_.get(next), lanes));
    };
    const auto room = [&] {
      Symbol most = writer_.minimum(left(), width);
      if (!aligned) return most;
      const Symbol head = access_.lanes_to_line(*aligned);
      return writer_.select(writer_.binary(equal, head, writer_.literal(0)), most,
                            writer_.minimum(head, most));
    };
    const auto next_is_whole = [&] {
      const Symbol is_full = writer_.binary(equal, width, room());
      const auto is_even = access_.is_even(inside);
      return is_even ? writer_.binary(bit_and, is_full, *is_even) : is_full;
    };
    lanes_ = Lanes{.var = var,
                   .count = geometry_.lanes,
                   .sections = sections ? &*sections : nullptr,
                   .row = innermost_loop_};
    writer_.repeat_while(any_left, [&] {
      const auto ragged = [&] {
        const Symbol count = room();
        lanes_->ragged = count;
        step(count);
      };
      if (geometry_.stages_items) return ragged();
      writer_.repeat_while(next_is_whole, [&] { step(width); });
      writer_.branch(writer_.binary(less_equal, left(), writer_.literal(0)), [] {}, ragged);
    });
    lanes_.reset();
  }

  /// For a loop inside a lane loop: whether a vector is whole may change with each of its steps.
  void whole_or_ragged(const ir::Block& inside, const Body& body) {
    const auto is_even = lanes_ && !lanes_->ragged ? access_.is_even(inside) : std::nullopt;
    if (!is_even) return body();
    const Lanes outside = *lanes_;
    writer_.branch(*is_even, body, [&] {
      lanes_ = Lanes{outside.var, outside.count, writer_.literal(outside.count)};
      body();
      lanes_ = outside;
    });
  }

  void recall(ir::ValueId id) override {
    writer_.value(id) = writer_.load(kept_place(id), kernel_.values[id].type, geometry_.lanes);
  }

  void keep(ir::ValueId id) override {
    writer_.store(kept_place(id), writer_.spread(writer_.value(id), geometry_.lanes));
  }

  std::string kept_place(ir::ValueId id) {
    return writer_.advance(kept_rows_[id], kernel_.values[id].type,
                           writer_.variable(*schedule_.along));
  }

  void values(const std::vector<ir::ValueId>& ids) override {
    // Each group is loaded where its first member is needed, which keeps few registers busy.
    const bool is_staged = geometry_.stages_items && lanes_;
    if (is_staged) items_.fetch(ids);
    const auto groups = is_staged ? std::vector<ir::AccessGroup>() : ir::load_groups(kernel_, ids);
    std::vector<bool> is_loaded(groups.size());
    for (const ir::ValueId id : ids) {
      const ir::Value& value = kernel_.values[id];
      if (is_staged) items_.prefetch_beside(value);
      if (value.kind == ir::Value::Kind::position) {
        writer_.value(id) = access_.position(value.access.address, value.type);
      } else if (value.kind == ir::Value::Kind::guard) {
        writer_.value(id) = access_.guard(value.access.address);
      } else if (value.is_address()) {
        const Symbol start = writer_.address(writer_.buffer(value.access.buffer));
        const auto bytes = value.access.address * size_of(static_cast<Type>(value.bits));
        writer_.value(id) =
            writer_.binary(Primitive::add, start, access_.position(bytes, Type::i64));
      } else if (value.kind == ir::Value::Kind::gather) {
        if (is_staged) items_.fetch_rows({std::ranges::find(ids, id), ids.end()});
        writer_.value(id) =
            is_staged && items_.has(id)
                ? items_.load(id)
                : access_.gather(value.access, value.type, writer_.value(value.args[0]));
      } else if (value.kind == ir::Value::Kind::loop && lanes_ && lanes_->ragged) {
        writer_.set_live_lanes(access_.mask());
        writer_.compute(id);
        writer_.set_live_lanes({});
      } else if (value.kind != ir::Value::Kind::load) {
        writer_.compute(id);
      } else if (is_staged) {
        writer_.value(id) = items_.load(id);
      }
      for (std::size_t i = 0; value.kind == ir::Value::Kind::load && i < groups.size(); ++i) {
        if (is_loaded[i] || std::ranges::count(groups[i].values(), id) == 0) continue;
        is_loaded[i] = true;
        if (const auto ahead = prefetch_distance(geometry_, groups, i, has_walked_row_)) {
          access_.prefetch(groups[i], *ahead);
        }
        writer_.set_values(groups[i].values(), access_.load(groups[i]));
      }
    }
  }

  void report(const ir::Store& store) {
    const int lanes = lanes_ ? geometry_.lanes : 1;
    const Symbol found = writer_.spread(writer_.value(store.value), lanes);
    const Symbol is_identity =
        writer_.binary(equal, found, writer_.constant(Type::u64, UINT64_MAX));
    writer_.arguments().add_report(store.access.buffer, store.access.address.constant());
    writer_.branch(
        writer_.in_all_lanes(is_identity), [] {},
        [&] {
          const auto place = writer_.advance(writer_.buffer(store.access.buffer), Type::u64,
                                             writer_.index(store.access.address));
          const auto each = writer_.stack_array(Type::u64, lanes);
          writer_.store(each, found);
          const Symbol count = lanes_ ? *lanes_->ragged : writer_.literal(1);
          writer_.count(writer_.literal(0), count, [&](const Symbol& lane) {
            writer_.lower_to(place,
                             writer_.load(writer_.advance(each, Type::u64, lane), Type::u64, 1));
          });
        });
  }

  void stores() {
    for (const ir::Store& store : kernel_.stores) {
      if (store.is_report) report(store);
    }
    if (geometry_.stages_items && lanes_) {
      const Symbol streams = writer_.lifted(geometry_.streams_stores ? 1 : 0);
      return items_.store(writer_.binary(not_equal, streams, writer_.literal(0)));
    }
    for (const ir::AccessGroup& group : ir::store_groups(kernel_)) {
      access_.store(group, writer_.values(group.values()), geometry_.streams_stores);
    }
  }

  bool is_along(const ir::Pass& pass) const { return schedule_.along == pass.loops.back(); }

  Integer run_count(const ir::Pass& pass, std::int64_t length) const {
    const auto outer = std::span(pass.loops).first(pass.loops.size() - 1);
    return kernel_.points(outer) * ceil_div(kernel_.extents[pass.loops.back()], length);
  }

  /// Walks the loops of `pass` in runs of `length` steps of the last.
  void runs(const ir::Pass& pass, std::int64_t length,
            const std::function<void(const Run&)>& body) {
    const ir::Var last = pass.loops.back();
    const Symbol final_run = writer_.lifted(run_count(pass, length) - 1);
    const Symbol runs_in_loop = writer_.lifted(ceil_div(kernel_.extents[last], length));
    const auto counter = writer_.cell(writer_.literal(0));
    loops(std::span(pass.loops).first(pass.loops.size() - 1), [&] {
      writer_.count(writer_.literal(0), runs_in_loop, [&](const Symbol& run) {
        const Symbol begin = writer_.binary(multiply, run, writer_.literal(length));
        const Symbol size = writer_.minimum(writer_.binary(subtract, writer_.extent(last), begin),
                                            writer_.literal(length));
        const Symbol number = writer_.get(counter);
        body({{begin, writer_.binary(add, begin, size)},
              number,
              writer_.binary(equal, number, final_run)});
        writer_.set(counter, writer_.binary(add, number, writer_.literal(1)));
      });
    });
  }

  std::string reserve(Integer bytes) {
    constexpr std::int64_t alignment = 64;
    const Symbol offset = writer_.lifted(scratch_bytes_);
    scratch_bytes_ += ceil_div(bytes, alignment) * alignment;
    return writer_.advance("%scratch", Type::u8, offset);
  }

  /// Room for `Accumulator::carry` over so many runs.
  std::string reserve_stack(Integer level_bytes, Integer runs) {
    const auto levels = [](std::uint64_t count) { return std::bit_width(count) + 1; };
    return reserve(level_bytes * derive(levels, runs));
  }

  /// Counts runs of one vector each, and asks whether to go on when enough have passed.
  void poll(Integer runs = 1) {
    if (!runs_to_poll_) return;
    const Symbol left = writer_.binary(subtract, writer_.get(*runs_to_poll_), writer_.lifted(runs));
    writer_.set(*runs_to_poll_, left);
    writer_.branch(
        writer_.binary(less, writer_.literal(0), left), [] {},
        [&] {
          writer_.set(*runs_to_poll_, writer_.literal(runs_between_polls));
          writer_.return_unless(
              writer_.lifted(reinterpret_cast<std::intptr_t>(&runtime::keep_going)));
        });
  }

  /// Computes one step of `pass`, and calls `add(is_in_order, mask)`.
  template <class Add>
  void take_step(const ir::Pass& pass, const Add& add) {
    block(pass.body);
    const bool is_in_order = !is_along(pass) || !lanes_ || lanes_->sections == nullptr;
    if (!is_along(pass) || !lanes_ || !lanes_->ragged) return add(is_in_order, nullptr);
    const Symbol mask = access_.mask();
    add(is_in_order, &mask);
  }

  void add_step(const ir::Pass& pass, Accumulator& accumulator) {
    take_step(pass, [&](bool is_in_order, const Symbol* mask) {
      accumulator.add(writer_.values(ir::states(kernel_, pass)), is_in_order, mask);
    });
  }

  void walk(const ir::Pass& pass, const Interval& steps, const Body& step) {
    const ir::Var var = pass.loops.back();
    if (is_along(pass)) {
      return lane_loop(var, steps, pass.body, step,
                       has_walked_row_ ? std::nullopt : sections(var, whole(var)));
    }
    const auto in_a_loop = [&] { loop(var, steps, [&] { whole_or_ragged(pass.body, step); }); };
    if (!spells_out_runs(pass)) return in_a_loop();
    const auto spelled_out = [&] {
      for (std::int64_t i = 0; i < geometry_.strip_steps; ++i) {
        writer_.bind(var, writer_.binary(add, steps.begin, writer_.literal(i)));
        whole_or_ragged(pass.body, step);
      }
    };
    writer_.branch(writer_.binary(equal, length_of(steps), writer_.literal(geometry_.strip_steps)),
                   spelled_out, in_a_loop);
  }

  /// A strip's whole runs are spelled out if the body is small. Counts in a user's state are then
  /// constants, so that it needs no division.
  bool spells_out_runs(const ir::Pass& pass) const {
    if (!geometry_.in_strips || !lanes_ || lanes_->ragged) return false;
    return &pass == blocks_.back()[0].passes.data() && pass.body.size() == 1 &&
           pass.body[0].values.size() <= max_spelled_values && kernel_.scalar_loops.empty();
  }

  Symbol length_of(const Interval& steps) {
    return writer_.binary(subtract, steps.end, steps.begin);
  }

  void accumulate(const ir::Pass& pass, const Interval& steps, Accumulator& accumulator) {
    walk(pass, steps, [&] { add_step(pass, accumulator); });
  }

  SweptRun swept(const ir::Pass& pass, const Interval& steps, int lanes) {
    const auto walk_run = [this, &pass, steps](const SweptRun::Add& add) {
      walk(pass, steps, [&] { take_step(pass, add); });
    };
    const auto room = [this](std::int64_t bytes) { return reserve(bytes); };
    return {writer_, kernel_, pass, lanes, is_along(pass), length_of(steps), walk_run, room};
  }

  Symbol place_in_series(const Run& run) {
    return writer_.binary(bit_and, run.number, writer_.literal(series_runs - 1));
  }

  Symbol starts_series(const Run& run) {
    return writer_.binary(equal, place_in_series(run), writer_.literal(0));
  }

  /// Calls `ended` with the series as a run, if `run` is its last.
  void after_series(const Run& run, const std::function<void(const Run&)>& ended,
                    const Body& otherwise) {
    const Symbol is_full =
        writer_.binary(equal, place_in_series(run), writer_.literal(series_runs - 1));
    const Symbol goes_on = writer_.binary(bit_xor, writer_.binary(bit_or, is_full, run.is_last),
                                          writer_.constant(Type::boolean, 1));
    writer_.branch(goes_on, otherwise, [&] {
      ended({run.steps, writer_.binary(divide, run.number, writer_.literal(series_runs)),
             run.is_last});
    });
  }

  void reduce(const ir::Pass& pass) override {
    const int lanes = is_along(pass) || lanes_ ? geometry_.lanes : 1;
    const std::int64_t step_length = is_along(pass) ? lanes : 1;
    const bool has_sweeps = ir::has_sweeps(kernel_, pass);
    const int state_lanes = has_sweeps && is_along(pass) ? 1 : lanes;
    Accumulator total(writer_, kernel_, pass, state_lanes);
    const auto steps = run_count(pass, step_length);
    if (!has_sweeps && steps <= 2 * run_steps) {
      poll();
      loops(std::span(pass.loops).first(pass.loops.size() - 1),
            [&] { accumulate(pass, whole(pass.loops.back()), total); });
    } else if (pass.loops.size() == 1 && steps <= SweptRun::max_steps) {
      poll();
      total.set(swept(pass, whole(pass.loops.back()), lanes).by_itself());
    } else {
      const auto bytes = Accumulator::bytes(kernel_, pass, state_lanes);
      const auto stack = reserve_stack(bytes, run_count(pass, run_steps * step_length));
      const auto carry = [&](const Run& run) {
        total.carry(stack, writer_.literal(bytes), run.number, run.is_last);
      };
      runs(pass, run_steps * step_length, [&](const Run& run) {
        poll();
        if (has_sweeps) {
          swept(pass, run.steps, lanes).add_to(total, starts_series(run));
          return after_series(run, carry, [] {});
        }
        total.reset();
        accumulate(pass, run.steps, total);
        carry(run);
      });
    }
    writer_.set_results(pass, is_along(pass) ? total.merge_lanes() : total.get());
    has_walked_row_ |= is_along(pass);
  }

  /// The last block, with the runs of its one pass moved outside the lane loop.
  void strips(ir::Var var, const Interval& columns) {
    const ir::Block& inside = blocks_.back();
    const ir::Pass& pass = inside[0].passes[0];
    const auto lane_bytes = Accumulator::bytes(kernel_, pass, 1);
    const auto level_bytes =
        ceil_div(geometry_.tile.back(), geometry_.lanes) * geometry_.lanes * lane_bytes;
    const bool has_sweeps = ir::has_sweeps(kernel_, pass);
    const auto series = has_sweeps ? reserve(level_bytes) : "";
    const auto stack = reserve_stack(level_bytes, run_count(pass, geometry_.strip_steps));
    const Symbol level_distance = writer_.lifted(level_bytes);
    runs(pass, geometry_.strip_steps, [&](const Run& run) {
      poll(ceil_div(geometry_.tile.back(), geometry_.lanes));
      lane_loop(var, columns, inside, [&] {
        const Symbol column = writer_.binary(subtract, writer_.variable(var), columns.begin);
        const Symbol offset = writer_.binary(multiply, column, writer_.literal(lane_bytes));
        values(inside[0].values);
        Accumulator total(writer_, kernel_, pass, geometry_.lanes);
        const auto carry = [&](const Run& done) {
          total.carry(writer_.advance(stack, Type::u8, offset), level_distance, done.number,
                      done.is_last);
          writer_.branch(done.is_last, [&] {
            writer_.set_results(pass, total.get());
            values(inside[1].values);
            stores();
          });
        };
        if (!has_sweeps) {
          accumulate(pass, run.steps, total);
          return carry(run);
        }
        const auto so_far = writer_.advance(series, Type::u8, offset);
        total.set(total.load(so_far));
        swept(pass, run.steps, geometry_.lanes).add_to(total, starts_series(run));
        after_series(run, carry, [&] { total.store(so_far); });
      });
    });
  }

  const Geometry& geometry_;
  const schedule::Schedule& schedule_;
  const ir::Kernel& kernel_;
  const std::vector<ir::Block>& blocks_;
  LlvmWriter writer_;
  std::optional<Lanes> lanes_;
  std::optional<ir::Var> innermost_loop_;
  LaneAccess access_;
  ItemAccess items_;
  Integer scratch_bytes_;
  std::map<ir::ValueId, std::string> kept_rows_;
  bool has_walked_row_ = false;
  std::optional<LlvmWriter::Cell> runs_to_poll_;
};

}  // namespace

Code emit(const Geometry& geometry) { return Emitter(geometry).finish(); }

}  // namespace tilery::cpu
