#include <algorithm>

#include "index/simplify.h"
#include "plan/fusion.h"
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
    for (const Group& group : fusion_.groups) {
      for (const auto& [entry, number, placement] : group.sinks) {
        const Use& use = fusion_.uses[entry][number];
        const Expr first = address(entry, use, placement);
        std::int64_t part = 0;
        for (const ValueId value : values_[entry][number]) {
          builder(use).store({placement.buffer, first + part++}, value);
        }
      }
    }
    std::ranges::stable_sort(fusion_.groups, std::greater(), &Group::level);
    std::vector<ir::Kernel> kernels;
    for (Group& group : fusion_.groups) {
      kernels.push_back(std::move(group.builder).finish(group.loops));
    }
    return kernels;
  }

 private:
  const Outline& node(int entry) const { return fusion_.outlines[entry]; }
  Home source(int entry) const { return home_at(job_.sources[entry].placement, node(entry)); }
  ir::Builder& builder(const Use& use) { return fusion_.groups[use.group].builder; }

  Expr address(int entry, const Use& use, const Home& placement) {
    const Expr elements = index::dot(use.index, placement.strides);
    const DType dtype = node(entry).dtype;
    const auto offset = placement.byte_offset / size_of(scalar::part_type(dtype));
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
    if (how.as<graph::Positions>() != nullptr) {
      return {builder(use).position(ir::Type::i64, use.index[0])};
    }
    if (const auto* elementwise = how.as<graph::Elementwise>()) {
      return builder(use).call(elementwise->function->program, all_inputs(entry, use));
    }
    if (const auto* concat = how.as<graph::Concat>()) return select_piece(entry, use, concat->axis);
    if (const auto* reduce = how.as<graph::Reduce>()) {
      const Parts results = reduced(entry, use, *reduce->reducer);
      return each_part(entry,
                       [&](ir::Type, int part) { return results[reduce->first_part + part]; });
    }
    if (how.stores_first_input()) return look_up(entry, use, how.as<graph::Gather>());
    return input(entry, use, 0);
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
                                                : code.position(ir::Type::i64, stride)})[0];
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

  Parts reduced(int entry, const Use& use, const scalar::Reducer& reducer) {
    ir::Builder& code = builder(use);
    if (use.inputs[0] < 0) return code.call(reducer.finish, code.call(reducer.identity, {}));
    const Expr position = index::row_major_position(use.reduced, code.extents());
    Parts args = all_inputs(entry, use);
    args.push_back(code.position(reducer.lift.inputs.back(), position));
    return code.call(reducer.finish,
                     code.reduce(reducer, use.reduced, code.call(reducer.lift, args)));
  }

  const Job& job_;
  Fusion fusion_;
  /// For each use of each entry.
  std::vector<std::vector<Parts>> values_;
};

}  // namespace

std::vector<ir::Kernel> build_kernels(const Job& job, Fusion fusion) {
  return KernelWriter(job, std::move(fusion)).finish();
}

}  // namespace tilery::plan
