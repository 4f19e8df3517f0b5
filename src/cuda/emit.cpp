#include "cuda/emit.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "cuda/cuda_writer.h"
#include "cuda/short_rows.h"
#include "cuda/swept_batch.h"
#include "index/range.h"
#include "ir/block_emitter.h"

namespace tilery::cuda {
namespace {

using Body = CudaWriter::Body;

constexpr std::int64_t max_blocks = INT32_MAX;
constexpr int batch_steps = 4;
constexpr std::int64_t max_padded_batches = 8;
/// Of what all items share. Short rows leave this much of the 48 KiB that any block may have.
constexpr std::int64_t min_staged_bytes = 64;
constexpr std::int64_t max_staged_bytes = 7 << 10;

/// Loops count down what is left, and so need no room past an extent.
Type index_type(const ir::Kernel& kernel) {
  Integer largest = kernel.points(kernel.loops);
  for (const ir::Reduction& reduction : kernel.reductions) {
    largest = max(largest, kernel.points(reduction.loops));
  }
  for (const ir::Expr* expr : kernel.expressions()) {
    largest = max(largest, index::magnitude(*expr, kernel.extents));
  }
  return largest <= INT32_MAX ? Type::i32 : Type::i64;
}

std::vector<std::string_view> texts(const std::vector<Symbol>& symbols) {
  std::vector<std::string_view> result;
  result.reserve(symbols.size());
  for (const Symbol& symbol : symbols) result.emplace_back(symbol.text);
  return result;
}

std::vector<Type> types_of(const std::vector<Symbol>& symbols) {
  std::vector<Type> result;
  result.reserve(symbols.size());
  for (const Symbol& symbol : symbols) result.push_back(symbol.type);
  return result;
}

std::string literal(std::string_view type, const std::vector<Symbol>& fields) {
  return fmt::format("{}{{{}}}", type, fmt::join(texts(fields), ", "));
}

class Emitter final : public ir::BlockEmitter {
 public:
  explicit Emitter(const Geometry& geometry)
      : geometry_(geometry),
        kernel_(geometry.schedule.kernel),
        blocks_(geometry.nest.blocks),
        writer_(kernel_, index_type(kernel_)) {}

  Code finish() && {
    if (geometry_.down) {
      shared_columns();
    } else if (geometry_.transposition.loads.empty()) {
      rows();
    } else {
      transposed_tiles();
    }
    auto source = writer_.finish(geometry_.threads);
    return {std::move(source), std::move(writer_.arguments()), blocks_in_grid_, shared_bytes_,
            8 * size_of(writer_.index_type())};
  }

 private:
  void bind(ir::Var var, const std::string& expression) {
    writer_.bind(var, writer_.define(writer_.index_type(), expression));
  }

  /// Runs `body` with `unit` set to each number below `count`, a block of threads for each.
  void for_each_unit(Integer count, const Body& body) {
    blocks_in_grid_ = min(count, max_blocks);
    if (writer_.index_type() == Type::i32) {
      writer_.line("const Index unit = blockIdx.x;");
      return body();
    }
    writer_.scope(fmt::format("for (Index unit = blockIdx.x; unit < {}; unit += gridDim.x)",
                              writer_.lifted(count).text),
                  body);
  }

  /// A group of threads for each row.
  void rows() {
    const std::size_t row_loops = geometry_.schedule.row_loops;
    const int group = geometry_.order.lanes;
    const std::int64_t block_rows = geometry_.threads / group;
    const auto count = geometry_.schedule.row_count();
    const auto* kind = group > warp_threads ? "WorkGroupOf" : "SubGroup";
    if (group > 1) writer_.line(fmt::format("const {}<{}> group{{}};", kind, group));
    for_each_unit(ceil_div(count, block_rows), [&] {
      writer_.line(fmt::format("const auto rows = tile_at<Index>({}, {}, unit);",
                               writer_.lifted(count).text, block_rows));
      writer_.line(fmt::format("const Index row = threadIdx.x / {};", group));
      declare_kept_rows(block_rows);
      if (geometry_.short_row_bytes > 0) return through_short_rows();
      writer_.scope("if (row < rows.size)", [&] {
        if (row_loops > 0) bind(kernel_.loops[0], "rows.offset + row");
        for (const ir::Block& outside : std::span(blocks_).first(row_loops + 1)) block(outside);
        if (geometry_.schedule.has_columns()) return columns(kernel_.loops.back());
        if (group == 1) return stores();
        writer_.scope("if (group.rank() == 0)", [&] { stores(); });
      });
    });
  }

  /// Past the end a thread does the last row again, so that all come to the barriers.
  void through_short_rows() {
    writer_.line("extern __shared__ __align__(16) unsigned char short_rows[];");
    shared_bytes_ = std::int64_t{geometry_.short_row_bytes} * geometry_.threads;
    bind(kernel_.loops[0], "rows.offset + min(row, rows.size - 1)");
    for (const ir::Block& each : blocks_) block(each);
    stores();
  }

  /// A `Column` of threads for each result.
  void shared_columns() {
    const auto width = geometry_.threads / geometry_.order.lanes;
    const auto count = geometry_.schedule.row_count();
    writer_.include("cuda/columns.cuh");
    writer_.line(fmt::format("const tilery::cuda::Column<{}, {}> group{{}};", geometry_.order.lanes,
                             geometry_.threads));
    for_each_unit(ceil_div(count, width), [&] {
      writer_.line(fmt::format("const auto rows = tile_at<Index>({}, {}, unit);",
                               writer_.lifted(count).text, width));
      writer_.line(fmt::format("const Index row = threadIdx.x % {};", width));
      // Past the end a thread does the last result again, so that all come to the barriers.
      if (!kernel_.loops.empty()) bind(kernel_.loops[0], "rows.offset + min(row, rows.size - 1)");
      for (const ir::Block& each : blocks_) block(each);
      writer_.scope("if (threadIdx.x < rows.size)", [&] { stores(); });
    });
  }

  /// Every walk gives a thread the same steps, so it reads only what it wrote and needs no barrier.
  void declare_kept_rows(std::int64_t block_rows) {
    if (geometry_.nest.kept.empty()) return;
    const ir::Var along = *geometry_.schedule.along;
    writer_.line("extern __shared__ Word kept[];");
    Integer words;
    for (const ir::ValueId id : geometry_.nest.kept) {
      const Type type = kernel_.values[id].type;
      const auto start = writer_.lifted(words).text;
      writer_.line(fmt::format("auto* const kept{} = ({}*)(kept + {}) + row * {};", id,
                               cuda_type(type), start, writer_.extent(along).text));
      words += ceil_div(block_rows * kernel_.extents[along] * size_of(type), 8);
    }
    shared_bytes_ = 8 * words;
  }

  std::string kept_place(ir::ValueId id) {
    return fmt::format("kept{}[{}]", id, writer_.variable(*geometry_.schedule.along).text);
  }

  void columns(ir::Var var) {
    const std::string extent = writer_.extent(var).text;
    writer_.scope(
        fmt::format("for (Index left = {} - group.rank(); left > 0; left -= group.size())", extent),
        [&] {
          bind(var, extent + " - left");
          block(blocks_.back());
          stores();
        });
  }

  /// A block of threads for each square tile. It reads the transposed operands along their own
  /// rows into panels of shared memory, and then computes along the rows of the output.
  void transposed_tiles() {
    const ir::Var along = geometry_.transposition.along;
    const auto& staged = geometry_.transposition.loads;
    const ir::Var lane = kernel_.loops.back();
    const std::int64_t side = geometry_.tile_side;
    const auto high = ceil_div(kernel_.extents[along], side);
    const auto wide = ceil_div(kernel_.extents[lane], side);
    const auto planes = kernel_.points(std::span(kernel_.loops).first(kernel_.loops.size() - 2));
    std::vector<std::string> panels;
    for (const ir::ValueId id : staged) {
      panels.push_back(writer_.fresh("panel"));
      // The spare column puts the elements of a column in different banks.
      writer_.line(fmt::format("__shared__ {} {}[{}][{}];", cuda_type(kernel_.values[id].type),
                               panels.back(), side, side + 1));
    }
    const auto for_each_place = [&](std::string_view x_axis, std::string_view y_axis,
                                    const Body& body) {
      const auto y_step = geometry_.threads / side;
      writer_.line(kernel_.values.size() <= max_batched_values ? "#pragma unroll"
                                                               : "#pragma unroll 1");
      writer_.scope(fmt::format("for (int step = 0; step < {}; ++step)", side / y_step), [&] {
        writer_.line(
            fmt::format("const Index {} = threadIdx.x % {}, {} = threadIdx.x / {} + step * {};",
                        x_axis, side, y_axis, side, y_step));
        // Past the edge the last element is read again, so that no load waits for a branch.
        bind(along, "down.offset + min(i, down.size - 1)");
        bind(lane, "across.offset + min(j, across.size - 1)");
        body();
      });
      writer_.line("group_barrier(WorkGroup{});");
    };
    for_each_unit(planes * high * wide, [&] {
      const auto columns = writer_.lifted(wide).text;
      const auto rows = writer_.lifted(high).text;
      writer_.line(fmt::format("const auto across = tile_at<Index>({}, {}, unit % {});",
                               writer_.extent(lane).text, side, columns));
      writer_.line(fmt::format("const auto down = tile_at<Index>({}, {}, unit / {} % {});",
                               writer_.extent(along).text, side, columns, rows));
      if (kernel_.loops.size() > 2)
        bind(kernel_.loops[0], fmt::format("unit / {} / {}", columns, rows));
      for_each_place("i", "j", [&] {
        values(staged);
        for (std::size_t k = 0; k < panels.size(); ++k) {
          writer_.line(fmt::format("{}[j][i] = {};", panels[k], writer_.value(staged[k]).text));
        }
      });
      for_each_place("j", "i", [&] { compute_from_panels(panels); });
    });
  }

  void compute_from_panels(const std::vector<std::string>& panels) {
    const auto& staged = geometry_.transposition.loads;
    std::vector<ir::ValueId> rest;
    for (ir::ValueId id = 0; id < std::ssize(kernel_.values); ++id) {
      const auto found = std::ranges::find(staged, id);
      if (found == staged.end()) {
        rest.push_back(id);
      } else {
        writer_.value(id) =
            writer_.define(kernel_.values[id].type, panels[found - staged.begin()] + "[j][i]");
      }
    }
    values(rest);
    writer_.scope("if (i < down.size && j < across.size)", [&] { stores(); });
  }

  void recall(ir::ValueId id) override {
    writer_.value(id) = writer_.define(kernel_.values[id].type, kept_place(id));
  }

  void keep(ir::ValueId id) override {
    writer_.line(fmt::format("{} = {};", kept_place(id), writer_.value(id).text));
  }

  /// Declares the `ShortRows` that moves `group`, if it has one, and gives its name.
  std::optional<std::string> short_rows(const ir::AccessGroup& group, bool is_stored) {
    const auto row =
        geometry_.short_row_bytes > 0 ? short_row_of(kernel_, group, is_stored) : std::nullopt;
    if (!row) return std::nullopt;
    const std::string name = writer_.fresh("rows");
    writer_.include("cuda/short_rows.cuh");
    writer_.line(fmt::format(
        "tilery::cuda::ShortRows<{}, {}, {}, {}, {}, {}> {}(rows.size, short_rows, {});",
        cuda_type(group.type), row->length, row->span, row->width, row->unit, row->pitch, name,
        geometry_.short_row_bytes * warp_threads));
    return name;
  }

  /// A group that all items share. It is loaded piece by piece, where that is needed.
  struct Common {
    ir::AccessGroup group;
    std::string pointer;
  };

  /// Copies it to shared memory, from which a warp reads one place in half the time, and which the
  /// items cannot push it out of. False if it is not worth that, or has no room.
  bool stage(Common& common) {
    auto& [group, pointer] = common;
    const std::int64_t span = group.members.back().offset + 1;
    const std::int64_t bytes = ceil_div(span * size_of(group.type), access_bytes) * access_bytes;
    if (geometry_.short_row_bytes == 0 || size_of(group.type) < 4 || bytes < min_staged_bytes ||
        staged_bytes_ + bytes > max_staged_bytes) {
      return false;
    }
    staged_bytes_ += bytes;
    const std::string name = writer_.fresh("common");
    writer_.line(
        fmt::format("__shared__ __align__(16) {} {}[{}];", cuda_type(group.type), name, span));
    writer_.line(fmt::format("tilery::cuda::copy_in_block<{}>({}, {});", geometry_.threads, name,
                             std::exchange(pointer, name)));
    group.first.address = 0;
    return true;
  }

  /// Starts the loads among `ids`, but for those that it gives.
  std::vector<Common> load_early(const std::vector<ir::ValueId>& ids) {
    std::vector<Common> shared;
    std::vector<std::string> movers;
    for (ir::AccessGroup& group :
         geometry_.short_row_bytes > 0 ? load_rows(kernel_, ids) : ir::load_groups(kernel_, ids)) {
      if (const auto mover = short_rows(group, false)) {
        writer_.line(fmt::format("{}.fetch({});", *mover, writer_.pointer(group, false)));
        for (const auto& [offset, id] : group.members) {
          writer_.value(id) = {fmt::format("{}[{}]", *mover, offset), group.type};
        }
        movers.push_back(*mover);
      } else if (kernel_.has_items && group.first.variables().none() &&
                 group.first.guards.empty()) {
        shared.push_back({group, writer_.pointer(group, false)});
      } else {
        writer_.set_values(group.values(), writer_.load(group));
      }
    }
    bool has_staged = false;
    for (Common& common : shared) has_staged |= stage(common);
    for (const std::string& mover : movers) writer_.line(mover + ".take();");
    if (has_staged) writer_.line("__syncthreads();");
    return shared;
  }

  void values(const std::vector<ir::ValueId>& ids) override {
    struct Piece {
      const Common* common;
      std::size_t start;
    };
    const auto shared = load_early(ids);
    std::map<ir::ValueId, Piece> late;
    for (const Common& common : shared) {
      const auto& members = common.group.members;
      for (std::size_t start = 0, i = 0; i < members.size(); ++i) {
        if (i == start + access_width(common.group, start)) start = i;
        late[members[i].value] = {&common, start};
      }
    }
    for (const ir::ValueId id : ids) {
      const ir::Value& value = kernel_.values[id];
      if (value.is_address()) {
        writer_.value(id) = writer_.address(value.access, static_cast<Type>(value.bits));
      } else if (value.kind == ir::Value::Kind::gather) {
        writer_.value(id) = writer_.gather(value.access, value.type, writer_.value(value.args[0]));
      } else if (value.kind != ir::Value::Kind::load) {
        writer_.compute(id);
      } else if (late.contains(id)) {
        auto [common, member] = late[id];
        const auto& [group, pointer] = *common;
        for (const Symbol& loaded : writer_.load_piece(group, pointer, "", member)) {
          const ir::ValueId neighbour = group.members[member++].value;
          writer_.value(neighbour) = loaded;
          late.erase(neighbour);
        }
      }
    }
  }

  void stores() {
    for (const ir::AccessGroup& group : ir::store_groups(kernel_)) {
      const auto values = writer_.values(group.values());
      if (const auto mover = short_rows(group, true)) {
        writer_.line(fmt::format("{}.store({}, {{{}}});", *mover, writer_.pointer(group, true),
                                 fmt::join(texts(values), ", ")));
      } else if (geometry_.short_row_bytes > 0) {
        writer_.scope("if (row < rows.size)", [&] { writer_.store(group, values); });
      } else {
        writer_.store(group, values);
      }
    }
    for (const auto& [access, value, is_report] : kernel_.stores) {
      if (!is_report) continue;
      writer_.arguments().add_report(access.buffer, access.address.constant());
      const std::string place = writer_.pointer({access, Type::u64, {}}, true);
      writer_.line(
          fmt::format("if ({0} != ~0ull) atomicMin({1}, {0});", writer_.value(value).text, place));
    }
  }

  /// Steps that fill no batch wait for memory one by one. In a short row that is most of the time.
  std::optional<Integer> padded_steps(Integer steps, int batch) const {
    const std::int64_t lanes = geometry_.order.lanes;
    const auto batches = ceil_div(steps, batch * lanes);
    const auto left_over = steps % (batch * lanes);
    if (steps < lanes || batches > max_padded_batches || left_over <= lanes) return std::nullopt;
    return batches * batch * lanes;
  }

  bool is_shared(const ir::Pass& pass) const {
    return geometry_.schedule.along == pass.loops[0] || geometry_.down == pass.loops[0];
  }

  void reduce(const ir::Pass& pass) override {
    const std::string type = writer_.fresh("State");
    const auto identity = writer_.identity(pass);
    const auto fields = [&](std::string_view name) { return fields_of(name, types_of(identity)); };
    const auto merge = [&] {
      writer_.line("return " + literal(type, writer_.merge(pass, fields("a"), fields("b"))) + ";");
    };
    writer_.declare_struct(type, types_of(identity));
    writer_.line(fmt::format("const auto identity{} = {};", type, literal(type, identity)));
    writer_.scope(fmt::format("const auto merge{0} = []({0} a, {0} b)", type), merge, "};");
    const auto call = ir::has_sweeps(kernel_, pass) ? swept(pass, type) : merged(pass, type);
    const auto total = writer_.fresh("total");
    writer_.line(fmt::format("const auto {} = {};", total, call));
    writer_.set_results(pass, fields(total));
  }

  /// Spells the total of a pass whose steps each give a state.
  std::string merged(const ir::Pass& pass, const std::string& type) {
    const ir::Var var = pass.loops[0];
    const int batch = pass.body.size() == 1 && geometry_.order.in_batches ? batch_steps : 1;
    const std::string extent = writer_.extent(var).text;
    const auto padded = is_shared(pass) ? padded_steps(kernel_.extents[var], batch) : std::nullopt;
    const auto element = [&] {
      // Past the end a thread does its first step again, so that no load waits for a branch.
      bind(var, padded ? fmt::format("step < {} ? step : group.rank()", extent) : "step");
      block(pass.body);
      const auto state = literal(type, writer_.values(ir::states(kernel_, pass)));
      writer_.line(padded ? fmt::format("return step < {} ? {} : identity{};", extent, state, type)
                          : fmt::format("return {};", state));
    };
    writer_.scope(fmt::format("const auto element{} = [&](Index step)", type), element, "};");
    const auto call = geometry_.down == var ? fmt::format("group.reduce<{}>(", batch)
                                            : fmt::format("joint_transform_reduce<{}>({}, ", batch,
                                                          is_shared(pass) ? "group" : "Solo{}");
    return fmt::format("{0}{1}, identity{2}, merge{2}, element{2})", call,
                       padded ? writer_.lifted(*padded).text : extent, type);
  }

  /// Spells the total of a pass in which only whole batches give states. They are numbered as steps
  /// are: lane after lane.
  std::string swept(const ir::Pass& pass, const std::string& type) {
    const std::string group = is_shared(pass) ? "group" : "Solo{}";
    const std::int64_t lanes = is_shared(pass) ? geometry_.order.lanes : 1;
    const Integer steps = kernel_.extents[pass.loops[0]];
    const auto batch = static_cast<int>(min(pass.body.size() == 1 ? geometry_.order.swept_steps : 1,
                                            bit_ceil(ceil_div(steps, lanes))));
    const auto whole = steps / (batch * lanes) * lanes;
    const auto padded = min(steps % (batch * lanes), lanes);
    const auto sweep = [&] {
      writer_.line(fmt::format("const Index first = number / {0} * {1} + {2}.rank();", lanes,
                               batch * lanes, group));
      const auto sweep_whole = [&] { sweep_batch(pass, type, batch, lanes, false); };
      if (padded == 0) return sweep_whole();
      if (whole > 0)
        writer_.scope(fmt::format("if (number < {})", writer_.lifted(whole).text), sweep_whole);
      sweep_batch(pass, type, batch, lanes, true);
    };
    writer_.scope(fmt::format("const auto batch{} = [&](Index number)", type), sweep, "};");
    const auto share =
        fmt::format("detail::merge_share<1>({0}, {1}, identity{2}, merge{2}, batch{2}), merge{2}",
                    group, writer_.lifted(whole + padded).text, type);
    return geometry_.down == pass.loops[0] ? fmt::format("group.merge({})", share)
                                           : fmt::format("reduce_over_group({}, {})", group, share);
  }

  /// Returns the state of `count` steps, `stride` apart from `first`.
  void sweep_batch(const ir::Pass& pass, const std::string& type, int count, std::int64_t stride,
                   bool is_padded) {
    const ir::Var var = pass.loops[0];
    const auto left = writer_.define(writer_.index_type(), writer_.extent(var).text + " - first");
    std::vector<std::vector<Symbol>> steps;
    for (std::int64_t offset = 0; offset < count * stride; offset += stride) {
      const bool may_lack = is_padded && offset > 0;
      const auto exists = fmt::format("{} < {}", offset, left.text);
      // Past the end a thread does its first step again, so that no load waits for a branch.
      bind(var, may_lack ? fmt::format("{} ? first + {} : first", exists, offset)
                         : fmt::format("first + {}", offset));
      block(pass.body);
      steps.push_back(writer_.values(ir::states(kernel_, pass)));
      if (may_lack) steps.back() = or_identity(writer_, kernel_, pass, exists, steps.back());
    }
    writer_.line("return " + literal(type, merge_batch(writer_, kernel_, pass, steps)) + ";");
  }

  const Geometry& geometry_;
  const ir::Kernel& kernel_;
  const std::vector<ir::Block>& blocks_;
  CudaWriter writer_;
  Integer blocks_in_grid_;
  Integer shared_bytes_;
  std::int64_t staged_bytes_ = 0;
};

}  // namespace

Code emit(const Geometry& geometry) { return Emitter(geometry).finish(); }

}  // namespace tilery::cuda
