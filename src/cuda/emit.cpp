#include "cuda/emit.h"

#include <fmt/format.h>

#include <algorithm>

#include "cuda/cuda_writer.h"
#include "index/range.h"
#include "ir/block_emitter.h"
#include "tilery/kernel/partition.h"

namespace tilery::cuda {
namespace {

using Body = CudaWriter::Body;

constexpr std::int64_t max_blocks = INT32_MAX;
constexpr int batch_steps = 4;
/// The state of a swept batch costs as much as several elements.
constexpr int swept_batch_steps = 8;
constexpr std::int64_t max_padded_batches = 8;

/// Loops count down what is left, and so need no room past an extent.
Type index_type(const ir::Kernel& kernel) {
  std::int64_t largest = kernel.points(kernel.loops);
  for (const ir::Reduction& reduction : kernel.reductions) {
    largest = std::max(largest, kernel.points(reduction.loops));
  }
  for (const ir::Expr* expr : kernel.expressions()) {
    largest = std::max(largest, index::magnitude(*expr, kernel.extents));
  }
  return largest <= INT32_MAX ? Type::i32 : Type::i64;
}

std::vector<std::string_view> texts(const std::vector<Symbol>& symbols) {
  std::vector<std::string_view> result;
  result.reserve(symbols.size());
  for (const Symbol& symbol : symbols) result.emplace_back(symbol.text);
  return result;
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
      tiles();
    }
    auto source = writer_.finish(geometry_.threads);
    return {std::move(source), std::move(writer_.arguments()), shape_,
            8 * size_of(writer_.index_type())};
  }

 private:
  void bind(ir::Var var, const std::string& expression) {
    writer_.bind(var, writer_.define(writer_.index_type(), expression));
  }

  /// Runs `body` with `unit` set to each number below `count`, a block of threads for each.
  void for_each_unit(std::int64_t count, const Body& body) {
    shape_.blocks = static_cast<unsigned>(std::min(count, max_blocks));
    shape_.threads = static_cast<unsigned>(geometry_.threads);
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
    for_each_unit(kernel::tile_count(count, block_rows), [&] {
      writer_.line(fmt::format("const auto rows = tile_at<Index>({}, {}, unit);",
                               writer_.lifted(count).text, block_rows));
      writer_.line(fmt::format("const Index row = threadIdx.x / {};", group));
      declare_kept_rows(block_rows);
      if (geometry_.short_row_bytes > 0) {
        writer_.line("extern __shared__ Word short_rows[];");
        shape_.shared_bytes = static_cast<unsigned>(geometry_.short_row_bytes * geometry_.threads);
      }
      writer_.scope("if (row < rows.size)", [&] {
        if (row_loops > 0) bind(kernel_.loops[0], "rows.offset + row");
        for (const ir::Block& outside : std::span(blocks_).first(row_loops + 1)) block(outside);
        if (geometry_.schedule.has_columns()) return columns(kernel_.loops.back());
        if (group == 1) return stores();
        writer_.scope("if (group.rank() == 0)", [&] { stores(); });
      });
    });
  }

  /// A `Column` of threads for each result.
  void shared_columns() {
    const auto width = geometry_.threads / geometry_.order.lanes;
    const auto count = geometry_.schedule.row_count();
    writer_.include("cuda/columns.cuh");
    writer_.line(fmt::format("const tilery::cuda::Column<{}, {}> group{{}};", geometry_.order.lanes,
                             geometry_.threads));
    for_each_unit(kernel::tile_count<std::int64_t>(count, width), [&] {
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
    std::int64_t words = 0;
    for (const ir::ValueId id : geometry_.nest.kept) {
      const Type type = kernel_.values[id].type;
      const auto start = writer_.lifted(words).text;
      writer_.line(fmt::format("auto* const kept{} = ({}*)(kept + {}) + row * {};", id,
                               cuda_type(type), start, writer_.extent(along).text));
      words += kernel::tile_count(block_rows * kernel_.extents[along] * size_of(type), 8);
    }
    shape_.shared_bytes = static_cast<unsigned>(8 * words);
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
  /// rows into shared memory, and then computes along the rows of the output.
  void tiles() {
    const ir::Var along = geometry_.transposition.along;
    const auto& staged = geometry_.transposition.loads;
    const ir::Var lane = kernel_.loops.back();
    const std::int64_t side = geometry_.tile_side;
    const auto high = kernel::tile_count(kernel_.extents[along], side);
    const auto wide = kernel::tile_count(kernel_.extents[lane], side);
    const auto planes = kernel_.points(std::span(kernel_.loops).first(kernel_.loops.size() - 2));
    std::vector<std::string> arrays;
    for (const ir::ValueId id : staged) {
      arrays.push_back(writer_.fresh("tile"));
      // The spare column puts the elements of a column in different banks.
      writer_.line(fmt::format("__shared__ {} {}[{}][{}];", cuda_type(kernel_.values[id].type),
                               arrays.back(), side, side + 1));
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
        for (std::size_t k = 0; k < arrays.size(); ++k) {
          writer_.line(fmt::format("{}[j][i] = {};", arrays[k], writer_.value(staged[k]).text));
        }
      });
      for_each_place("j", "i", [&] { compute_from_tiles(arrays); });
    });
  }

  void compute_from_tiles(const std::vector<std::string>& arrays) {
    const auto& staged = geometry_.transposition.loads;
    std::vector<ir::ValueId> rest;
    for (ir::ValueId id = 0; id < std::ssize(kernel_.values); ++id) {
      const auto found = std::ranges::find(staged, id);
      if (found == staged.end()) {
        rest.push_back(id);
      } else {
        writer_.value(id) =
            writer_.define(kernel_.values[id].type, arrays[found - staged.begin()] + "[j][i]");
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

  std::optional<std::string> short_rows(const ir::AccessGroup& group) {
    if (geometry_.short_row_bytes == 0 || !is_short_row(kernel_, group)) return std::nullopt;
    writer_.include("cuda/short_rows.cuh");
    return fmt::format("tilery::cuda::ShortRows<{}, {}>(rows.size, short_rows, {})",
                       group.members.size(), cuda_type(group.type),
                       geometry_.short_row_bytes * warp_threads / 8);
  }

  void values(const std::vector<ir::ValueId>& ids) override {
    for (const ir::AccessGroup& group : ir::load_groups(kernel_, ids)) {
      const auto mover = short_rows(group);
      writer_.set_values(group.values(),
                         mover ? writer_.load_with(*mover, group) : writer_.load(group));
    }
    for (const ir::ValueId id : ids) {
      const ir::Value& value = kernel_.values[id];
      if (value.kind == ir::Value::Kind::gather) {
        writer_.value(id) = writer_.gather(value.access, value.type, writer_.value(value.args[0]));
      } else if (value.kind != ir::Value::Kind::load) {
        writer_.compute(id);
      }
    }
  }

  void stores() {
    for (const ir::AccessGroup& group : ir::store_groups(kernel_)) {
      if (const auto mover = short_rows(group)) {
        writer_.store_with(*mover, group, writer_.values(group.values()));
      } else {
        writer_.store(group, writer_.values(group.values()));
      }
    }
  }

  /// Steps that fill no batch wait for memory one by one. In a short row that is most of the time.
  std::optional<std::int64_t> padded_steps(std::int64_t steps, int batch) const {
    const std::int64_t lanes = geometry_.order.lanes;
    const auto batches = kernel::tile_count(steps, batch * lanes);
    const auto left_over = steps % (batch * lanes);
    if (steps < lanes || batches > max_padded_batches || left_over <= lanes) return std::nullopt;
    return batches * batch * lanes;
  }

  void reduce(const ir::Pass& pass) override {
    const auto parts = ir::states(kernel_, pass);
    const std::string type = writer_.fresh("State");
    std::vector<Type> types;
    types.reserve(parts.size());
    for (const ir::ValueId part : parts) types.push_back(kernel_.values[part].type);
    const auto fields = [&](std::string_view object) { return fields_of(object, types); };
    const auto literal = [&](const std::vector<Symbol>& state) {
      return fmt::format("{}{{{}}}", type, fmt::join(texts(state), ", "));
    };
    const auto merge = [&] {
      writer_.line("return " + literal(writer_.merge(pass, fields("a"), fields("b"))) + ";");
    };
    const ir::Var var = pass.loops[0];
    const bool is_shared = geometry_.schedule.along == var || geometry_.down == var;
    const bool in_batches = pass.body.size() == 1 && geometry_.order.in_batches;
    const bool sweeps_batches = in_batches && ir::has_sweeps(kernel_, pass);
    const int batch = sweeps_batches ? swept_batch_steps : (in_batches ? batch_steps : 1);
    const std::string extent = writer_.extent(var).text;
    const auto padded = is_shared ? padded_steps(kernel_.extents[var], batch) : std::nullopt;
    const auto identity = literal(writer_.identity(pass));
    const auto element = [&] {
      // Past the end a thread does its first step again, so that no load waits for a branch.
      bind(var, padded ? fmt::format("step < {} ? step : group.rank()", extent) : "step");
      block(pass.body);
      const auto state = literal(writer_.values(parts));
      writer_.line(padded ? fmt::format("return step < {} ? {} : {};", extent, state, identity)
                          : fmt::format("return {};", state));
    };
    writer_.declare_struct(type, types);
    writer_.scope(fmt::format("const auto merge{0} = []({0} a, {0} b)", type), merge, "};");
    writer_.scope(fmt::format("const auto element{} = [&](Index step)", type), element, "};");
    std::string op = "merge" + type;
    if (sweeps_batches) {
      std::vector<std::vector<Symbol>> steps;
      while (std::ssize(steps) < batch)
        steps.push_back(fields(fmt::format("steps[{}]", steps.size())));
      writer_.scope(
          fmt::format("const auto merge_batch{0} = [](const {0}* steps)", type),
          [&] { writer_.line("return " + literal(writer_.merge_batch(pass, steps)) + ";"); }, "};");
      writer_.include("cuda/batches.cuh");
      op = fmt::format("tilery::cuda::batched({}, merge_batch{})", op, type);
    }

    const auto total = writer_.fresh("total");
    const auto call = geometry_.down == var ? fmt::format("group.reduce<{}>(", batch)
                                            : fmt::format("joint_transform_reduce<{}>({}, ", batch,
                                                          is_shared ? "group" : "Solo{}");
    writer_.line(fmt::format("const auto {0} = {1}{2}, {3}, {4}, element{5});", total, call,
                             padded ? writer_.lifted(*padded).text : extent, identity, op, type));
    writer_.set_results(pass, fields(total));
  }

  const Geometry& geometry_;
  const ir::Kernel& kernel_;
  const std::vector<ir::Block>& blocks_;
  CudaWriter writer_;
  LaunchShape shape_;
};

}  // namespace

Code emit(const Geometry& geometry) { return Emitter(geometry).finish(); }

}  // namespace tilery::cuda
