#include <fmt/format.h>

#include <map>
#include <utility>

#include "ir/access_group.h"
#include "ir/kernel.h"

namespace tilery::ir {
namespace {

std::string describe_loops(const Kernel& kernel, const std::vector<Var>& loops) {
  std::vector<std::string> bounds;
  bounds.reserve(loops.size());
  for (const Var var : loops) bounds.push_back(fmt::format("d{} < {}", var, kernel.extents[var]));
  return loops.empty() ? "one point" : fmt::to_string(fmt::join(bounds, ", "));
}

std::string describe(std::string_view verb, const std::vector<AccessGroup>& groups) {
  std::string text;
  for (const auto& [first, type, members] : groups) {
    text += fmt::format("{} {} b{}[{}]", verb, name(type), first.buffer, to_string(first.address));
    if (members.size() > 1) text += fmt::format(" and {} nearby", members.size() - 1);
    for (const Expr& guard : first.guards) text += fmt::format(" if {} >= 0", to_string(guard));
    text += '\n';
  }
  return text;
}

std::string times(int count) { return count == 1 ? "" : fmt::format(" x{}", count); }

}  // namespace

std::string to_string(const Kernel& kernel) {
  std::string text = fmt::format("for {}\n", describe_loops(kernel, kernel.loops));
  text += describe("load", load_groups(kernel));

  std::map<std::string_view, int> operations;
  for (const Value& value : kernel.values) {
    if (value.kind == Value::Kind::gather) ++operations["gather"];
    if (value.kind == Value::Kind::apply) ++operations[name(value.primitive)];
  }
  std::string_view separator = "compute ";
  for (const auto& [operation, count] : operations) {
    text += fmt::format("{}{}{}", std::exchange(separator, ", "), operation, times(count));
  }
  if (!operations.empty()) text += '\n';

  for (const scalar::Loop& loop : kernel.scalar_loops) {
    text += fmt::format("{} {} operations on a state of {}\n",
                        loop.length.usual_steps == 0 ? "rarely" : "repeat",
                        operation_count(*loop.step), loop.is_result.size() - 1);
  }

  std::map<std::string, int> reductions;
  for (const Reduction& reduction : kernel.reductions) {
    ++reductions[reduction.reducer->name + " over " + describe_loops(kernel, reduction.loops)];
  }
  for (const auto& [reduction, count] : reductions) {
    text += fmt::format("reduce{} {}\n", times(count), reduction);
  }
  for (const auto& [access, value, is_report] : kernel.stores) {
    if (is_report) text += fmt::format("report to b{}\n", access.buffer);
  }
  return text + describe("store", store_groups(kernel));
}

}  // namespace tilery::ir
