#include <algorithm>
#include <map>

#include "index/range.h"
#include "index/simplify.h"
#include "ir/rewrite.h"
#include "plan/fusion.h"
#include "plan/item_axes.h"
#include "plan/item_program.h"
#include "scalar/reports.h"
#include "scalar/value_ops.h"

namespace tilery::plan {
namespace {

using index::Expr;
using ir::ValueId;

/// One value, or two for a complex number.
using Parts = std::vector<ValueId>;

/// (offset, index, extent, stride) -> offset. No index can take it outside the axis.
scalar::Program step_along_axis() {
  scalar::Tracer tracer;
  const scalar::Value offset = tracer.input(ir::Type::i64);
  const scalar::Value given = tracer.input(ir::Type::i64);
  const scalar::Value extent = tracer.input(ir::Type::i64);
  const scalar::Value stride = tracer.input(ir::Type::i64);
  const scalar::Value place = select(given < 0, given + extent, given);
  const scalar::Value is_inside = convert(place, ir::Type::u64) < convert(extent, ir::Type::u64);
  return tracer.finish({offset + select(is_inside, place, extent - 1) * stride});
}

class KernelWriter {
 public:
  KernelWriter(const Job& job, Fusion fusion)
      : job_(job), fusion_(std::move(fusion)), values_(fusion_.uses.size()) {}

  std::vector<ir::Kernel> finish() && {
    for (int entry = 0; entry < std::ssize(values_); ++entry) {
      for (const Use& use : fusion_.uses[entry]) values_[entry].push_back(element(entry, use));
    }
    for (Group& group : fusion_.groups) write_sinks(group);
    std::ranges::stable_sort(fusion_.groups, std::greater(), &Group::level);
    std::vector<ir::Kernel> kernels;
    for (Group& group : fusion_.groups) {
      kernels.push_back(std::move(group.builder).finish(group.loops));
      kernels.back().has_items = group.runs_item_program;
    }
    return kernels;
  }

 private:
  const Outline& node(int entry) const { return fusion_.outlines[entry]; }
  Home source(int entry) const { return home_at(job_.sources[entry].placement, node(entry)); }
  ir::Builder& builder(const Use& use) { return fusion_.groups[use.group].builder; }

  void write_sinks(Group& group) {
    // The elements of an item make one report, by the buffer and the address that it goes to.
    std::map<ir::Access, Parts> reports;
    for (const auto& [entry, number, placement, is_report] : group.sinks) {
      const Parts& parts = values_[entry][number];
      if (is_report) {
        Parts& least = reports[{placement.buffer, placement.byte_offset / size_of(ir::Type::u64)}];
        least = least.empty() ? parts
                              : group.builder.call(scalar::least_report().merge,
                                                   std::array{least[0], parts[0]});
        continue;
      }
      const Expr first = address(entry, fusion_.uses[entry][number], placement);
      std::int64_t part = 0;
      for (const ValueId value : parts) {
        group.builder.store({placement.buffer, first + part++}, value);
      }
    }
    for (const auto& [access, least] : reports) group.builder.store(access, least[0], true);
  }

  /// Within an item it is compiled in. Tying the plan to it spares each run a formula for it.
  Integer fixed_in_item(const Use& use, Integer number) const {
    constexpr std::int64_t max_fixed = 1024;
    const bool is_fixed = fusion_.groups[use.group].is_itemwise && absolute(number) <= max_fixed;
    return is_fixed ? Integer(std::int64_t{number}) : number;
  }

  Expr address(int entry, const Use& use, const Home& placement) {
    std::vector<Integer> strides = placement.strides;
    for (std::size_t axis = 0; axis < strides.size(); ++axis) {
      if (use.index[axis].is_constant()) strides[axis] = fixed_in_item(use, strides[axis]);
    }
    const Expr elements = index::dot(use.index, strides);
    const DType dtype = node(entry).dtype;
    const auto offset =
        fixed_in_item(use, placement.byte_offset) / size_of(scalar::part_type(dtype));
    return index::simplify(elements * scalar::part_count(dtype) + offset, builder(use).extents());
  }

  Parts input(int entry, const Use& use, std::size_t number) const {
    return values_[job_.function.inputs(entry)[number]][use.inputs[number]];
  }

  Parts all_inputs(int entry, const Use& use) const {
    Parts parts;
    for (std::size_t i = 0; i < use.inputs.size(); ++i) {
      std::ranges::copy(input(entry, use, i), std::back_inserter(parts));
    }
    return parts;
  }

  template <class Part>
  Parts each_part(int entry, const Part& part) const {
    Parts parts;
    for (int i = 0; i < scalar::part_count(node(entry).dtype); ++i) {
      parts.push_back(part(scalar::part_type(node(entry).dtype), i));
    }
    return parts;
  }

  Parts load(int entry, const Use& use, const Home& placement) {
    const Expr first = address(entry, use, placement);
    return each_part(entry, [&](ir::Type type, int part) {
      return builder(use).load(type, {placement.buffer, first + part, use.guards});
    });
  }

  Parts element(int entry, const Use& use) {
    const graph::Definition& how = *job_.function.entries[entry].definition;
    if (use.is_table) return {};
    if (use.is_loaded) return load(entry, use, fusion_.homes[entry]);
    if (how.as<graph::Stored>() != nullptr) return load(entry, use, source(entry));
    if (how.as<graph::Constant>() != nullptr) {
      return each_part(entry, [&](ir::Type type, int part) {
        return builder(use).scalar(type, job_.sources[entry].first_scalar + part);
      });
    }
    if (how.as<graph::Positions>() != nullptr) return {position(use, ir::Type::i64, use.index[0])};
    if (how.as<graph::Call>() != nullptr) return run_item_program(entry, use);
    if (const auto* result = how.as<graph::Result>()) return pick(entry, use, result->number);
    if (const auto* elementwise = how.as<graph::Elementwise>()) {
      return builder(use).call(elementwise->function->program, all_inputs(entry, use), use.guards);
    }
    if (const auto* concat = how.as<graph::Concat>()) return select_piece(entry, use, concat->axis);
    if (const auto* reduce = how.as<graph::Reduce>()) {
      const Parts results = reduced(entry, use, *reduce);
      return each_part(entry,
                       [&](ir::Type, int part) { return results[reduce->first_part + part]; });
    }
    const Use& first = fusion_.uses[job_.function.inputs(entry)[0]][use.inputs[0]];
    if (first.is_table) return look_up(entry, use, how.as<graph::Gather>());
    return input(entry, use, 0);
  }

  /// Those in an item are constants, so that an identity matrix costs nothing.
  ValueId position(const Use& use, ir::Type type, const Expr& expr) {
    const bool is_in_item = fusion_.groups[use.group].is_itemwise && expr.is_constant() &&
                            expr.constant() >= 0 && expr.constant() < max_spelled_steps;
    return is_in_item ? builder(use).constant(type, std::int64_t{expr.constant()})
                      : builder(use).position(type, expr);
  }

  /// The parts of all its results.
  Parts run_item_program(int call, const Use& use) {
    Parts inputs;
    auto next = use.inputs.begin();
    for (const int operand : job_.function.inputs(call)) {
      const std::int64_t size = points_of(node(operand).shape, Axes().set() << use.index.size());
      for (std::int64_t i = 0; i < size; ++i) {
        std::ranges::copy(values_[operand][*next++], std::back_inserter(inputs));
      }
    }
    return builder(use).call(program_of(call).program, inputs, use.guards);
  }

  const ItemProgram& program_of(int call) {
    auto& program = programs_[call];
    if (!program) program = item_program_of(job_.function, call);
    return *program;
  }

  /// The element of an item's result. Where loops run over the item, it is selected from all.
  Parts pick(int entry, const Use& use, int result) {
    ir::Builder& code = builder(use);
    const int call = job_.function.inputs(entry)[0];
    const Parts& outputs = values_[call][use.inputs[0]];
    const Axes item = Axes().set() << fusion_.uses[call][use.inputs[0]].index.size();
    const Expr place = place_among(item, use.index, node(entry).shape, code);
    const auto [low, high] = index::range(place, code.extents());
    const std::int64_t size = points_of(node(entry).shape, item);
    const std::int64_t first = min(max(low, 0), size - 1);
    const std::int64_t last = min(high, size - 1);
    return each_part(entry, [&](ir::Type type, int part) {
      const auto output = [&](std::int64_t element) {
        return outputs[program_of(call).first_outputs[result] +
                       element * scalar::part_count(node(entry).dtype) + part];
      };
      ValueId value = output(first);
      for (std::int64_t element = first + 1; element <= last; ++element) {
        value = code.apply(ir::Primitive::select, type,
                           std::array{code.guard(place - element), output(element), value});
      }
      return value;
    });
  }

  /// Counts the elements along `axes`, the last one fastest.
  static Expr place_among(Axes axes, const index::Map& index, const index::Extents& shape,
                          const ir::Builder& code) {
    Expr place;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      if (axes[axis]) place = place * shape[axis] + index[axis];
    }
    return place.is_affine() ? place : index::simplify(place, code.extents());
  }

  /// Without a gather, it is a plain load.
  Parts look_up(int entry, const Use& use, const graph::Gather* gather) {
    ir::Builder& code = builder(use);
    const int table = job_.function.inputs(entry)[0];
    const Use& start = fusion_.uses[table][use.inputs[0]];
    const Home placement = start.is_loaded ? fusion_.homes[table] : source(table);
    if (gather == nullptr) return load(table, start, placement);
    ValueId offset = code.constant(ir::Type::i64, 0);
    std::size_t next_input = 1;
    for (std::size_t axis = 0; axis < gather->map.size(); ++axis) {
      if (!gather->looks_up(axis)) continue;
      const auto stride = placement.strides[axis] * scalar::part_count(node(entry).dtype);
      offset = code.call(step_along_axis(),
                         std::array{offset, input(entry, use, next_input++)[0],
                                    code.position(ir::Type::i64, node(table).shape[axis]),
                                    stride == 1 ? code.constant(ir::Type::i64, 1)
                                                : position(use, ir::Type::i64, stride)})[0];
    }
    const Expr first = address(table, start, placement);
    return each_part(entry, [&](ir::Type type, int part) {
      return code.gather(type, {placement.buffer, first + part, start.guards}, offset);
    });
  }

  Parts select_piece(int entry, const Use& use, int axis) {
    ir::Builder& code = builder(use);
    Parts result;
    Integer start;
    for (std::size_t i = 0; i < use.inputs.size(); ++i) {
      if (use.inputs[i] >= 0) {
        Parts piece = input(entry, use, i);
        if (!result.empty()) {
          const ValueId reached = code.guard(use.index[axis] - start);
          piece = each_part(entry, [&](ir::Type type, int part) {
            return code.apply(ir::Primitive::select, type,
                              std::array{reached, piece[part], result[part]});
          });
        }
        result = std::move(piece);
      }
      start += node(job_.function.inputs(entry)[i]).shape[axis];
    }
    // No piece is reached only where an outer guard fails anyway.
    if (!result.empty()) return result;
    return each_part(entry, [&](ir::Type type, int) { return code.constant(type, 0); });
  }

  Parts reduced(int entry, const Use& use, const graph::Reduce& reduce) {
    ir::Builder& code = builder(use);
    const scalar::Reducer& reducer = *reduce.reducer;
    if (use.inputs[0] < 0) return code.call(reducer.finish, code.call(reducer.identity, {}));
    const auto fields = job_.function.inputs(entry);
    std::vector<Parts> states;
    for (auto next = use.inputs.begin(); next != use.inputs.end();) {
      const index::Map& index = fusion_.uses[fields[0]][*next].index;
      Parts args;
      for (const int field : fields) {
        std::ranges::copy(values_[field][*next++], std::back_inserter(args));
      }
      args.push_back(position(use, reducer.lift.inputs.back(),
                              place_among(reduce.axes, index, node(fields[0]).shape, code)));
      states.push_back(code.call(reducer.lift, args));
    }
    return code.call(reducer.finish, code.reduce(reducer, use.reduced,
                                                 ir::merge_contracting(code, reducer, states)));
  }

  const Job& job_;
  Fusion fusion_;
  /// For each use of each entry.
  std::vector<std::vector<Parts>> values_;
  std::map<int, std::shared_ptr<const ItemProgram>> programs_;
};

}  // namespace

std::vector<ir::Kernel> build_kernels(const Job& job, Fusion fusion) {
  return KernelWriter(job, std::move(fusion)).finish();
}

}  // namespace tilery::plan
