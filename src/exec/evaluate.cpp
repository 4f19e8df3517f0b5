#include "exec/evaluate.h"

#include <algorithm>
#include <optional>
#include <set>

#include "core/shape.h"
#include "exec/capturing.h"
#include "exec/devices.h"
#include "exec/lazy.h"
#include "exec/reports.h"
#include "exec/run.h"
#include "exec/streaming/evaluate.h"
#include "exec/tape.h"
#include "graph/view.h"
#include "plan/keeping.h"
#include "plan/rolling.h"
#include "runtime/mapping.h"
#include "runtime/supervision.h"

namespace tilery::exec {
namespace {

using graph::NodePtr;
using graph::Stored;

using plan::Results;

bool is_settled(const graph::Definition& definition) {
  const auto* stored = definition.as<Stored>();
  return stored != nullptr && stored->buffer->origin != runtime::Buffer::Origin::borrowed;
}

/// `definition` is what the node was when `values` were computed.
void settle(graph::Node& node, const graph::DefinitionPtr& definition, Stored values) {
  // Another thread may have been first, and have handed out a pointer to its result.
  if (!is_settled(*definition)) node.redefine(definition, std::move(values));
}

struct Computed {
  graph::DefinitionPtr definition;
  Stored values;
};

/// How to compute some roots.
struct Request {
  /// None, or one for each.
  std::span<const Stored> destinations{};
  Results results = Results::apart;
  /// Given if the roots are the state of a loop: see `evaluate_ahead`.
  std::optional<double> uses{};
};

bool has_no_values(const NodePtr& node) {
  return node->peek([](const graph::Definition& definition) { return definition.is_traced; });
}

/// Gives it values, or throws.
void resolve(const NodePtr& node) {
  if (!has_no_values(node)) return;
  const NodePtr value = Capturing::resolved(node);
  if (has_no_values(value)) Capturing::refuse_read();
  node->redefine(node->definition(), stored(value));
}

SmallVector<Computed, 2> compute_alone(std::span<const NodePtr> roots, const Request& request) {
  const runtime::Work work;
  std::optional<graph::Function> function(roots);
  transform::Steps steps = transform::find_steps(*function);
  if (!request.uses && run_shared_steps(*function, steps)) {
    steps = transform::find_steps(function.emplace(roots));
  }
  const auto scope = Scope::current(function->device());
  const auto& costs = (scope ? scope->backend() : backend_of(function->device())).tuning();
  const plan::Keeping keeping(*function, request.uses.value_or(plan::Keeping::doubtful_use), costs);
  keeping.charge();
  if (!keeping.kept().empty()) {
    graph::Nodes all(roots);
    all.append(keeping.kept());
    steps = transform::find_steps(function.emplace(all));
  }

  const auto rolled = plan::rolled(*function, steps, !scope || scope->backend().has_host_memory());
  const graph::Function& program = rolled ? *rolled : *function;
  Outputs outputs = scope ? stream(*scope, program, steps, request.destinations, request.results)
                          : run(program, steps, request.destinations, request.results);
  SmallVector<Computed, 2> computed;
  std::size_t root = request.destinations.size();
  for (Stored& values : outputs) {
    note_new_memory(*values.buffer);
    const graph::DefinitionPtr& definition = function->entries[function->results[root]].definition;
    if (root < roots.size()) {
      computed.push_back({definition, std::move(values)});
    } else {
      settle(*keeping.kept()[root - roots.size()], definition, std::move(values));
    }
    ++root;
  }
  return computed;
}

/// The roots are distinct, not empty, and on one device. Gives those that have no destination.
SmallVector<Computed, 2> compute(std::span<const NodePtr> roots, const Request& request = {}) {
  for (const NodePtr& root : roots) resolve(root);
  // A write cannot be taken back, so it comes after the errors that wait.
  if (!request.destinations.empty()) examine_postponed();
  const graph::Nodes reports = postponed_nodes();
  if (reports.empty()) return compute_alone(roots, request);
  graph::Nodes all(roots);
  for (const NodePtr& report : reports) {
    if (report->device == roots[0]->device) all.push_back(report);
  }
  SmallVector<Computed, 2> computed = compute_alone(all, request);
  for (auto i = roots.size(); i < all.size(); ++i) {
    settle(*all[i], computed[i].definition, std::move(computed[i].values));
  }
  computed.resize(roots.size());
  examine_postponed();
  return computed;
}

/// The memory of a view, if it only rearranges what was stored after it was made. A part is better
/// copied, so that the rest can be freed.
std::optional<Stored> rearranged(const NodePtr& view) {
  const NodePtr base = graph::base_of(view);
  return base->size == view->size && base->peek(is_settled) ? graph::place_of(view) : std::nullopt;
}

/// The nodes that `evaluate` has work for, each once, by device.
SmallVector<graph::Nodes, 1> unsettled_by_device(std::span<const NodePtr> nodes) {
  SmallVector<graph::Nodes, 1> batches;
  std::set<const graph::Node*> seen;
  for (const NodePtr& node : nodes) {
    const graph::DefinitionPtr definition = node->definition();
    if (node->size == 0 || is_settled(*definition)) continue;
    if (definition->as<graph::View>() != nullptr) {
      if (auto values = rearranged(node)) {
        node->redefine(definition, std::move(*values));
        continue;
      }
    }
    if (nodes.size() > 1 && !seen.insert(node.get()).second) continue;
    const auto found = std::ranges::find(batches, node->device,
                                         [](const auto& batch) { return batch[0]->device; });
    (found == batches.end() ? batches.emplace_back() : *found).push_back(node);
  }
  return batches;
}

void evaluate_with(std::span<const NodePtr> nodes, std::optional<double> uses) {
  std::ranges::for_each(nodes, resolve);
  for (const auto& roots : unsettled_by_device(nodes)) {
    auto computed = compute(roots, {.results = Results::anywhere, .uses = uses});
    for (std::size_t i = 0; i < roots.size(); ++i) {
      settle(*roots[i], computed[i].definition, std::move(computed[i].values));
    }
  }
}

/// Calls `visit` for each device with the nodes there, made distinct, and their places in `nodes`.
template <class Visit>
void for_each_device(std::span<const NodePtr> nodes, const Visit& visit) {
  std::vector<bool> is_done(nodes.size());
  std::set<const graph::Node*> seen;
  for (std::size_t first = 0; first < nodes.size(); ++first) {
    if (is_done[first]) continue;
    std::vector<NodePtr> roots;
    std::vector<std::size_t> places;
    for (std::size_t i = first; i < nodes.size(); ++i) {
      NodePtr node = nodes[i];
      if (node->device != nodes[first]->device) continue;
      if (nodes.size() > 1 && !seen.insert(node.get()).second) node = graph::twin_of(*node);
      roots.push_back(std::move(node));
      places.push_back(i);
      is_done[i] = true;
    }
    visit(roots, places);
  }
}

}  // namespace

void evaluate(std::span<const NodePtr> nodes) { evaluate_with(nodes, std::nullopt); }

void evaluate_ahead(std::span<const NodePtr> nodes, double uses) { evaluate_with(nodes, uses); }

Stored stored_in_place(NodePtr node) {
  if (node->definition()->as<Stored>() == nullptr) evaluate({&node, 1});
  return *node->definition()->as<Stored>();
}

Stored stored(NodePtr node) {
  Stored values = stored_in_place(node);
  if (runtime::is_users_file(*values.buffer)) return copy_of(std::move(node));
  return values;
}

Stored stored_row_major(NodePtr node) {
  const auto will_do = [&](const Stored& values) {
    return is_row_major(node->shape, values.strides) && !runtime::is_users_file(*values.buffer);
  };
  while (true) {
    if (Stored now = stored_in_place(node); will_do(now)) return now;
    auto [definition, values] = std::move(compute({&node, 1})[0]);
    if (!will_do(*definition->as<Stored>())) node->redefine(definition, std::move(values));
  }
}

Stored copy_of(NodePtr node) { return std::move(compute({&node, 1})[0].values); }

void detach(NodePtr node) {
  auto [definition, values] = std::move(compute({&node, 1})[0]);
  node->redefine(definition, std::move(values));
}

std::vector<NodePtr> copies_of(std::span<const NodePtr> nodes) {
  std::vector<NodePtr> copies(nodes.size());
  for_each_device(nodes, [&](const auto& roots, const auto& places) {
    auto results = compute(roots);
    for (std::size_t i = 0; i < roots.size(); ++i) {
      const graph::Node& root = *roots[i];
      copies[places[i]] =
          graph::make_node(root.shape, root.dtype, root.device, std::move(results[i].values));
    }
  });
  return copies;
}

void write(std::span<const NodePtr> nodes, std::span<const Stored> destinations) {
  for_each_device(nodes, [&](const auto& roots, const auto& places) {
    std::vector<Stored> targets;
    targets.reserve(places.size());
    for (const std::size_t place : places) targets.push_back(destinations[place]);
    compute(roots, {targets});
  });
}

void write(NodePtr node, const Stored& destination) { compute({&node, 1}, {{&destination, 1}}); }

bool write_in_one_kernel(std::span<const NodePtr> nodes, std::span<const Stored> destinations) {
  examine_postponed();
  const runtime::Work work;
  const graph::Function function(nodes);
  if (!is_one_kernel(function, destinations)) return false;
  run(function, {}, destinations, Results::apart);
  return true;
}

void write_in_place(NodePtr node, const Stored& operand) {
  compute({&node, 1}, {{&operand, 1}, Results::in_place});
}

std::string explain(std::span<const NodePtr> nodes, bool with_code) {
  const runtime::Work work;
  std::string text;
  for (auto& roots : unsettled_by_device(nodes)) {
    const Device device = roots[0]->device;
    const auto scope = Scope::current(device);
    const runtime::Backend& backend = scope ? scope->backend() : backend_of(device);
    roots.append(
        plan::Keeping(graph::Function(roots), plan::Keeping::doubtful_use, backend.tuning())
            .kept());
    const tape::Off planning;
    const graph::Function function(roots);
    transform::Steps steps = transform::find_steps(function);
    const auto rolled = plan::rolled(function, steps, !scope || backend.has_host_memory());
    text += plan::explain(rolled ? *rolled : function, backend,
                          scope ? std::optional(scope->options().device) : std::nullopt, with_code);
  }
  return text.empty() ? "nothing to compute\n" : text;
}

}  // namespace tilery::exec
