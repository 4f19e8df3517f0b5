#include "ops/assignment/assignment.h"

#include <algorithm>
#include <optional>

#include "core/fail.h"
#include "core/shape.h"
#include "exec/evaluate.h"
#include "exec/reports.h"
#include "exec/streaming/scope.h"
#include "graph/function.h"
#include "ops/assignment/overwrite.h"
#include "ops/build.h"
#include "ops/checks.h"
#include "ops/indexing/places.h"
#include "tilery/elementwise.h"
#include "tilery/evaluation.h"
#include "tilery/views.h"

namespace tilery::ops {
namespace {

using graph::Handle;

void assign_view(std::string_view operation, Tensor& target, const Selection& view, Operand value) {
  const Tensor source = fitted(operation, Operand(std::move(value)), target, view.shape);
  if (element_count(view.shape) > 0) update_region(target, view.shape, view.map, source, false);
}

/// The view with `value` under its lone mask, if that is the same for all set elements.
std::optional<Tensor> filled_under_mask(std::string_view operation, const Tensor& target,
                                        const Selection& view, const Operand& value) {
  const Lookup& mask = *view.lone_mask();
  const int mask_end = mask.axis + mask.indices.ndim();
  Shape picked = view.shape;
  picked.erase(picked.begin() + mask.axis, picked.begin() + mask_end);
  picked.insert(picked.begin() + view.axes_before, 1);

  Shape given = value.tensor() != nullptr ? value.tensor()->shape() : Shape{};
  while (!given.empty() && given[0] == 1) given.erase(given.begin());
  if (!broadcasts_to(given, picked)) return std::nullopt;
  given.insert(given.begin(), picked.size() - given.size(), 1);
  given.erase(given.begin() + view.axes_before);
  given.insert(given.begin() + mask.axis, mask.indices.ndim(), 1);

  Shape aligned = mask.indices.shape();
  aligned.resize(view.shape.size() - mask.axis, 1);
  return where(reshape(beside(operation, mask.indices, target), aligned),
               reshape(fitted(operation, value, target, picked), given),
               make_view(target, view.shape, view.map));
}

/// Nothing is gained by storing a pending target first, nor can a streamed one be written to.
bool may_write_to(const Tensor& target) {
  return Handle::node(target)->definition()->as<graph::Stored>() != nullptr &&
         !exec::Scope::current(target.device());
}

/// Stores `x` if it is small and reads `target`. In `x[argmax(x)] = 0` only the indices do.
void set_apart(const Tensor& x, const Tensor& target) {
  const graph::NodePtr& node = Handle::node(x);
  if (may_write_to(target) && x.size() > 0 && x.size() <= target.size() / 2 && !is_traced(x) &&
      graph::reads(node, *exec::stored_in_place(Handle::node(target)).buffer)) {
    exec::detach(node);
  }
}

/// With the view as its target, the call has one plan wherever that lies.
void scatter_in_place(std::string_view operation, const Tensor& part, const Places& places,
                      const Tensor& source) {
  const Tensor changed = scattered(operation, part, places, source, indexing::Combine::assign);
  exec::write_in_place(Handle::node(changed), exec::stored(Handle::node(part)));
}

Places places_to_write(std::string_view operation, const Tensor& target, const Selection& view) {
  Places places = places_of(operation, target, view);
  exec::raise_postponed();
  return places;
}

void assign_places(std::string_view operation, Tensor& target, const Selection& view,
                   Operand value) {
  const Places places = places_to_write(operation, target, view);
  const Shape shape = places.picked_shape(view.shape);
  const Tensor source = fitted(operation, Operand(std::move(value)), target, shape);
  if (element_count(shape) == 0) return;
  set_apart(source, target);
  const bool is_real = !is_traced(source) && std::ranges::none_of(places.indices, is_traced);
  if (is_real && may_write_to(target) && make_writable(target)) {
    return scatter_in_place(operation, make_view(target, view.shape, view.map), places, source);
  }
  Tensor result = scattered(operation, target, places, source, indexing::Combine::assign, &view);
  if (!is_traced(result)) eval(result);
  target = std::move(result);
}

}  // namespace

Tensor fitted(std::string_view operation, const Operand& value, const Tensor& target,
              const Shape& shape) {
  if (const Scalar* number = value.scalar()) {
    return make_constant(to_bits(operation, *number, target.dtype()), target.dtype(), {},
                         target.device());
  }
  const Tensor& given = *value.tensor();
  if (given.device() != target.device()) {
    fail<ValueError>("{}: the target is on {} and the value on {}; move one with to()", operation,
                     to_string(target.device()), to_string(given.device()));
  }
  Shape trimmed = given.shape();
  while (trimmed.size() > shape.size() && trimmed[0] == 1) trimmed.erase(trimmed.begin());
  if (!broadcasts_to(trimmed, shape)) {
    fail<ShapeError>("{}: shape {} does not broadcast to {}", operation, to_string(given.shape()),
                     to_string(shape));
  }
  return astype(reshape(given, trimmed), target.dtype());
}

void assign(std::string_view operation, Tensor& target, const Indices& indices, Operand value) {
  const Selection view = select(operation, target.shape(), indices);
  if (view.lookups.empty()) return assign_view(operation, target, view, std::move(value));
  for (const Lookup& lookup : view.lookups) set_apart(lookup.indices, target);
  auto filled = view.lone_mask() != nullptr ? filled_under_mask(operation, target, view, value)
                                            : std::nullopt;
  if (!filled) return assign_places(operation, target, view, std::move(value));
  if (!view.is_all_of(target.shape())) {
    return assign_view(operation, target, view, std::move(*filled));
  }
  target = std::move(*filled);
}

void assign_in_memory(std::string_view operation, const Tensor& target, const Indices& indices,
                      Operand value) {
  const Selection view = select(operation, target.shape(), indices);
  const Tensor part = make_view(target, view.shape, view.map);
  auto filled = view.lone_mask() != nullptr ? filled_under_mask(operation, target, view, value)
                                            : std::nullopt;
  if (view.lookups.empty()) filled = fitted(operation, value, target, view.shape);
  if (filled) return part.size() > 0 ? overwrite(part, *filled) : void();

  const Places places = places_to_write(operation, target, view);
  const Shape shape = places.picked_shape(view.shape);
  std::vector<Tensor> inputs = places.indices;
  inputs.push_back(fitted(operation, value, target, shape));
  if (element_count(shape) == 0) return;
  const runtime::BufferPtr memory = exec::stored(Handle::node(part)).buffer;
  for (const Tensor& input : inputs) {
    if (graph::reads(Handle::node(input), *memory)) exec::detach(Handle::node(input));
  }
  scatter_in_place(operation, part, places, inputs.back());
}

}  // namespace tilery::ops
