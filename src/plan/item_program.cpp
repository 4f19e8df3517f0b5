#include "plan/item_program.h"

#include "core/fail.h"
#include "core/interned.h"
#include "core/shape.h"
#include "plan/job.h"
#include "runtime/recent.h"

namespace tilery::plan {
namespace {

graph::Types without_batch(graph::Types types, int batch_rank) {
  for (auto& [shape, dtype] : types) shape.erase(shape.begin(), shape.begin() + batch_rank);
  return types;
}

/// Where the parts of each item begin, and where those of the last end.
std::vector<std::size_t> part_starts(const graph::Types& items) {
  std::vector<std::size_t> starts{0};
  for (const auto& [shape, dtype] : items) {
    starts.push_back(starts.back() + element_count(shape) * scalar::part_count(dtype));
  }
  return starts;
}

}  // namespace

std::shared_ptr<const ItemProgram> item_program_of(const graph::Function& function, int call) {
  using Cache = runtime::Recent<Key, ItemProgram>;
  constexpr std::size_t capacity = 256;
  static constinit Interned<std::unique_ptr<Cache>> interned;
  const auto& cache = interned.get([&] { return std::make_unique<Cache>(capacity); });

  const graph::Operator& op = *function.as<graph::Call>(call)->op;
  const graph::Types operands = graph::types_of(function.definition(call).inputs);
  const int rank = op.batch_rank(operands);
  const graph::Types items = without_batch(operands, rank);
  Key key = key_of(op, items);
  if (auto known = cache->find(key)) return known;

  const auto made = std::make_shared<ItemProgram>(ItemProgram{op.item_program(items)});
  made->cost = scalar::cost(made->program);
  made->first_outputs = part_starts(without_batch(op.result_types(operands), rank));
  if (made->program.inputs.size() != part_starts(items).back() ||
      made->program.outputs.size() != made->first_outputs.back()) {
    fail<Error>("{}: its program does not fit the types that it announced", op.name());
  }
  cache->insert(std::move(key), made);
  return made;
}

int batch_rank_of(const graph::Function& function, int call) {
  return function.as<graph::Call>(call)->op->batch_rank(
      graph::types_of(function.definition(call).inputs));
}

std::vector<int> results_of(const graph::Function& function, int call) {
  std::vector<int> results;
  for (int entry = call + 1; entry < function.size(); ++entry) {
    if (function.as<graph::Result>(entry) != nullptr && function.inputs(entry)[0] == call) {
      results.push_back(entry);
    }
  }
  return results;
}

}  // namespace tilery::plan
