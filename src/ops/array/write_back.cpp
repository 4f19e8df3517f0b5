#include "ops/array/write_back.h"

#include <algorithm>
#include <ranges>

#include "exec/evaluate.h"
#include "graph/function.h"
#include "ops/array/readers.h"
#include "ops/assignment/overwrite.h"
#include "runtime/supervision.h"
#include "tilery/evaluation.h"

namespace tilery::ops {
namespace {

using graph::Handle;
using graph::NodePtr;
using graph::Stored;

/// Whether computing it takes some passes over memory at most, and reads no file that may change.
bool is_brief(const Tensor& x) {
  constexpr int max_operations = 256;
  const graph::Function function({&Handle::node(x), 1});
  return function.size() <= max_operations &&
         std::ranges::none_of(function.entries, [&](const graph::Function::Entry& entry) {
           const graph::Definition& definition = *entry.definition;
           return definition.is_in_users_file() || definition.is_traced ||
                  graph::is_expanding(entry.node->size, std::max(x.size(), definition.source_size));
         });
}

/// Whether the counts of holders show that nothing but `values` reads `places`. It spares a search
/// for each of many arguments.
bool are_sole_readers(std::span<const NodePtr> values, std::span<const Stored> places) {
  // A base, a write, and `places`.
  constexpr std::int64_t own_holders = 3;
  const graph::Function function(values);
  std::int64_t others = 0;
  for (const Stored& place : places) others += place.buffer.use_count() - own_holders;
  std::vector<bool> reads(function.size());
  for (int entry = 0; entry < function.size(); ++entry) {
    if (const auto* stored = function.as<Stored>(entry)) {
      reads[entry] = std::ranges::count(places, stored->buffer, &Stored::buffer) > 0;
      others -= reads[entry];
    }
    if (std::ranges::count(function.results, entry) > 0) continue;
    for (const int input : function.inputs(entry)) reads[entry] = reads[entry] || reads[input];
    if (reads[entry] && function.holders[entry] > 0) return false;
  }
  return others == 0;
}

}  // namespace

WriteBack::WriteBack(const std::vector<std::shared_ptr<Base>>& bases) {
  for (const std::shared_ptr<Base>& base : bases) {
    base->settle();
    if (!base->is_at_home()) writes_.push_back({base, base->home_tensor(), base->whole()});
  }
  std::ranges::sort(writes_, {},
                    [](const Write& write) { return Handle::node(write.value)->serial; });
}

void WriteBack::compute(const std::vector<Tensor>& results, std::uint64_t start) {
  for (Write& write : writes_ | std::views::reverse) {
    if (!write.base) continue;
    if (const auto group = with_inputs(write); group.size() > 1) {
      write_directly(group, results, start);
    }
  }
  for (Write& write : writes_) {
    if (write.base) write_directly(std::array{&write}, results, start);
  }
  std::erase_if(writes_, [](const Write& write) { return !write.base; });
  if (writes_.empty()) return;
  std::vector<Tensor> all = results;
  for (const Write& write : writes_) all.push_back(write.value);
  eval(all);
}

std::vector<WriteBack::Write*> WriteBack::with_inputs(Write& write) {
  const graph::Function function({&Handle::node(write.value), 1});
  std::vector<Write*> group;
  for (Write& other : writes_) {
    const graph::Node* const node = Handle::node(other.value).get();
    const auto is_twin = [&](const Write* known) {
      return Handle::node(known->value).get() == node;
    };
    if (other.base && node->shape == write.value.shape() && std::ranges::none_of(group, is_twin) &&
        std::ranges::count(function.entries, node, &graph::Function::Entry::node) > 0) {
      group.push_back(&other);
    }
  }
  return group;
}

void WriteBack::write_directly(std::span<Write* const> group, const std::vector<Tensor>& results,
                               std::uint64_t start) {
  std::vector<NodePtr> values;
  std::vector<Stored> places;
  for (const Write* write : group) {
    if (write->base->is_lent() || !is_brief(write->value)) return;
    values.push_back(Handle::node(write->value));
    places.push_back(exec::stored_in_place(Handle::node(write->home)));
    for (const Write* reader : group) {
      const bool reads = graph::reads(Handle::node(reader->value), *places.back().buffer);
      if (reads && !can_overwrite(write->home, reader->value)) return;
    }
  }
  if (!are_sole_readers(values, places)) {
    std::vector<NodePtr> others = Base::nodes_of(Base::newer_than(start));
    for (const Tensor& result : results) others.push_back(Handle::node(result));
    if (reads_past(others, values, places)) return;
  }
  const runtime::Uninterrupted uninterrupted;
  if (group.size() == 1) {
    exec::write(values[0], places[0]);
  } else if (!exec::write_in_one_kernel(values, places)) {
    return;
  }
  for (std::size_t i = 0; i < group.size(); ++i) {
    const graph::DefinitionPtr definition = values[i]->definition();
    // What it was computed from may be gone.
    if (!graph::is_own_memory(*values[i])) values[i]->redefine(definition, places[i]);
    std::exchange(group[i]->base, nullptr)->return_home();
  }
}

void WriteBack::compute_brief_ones() {
  std::erase_if(writes_, [](const Write& write) { return !is_brief(write.value); });
  for (const Write& write : writes_) eval(write.value);
}

void WriteBack::copy_home() const {
  // Half done, it would lose both the old values and the new.
  const runtime::Uninterrupted uninterrupted;
  for (const Write& write : writes_) {
    exec::write(Handle::node(write.value), exec::stored_in_place(Handle::node(write.home)));
  }
}

}  // namespace tilery::ops
