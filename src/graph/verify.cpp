#include <algorithm>
#include <bit>

#include "core/fail.h"
#include "core/overloaded.h"
#include "core/shape.h"
#include "graph/control.h"
#include "index/range.h"

namespace tilery::graph {
namespace {

/// The range of what is not affine is only a bound, and so proves no fault.
bool stays_inside(const index::Map& map, const Shape& domain, const Shape& shape) {
  return std::ranges::equal(map, shape, [&](const index::Expr& expr, std::int64_t extent) {
    if (!expr.is_affine()) return true;
    const auto [low, high] = index::range(expr, domain);
    return low >= 0 && high < extent;
  });
}

Types input_types(const Definition& definition) {
  Types types;
  for (const NodePtr& input : definition.inputs) types.push_back(input->type());
  return types;
}

bool is_sound(const Function& function, int entry) {
  const Type own = function.node(entry).type();
  const Types inputs = input_types(function.definition(entry));
  const auto broadcasts = [&](const Type& input) { return broadcasts_to(input.shape, own.shape); };
  const auto check = Overloaded{
      [&](const Stored& stored) { return stored.strides.size() == own.shape.size(); },
      [&](const Positions&) { return own.dtype == int64 && own.shape.size() == 1; },
      [&](const Elementwise& elementwise) {
        return own.dtype == elementwise.function->result && std::ranges::all_of(inputs, broadcasts);
      },
      [&](const View& view) {
        return own.dtype == inputs[0].dtype && stays_inside(view.map, own.shape, inputs[0].shape);
      },
      [&](const Concat& concat) {
        std::int64_t length = 0;
        for (Type piece : inputs) {
          if (piece.shape.size() != own.shape.size()) return false;
          length += std::exchange(piece.shape[concat.axis], own.shape[concat.axis]);
          if (piece != own) return false;
        }
        return length == own.shape[concat.axis];
      },
      [&](const Reduce& reduce) {
        Shape kept;
        for (std::size_t axis = 0; axis < inputs[0].shape.size(); ++axis) {
          if (!reduce.reduces(axis)) kept.push_back(inputs[0].shape[axis]);
        }
        return kept == own.shape;
      },
      [&](const Gather& gather) {
        return own.dtype == inputs[0].dtype && std::popcount(gather.axes) + 1U == inputs.size() &&
               stays_inside(gather.map, own.shape, inputs[0].shape) &&
               std::all_of(inputs.begin() + 1, inputs.end(), broadcasts);
      },
      [&](const Materialize&) { return own == inputs[0]; },
      [&](const Update& update) {
        return own == inputs[0] && own.dtype == inputs[1].dtype &&
               stays_inside(update.region, inputs[1].shape, own.shape);
      },
      [&](const Call& call) {
        const auto* control = dynamic_cast<const Control*>(call.op.get());
        return control == nullptr || std::ranges::all_of(control->bodies, [&](const Body& body) {
                 verify(body.function);
                 return types_of(body.parameters) == inputs;
               });
      },
      [&](const Result& result) {
        const Definition& call = function.definition(function.inputs(entry)[0]);
        return call.as<Call>() != nullptr &&
               own == call.as<Call>()->op->result_types(input_types(call)).at(result.number);
      },
      [](const auto&) { return true; }};
  return std::visit(check, function.definition(entry).operation);
}

}  // namespace

void verify(const Function& function) {
  for (int entry = 0; entry < function.size(); ++entry) {
    if (function.node(entry).device == function.device() && is_sound(function, entry)) continue;
    fail<Error>("%{} does not follow from its inputs in\n{}", entry, to_string(function));
  }
}

}  // namespace tilery::graph
