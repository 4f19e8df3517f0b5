#include "tilery/selected.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/shape.h"
#include "exec/capturing.h"
#include "exec/devices.h"
#include "exec/streaming/scope.h"
#include "graph/key.h"
#include "graph/view.h"
#include "ops/array/base.h"
#include "ops/build.h"
#include "tilery/elementwise.h"
#include "tilery/operators.h"
#include "tilery/views.h"

namespace tilery {
namespace {

/// In additions for each element: about what counting, listing and scattering take.
constexpr int max_wasted_cost = 200;

/// Whether two nodes are one value, as the masks are in `x[x > 0] = f(x[x > 0])`.
bool are_one_value(const graph::Node& a, const graph::Node& b, int depth = 8) {
  if (&a == &b) return true;
  const graph::DefinitionPtr first = a.definition();
  const graph::DefinitionPtr second = b.definition();
  if (depth == 0 || a.type() != b.type() || first->operation.index() != second->operation.index()) {
    return false;
  }
  if (const auto* own = first->as<graph::Constant>())
    return own->bits == second->as<graph::Constant>()->bits;
  if (const auto* own = first->as<graph::Stored>())
    return graph::are_one_view(*own, *second->as<graph::Stored>());
  if (first->as<graph::Parameter>() != nullptr || !first->is_fusable()) return false;
  return graph::are_alike(first->operation, second->operation) &&
         std::ranges::equal(first->inputs, second->inputs, [&](const auto& x, const auto& y) {
           return are_one_value(*x, *y, depth - 1);
         });
}

bool are_one_mask(const Array& a, const Array& b) {
  return are_one_value(*graph::Handle::node(a.value()), *graph::Handle::node(b.value()));
}

bool begins_with(const Layout& layout, const Layout& first) {
  return layout.rank() >= first.rank() &&
         std::ranges::equal(layout.axes().first(first.rank()), first.axes(), {},
                            &Layout::Axis::extent, &Layout::Axis::extent);
}

/// The elementwise operations of its shape that lead from `sources` to `whole`, inputs first.
std::vector<std::pair<graph::NodePtr, graph::DefinitionPtr>> operations_on(
    const std::vector<Tensor>& sources, const graph::NodePtr& whole) {
  std::vector<std::pair<graph::NodePtr, graph::DefinitionPtr>> found;
  std::unordered_set<const graph::Node*> seen;
  for (const Tensor& source : sources) seen.insert(graph::Handle::node(source).get());
  for (std::vector waiting{whole}; !waiting.empty();) {
    const graph::NodePtr node = std::move(waiting.back());
    waiting.pop_back();
    graph::DefinitionPtr definition = node->definition();
    if (definition->as<graph::Elementwise>() == nullptr || node->shape != whole->shape ||
        !seen.insert(node.get()).second) {
      continue;
    }
    waiting.insert(waiting.end(), definition->inputs.begin(), definition->inputs.end());
    found.emplace_back(node, std::move(definition));
  }
  std::ranges::sort(found, {}, [](const auto& each) { return each.first->serial; });
  return found;
}

}  // namespace

std::optional<Selected> Selected::of(const Array& x, const Array& mask) {
  if (mask.dtype() != bool_ || mask.layout().rank() == 0 || x.layout().size() == 0 ||
      !begins_with(x.layout(), mask.layout()) || mask.device() != x.device()) {
    return std::nullopt;
  }
  // Few elements are listed with no kernel, and a streamed mask must be counted in its scope.
  const bool is_better_now = (x.layout().size() <= ops::max_small_size &&
                              exec::backend_of(x.device()).has_host_memory()) ||
                             exec::Scope::current(x.device());
  if (is_better_now && exec::Capturing::current() == nullptr) return std::nullopt;
  const Tensor values = x.value();
  return Selected(Array(values), Array(mask.value()), {values});
}

bool Selected::goes_with(const Selected& other) const {
  return rank() == other.rank() && are_one_mask(mask_, other.mask_);
}

std::optional<Selected> Selected::of_result(Array whole,
                                            std::span<const Selected* const> operands) {
  const Selected& first = *operands[0];
  if (whole.layout().rank() != first.whole_.layout().rank() || whole.layout().size() == 0 ||
      !begins_with(whole.layout(), first.mask_.layout())) {
    return std::nullopt;
  }
  std::vector<Tensor> sources;
  for (const Selected* operand : operands) {
    for (const Tensor& source : operand->sources_) {
      if (std::ranges::count(sources, graph::Handle::node(source), graph::Handle::node) == 0) {
        sources.push_back(source);
      }
    }
  }
  return Selected(std::move(whole), first.mask_, std::move(sources));
}

bool Selected::is_costly() const {
  if (exec::Capturing::current() != nullptr) return false;
  int cost = 0;
  for (const auto& [node, definition] :
       operations_on(sources_, graph::Handle::node(whole_.value()))) {
    cost += std::max(definition->as<graph::Elementwise>()->function->cost, 1);
  }
  return cost > max_wasted_cost;
}

bool Selected::is_traced() const {
  return graph::Handle::node(mask_.value())->definition()->is_traced;
}

Array Selected::array() const {
  const Tensor mask = mask_.value();
  const Tensor whole = whole_.value();
  // Its operations are done again, on the selected places alone.
  std::unordered_map<const graph::Node*, Tensor> parts;
  const auto part_of = [&](const graph::NodePtr& node) {
    const Tensor all = graph::Handle::wrap(node);
    if (all.ndim() < rank()) return all;
    const auto [found, is_new] = parts.try_emplace(node.get());
    if (is_new)
      found->second = (all.shape() == whole.shape() ? all : broadcast_to(all, whole.shape()))[mask];
    return found->second;
  };
  for (const auto& [node, definition] : operations_on(sources_, graph::Handle::node(whole))) {
    std::vector<Tensor> inputs;
    for (const graph::NodePtr& input : definition->inputs) inputs.push_back(part_of(input));
    parts[node.get()] =
        ops::make_elementwise("index", *definition->as<graph::Elementwise>()->function, inputs);
  }
  return Array(part_of(graph::Handle::node(whole)));
}

bool Selected::assign_to(Array& target, const Array& mask, bool reaches_loans) const {
  const Shape shape = target.layout().shape();
  const Shape given = whole_.layout().shape();
  if (shape.size() != given.size() || !broadcasts_to(given, shape) ||
      !begins_with(target.layout(), mask_.layout()) || target.device() != whole_.device() ||
      !are_one_mask(mask, mask_)) {
    return false;
  }
  Shape aligned = mask_.layout().shape();
  aligned.resize(shape.size(), 1);
  const Tensor chosen = reshape(mask_.value(), aligned);
  const Tensor values = astype(whole_.value(), target.dtype());
  target.update([&](const Tensor& old) { return where(chosen, values, old); }, reaches_loans);
  return true;
}

}  // namespace tilery
